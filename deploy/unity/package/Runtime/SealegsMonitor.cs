using UnityEngine;
using UnityEngine.XR;

namespace Sealegs
{
    /// <summary>Feeds head, controller and rig motion to <see cref="Session"/> every frame.</summary>
    [DisallowMultipleComponent]
    [DefaultExecutionOrder(1000)] // after whatever moves the rig
    public sealed class SealegsMonitor : MonoBehaviour
    {
        public enum Backend { Automatic, Library, Channel }

        [Tooltip("What your locomotion moves. When empty, the main camera's parent.")]
        public Transform rig;

        [Tooltip("Automatic is the library on Android, and the app channel everywhere else.")]
        public Backend backend;

        [Tooltip("Where `sealegs run` listens. Through adb reverse, only tcp:// works.")]
        public string address = "udp://127.0.0.1:9750";

        [Tooltip("Names this headset in the events of `sealegs run`. It may be left empty.")]
        public string deviceName = "";

        /// <summary>Subscribe to its events, and tell it of reports, teleports and new wearers.</summary>
        public Session Session { get; } = new Session();

        bool isPausedBySleep, hasWarnedOfRig;

        void Start()
        {
            Session.ProblemChanged += problem =>
            {
                if (problem != null) Debug.LogWarning("Sealegs: " + problem, this);
            };
            bool onAndroid = Application.platform == RuntimePlatform.Android;
            if (backend == Backend.Library || (backend == Backend.Automatic && onAndroid))
                Session.UseLibrary();
            else
                Session.UseChannel(address, deviceName);
        }

        void LateUpdate()
        {
            Session.Step(new Frame
            {
                Time = Time.unscaledTimeAsDouble,
                Head = TrackedPose(XRNode.Head),
                LeftHand = TrackedPose(XRNode.LeftHand),
                RightHand = TrackedPose(XRNode.RightHand),
                Rig = RigPose(),
            });
        }

        void OnApplicationPause(bool asleep)
        {
            if (asleep && !Session.Paused)
            {
                Session.Paused = isPausedBySleep = true;
                Session.Step(new Frame { Time = Time.unscaledTimeAsDouble }); // no frame follows
            }
            else if (!asleep && isPausedBySleep)
            {
                Session.Paused = isPausedBySleep = false;
            }
        }

        void OnDisable() => Session.Suspend();

        void OnDestroy() => Session.Dispose();

        PoseSample? RigPose()
        {
            if (rig == null && Camera.main != null) rig = Camera.main.transform.parent;
            if (rig != null) return Sample(rig.position, rig.rotation);
            if (!hasWarnedOfRig) Debug.LogWarning("Sealegs: risk needs the rig. Set Rig.", this);
            hasWarnedOfRig = true;
            return null;
        }

        static PoseSample? TrackedPose(XRNode node)
        {
            InputDevice device = InputDevices.GetDeviceAtXRNode(node);
            if (device.TryGetFeatureValue(CommonUsages.isTracked, out bool isTracked) && isTracked
                && device.TryGetFeatureValue(CommonUsages.devicePosition, out Vector3 position)
                && device.TryGetFeatureValue(CommonUsages.deviceRotation, out Quaternion rotation))
                return Sample(position, rotation);
            return null;
        }

        static PoseSample Sample(Vector3 p, Quaternion q) =>
            new PoseSample { X = p.x, Y = p.y, Z = p.z, Qx = q.x, Qy = q.y, Qz = q.z, Qw = q.w };
    }
}
