// Darkens the edge of the view, by the angle from straight ahead.
import * as THREE from "./three/three.module.js";

const { degToRad, lerp } = THREE.MathUtils;
const HEADSET_OPEN_RAD = degToRad(65); // past the edge of a Quest's view
const NARROWEST_SHARE = 0.38;

export class Vignette {
  #camera;
  #mesh;
  #clearRad = { value: 0 };

  constructor(camera) {
    const material = new THREE.ShaderMaterial({
      uniforms: { clearRad: this.#clearRad },
      vertexShader: `
        varying vec3 fromEye;
        void main() {
          fromEye = (modelViewMatrix * vec4(position, 1.0)).xyz;
          gl_Position = projectionMatrix * vec4(fromEye, 1.0);
        }`,
      fragmentShader: `
        uniform float clearRad;
        varying vec3 fromEye;
        void main() {
          float angle = atan(length(fromEye.xy), -fromEye.z);
          gl_FragColor = vec4(0.0, 0.0, 0.0, smoothstep(clearRad, 1.4 * clearRad, angle));
        }`,
      transparent: true,
      depthTest: false,
    });
    this.#camera = camera;
    this.#mesh = new THREE.Mesh(new THREE.PlaneGeometry(20, 20), material).translateZ(-0.5);
    camera.add(Object.assign(this.#mesh, { frustumCulled: false, renderOrder: 1 }));
  }

  show(mitigation, isInVr) {
    const { fov, aspect } = this.#camera;
    const cornerRad = Math.atan(Math.tan(degToRad(fov / 2)) * Math.hypot(1, aspect));
    this.#clearRad.value =
      (isInVr ? HEADSET_OPEN_RAD : cornerRad) * lerp(1, NARROWEST_SHARE, mitigation);
    this.#mesh.visible = mitigation > 0;
  }
}
