// Written by `make bindings`. A double that is not known is NaN.
using System;
using System.Runtime.InteropServices;

namespace Sealegs
{
    public enum EventKind { Estimate = 0, Trial = 1, Alert = 2, Status = 3, Ask = 4 }

    public enum AlertLevel { Clear = 0, Caution = 1, Warning = 2 }

    [Flags]
    public enum Evidence { None = 0, Motion = 1, Mssq = 2, Report = 4, PSick = 8, Time = 16, Profile = 32 }

    public enum TrackingState { Waiting = 0, WarmingUp = 1, Tracking = 2, Lost = 3, Paused = 4, BadClock = 5 }

    /// <summary>Sent `update_hz` times a second, while there is anything to estimate.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct Estimate
    {
        /// <summary>from a network with skill: that they are sick now</summary>
        [FieldOffset(0)] public double PSick;
        /// <summary>the probability of an FMS of 8 or more, 30 s from now</summary>
        [FieldOffset(8)] public double Risk;
        /// <summary>accumulated virtual motion, which recovers at rest</summary>
        [FieldOffset(16)] public double Dose;
        /// <summary>0 to 1, always known: how strong comfort measures should be</summary>
        [FieldOffset(24)] public double Mitigation;
        /// <summary>the network's raw output, with or without skill</summary>
        [FieldOffset(32)] public double Score;
    }

    /// <summary>Sent every 8 s in which both an action and an outcome are known.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct Trial
    {
        /// <summary>0 rest, 1 accelerate</summary>
        [FieldOffset(0)] public int Action;
        /// <summary>0 well, 1 sick</summary>
        [FieldOffset(8)] public int Outcome;
        /// <summary>unknown until actions and outcomes have both varied</summary>
        [FieldOffset(16)] public double Curiosity;
        /// <summary>its standard deviation</summary>
        [FieldOffset(24)] public double CuriositySd;
        /// <summary>how likely the wearer thinks sickness is after resting</summary>
        [FieldOffset(32)] public double BeliefRest;
        /// <summary>the same after accelerating</summary>
        [FieldOffset(40)] public double BeliefAccelerate;
        /// <summary>mean speed in m/s</summary>
        [FieldOffset(56)] public double Speed;
        /// <summary>motion sickness dose value, in m/s^1.5</summary>
        [FieldOffset(64)] public double Msdv;
    }

    /// <summary>Sent when the level changes.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct Alert
    {
        /// <summary>the new level</summary>
        [FieldOffset(0)] public AlertLevel Level;
        /// <summary>the value that decided it</summary>
        [FieldOffset(8)] public double Probability;
        /// <summary>what that value came from</summary>
        [FieldOffset(16)] public Evidence Evidence;
    }

    /// <summary>Sent on a change, each second of warm-up, and every 5 s.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct Status
    {
        /// <summary>whether input is arriving</summary>
        [FieldOffset(0)] public TrackingState State;
        /// <summary>0 to 1: how much of its window the network has</summary>
        [FieldOffset(8)] public double Warmup;
        /// <summary>the alert level, in case an alert was lost</summary>
        [FieldOffset(16)] public AlertLevel Level;
        /// <summary>poses that were late, repeated or frozen</summary>
        [FieldOffset(24)] public long Dropped;
        /// <summary>poses and messages that could not be used</summary>
        [FieldOffset(32)] public long Corrupt;
    }

    /// <summary>Sent when a rating from the wearer would be worth the interruption; at most one a minute.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct Ask
    {
        /// <summary>the risk without that rating</summary>
        [FieldOffset(0)] public double Risk;
    }

    /// <summary>One event. Kind says which of the fields after Time it holds.</summary>
    [StructLayout(LayoutKind.Explicit, Size = 96)]
    public struct RuntimeEvent
    {
        [FieldOffset(0)] public EventKind Kind;
        [FieldOffset(4)] public int Wearer;
        [FieldOffset(8)] public double Time;
        [FieldOffset(24)] public Estimate Estimate;
        [FieldOffset(24)] public Trial Trial;
        [FieldOffset(24)] public Alert Alert;
        [FieldOffset(24)] public Status Status;
        [FieldOffset(24)] public Ask Ask;
    }

    /// <summary>sealegs_settings of sealegs.h.</summary>
    [StructLayout(LayoutKind.Explicit)]
    public struct NativeSettings
    {
        [FieldOffset(0)] public double UpdateHz;
        [FieldOffset(8)] public double Caution;
        [FieldOffset(16)] public double Warning;
        [FieldOffset(24)] public double Hysteresis;
        [FieldOffset(32)] public double Content;
        [FieldOffset(40)] public double Outcome;
        [FieldOffset(48)] public double SpeedThresholdMps;
        [FieldOffset(56)] public double HeadSpeedThresholdMps;
        [FieldOffset(64)] public double MsdvThreshold;
        [FieldOffset(72)] public double Epsilon;
        [FieldOffset(80)] public double P0;
        [FieldOffset(88)] public double Seed;
    }

    static class EventReader
    {
        static readonly string[] EventKindWords = { "estimate", "trial", "alert", "status", "ask" };
        static readonly string[] EvidenceWords = { "motion", "mssq", "report", "p_sick", "time", "profile" };
        static readonly string[] TrackingStateWords = { "waiting", "warming_up", "tracking", "lost", "paused", "bad_clock" };

        /// <summary>False for `hello` and unknown types. Later fields are ignored.</summary>
        public static bool Read(MsgpackReader reader, out RuntimeEvent next)
        {
            next = default(RuntimeEvent);
            reader.StartArray();
            next.Kind = (EventKind)reader.Word(EventKindWords);
            next.Wearer = (int)reader.Number();
            next.Time = reader.Number();
            switch (next.Kind)
            {
                case EventKind.Estimate:
                    next.Estimate.PSick = (double)reader.Number();
                    next.Estimate.Risk = (double)reader.Number();
                    next.Estimate.Dose = (double)reader.Number();
                    next.Estimate.Mitigation = (double)reader.Number();
                    next.Estimate.Score = (double)reader.Number();
                    break;
                case EventKind.Trial:
                    next.Trial.Action = (int)reader.Number();
                    next.Trial.Outcome = (int)reader.Number();
                    next.Trial.Curiosity = (double)reader.Number();
                    next.Trial.CuriositySd = (double)reader.Number();
                    next.Trial.BeliefRest = (double)reader.Number();
                    next.Trial.BeliefAccelerate = (double)reader.Number();
                    reader.Skip(2);
                    next.Trial.Speed = (double)reader.Number();
                    next.Trial.Msdv = (double)reader.Number();
                    break;
                case EventKind.Alert:
                    next.Alert.Level = (AlertLevel)reader.Number();
                    next.Alert.Probability = (double)reader.Number();
                    next.Alert.Evidence = (Evidence)reader.Bits(EvidenceWords);
                    break;
                case EventKind.Status:
                    next.Status.State = (TrackingState)reader.Word(TrackingStateWords);
                    next.Status.Warmup = (double)reader.Number();
                    next.Status.Level = (AlertLevel)reader.Number();
                    next.Status.Dropped = (long)reader.Number();
                    next.Status.Corrupt = (long)reader.Number();
                    break;
                case EventKind.Ask:
                    next.Ask.Risk = (double)reader.Number();
                    break;
                default: return false;
            }
            return !reader.Failed;
        }
    }
}
