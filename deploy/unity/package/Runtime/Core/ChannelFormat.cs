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
        static readonly string[] Ack = { "ack" };

        /// <summary>The name of a device or participant, as a message carries it.</summary>
        public static byte[] Name(string name, string of)
        {
            if (name.Length <= MaxNameLength && !name.Any(char.IsControl)) return Encoding.UTF8.GetBytes(name);
            throw new ArgumentException($"The {of} name must be one line of up to {MaxNameLength} characters.");
        }

        /// <summary>The number of the notice that a reply acknowledges, or 0.</summary>
        public static long Acknowledged(MsgpackReader reader)
        {
            reader.StartArray();
            if (reader.Word(Ack) != 0) return 0;
            reader.Skip(2);
            return (long)reader.Number();
        }

        public static void Write(MsgpackWriter writer, Notice notice)
        {
            if (notice.Number != 0) writer.Key("notice").Whole(notice.Number);
            if (notice.NewWearer) writer.Key("new_wearer").Flag(true);
            if (notice.Participant != null) writer.Key("participant").Text(notice.Participant);
            Write(writer, "mssq", notice.Mssq);
            Write(writer, "report", notice.Report);
        }

        public static void Write(MsgpackWriter writer, ref Frame frame, ref Signals signals)
        {
            writer.Key("axes").Text(UnityAxes);
            Write(writer, "t", frame.Time);
            if (signals.Recentre) writer.Key("recentre").Flag(true);
            if (signals.Teleport) writer.Key("teleport").Flag(true);
            if (signals.Pause.HasValue) writer.Key("pause").Flag(signals.Pause.Value);
            Write(writer, "speed", frame.Speed);
            Write(writer, "accel", frame.Accel);
            Write(writer, "turn_rate", frame.TurnRate);
            Write(writer, "head", frame.Head);
            Write(writer, "left_hand", frame.LeftHand);
            Write(writer, "right_hand", frame.RightHand);
            Write(writer, "rig", frame.Rig);
        }

        // The runtime would count a number that is not finite as damage.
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
