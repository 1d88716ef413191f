/* Replays a plain table from `sealegs convert` through the native library.
 *
 *     replay TABLE.csv [--pace]
 *
 * Events go to standard output as JSON lines, and timings to standard error. With --pace it waits
 * for each row's time, so that caches and clock speeds are as an app would find them.
 */
#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sealegs.h"
#include "table.h"

static sealegs_state state;

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void sleep_until(double monotonic_s) {
    struct timespec until = {(time_t)monotonic_s, (long)(1e9 * (monotonic_s - (time_t)monotonic_s))};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* In the order of the table's columns. Returns how many values the library refused. */
static int push_row(const struct row *row) {
    double t = row->t;
    int refused = 0;
    for (int role = 0; role < ROLE_COUNT; role++)
        if (!isnan(row->poses[role].qw))
            refused += sealegs_push_pose(&state, t, role, &row->poses[role]) < 0;
    if (!(isnan(row->speed) && isnan(row->accel) && isnan(row->turn_rate)))
        refused += sealegs_push_motion(&state, t, row->speed, row->accel, row->turn_rate) < 0;
    /* A rating is taken as of now, so time must first reach its row. */
    sealegs_push_signal(&state, t, SEALEGS_TICK);
    if (!isnan(row->report)) refused += sealegs_push_report(&state, t, row->report) < 0;
    if (!isnan(row->mssq)) refused += sealegs_push_mssq(&state, t, row->mssq) < 0;
    if (row->recentre > 0) sealegs_push_signal(&state, t, SEALEGS_RECENTRE);
    if (row->teleport > 0) sealegs_push_signal(&state, t, SEALEGS_TELEPORT);
    if (row->pause >= 0) sealegs_push_signal(&state, t, row->pause ? SEALEGS_PAUSE : SEALEGS_RESUME);
    if (row->new_wearer > 0) sealegs_push_signal(&state, t, SEALEGS_NEW_WEARER);
    return refused;
}

static void print_number(const char *name, double value) {
    printf(isnan(value) ? ", \"%s\": null" : ", \"%s\": %.10g", name, value);
}

#define NAME_TYPE(kind, part, field) \
    if (event->type == kind) type = #part;
#define PRINT_FIELD(kind, part, field) \
    if (event->type == kind) print_number(#field, (double)event->part.field);

static void print_event(const sealegs_event *event) {
    const char *type = "";
    SEALEGS_EVENT_FIELDS(NAME_TYPE)
    printf("{\"type\": \"%s\", \"wearer\": %d", type, event->wearer);
    print_number("t", event->t);
    if (event->lost) print_number("lost", (double)event->lost);
    SEALEGS_EVENT_FIELDS(PRINT_FIELD)
    puts("}");
}

static void print_events(void) {
    for (sealegs_event event; sealegs_pull_event(&state, &event) > 0;) print_event(&event);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void replay(struct table table, bool paced) {
    double *row_us = malloc(table.count * sizeof *row_us);
    if (!row_us) fail("Out of memory. Use a shorter table.");
    double offset_s = seconds_on(CLOCK_MONOTONIC) - table.rows[0].t;
    int refused = 0;
    for (size_t i = 0; i < table.count; i++) {
        if (paced) sleep_until(table.rows[i].t + offset_s);
        double started_s = seconds_on(CLOCK_MONOTONIC);
        refused += push_row(&table.rows[i]);
        row_us[i] = 1e6 * (seconds_on(CLOCK_MONOTONIC) - started_s);
        print_events();
    }
    /* A tick that falls on the very last row runs once time has moved past it. */
    sealegs_push_signal(&state, table.rows[table.count - 1].t + 1e-4, SEALEGS_TICK);
    print_events();

    if (refused) fprintf(stderr, "The library refused %d values.\n", refused);
    size_t last = table.count - 1;
    qsort(row_us, table.count, sizeof *row_us, ascending);
    fprintf(stderr, "Latency of %zu rows, in us: p50 %.2f, p99 %.2f, p99.9 %.2f, max %.2f\n",
            table.count, row_us[last / 2], row_us[last - last / 100], row_us[last - last / 1000],
            row_us[last]);
    free(row_us);
}

/* A second pass, with no clock or printing between the rows. */
static void measure_cpu(struct table table) {
    double duration_s = table.rows[table.count - 1].t - table.rows[0].t;
    sealegs_reset(&state);
    double started_s = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t i = 0; i < table.count; i++) {
        push_row(&table.rows[i]);
        for (sealegs_event event; sealegs_pull_event(&state, &event) > 0;) continue;
    }
    double cpu_us = 1e6 * (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - started_s);
    if (duration_s > 0) fprintf(stderr, "CPU a second of stream: %.1f us\n", cpu_us / duration_s);
}

int main(int argc, char **argv) {
    bool paced = argc == 3 && !strcmp(argv[2], "--pace");
    if (argc != 2 + paced || argv[1][0] == '-') fail("Usage: replay TABLE.csv [--pace]");
    if (sealegs_init(&state, sizeof state, SEALEGS_AXES_OPENXR) != SEALEGS_OK)
        fail("This program was compiled for another build of the library. Compile it again.");
    struct table table = read_table(argv[1]);
    fprintf(stderr, "%s\n", sealegs_describe());
    replay(table, paced);
    measure_cpu(table);
    free(table.rows);
    return 0;
}
