using System;
using System.Runtime.InteropServices;

// The structs lie over `sealegs_event` in sealegs.h, which describes each field.
// A double that is not known is NaN.
namespace Sealegs
{
    public enum EventKind { Estimate, Trial, Alert, Status }

    public enum AlertLevel { Clear, Caution, Warning }

    public enum TrackingState { Waiting, WarmingUp, Tracking, Lost, Paused }

    [Flags]
    public enum Evidence { None = 0, Motion = 1, Mssq = 2, Report = 4, PSick = 8 }

    [StructLayout(LayoutKind.Explicit)]
    public struct Estimate
    {
        [FieldOffset(0)] public double PSick;
        [FieldOffset(8)] public double Risk;
        [FieldOffset(16)] public double Dose;
        [FieldOffset(24)] public double Mitigation;
    }

    [StructLayout(LayoutKind.Explicit)]
    public struct Trial
    {
        [FieldOffset(0)] public int Action;
        [FieldOffset(8)] public int Outcome;
        [FieldOffset(16)] public double Curiosity;
        [FieldOffset(24)] public double CuriositySd;
        [FieldOffset(32)] public double BeliefRest;
        [FieldOffset(40)] public double BeliefAccelerate;
        [FieldOffset(56)] public double Speed;
        [FieldOffset(64)] public double Msdv;
    }

    [StructLayout(LayoutKind.Explicit)]
    public struct Alert
    {
        [FieldOffset(0)] public AlertLevel Level;
        [FieldOffset(8)] public double Probability;
        [FieldOffset(16)] public Evidence Evidence;
    }

    [StructLayout(LayoutKind.Explicit)]
    public struct Status
    {
        [FieldOffset(0)] public TrackingState State;
        [FieldOffset(8)] public double Warmup;
        [FieldOffset(16)] public AlertLevel Level;
        [FieldOffset(24)] public long Dropped;
        [FieldOffset(32)] public long Corrupt;
    }

    /// <summary>One event. <see cref="Kind"/> says which of the last four fields it holds.</summary>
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
    }
}
