using System;
using System.Collections.Generic;

namespace Sealegs
{
    /// <summary>A way to the runtime. No call may block, or allocate from frame to frame.</summary>
    interface IBackend : IDisposable
    {
        /// <summary>What to tell the developer when no events come.</summary>
        string SilenceAdvice { get; }

        /// <summary>
        /// False if the frame was not sent, so that its signals must go with the next.
        /// Takes each notice off the front of the list once it has been delivered.
        /// </summary>
        bool Send(ref Frame frame, ref Signals signals, List<Notice> notices);

        bool Pull(out RuntimeEvent next);
    }
}
