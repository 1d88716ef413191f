using UnityEngine;

namespace Sealegs.Samples
{
    /// <summary>Put this on the camera. It darkens the edge of the view as mitigation rises.</summary>
    [RequireComponent(typeof(Camera))]
    public sealed class SealegsVignette : MonoBehaviour
    {
        const float OpenDegrees = 65; // from the centre; past the edge of a Quest's view
        static readonly int ClearRadians = Shader.PropertyToID("_ClearRadians");

        [Tooltip("When empty, the one on this object or a parent, such as the rig.")]
        public SealegsMonitor monitor;

        [Tooltip("How far from the centre the view stays clear at full mitigation.")]
        [Range(10, 50)]
        public float narrowestDegrees = 25;

        MeshRenderer veil;
        Mesh mesh;
        Material material;

        void OnEnable()
        {
            if (monitor == null) monitor = GetComponentInParent<SealegsMonitor>();
            if (monitor == null)
            {
                Debug.LogWarning("Sealegs: the vignette has no monitor. Set Monitor.", this);
                return;
            }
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
            monitor.Session.MitigationChanged += Show;
            Show(monitor.Session.Mitigation);
        }

        void OnDisable()
        {
            if (material == null) return;
            monitor.Session.MitigationChanged -= Show;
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
