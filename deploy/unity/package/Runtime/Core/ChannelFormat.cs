using System.Text;

namespace Sealegs
{
    /// <summary>The app channel's messages and events.</summary>
    static class ChannelFormat
    {
        // Each in the order of its enum.
        static readonly string[] Kinds = { "estimate", "trial", "alert", "status" };
        static readonly string[] States = { "waiting", "warming_up", "tracking", "lost", "paused" };
        static readonly string[] EvidenceBits = { "motion", "mssq", "report", "p_sick" };
        static readonly byte[] UnityAxes = Encoding.UTF8.GetBytes("unity");

        /// <summary>Adds a frame to a map that holds only the device's name.</summary>
        public static void Write(MsgpackWriter writer, ref Frame frame, ref Notices notices)
        {
            writer.Key("axes").Text(UnityAxes);
            Write(writer, "t", frame.Time);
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

        /// <summary>False for `hello` and unknown types. Fields added later are ignored.</summary>
        public static bool Read(MsgpackReader reader, out RuntimeEvent next)
        {
            next = default(RuntimeEvent);
            reader.StartArray();
            next.Kind = (EventKind)reader.Word(Kinds);
            next.Wearer = (int)reader.Number();
            next.Time = reader.Number();
            switch (next.Kind)
            {
                case EventKind.Estimate: Read(ref reader, ref next.Estimate); break;
                case EventKind.Trial: Read(ref reader, ref next.Trial); break;
                case EventKind.Alert: Read(ref reader, ref next.Alert); break;
                case EventKind.Status: Read(ref reader, ref next.Status); break;
                default: return false;
            }
            return !reader.Failed;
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

        static void Read(ref MsgpackReader reader, ref Estimate estimate)
        {
            estimate.PSick = reader.Number();
            estimate.Risk = reader.Number();
            estimate.Dose = reader.Number();
            estimate.Mitigation = reader.Number();
        }

        static void Read(ref MsgpackReader reader, ref Trial trial)
        {
            trial.Action = (int)reader.Number();
            trial.Outcome = (int)reader.Number();
            trial.Curiosity = reader.Number();
            trial.CuriositySd = reader.Number();
            trial.BeliefRest = reader.Number();
            trial.BeliefAccelerate = reader.Number();
            reader.Skip(2); // informative and reason, which only explain a curiosity of NaN
            trial.Speed = reader.Number();
            trial.Msdv = reader.Number();
        }

        static void Read(ref MsgpackReader reader, ref Alert alert)
        {
            alert.Level = (AlertLevel)reader.Number();
            alert.Probability = reader.Number();
            for (long count = reader.StartArray(); count > 0 && !reader.Failed; count--)
            {
                int bit = reader.Word(EvidenceBits);
                if (bit >= 0) alert.Evidence |= (Evidence)(1 << bit);
            }
        }

        static void Read(ref MsgpackReader reader, ref Status status)
        {
            status.State = (TrackingState)reader.Word(States);
            status.Warmup = reader.Number();
            status.Level = (AlertLevel)reader.Number();
            status.Dropped = (long)reader.Number();
            status.Corrupt = (long)reader.Number();
        }
    }
}
