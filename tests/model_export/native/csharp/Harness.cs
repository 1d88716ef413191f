// Plays an app for test_unity.py. ADDRESS is a channel's URL, or "library".
//   replay ADDRESS TABLE   a plain table through a Session; prints its events and what it allocated
// Scenes.cs has the plays that use the components.
//   live ADDRESS           a sick rider on a fast clock until stdin closes; prints each change
//   visits ADDRESS         a sick wearer, a new one, and the first again; prints each one's risk
//   tell ADDRESS           two wearers' reports, all in one frame; ends once they are delivered
//   rush ADDRESS [wait]    many frames, as fast as they go; with wait, only once an event has come
using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Sealegs;

static partial class Harness
{
    const int WarmUpRows = 100;

    static readonly List<RuntimeEvent> events = new List<RuntimeEvent>(10000);

    class Row
    {
        public Frame Frame;
        public Dictionary<string, double> Cells;
    }

    static void Main(string[] words)
    {
        CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
        if (PlaysScene(words)) return;
        using (var session = new Session())
        {
            if (words[1] == "library") session.UseLibrary();
            else session.UseChannel(words[1], "Kopfhörer 1");
            if (words[0] == "replay") Replay(session, ReadTable(words[2]), words[1] != "library");
            if (words[0] == "live") Live(session);
            if (words[0] == "visits") Visits(session, words[1] != "library");
            if (words[0] == "tell") Tell(session);
            if (words[0] == "rush") Rush(session, words.Length > 2);
        }
    }

    static void Replay(Session session, Row[] rows, bool keepsInStep)
    {
        while (keepsInStep && !IsAnswered(session))
        {
            Thread.Sleep(1);
            session.Step(rows[0].Frame);
        }
        Play(session, rows, row =>
        {
            session.Step(row.Frame);
            // A frame at the same time is not sent again, so this only waits for events.
            while (keepsInStep && row.Frame.Time > (events.Count == 0 ? 0 : events[events.Count - 1].Time) + 1)
            {
                Thread.Sleep(1);
                session.Step(row.Frame);
            }
        });
    }

    static void Play(Session session, Row[] rows, Action<Row> step)
    {
        float steepest = 0, last = 0;
        session.EventReceived += events.Add;
        session.MitigationChanged += now => { steepest = Math.Max(steepest, Math.Abs(now - last)); last = now; };
        new Session().Report(0); // Mono allocates a method's string literals when it first runs
        long before = 0;
        for (int i = 0; i < rows.Length; i++)
        {
            if (i == WarmUpRows) before = GC.GetAllocatedBytesForCurrentThread();
            Announce(session, rows[i].Cells);
            step(rows[i]);
        }
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        GC.KeepAlive(new byte[100]);
        long control = GC.GetAllocatedBytesForCurrentThread() - before - allocated;
        foreach (RuntimeEvent next in events)
        {
            object part = typeof(RuntimeEvent).GetField(next.Kind.ToString()).GetValue(next);
            var fields = part.GetType().GetFields().Select(field => Pair(field.Name, field.GetValue(part)));
            Print(next.Kind.ToString().ToLower(), fields.Append(Pair("wearer", next.Wearer)).Append(Pair("t", next.Time)));
        }
        Print("end", new { allocated, control, steepest, session.Risk, session.Mitigation, session.Level });
    }

    static void Announce(Session session, Dictionary<string, double> cells)
    {
        double value;
        if (cells.TryGetValue("mssq", out value)) session.SetMssq(value);
        if (cells.TryGetValue("report", out value)) session.Report(value);
        if (cells.TryGetValue("event_pause", out value)) session.Paused = value != 0;
        if (cells.ContainsKey("event_teleport")) session.Teleport();
        if (cells.ContainsKey("event_recentre")) session.Recentre();
        if (cells.ContainsKey("event_new_wearer")) session.NewWearer();
    }

    static void Live(Session session)
    {
        float last = 0;
        session.ProblemChanged += problem => Print("problem", new { problem, session.Mitigation });
        session.EventReceived += next => { if (next.Kind == EventKind.Alert) Print("alert", new { next.Alert.Evidence }); };
        session.MitigationChanged += now =>
        {
            if (now == 0) Print("faded", new { last, session.Risk, session.Level });
            if (now > 0.5 && last <= 0.5) Print("mitigating", new { session.Level });
            last = now;
        };
        session.SetMssq(40);
        Task closed = Task.Run(() => Console.In.ReadToEnd());
        for (int i = 0; !closed.IsCompleted; i++)
        {
            if (i % 30 == 0) session.Report(19);
            session.Step(new Frame { Time = i / 30.0, Speed = 3, Accel = 2, TurnRate = double.NaN });
            Thread.Sleep(2);
        }
    }

