using System;
using System.Collections.Generic;

namespace Sealegs
{
    /// <summary>The runtime in `sealegs run`, on this machine or another, over the app channel.</summary>
    sealed class ChannelBackend : IBackend
    {
        // An uncapped Editor can draw thousands of frames a second, which add nothing.
        const double ShortestFrameSeconds = 0.002;

        readonly Link link;
        readonly byte[] device;
        readonly long session = BitConverter.ToInt64(Guid.NewGuid().ToByteArray(), 0);
        readonly MsgpackWriter writer = new MsgpackWriter();
        readonly byte[] inbox = new byte[16384];
        int start, end; // of what is unread in the inbox
        double sentTime = double.NegativeInfinity;
        long acknowledged;
        Notice wearer; // their name and MSSQ go with every frame, for a runtime that starts afresh

        public ChannelBackend(string url, string device)
        {
            this.device = ChannelFormat.Name(device, "device");
            link = new Link(url);
            SilenceAdvice = $"Nothing answers at {url}. Start `sealegs run {url}`, " +
                "with --allow if this app is on another machine.";
        }

        public string SilenceAdvice { get; }

        public bool Send(ref Frame frame, ref Signals signals, List<Notice> notices)
        {
            if (notices.Count > 0 && notices[0].Number == acknowledged)
            {
                bool isRenamed = notices[0].Participant != null && wearer.Participant != null;
                if (notices[0].NewWearer || isRenamed) wearer = default(Notice);
                wearer.Mssq = notices[0].Mssq ?? wearer.Mssq;
                wearer.Participant = notices[0].Participant ?? wearer.Participant;
                notices.RemoveAt(0);
            }
            bool isTooSoon = Math.Abs(frame.Time - sentTime) < ShortestFrameSeconds;
            if (isTooSoon && !signals.Pause.HasValue) return false; // a pause may be the last frame
            writer.StartMap();
            writer.Key("device").Text(device);
            writer.Key("session").Whole(session);
            if (link.IsAnswered) // until then only knock, since a signal might reach no one
            {
                // One notice at a time keeps them in order, whatever the network does.
                ChannelFormat.Write(writer, notices.Count > 0 ? notices[0] : wearer);
                ChannelFormat.Write(writer, ref frame, ref signals);
            }
            if (!link.Send(writer.Buffer, writer.Length) || !link.IsAnswered) return false;
            sentTime = frame.Time;
            return true;
        }

        public bool Pull(out RuntimeEvent next)
        {
            next = default(RuntimeEvent);
            bool hasRead = false;
            while (true)
            {
                var whole = new MsgpackReader(inbox, start, end);
                whole.Skip();
                if (whole.Failed)
                {
                    if (hasRead || !Refill()) return false;
                    hasRead = true;
                    continue;
                }
                var reader = new MsgpackReader(inbox, start, whole.Position);
                start = whole.Position;
                if (EventReader.Read(reader, out next)) return true;
                acknowledged = Math.Max(acknowledged, ChannelFormat.Acknowledged(reader));
            }
        }

        public void Dispose() => link.Dispose();

        bool Refill()
        {
            if (end - start == inbox.Length) link.Drop(); // no event is that long
            int kept = link.IsStream && link.IsAnswered ? end - start : 0;
            Buffer.BlockCopy(inbox, start, inbox, 0, kept);
            start = 0;
            end = kept + link.Receive(inbox, kept);
            return end > kept;
        }
    }
}
