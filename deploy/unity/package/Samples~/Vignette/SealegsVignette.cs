using UnityEngine;

namespace Sealegs.Samples
{
    /// <summary>Put this on the camera. It darkens the edge of the view as mitigation rises.</summary>
    [RequireComponent(typeof(Camera))]
    [DefaultExecutionOrder(1001)] // after the monitor
    public sealed class SealegsVignette : MonoBehaviour
    {
        const float OpenDegrees = 65; // from the centre; past the edge of a Quest's view
        static readonly int ClearRadians = Shader.PropertyToID("_ClearRadians");

        [Tooltip("When empty, the one that is running, in whichever scene.")]
        public SealegsMonitor monitor;

        [Tooltip("How far from the centre the view stays clear at full mitigation.")]
        [Range(10, 50)]
        public float narrowestDegrees = 25;

        MeshRenderer veil;
        Mesh mesh;
        Material material;
        bool hasWarned;

        void OnEnable()
        {
            // One triangle, wide enough to cover the view.
            float z = Mathf.Max(2 * GetComponent<Camera>().nearClipPlane, 0.3f), r = 20 * z;
            mesh = new Mesh
            {
                vertices = new[] { new Vector3(-r, -r, z), new Vector3(0, r, z), new Vector3(r, -r, z) },
                triangles = new[] { 0, 1, 2 },
            };
            var holder = new GameObject("Sealegs vignette");
            holder.transform.SetParent(transform, false);
            holder.AddComponent<MeshFilter>().sharedMesh = mesh;
            veil = holder.AddComponent<MeshRenderer>();
            veil.sharedMaterial = material = new Material(Resources.Load<Shader>("SealegsVignette"));
            Show(0);
        }

        void LateUpdate()
        {
            SealegsMonitor source = monitor != null ? monitor : SealegsMonitor.Current;
            if (source == null && !hasWarned) Debug.LogWarning("Sealegs: add a Sealegs Monitor for the vignette.", this);
            hasWarned |= source == null;
            Show(source != null ? source.Session.Mitigation : 0);
        }

        void OnDisable()
        {
            if (veil != null) Destroy(veil.gameObject);
            Destroy(mesh);
            Destroy(material);
        }

        void Show(float mitigation)
        {
            veil.enabled = mitigation > 0;
            float degrees = Mathf.Lerp(OpenDegrees, narrowestDegrees, mitigation);
            material.SetFloat(ClearRadians, degrees * Mathf.Deg2Rad);
        }
    }
}