    static void Visits(Session session, bool isChannel)
    {
        int asks = 0, frames = 0;
        double heardTime = 0;
        session.RatingWanted += () => asks++;
        session.EventReceived += next => heardTime = next.Time;
        Action<string, int> visit = (name, seconds) =>
        {
            session.SetParticipant(name);
            for (int end = frames + 10 * seconds; frames < end; frames++)
                do
                {
                    session.Step(new Frame { Time = frames / 10.0, Speed = 3, TurnRate = 40 });
                    if (isChannel) Thread.Sleep(1);
                }
                while (isChannel && (!IsAnswered(session) || frames / 10.0 > heardTime + 2));
            Print("visit", new { session.Risk, asks });
        };
        visit("Zoë", 100);
        byte[] profile = session.SaveProfile();
        session.NewWearer();
        visit("other", 5);
        session.NewWearer();
        bool damaged = session.RestoreProfile(new byte[120]), restored = session.RestoreProfile(profile);
        visit("Zoë", 5);
        Print("end", new { damaged, restored });
    }

    static void Tell(Session session)
    {
        var waiting = (System.Collections.ICollection)Field(session, "notices");
        session.Report(3);
        session.Report(15);
        session.NewWearer();
        session.Report(1);
        session.Report(2);
        for (int i = 0; waiting.Count > 0; i++)
        {
            session.Step(new Frame { Time = i / 200.0, Speed = 1 });
            Thread.Sleep(5);
        }
    }

    static void Rush(Session session, bool waits)
    {
        var pose = new PoseSample { Qw = 1 };
        session.EventReceived += next => { Print("heard", new { next.Estimate.Risk }); waits = false; };
        for (; waits; Thread.Sleep(1)) session.Step(new Frame { Time = 0 });
        for (int i = 0; i < 100000; i++)
        {
            session.Step(new Frame { Time = i / 72.0, Head = pose, LeftHand = pose, RightHand = pose, Rig = pose });
        }
        Print("end", new { session.Problem, session.Mitigation });
    }

    static Row[] ReadTable(string path)
    {
        string[] lines = File.ReadAllLines(path), names = lines[0].Split(',');
        return lines.Skip(1).Select(line =>
        {
            var cells = names.Zip(line.Split(','), (name, text) => new { name, text })
                .Where(cell => cell.text != "").ToDictionary(cell => cell.name, cell => double.Parse(cell.text));
            var frame = new Frame
            {
                Time = cells["t"],
                Head = InUnityAxes(cells, "head"),
                LeftHand = InUnityAxes(cells, "left_hand"),
                RightHand = InUnityAxes(cells, "right_hand"),
                Rig = InUnityAxes(cells, "rig"),
            };
            return new Row { Frame = frame, Cells = cells };
        }).ToArray();
    }

    static PoseSample? InUnityAxes(Dictionary<string, double> cells, string role)
    {
        if (!cells.ContainsKey(role + "_x")) return null;
        Func<string, double> at = part => cells[role + "_" + part];
        return new PoseSample { X = at("x"), Y = at("y"), Z = -at("z"), Qx = -at("qx"), Qy = -at("qy"), Qz = at("qz"), Qw = at("qw") };
    }

    static bool IsAnswered(Session session)
    {
        object link = Field(Field(session, "backend"), "link");
        return (bool)link.GetType().GetProperty("IsAnswered").GetValue(link);
    }

    static object Field(object target, string name) =>
        target.GetType().GetField(name, BindingFlags.Instance | BindingFlags.NonPublic).GetValue(target);

    static void Print(string type, object fields) =>
        Print(type, fields.GetType().GetProperties().Select(each => Pair(each.Name, each.GetValue(fields))));

    static void Print(string type, IEnumerable<string> pairs) =>
        Console.WriteLine("{" + string.Join(", ", pairs.Prepend(Pair("type", type))) + "}");

    static string Pair(string name, object value)
    {
        string key = Regex.Replace(name, "(?<=.)[A-Z]", "_$0").ToLower();
        if (value is string) return $"\"{key}\": \"{value}\"";
        double number = value == null ? double.NaN : Convert.ToDouble(value);
        return $"\"{key}\": " + (double.IsNaN(number) ? "null" : number.ToString("R"));
    }
}
