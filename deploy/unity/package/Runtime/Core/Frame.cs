using System.Runtime.InteropServices;

namespace Sealegs
{
    /// <summary>A position in metres and a rotation, in Unity's axes.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct PoseSample
    {
        public double X, Y, Z, Qx, Qy, Qz, Qw;
    }

    /// <summary>What the app knows at one moment. Null means not tracked, or not given.</summary>
    public struct Frame
    {
        /// <summary>Seconds, on a clock that ignores the game's time scale.</summary>
        public double Time;

        /// <summary>In tracking space, without the rig's motion.</summary>
        public PoseSample? Head, LeftHand, RightHand;

        /// <summary>The camera rig in the virtual world.</summary>
        public PoseSample? Rig;

        /// <summary>In place of the rig: m/s, m/s^2 and deg/s.</summary>
        public double? Speed, Accel, TurnRate;
    }

    /// <summary>What the app has announced since the last frame that got through.</summary>
    struct Signals
    {
        public bool Recentre, Teleport;
        public bool? Pause;
    }

    /// <summary>One thing said of the wearer. It is kept until the runtime has it.</summary>
    struct Notice
    {
        public long Number;
        public bool NewWearer;
        public double? Report, Mssq;
        public byte[] Participant; // UTF-8
    }
}
