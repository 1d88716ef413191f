using System;
using System.Collections.Generic;

namespace Sealegs
{
    /// <summary>
    /// One headset's link to the runtime: frames go in, and risk, mitigation and alerts come out.
    /// Use it from one thread. Events are raised from inside its methods, on that thread.
    /// </summary>
    public sealed class Session : IDisposable
    {
        internal const double SilenceSeconds = 6.5; // a status is due every 5 s
        const double StaleEstimateSeconds = 11; // and an estimate at least every 10 s
        const double GlidePerSecond = 4; // between the estimates that come over the app channel
        const double LongestFrameSeconds = 0.25; // a stalled app is no sign of a silent runtime
        const double ReportLastsSeconds = 300; // one that has waited longer is out of date
        const int MaxEventsPerFrame = 256, MaxNotices = 64;
        const string BadClock = "Frame.Time must be seconds that run forward.";

        static readonly Predicate<Notice> IsReport = notice => notice.Report.HasValue;

        IBackend backend;
        ProfileFile keptProfile;
        string profilePath; // this wearer's, also once it is no longer kept
        double lastReport = double.NaN;
        readonly List<Notice> notices = new List<Notice>(MaxNotices + 1);
        long noticeCount, offeredCount; // made so far, and as of the last frame
        Signals signals;
        double? mssq;
        string participant;
        bool paused;
        int wearer;
        double lastTime = double.NaN, silentSeconds, estimateAgeSeconds, wantedMitigation;

        public event Action<float> RiskChanged;
        public event Action<float> MitigationChanged;
        public event Action<AlertLevel> AlertChanged;
        public event Action<string> ProblemChanged;

        /// <summary>A kept profile could not be read or saved, for the reason given.</summary>
        public event Action<string> ProfileFailed;

        /// <summary>A rating would be worth the interruption now. Ask, and call <see cref="Report"/>.</summary>
        public event Action RatingWanted;

        /// <summary>Every event as the runtime gave it, for logs and studies.</summary>
        public event Action<RuntimeEvent> EventReceived;

        /// <summary>The probability of feeling sick 30 s from now, or NaN when it is not known.</summary>
        public float Risk { get; private set; } = float.NaN;

        /// <summary>How strongly to apply comfort measures, 0 to 1. It is 0 while standing still.</summary>
        public float Mitigation { get; private set; }

        public AlertLevel Level { get; private set; }

        /// <summary>Why no events are coming and what to do about it, or null.</summary>
        public string Problem { get; private set; }

        /// <summary>While true, virtual motion does not count.</summary>
        public bool Paused
        {
            get { return paused; }
            set { if (value != paused) signals.Pause = paused = value; }
        }

        /// <summary>Run inside this app. What is left null stays as the package was built.</summary>
        /// <param name="model">The contents of a file from `sealegs pack`.</param>
        public void UseLibrary(byte[] model = null, double? caution = null, double? warning = null) =>
            Use(() => new NativeBackend(model, caution, warning));

        /// <summary>Talk to `sealegs run` at a udp:// or tcp:// address.</summary>
        /// <param name="device">Names this headset in the runtime's events.</param>
        public void UseChannel(string url, string device = "") =>
            Use(() => new ChannelBackend(url, device));

        /// <summary>The wearer's own rating on the Fast Motion Sickness scale, 0 (well) to 20.</summary>
        public void Report(double fms)
        {
            Add(new Notice { Report = Within(fms, 20, nameof(fms)) });
            if (fms != lastReport) SaveKeptProfile(); // an app may repeat it in every frame
            lastReport = fms;
        }

        /// <summary>The wearer's susceptibility on the short MSSQ, 0 to 54.</summary>
        public void SetMssq(double mssq)
        {
            if (mssq != this.mssq) Add(new Notice { Mssq = this.mssq = Within(mssq, 54, nameof(mssq)) });
        }

