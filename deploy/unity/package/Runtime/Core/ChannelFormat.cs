using System;
using System.Linq;
using System.Text;

namespace Sealegs
{
    /// <summary>The messages that an app sends on the app channel.</summary>
    static class ChannelFormat
    {
        const int MaxNameLength = 64;

        static readonly byte[] UnityAxes = Encoding.UTF8.GetBytes("unity");

        /// <summary>The name of a device or participant, as a message carries it.</summary>
        public static byte[] Name(string name, string of)
        {
            if (name.Length <= MaxNameLength && !name.Any(char.IsControl)) return Encoding.UTF8.GetBytes(name);
            throw new ArgumentException($"The {of} name must be one line of up to {MaxNameLength} characters.");
        }

        /// <summary>Adds a frame to a map that holds only the device's name.</summary>
        public static void Write(MsgpackWriter writer, ref Frame frame, ref Notices notices)
        {
            writer.Key("axes").Text(UnityAxes);
            Write(writer, "t", frame.Time);
            if (notices.Participant != null) writer.Key("participant").Text(notices.Participant);
            if (notices.NewWearer) writer.Key("new_wearer").Flag(true);
            if (notices.Recentre) writer.Key("recentre").Flag(true);
            if (notices.Teleport) writer.Key("teleport").Flag(true);
            if (notices.Pause.HasValue) writer.Key("pause").Flag(notices.Pause.Value);
            Write(writer, "mssq", notices.Mssq);
            Write(writer, "report", notices.Report);
            Write(writer, "speed", frame.Speed);
            Write(writer, "accel", frame.Accel);
            Write(writer, "turn_rate", frame.TurnRate);
            Write(writer, "head", frame.Head);
            Write(writer, "left_hand", frame.LeftHand);
            Write(writer, "right_hand", frame.RightHand);
            Write(writer, "rig", frame.Rig);
        }

        // The runtime would refuse the whole message over one number that is not finite.
        static void Write(MsgpackWriter writer, string key, double? value)
        {
            if (value.HasValue && double.IsFinite(value.Value)) writer.Key(key).Number(value.Value);
        }

        static void Write(MsgpackWriter writer, string key, PoseSample? given)
        {
            if (!given.HasValue) return;
            PoseSample pose = given.Value;
            writer.Key(key).StartArray(7);
            writer.Number(pose.X);
            writer.Number(pose.Y);
            writer.Number(pose.Z);
            writer.Number(pose.Qx);
            writer.Number(pose.Qy);
            writer.Number(pose.Qz);
            writer.Number(pose.Qw);
        }
    }
}
