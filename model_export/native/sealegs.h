/* Sealegs: a warning of cybersickness, computed inside your app.
 *
 * `sealegs build-native` wrote this file for the library beside it, which has built in:
 *
$about
 *
 * To use it:
 *
 *     static sealegs_state state;
 *     sealegs_init(&state, sizeof state, SEALEGS_AXES_OPENXR);
 *
 *     // Each frame:
 *     sealegs_push_pose(&state, t, SEALEGS_HEAD, &head);
 *     sealegs_push_pose(&state, t, SEALEGS_RIG, &rig);
 *     set_vignette(sealegs_mitigation(&state));
 *     for (sealegs_event event; sealegs_pull_event(&state, &event) > 0;)
 *         if (event.type == SEALEGS_ASK) show_rating_prompt();
 *
 * The library allocates nothing, starts no thread, reads no clock and keeps nothing outside the
 * state. Use a state from one thread at a time; separate states are independent.
 *
 * `t` is in seconds on any clock that runs forward in real time. All work happens inside the push
 * calls, so time passes only when you push. With nothing else to send, push SEALEGS_TICK.
 * Frames whose times cannot be seconds give a status in the state SEALEGS_BAD_CLOCK. A report, an
 * MSSQ and SEALEGS_NEW_WEARER are taken as of now, whatever their `t`.
 */
#ifndef SEALEGS_H
#define SEALEGS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEALEGS_STATE_BYTES $state_bytes
#define SEALEGS_BACKLOG_EVENTS $backlog_events

/* One headset's state. It holds its model and the last 20 s of motion, and no pointers. */
typedef struct sealegs_state {
    uint64_t opaque[SEALEGS_STATE_BYTES / 8];
} sealegs_state;

/* What the functions return. A call that fails changes nothing. */
enum sealegs_result {
    SEALEGS_OK = 0,
    SEALEGS_ERROR_NULL = -1,
    SEALEGS_ERROR_MISALIGNED = -2,    /* every pointer must be a multiple of 8 */
    SEALEGS_ERROR_TOO_SMALL = -3,     /* the state is smaller than its model needs */
    SEALEGS_ERROR_UNINITIALISED = -4, /* call sealegs_init first */
    SEALEGS_ERROR_BAD_VALUE = -5,     /* not finite, off its scale, or not in its enum */
    SEALEGS_ERROR_BAD_PROFILE = -6,   /* damaged, or saved by a newer Sealegs */
    SEALEGS_ERROR_BAD_MODEL = -7      /* not from `sealegs pack`, damaged, or from a newer Sealegs */
};

/* Where +x, +y and +z point. Lengths are in metres whatever the axes. */
enum sealegs_axes {
    SEALEGS_AXES_OPENXR = 0, /* right, up, back */
    SEALEGS_AXES_UNITY = 1,  /* right, up, forward */
    SEALEGS_AXES_UNREAL = 2  /* forward, right, up */
};

/* Body poses are in tracking space, without the rig's motion. Any that the model lacks are
 * ignored. */
enum sealegs_role {
    SEALEGS_HEAD = 0,
    SEALEGS_TORSO = 1,
    SEALEGS_PELVIS = 2,
    SEALEGS_LEFT_HAND = 3,
    SEALEGS_RIGHT_HAND = 4,
    SEALEGS_RIG = 5 /* the camera rig in the virtual world, from which virtual motion follows */
};

/* Push a signal before the poses that it concerns. */
enum sealegs_signal {
    SEALEGS_TICK = 0,     /* only time has passed */
    SEALEGS_RECENTRE = 1, /* tracking space has jumped */
    SEALEGS_TELEPORT = 2, /* the rig has jumped or snap-turned */
    SEALEGS_PAUSE = 3,    /* virtual motion does not count until SEALEGS_RESUME */
    SEALEGS_RESUME = 4,
    SEALEGS_NEW_WEARER = 5 /* forget this person, MSSQ included; `wearer` goes up by one */
};

typedef struct sealegs_pose {
    double x, y, z;
    double qx, qy, qz, qw;
} sealegs_pose;

/* What has been learned of one wearer, as bytes to keep with your save data. It holds no poses, and
 * is the same on every platform and in Python's profile files. */
typedef struct sealegs_profile {
    uint64_t opaque[$profile_bytes / 8];
} sealegs_profile;

/* Settings. Hysteresis, caution and warning must rise in that order. */

$settings

/* Events. A double that is not known is NaN. */

$events

/* SEALEGS_STATE_BYTES, for callers that must work with any build of the library. */
size_t sealegs_state_size(void);

/* The model and settings listed at the top of this file, as one line of JSON. Do not free it. */
const char *sealegs_describe(void);

/* Prepare `size` bytes at `state`, and declare the sealegs_axes of every pose to come. Nothing
 * needs to be released afterwards. */
int32_t sealegs_init(sealegs_state *state, size_t size, int32_t axes);

/* The same two for the contents of a file from `sealegs pack`, in place of the built-in model and
 * settings. The size is 0 if it cannot be used. The model is copied, so you may free it afterwards.
 * Its checksum catches damage, but not a file made to do harm: trust it as you would code. */
size_t sealegs_state_size_for(const void *model, size_t model_bytes);
int32_t sealegs_init_model(sealegs_state *state, size_t size, int32_t axes, const void *model,
                           size_t model_bytes);

/* Start again with the same model and settings: wearer 0, time 0, no events waiting. */
int32_t sealegs_reset(sealegs_state *state);

/* To change settings, get them, edit them and set them. Setting them also resets the state. */
int32_t sealegs_get_settings(const sealegs_state *state, sealegs_settings *settings);
int32_t sealegs_set_settings(sealegs_state *state, const sealegs_settings *settings);

/* One pose of a sealegs_role, at any rate. Leave out a pose that is not being tracked. */
int32_t sealegs_push_pose(sealegs_state *state, double t, int32_t role, const sealegs_pose *pose);

/* Virtual motion, in place of SEALEGS_RIG: m/s, m/s^2 and deg/s. NaN means not given. */
int32_t sealegs_push_motion(sealegs_state *state, double t, double speed, double accel,
                            double turn_rate);

/* The wearer's own rating on the Fast Motion Sickness scale, 0 (well) to 20. */
int32_t sealegs_push_report(sealegs_state *state, double t, double fms);

/* The wearer's susceptibility on the short MSSQ, 0 to 54. */
int32_t sealegs_push_mssq(sealegs_state *state, double t, double mssq);

/* A sealegs_signal. */
int32_t sealegs_push_signal(sealegs_state *state, double t, int32_t signal);

/* Take the oldest waiting event. Returns 1, or 0 when there is none, or an error.
 *
 * The newest SEALEGS_BACKLOG_EVENTS wait to be pulled. Older ones are overwritten, and counted in
 * the next event's `lost`; no later result changes. That can also happen within one push, after a
 * long silence. Each status repeats the alert level, so a lost alert is made good. */
int32_t sealegs_pull_event(sealegs_state *state, sealegs_event *event);

/* How strong comfort measures should be in this frame, 0 to 1. It is 0 within a second of standing
 * still, and back within 0.3 s of moving. A state that is not valid gives 0. */
double sealegs_mitigation(const sealegs_state *state);

/* `now_unix_s` is the wall clock, such as time(NULL) gives. */
int32_t sealegs_save_profile(const sealegs_state *state, double now_unix_s,
                             sealegs_profile *profile);

/* Carry on from a profile, less recovery in the time since it was saved. For a change of person,
 * push SEALEGS_NEW_WEARER first. */
int32_t sealegs_restore_profile(sealegs_state *state, double now_unix_s,
                                const sealegs_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
