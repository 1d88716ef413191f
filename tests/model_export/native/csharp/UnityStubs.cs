// The parts of Unity's documented API that the package uses, with just enough behaviour to run it.
using System;
using System.Collections.Generic;
using System.Linq;

namespace UnityEngine
{
    public class DisallowMultipleComponent : Attribute { }
    public class DefaultExecutionOrder : Attribute { public DefaultExecutionOrder(int order) { } }
    public class RequireComponent : Attribute { public RequireComponent(Type required) { } }
    public class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }
    public class RangeAttribute : Attribute { public RangeAttribute(float min, float max) { } }

    public class HeaderAttribute : Attribute { public HeaderAttribute(string header) { } }

    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) { this.x = x; this.y = y; this.z = z; }
    }

    public struct Quaternion { public float x, y, z, w; }

    // As in Unity, a destroyed object equals null.
    public class Object
    {
        bool isDestroyed;
        public static void Destroy(Object obj) { obj.isDestroyed = true; }
        public static bool operator ==(Object a, Object b) => ReferenceEquals(Alive(a), Alive(b));
        public static bool operator !=(Object a, Object b) => !(a == b);
        public override bool Equals(object other) => this == other as Object;
        public override int GetHashCode() => 0;
        static Object Alive(Object obj) => ReferenceEquals(obj, null) || obj.isDestroyed ? null : obj;
    }

    public class TextAsset : Object { public byte[] bytes; }

    public class GameObject : Object
    {
        internal readonly List<Component> components = new List<Component>();
        public GameObject(string name) { transform = AddComponent<Transform>(); }
        public Transform transform { get; }

        public T AddComponent<T>() where T : Component, new()
        {
            components.Add(new T { gameObject = this });
            return (T)components.Last();
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform => gameObject.transform;
        public T GetComponent<T>() => gameObject.components.OfType<T>().FirstOrDefault();
    }

    public class Transform : Component
    {
        public Transform parent { get; private set; }
        public Vector3 position { get; set; }
        public Quaternion rotation { get; set; }
        public Vector3 localPosition { get; set; }
        public Quaternion localRotation { get; set; }
        public void SetParent(Transform parent, bool worldPositionStays) { this.parent = parent; }
    }

    public class MonoBehaviour : Component { }
    public class Camera : Component { public static Camera main; public float nearClipPlane; }
    public class Mesh : Object { public Vector3[] vertices; public int[] triangles; }
    public class MeshFilter : Component { public Mesh sharedMesh; }
    public class MeshRenderer : Component { public bool enabled; public Material sharedMaterial; }
    public class Shader : Object { public static int PropertyToID(string name) => 0; }

    public class Material : Object
    {
        public static float LastFloat;
        public Material(Shader shader) { }
        public void SetFloat(int nameID, float value) { LastFloat = value; }
    }

    public static class Resources { public static T Load<T>(string path) where T : Object => null; }
    public static class Application { public static string persistentDataPath; }
    public static class Time { public static double unscaledTimeAsDouble; }

    public static class Debug
    {
        public static void LogWarning(object message, Object context) => Console.WriteLine($"{{\"type\": \"warning\", \"text\": \"{message}\"}}");
    }

    public static class Mathf
    {
        public const float Deg2Rad = (float)Math.PI / 180;
        public static float Max(float a, float b) => Math.Max(a, b);
        public static float Lerp(float a, float b, float t) => a + (b - a) * t;
    }
}

namespace UnityEngine.Events
{
    public class UnityEvent
    {
        event Action listeners;
        public void AddListener(Action call) { listeners += call; }
        public void Invoke() => listeners?.Invoke();
    }
}

namespace UnityEngine.XR
{
    public class XRInputSubsystem
    {
        public event Action<XRInputSubsystem> trackingOriginUpdated;
        internal void MoveOrigin() => trackingOriginUpdated?.Invoke(this);
    }

    public enum XRNode { Head, LeftHand, RightHand }

    public struct InputFeatureUsage<T> { }

    public static class CommonUsages
    {
        public static InputFeatureUsage<bool> isTracked;
        public static InputFeatureUsage<Vector3> devicePosition;
        public static InputFeatureUsage<Quaternion> deviceRotation;
    }

    public struct InputDevice
    {
        public bool isValid;
        public XRInputSubsystem subsystem;
        internal Vector3 position;
        internal Quaternion rotation;
        public bool TryGetFeatureValue(InputFeatureUsage<bool> usage, out bool value) => value = isValid;
        public bool TryGetFeatureValue(InputFeatureUsage<Vector3> usage, out Vector3 value) { value = position; return isValid; }
        public bool TryGetFeatureValue(InputFeatureUsage<Quaternion> usage, out Quaternion value) { value = rotation; return isValid; }
    }

    public static class InputDevices
    {
        internal static InputDevice head;
        public static InputDevice GetDeviceAtXRNode(XRNode node) => node == XRNode.Head ? head : default(InputDevice);
    }
}
