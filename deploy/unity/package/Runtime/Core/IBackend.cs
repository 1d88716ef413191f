using System;

namespace Sealegs
{
    /// <summary>A way to the runtime. No call may block, or allocate from frame to frame.</summary>
    interface IBackend : IDisposable
    {
        /// <summary>What to tell the developer when no events come.</summary>
        string SilenceAdvice { get; }

        /// <summary>False if the frame was not sent, so that its notices must go with the next.</summary>
        bool Send(ref Frame frame, ref Notices notices);

        bool Pull(out RuntimeEvent next);
    }
}
