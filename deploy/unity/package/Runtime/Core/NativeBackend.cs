using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Sealegs
{
    /// <summary>The runtime inside the app: the native library, as declared in sealegs.h.</summary>
    sealed class NativeBackend : IBackend
    {
        const string Library = "sealegs";
        const int UnityAxes = 1;

        const int ProfileBytes = 120;

        enum Role { Head = 0, LeftHand = 3, RightHand = 4, Rig = 5 }

        enum Signal { Tick, Recentre, Teleport, Pause, Resume, NewWearer }

        // The state holds no pointers, so the collector is free to move it between calls.
        readonly ulong[] state;

        public NativeBackend(byte[] model, double? caution, double? warning)
        {
            ulong[] words = model == null ? null : Aligned(model);
            var modelBytes = (UIntPtr)(model?.Length ?? 0);
            UIntPtr size = model == null ? sealegs_state_size() : sealegs_state_size_for(words, modelBytes);
            if (size == UIntPtr.Zero)
                throw new ArgumentException("The model is damaged, from a newer Sealegs, or not packed. "
                    + "Run: sealegs pack MODEL.tflite -o model.bytes");
            state = new ulong[(ulong)size / sizeof(ulong)];
            if (model == null) sealegs_init(ref state[0], size, UnityAxes);
            else sealegs_init_model(ref state[0], size, UnityAxes, words, modelBytes);

            NativeSettings settings;
            sealegs_get_settings(ref state[0], out settings);
            settings.Caution = caution ?? settings.Caution;
            settings.Warning = warning ?? settings.Warning;
            if (sealegs_set_settings(ref state[0], ref settings) != 0)
                throw new ArgumentException($"Set Caution above {settings.Hysteresis}, and Warning above that, up to 0.99.");
        }

        public string SilenceAdvice => "The library gives no events. Check that Frame.Time is in seconds.";

        // The only error left is a value that is not finite, which is as good as one not given.
        public bool Send(ref Frame frame, ref Signals signals, List<Notice> notices)
        {
            double t = frame.Time;
            Deliver(notices, t);
            if (signals.Pause.HasValue) Push(t, signals.Pause.Value ? Signal.Pause : Signal.Resume);
            if (signals.Recentre) Push(t, Signal.Recentre);
            if (signals.Teleport) Push(t, Signal.Teleport);
            if (frame.Speed.HasValue || frame.Accel.HasValue || frame.TurnRate.HasValue)
                sealegs_push_motion(ref state[0], t, frame.Speed ?? double.NaN,
                    frame.Accel ?? double.NaN, frame.TurnRate ?? double.NaN);
            Push(t, Role.Head, frame.Head);
            Push(t, Role.LeftHand, frame.LeftHand);
            Push(t, Role.RightHand, frame.RightHand);
            Push(t, Role.Rig, frame.Rig);
            Push(t, Signal.Tick);
            return true;
        }

        public bool Pull(out RuntimeEvent next) => sealegs_pull_event(ref state[0], out next) > 0;

        public double Mitigation => sealegs_mitigation(ref state[0]);

        public byte[] SaveProfile(List<Notice> notices)
        {
            Deliver(notices, double.NaN);
            var words = new ulong[ProfileBytes / sizeof(ulong)];
            sealegs_save_profile(ref state[0], UnixSeconds, ref words[0]);
            var profile = new byte[ProfileBytes];
            Buffer.BlockCopy(words, 0, profile, 0, ProfileBytes);
            return profile;
        }

        public bool RestoreProfile(byte[] profile, List<Notice> notices)
        {
            if (profile == null || profile.Length != ProfileBytes) return false;
            Deliver(notices, double.NaN);
            return sealegs_restore_profile(ref state[0], UnixSeconds, ref Aligned(profile)[0]) == 0;
        }

        public void Dispose() { }

        static double UnixSeconds => DateTimeOffset.UtcNow.ToUnixTimeMilliseconds() / 1000.0;

        static ulong[] Aligned(byte[] bytes)
        {
            var words = new ulong[bytes.Length / sizeof(ulong) + 1];
            Buffer.BlockCopy(bytes, 0, words, 0, bytes.Length);
            return words;
        }

        void Deliver(List<Notice> notices, double t)
        {
            foreach (Notice notice in notices)
            {
                if (notice.NewWearer) Push(double.NaN, Signal.NewWearer); // the frame is the next one's
                if (notice.Mssq.HasValue) sealegs_push_mssq(ref state[0], t, notice.Mssq.Value);
                if (notice.Report.HasValue) sealegs_push_report(ref state[0], t, notice.Report.Value);
            }
            notices.Clear();
        }

        void Push(double t, Signal signal) => sealegs_push_signal(ref state[0], t, signal);

        void Push(double t, Role role, PoseSample? given)
        {
            PoseSample pose = given.GetValueOrDefault();
            if (given.HasValue) sealegs_push_pose(ref state[0], t, role, ref pose);
        }

        [DllImport(Library)]
        static extern UIntPtr sealegs_state_size();

        [DllImport(Library)]
        static extern int sealegs_init(ref ulong state, UIntPtr size, int axes);

        [DllImport(Library)]
        static extern UIntPtr sealegs_state_size_for(ulong[] model, UIntPtr modelBytes);

        [DllImport(Library)]
        static extern int sealegs_init_model(ref ulong state, UIntPtr size, int axes, ulong[] model, UIntPtr modelBytes);

        [DllImport(Library)]
        static extern int sealegs_get_settings(ref ulong state, out NativeSettings settings);

        [DllImport(Library)]
        static extern int sealegs_set_settings(ref ulong state, ref NativeSettings settings);

        [DllImport(Library)]
        static extern int sealegs_push_pose(ref ulong state, double t, Role role, ref PoseSample pose);

        [DllImport(Library)]
        static extern int sealegs_push_motion(
            ref ulong state, double t, double speed, double accel, double turnRate);

        [DllImport(Library)]
        static extern int sealegs_push_report(ref ulong state, double t, double fms);

        [DllImport(Library)]
        static extern int sealegs_push_mssq(ref ulong state, double t, double mssq);

        [DllImport(Library)]
        static extern int sealegs_push_signal(ref ulong state, double t, Signal signal);

        [DllImport(Library)]
        static extern int sealegs_pull_event(ref ulong state, out RuntimeEvent next);

        [DllImport(Library)]
        static extern double sealegs_mitigation(ref ulong state);

        [DllImport(Library)]
        static extern int sealegs_save_profile(ref ulong state, double nowUnixSeconds, ref ulong profile);

        [DllImport(Library)]
        static extern int sealegs_restore_profile(ref ulong state, double nowUnixSeconds, ref ulong profile);
    }
}
