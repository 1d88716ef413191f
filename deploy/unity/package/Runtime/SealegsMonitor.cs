using System.IO;
using UnityEngine;
using UnityEngine.Events;
using UnityEngine.XR;

namespace Sealegs
{
    /// <summary>Feeds head, controller and rig motion to <see cref="Session"/> every frame.</summary>
    [DisallowMultipleComponent]
    [DefaultExecutionOrder(1000)] // after whatever moves the rig
    public sealed class SealegsMonitor : MonoBehaviour
    {
        public enum Backend { Library, Channel = 2 } // scenes store the number

        [Tooltip("What your locomotion moves. When empty, the main camera's parent.")]
        public Transform rig;

        [Tooltip("Library runs inside the app. Channel talks to `sealegs run`, with its model and settings.")]
        public Backend backend;

        [Tooltip("A rating would be worth the interruption now. Ask, and call Report.")]
        public UnityEvent ratingWanted = new UnityEvent();

        [Header("Library")]
        [Tooltip("A file from `sealegs pack`. When empty, the model that the package was built with.")]
        public TextAsset model;

        [Tooltip("Use the two thresholds below, in place of those that came with the model.")]
        public bool setThresholds;

        [Tooltip("The risk that raises a caution."), Range(0.11f, 0.97f)]
        public float caution = 0.35f;

        [Tooltip("The risk that raises a warning."), Range(0.12f, 0.98f)]
        public float warning = 0.7f;

        [Header("Channel")]
        [Tooltip("Where `sealegs run` listens. Through adb reverse, only tcp:// works.")]
        public string address = "udp://127.0.0.1:9750";

        [Tooltip("Names this headset in the events of `sealegs run`. It may be left empty.")]
        public string deviceName = "";

        /// <summary>Subscribe to its events, and tell it of reports, teleports and new wearers.</summary>
        public Session Session { get; } = new Session();

        /// <summary>The monitor that is running, in whichever scene, or null.</summary>
        public static SealegsMonitor Current { get; private set; }

        bool isOpen, isPausedBySleep, hasWarnedOfRig;
        Transform lastRig;
        XRInputSubsystem tracking;

        /// <summary>The wearer's rating, 0 (well) to 20. A button can call this from the Inspector.</summary>
        public void Report(float fms) => Session.Report(fms);

        /// <summary>Remember this person on this device, from one visit to the next.</summary>
        public void KeepProfile(string name)
        {
            Open();
            Session.KeepProfile(Path.Combine(Application.persistentDataPath, "Sealegs"), name);
        }

        void Start() => Open();

        void Open()
        {
            if (isOpen) return;
            isOpen = true;
            Session.ProblemChanged += Warn;
            Session.ProfileFailed += Warn;
            Session.RatingWanted += () => ratingWanted.Invoke();
            byte[] packed = model != null ? model.bytes : null;
            if (backend == Backend.Channel) Session.UseChannel(address, deviceName);
            else if (setThresholds) Session.UseLibrary(packed, caution, warning);
            else Session.UseLibrary(packed);
        }

        void OnEnable() => Current = this;

        void LateUpdate()
        {
            if (Current == null) Current = this; // a second one came and went with its scene
            InputDevice head = InputDevices.GetDeviceAtXRNode(XRNode.Head);
            Follow(head.subsystem);
            PoseSample? rigPose = RigPose();
            Session.Step(new Frame
            {
                Time = Time.unscaledTimeAsDouble,
                Head = head.isValid ? TrackedPose(head) : CameraPose(),
                LeftHand = TrackedPose(InputDevices.GetDeviceAtXRNode(XRNode.LeftHand)),
                RightHand = TrackedPose(InputDevices.GetDeviceAtXRNode(XRNode.RightHand)),
                Rig = rigPose,
            });
        }

        void OnApplicationPause(bool asleep)
        {
            if (asleep) Session.SaveKeptProfile(); // Android may end the app with no further call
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

        void OnDisable()
        {
            if (Current == this) Current = null;
            Follow(null);
            Session.Suspend();
        }

        void OnDestroy() => Session.Dispose();

        // XR may start after this component does, and may be restarted.
        void Follow(XRInputSubsystem subsystem)
        {
            if (subsystem == tracking) return;
            if (tracking != null) tracking.trackingOriginUpdated -= OnOriginUpdated;
            if (subsystem != null) subsystem.trackingOriginUpdated += OnOriginUpdated;
            tracking = subsystem;
        }

        void OnOriginUpdated(XRInputSubsystem subsystem) => Session.Recentre();

        void Warn(string problem)
        {
            if (problem != null) Debug.LogWarning("Sealegs: " + problem, this);
        }

        PoseSample? RigPose()
        {
            if (rig == null && Camera.main != null) rig = Camera.main.transform.parent;
            if (rig == null)
            {
                if (!hasWarnedOfRig) Warn("risk needs the rig. Set Rig.");
                hasWarnedOfRig = true;
                return null;
            }
            if (!ReferenceEquals(rig, lastRig) && !ReferenceEquals(lastRig, null)) Session.Teleport(); // a new scene's
            lastRig = rig;
            return Sample(rig.position, rig.rotation);
        }

        // The XR Device Simulator is no XR device, but it moves the camera within the rig as one does.
        static PoseSample? CameraPose()
        {
            Transform eye = Camera.main != null ? Camera.main.transform : null;
            return eye != null && eye.parent != null ? Sample(eye.localPosition, eye.localRotation) : (PoseSample?)null;
        }

        static PoseSample? TrackedPose(InputDevice device)
        {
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