        /// <summary>Over the app channel: whose profile `sealegs run --profiles` is to use.</summary>
        public void SetParticipant(string name)
        {
            if (name == participant) return;
            var notice = new Notice { Participant = ChannelFormat.Name(name, "participant") };
            int last = notices.Count - 1;
            if (last >= 0 && notices[last].Number > offeredCount && notices[last].Mssq.HasValue)
            {
                notice.Mssq = mssq; // given in the same frame, so meant for this person
                notices.RemoveAt(last);
            }
            else if (participant != null && backend is ChannelBackend)
            {
                mssq = null; // another name is another wearer
            }
            Add(notice);
            participant = name;
        }

        /// <summary>What has been learned of this wearer, for your save data. Null without the library.</summary>
        public byte[] SaveProfile() => (backend as NativeBackend)?.SaveProfile(notices);

        /// <summary>Carry on from a saved profile. False without the library, or if it is damaged.</summary>
        public bool RestoreProfile(byte[] profile) =>
            (backend as NativeBackend)?.RestoreProfile(profile, notices) ?? false;

        /// <summary>
        /// Carry on from this person's profile in the folder, and keep it up to date until the next
        /// wearer. Over the app channel, `sealegs run --profiles` keeps it instead.
        /// </summary>
        public void KeepProfile(string folder, string name)
        {
            if (string.IsNullOrWhiteSpace(name)) throw new ArgumentException("A profile needs a name.");
            var file = new ProfileFile(folder, name, reason => ProfileFailed?.Invoke(reason));
            if (file.Path == keptProfile?.Path) return;
            if (profilePath != null && profilePath != file.Path) NewWearer();
            SetParticipant(name);
            profilePath = file.Path;
            if (backend is NativeBackend && file.Load(RestoreProfile)) keptProfile = file;
        }

        /// <summary>Delete the profile that is being kept, and keep it no longer.</summary>
        public void DeleteProfile()
        {
            keptProfile?.Delete();
            keptProfile = null;
        }

        /// <summary>Ratings, a new wearer, <see cref="Suspend"/> and <see cref="Dispose"/> do this too.</summary>
        public void SaveKeptProfile() => keptProfile?.Save(SaveProfile());

        /// <summary>The rig jumps or snap-turns in this frame.</summary>
        public void Teleport() => signals.Teleport = true;

        /// <summary>Tracking space jumps in this frame.</summary>
        public void Recentre() => signals.Recentre = true;

        /// <summary>Forget the last person, with their name, MSSQ and reports.</summary>
        public void NewWearer()
        {
            ReleaseProfile();
            Add(new Notice { NewWearer = true });
            signals = new Signals { Pause = paused ? true : (bool?)null };
            mssq = null;
            participant = null;
            Forget();
        }

        /// <summary>Call once a frame. It does not block or allocate.</summary>
        public void Step(Frame frame)
        {
            double gap = frame.Time - lastTime;
            double elapsed = gap > 0 ? Math.Min(gap, LongestFrameSeconds) : 0;
            lastTime = frame.Time;
            silentSeconds += elapsed;
            estimateAgeSeconds += elapsed;
            if (backend != null && backend.Send(ref frame, ref signals, notices)) signals = default(Signals);
            offeredCount = noticeCount;
            RuntimeEvent next;
            for (int i = 0; i < MaxEventsPerFrame && backend != null && backend.Pull(out next); i++)
                Take(next);

            if (backend != null && silentSeconds > SilenceSeconds) SetProblem(backend.SilenceAdvice);
            if (Problem != null) Forget();
            if (silentSeconds > ReportLastsSeconds) notices.RemoveAll(IsReport);
            if (estimateAgeSeconds > StaleEstimateSeconds) SetEstimate(double.NaN, 0);
            double most = GlidePerSecond * elapsed;
            double glided = Math.Max(Mitigation - most, Math.Min(Mitigation + most, wantedMitigation));
            SetMitigation(Problem == null && backend is NativeBackend library ? library.Mitigation : glided);
        }

