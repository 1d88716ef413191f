using System;

namespace Sealegs
{
    /// <summary>The runtime in `sealegs run`, on this machine or another, over the app channel.</summary>
    sealed class ChannelBackend : IBackend
    {
        // An uncapped Editor can outrun the runtime's limit of 1000 messages a second.
        const double ShortestFrameSeconds = 0.002;

        readonly Link link;
        readonly byte[] device;
        readonly MsgpackWriter writer = new MsgpackWriter();
        readonly byte[] inbox = new byte[16384];
        int start, end; // of what is unread in the inbox
        double sentTime = double.NegativeInfinity;

        public ChannelBackend(string url, string device)
        {
            this.device = ChannelFormat.Name(device, "device");
            link = new Link(url);
            SilenceAdvice = $"Nothing answers at {url}. Start `sealegs run {url}`, " +
                "with --allow if this app is on another machine.";
        }

        public string SilenceAdvice { get; }

        public bool Send(ref Frame frame, ref Notices notices)
        {
            bool isTooSoon = Math.Abs(frame.Time - sentTime) < ShortestFrameSeconds;
            if (isTooSoon && !notices.Pause.HasValue) return false; // a pause may be the last frame
            writer.StartMap();
            writer.Key("device").Text(device);
            // Until the runtime has answered, only knock: a notice sent now might reach no one.
            if (link.IsAnswered) ChannelFormat.Write(writer, ref frame, ref notices);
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
