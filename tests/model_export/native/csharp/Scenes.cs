// Plays the components, on the stubs.
//   scene xr|simulator TABLE      a plain table; half-way, a new scene brings its own rig and vignette
//   inspector MODEL CAUTION WARNING   a rough ride with these set; prints its alerts
//   keep FOLDER NAME...           one run of an app, in which each person rides; - is a stranger, and ! deletes
using System;
using System.IO;
using System.Linq;
using System.Reflection;
using Sealegs;
using UnityEngine;
using UnityEngine.XR;

static partial class Harness
{
    static SealegsMonitor monitor;
    static Action updateMonitor, updateVignette;
    static Transform rig;

    static bool PlaysScene(string[] words)
    {
        if (words[0] == "scene") PlayScene(ReadTable(words[2]), words[1] == "simulator");
        else if (words[0] == "inspector") PlayInspector(words[1], float.Parse(words[2]), float.Parse(words[3]));
        else if (words[0] == "keep") PlayVisitors(words[1], words.Skip(2).ToArray());
        else return false;
        return true;
    }

    static void AddMonitor()
    {
        monitor = new GameObject("kept").AddComponent<SealegsMonitor>();
        Message(monitor, "OnEnable")();
        updateMonitor = Message(monitor, "LateUpdate");
    }

    /// <summary>Returns what switches to it, which allocates nothing.</summary>
    static Action PrepareScene()
    {
        GameObject holder = new GameObject("rig"), eye = new GameObject("eye");
        eye.transform.SetParent(holder.transform, false);
        Camera camera = eye.AddComponent<Camera>();
        var vignette = eye.AddComponent<Sealegs.Samples.SealegsVignette>();
        Message(vignette, "OnEnable")();
        Action update = Message(vignette, "LateUpdate");
        return () =>
        {
            if (rig != null) UnityEngine.Object.Destroy(rig);
            rig = holder.transform;
            Camera.main = camera;
            updateVignette = update;
        };
    }

    static void PlayScene(Row[] rows, bool isSimulated)
    {
        PrepareScene()();
        Action loadNextScene = PrepareScene();
        AddMonitor();
        Message(monitor, "Start")();
        var subsystem = new XRInputSubsystem();
        float open = Material.LastFloat;
        Play(monitor.Session, rows, row =>
        {
            Time.unscaledTimeAsDouble = row.Frame.Time;
            if (row.Cells.ContainsKey("event_teleport")) loadNextScene();
            if (!row.Frame.Head.HasValue) return;
            InputDevice head = Device(row.Frame.Head.Value), moved = Device(row.Frame.Rig.Value);
            head.subsystem = subsystem;
            if (isSimulated) Camera.main.transform.localPosition = head.position;
            if (isSimulated) Camera.main.transform.localRotation = head.rotation;
            else InputDevices.head = head;
            rig.position = moved.position;
            rig.rotation = moved.rotation;
            updateMonitor();
            updateVignette();
        });
        float narrowed = Material.LastFloat;
        subsystem.MoveOrigin();
        object signals = Field(monitor.Session, "signals");
        bool recentres = (bool)signals.GetType().GetField("Recentre").GetValue(signals);
        Method(monitor, "OnApplicationPause").Invoke(monitor, new object[] { true });
        bool pausedAsleep = monitor.Session.Paused;
        Method(monitor, "OnApplicationPause").Invoke(monitor, new object[] { false });
        Message(monitor, "OnDisable")();
        updateVignette();
        Print("scene", new { open, narrowed, recentres, disabled = Material.LastFloat, pausedAsleep, pausedAwake = monitor.Session.Paused });
    }

    static void PlayInspector(string model, float caution, float warning)
    {
        PrepareScene()();
        AddMonitor();
        monitor.model = new TextAsset { bytes = File.ReadAllBytes(model) };
        monitor.setThresholds = true;
        monitor.caution = caution;
        monitor.warning = warning;
        int estimates = 0, asks = 0;
        monitor.ratingWanted.AddListener(() => asks++);
        monitor.Session.EventReceived += next =>
        {
            if (next.Kind == EventKind.Estimate) estimates++;
            if (next.Kind == EventKind.Alert) Print("alert", new { next.Alert.Level, next.Alert.Probability });
        };
        Message(monitor, "Start")();
        Ride(300);
        Print("end", new { estimates, asks });
    }

    static void PlayVisitors(string folder, string[] names)
    {
        Application.persistentDataPath = folder;
        PrepareScene()();
        AddMonitor();
        foreach (string name in names)
        {
            if (name == "-") monitor.Session.NewWearer();
            else if (name == "!") monitor.Session.DeleteProfile();
            else monitor.KeepProfile(name);
            if (name == names[0]) Message(monitor, "Start")(); // an app's script may run first
            Ride(3);
            Print("visit", new { monitor.Session.Risk });
            monitor.Report(name == "-" ? 0 : 17);
            Ride(3);
        }
        Method(monitor, "OnApplicationPause").Invoke(monitor, new object[] { true });
    }

    static void Ride(int seconds)
    {
        for (int i = 0; i < 30 * seconds; i++)
        {
            double t = Time.unscaledTimeAsDouble += 1 / 30.0;
            rig.position = new Vector3(2 * (float)Math.Cos(2 * t), 0, 2 * (float)Math.Sin(2 * t));
            rig.rotation = new Quaternion { y = (float)Math.Sin(t), w = (float)Math.Cos(t) };
            updateMonitor();
        }
    }

    static InputDevice Device(PoseSample pose) => new InputDevice
    {
        isValid = true,
        position = new Vector3((float)pose.X, (float)pose.Y, (float)pose.Z),
        rotation = new Quaternion { x = (float)pose.Qx, y = (float)pose.Qy, z = (float)pose.Qz, w = (float)pose.Qw },
    };

    static MethodInfo Method(object target, string name) =>
        target.GetType().GetMethod(name, BindingFlags.Instance | BindingFlags.NonPublic);

    static Action Message(object target, string name) =>
        (Action)Delegate.CreateDelegate(typeof(Action), target, Method(target, name));
}