        /// <summary>Drop the outputs at once, when no frames will come to fade them.</summary>
        public void Suspend()
        {
            SaveKeptProfile();
            Forget();
            SetMitigation(0);
        }

        public void Dispose()
        {
            ReleaseProfile();
            backend?.Dispose();
            backend = null;
        }

        void ReleaseProfile()
        {
            SaveKeptProfile();
            keptProfile = null;
            profilePath = null;
            lastReport = double.NaN;
        }

        void Add(Notice notice)
        {
            bool isRepeat = notice.Report.HasValue && notices.Count > 0 && notices[notices.Count - 1].Report == notice.Report;
            if (isRepeat) return;
            notice.Number = ++noticeCount;
            notices.Add(notice);
            if (notices.Count > MaxNotices) notices.RemoveAt(Math.Max(notices.FindIndex(IsReport), 0));
        }

        void Use(Func<IBackend> open)
        {
            if (backend != null && participant != null)
                Add(new Notice { Participant = ChannelFormat.Name(participant, "participant") });
            if (backend != null && mssq.HasValue) Add(new Notice { Mssq = mssq });
            Dispose();
            Forget();
            silentSeconds = 0;
            try
            {
                backend = open();
                SetProblem(null);
            }
            catch (DllNotFoundException)
            {
                SetProblem("The Sealegs library did not load. It is for Android ARM64, x86-64 Windows and Linux, "
                    + "and Apple silicon. There, add the packed package again; elsewhere, set Backend to Channel.");
            }
            catch (EntryPointNotFoundException)
            {
                SetProblem("An older Sealegs library is still loaded. Restart the Editor, or build the app again.");
            }
            catch (ArgumentException error)
            {
                SetProblem(error.Message);
            }
        }

        void Take(RuntimeEvent next)
        {
            silentSeconds = 0;
            if (next.Kind == EventKind.Status && next.Status.State == TrackingState.BadClock) SetProblem(BadClock);
            else if (next.Kind == EventKind.Status || Problem != BadClock) SetProblem(null);
            if (next.Wearer != wearer) Forget();
            wearer = next.Wearer;
            switch (next.Kind)
            {
                case EventKind.Estimate:
                    estimateAgeSeconds = 0;
                    SetEstimate(next.Estimate.Risk, next.Estimate.Mitigation);
                    break;
                case EventKind.Alert:
                    SetLevel(next.Alert.Level);
                    break;
                case EventKind.Ask:
                    RatingWanted?.Invoke();
                    break;
                case EventKind.Status: // makes good a lost alert, pause or resume
                    SetLevel(next.Status.Level);
                    if (paused != (next.Status.State == TrackingState.Paused)) signals.Pause = paused;
                    break;
            }
            EventReceived?.Invoke(next);
        }

        void Forget()
        {
            SetEstimate(double.NaN, 0);
            SetLevel(AlertLevel.Clear);
        }

        void SetEstimate(double risk, double mitigation)
        {
            wantedMitigation = mitigation > 0 ? Math.Min(mitigation, 1) : 0;
            if (Risk.Equals((float)risk)) return; // unlike ==, this finds NaN equal to NaN
            Risk = (float)risk;
            RiskChanged?.Invoke(Risk);
        }

        void SetMitigation(double mitigation)
        {
            if (Mitigation.Equals((float)mitigation)) return;
            Mitigation = (float)mitigation;
            MitigationChanged?.Invoke(Mitigation);
        }

        void SetLevel(AlertLevel level)
        {
            if (Level == level) return;
            Level = level;
            AlertChanged?.Invoke(level);
        }

        void SetProblem(string problem)
        {
            if (Problem == problem) return;
            Problem = problem;
            ProblemChanged?.Invoke(problem);
        }

        static double Within(double value, double highest, string name)
        {
            if (value >= 0 && value <= highest) return value;
            throw new ArgumentOutOfRangeException(name, value, $"It must be from 0 to {highest}.");
        }
    }
}
