using System;
using System.Diagnostics;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;

namespace Sealegs
{
    /// <summary>A UDP or TCP socket that reopens itself, and never keeps its caller waiting.</summary>
    sealed class Link : IDisposable
    {
        const int RetryMs = 1000;
        const int ConnectMs = 3000;
        const int SilenceMs = (int)(1000 * Session.SilenceSeconds);

        readonly Uri address;
        readonly Stopwatch sinceNews = Stopwatch.StartNew();
        Task<Socket> opening;
        Socket socket;

        public Link(string url)
        {
            bool parsed = Uri.TryCreate(url.Trim(), UriKind.Absolute, out address);
            IsStream = parsed && address.Scheme == "tcp";
            if (!parsed || !(IsStream || address.Scheme == "udp") || address.Port <= 0)
                throw new ArgumentException(
                    $"'{url}' is not an address such as udp://127.0.0.1:9750 or tcp://127.0.0.1:9750.");
            Reopen();
        }

        public bool IsStream { get; }

        /// <summary>Whether anything has come back on the socket that is open now.</summary>
        public bool IsAnswered { get; private set; }

        public bool Send(byte[] buffer, int length)
        {
            // Mono's Send spins on a full socket, even a non-blocking one.
            if (!IsOpen() || !socket.Poll(0, SelectMode.SelectWrite)) return false;
            SocketError error;
            if (socket.Send(buffer, 0, length, SocketFlags.None, out error) == length) return true;
            Drop();
            return false;
        }

        /// <summary>Fills some of the buffer from <paramref name="start"/>, and says how much.</summary>
        public int Receive(byte[] buffer, int start)
        {
            if (!IsOpen()) return 0;
            SocketError error;
            int count = socket.Receive(buffer, start, buffer.Length - start, SocketFlags.None, out error);
            if (count > 0)
            {
                IsAnswered = true;
                sinceNews.Restart();
                return count;
            }
            if (error != SocketError.WouldBlock || sinceNews.ElapsedMilliseconds > SilenceMs) Drop();
            return 0;
        }

        public void Drop()
        {
            socket?.Close();
            socket = null;
            IsAnswered = false;
            sinceNews.Restart();
        }

        public void Dispose()
        {
            Drop();
            opening?.ContinueWith(task => task.Result?.Close());
        }

        bool IsOpen()
        {
            if (opening != null && opening.IsCompleted)
            {
                socket = opening.Result;
                opening = null;
                sinceNews.Restart();
            }
            else if (opening == null && socket == null && sinceNews.ElapsedMilliseconds > RetryMs)
            {
                Reopen();
            }
            return socket != null;
        }

        void Reopen() => opening = Task.Run(() => Open());

        // On another thread, because finding a host and connecting to it can each take seconds.
        Socket Open()
        {
            Socket fresh = null;
            try
            {
                IPAddress host = Dns.GetHostAddresses(address.DnsSafeHost)
                    .OrderBy(found => found.AddressFamily != AddressFamily.InterNetwork).First();
                fresh = IsStream
                    ? new Socket(host.AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true }
                    : new Socket(host.AddressFamily, SocketType.Dgram, ProtocolType.Udp);
                if (fresh.ConnectAsync(host, address.Port).Wait(ConnectMs))
                {
                    fresh.Blocking = false;
                    return fresh;
                }
            }
            catch (Exception)
            {
                // Whatever the cause, the next step is to try again. The session reports the silence.
            }
            fresh?.Close();
            return null;
        }
    }
}
