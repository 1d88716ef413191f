// Moves the rig by thumbsticks, keys, mouse or touch.
import * as THREE from "./three/three.module.js";
import { ISLAND_RADIUS_M } from "./world.js";

const SPEED_MPS = 3;
const TURN_RAD_PER_S = Math.PI / 2;
const RAD_PER_PIXEL = 0.004;
const DEAD_ZONE = 0.15;
const LONGEST_FRAME_S = 0.25;
const UP = new THREE.Vector3(0, 1, 0);
// Right, back and turn right.
const KEYS = {
  KeyW: [0, -1, 0],
  KeyS: [0, 1, 0],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  ArrowUp: [0, -1, 0],
  ArrowDown: [0, 1, 0],
  ArrowLeft: [0, 0, -1],
  ArrowRight: [0, 0, 1],
};

export class Locomotion {
  /** All the motion that the eyes see and the body does not make. On a screen, that includes looking up. */
  moved = { position: null, quaternion: new THREE.Quaternion() };

  #rig;
  #camera;
  #held = new Set();
  #keyed = new THREE.Vector3();
  #wish = new THREE.Vector3();
  #way = new THREE.Vector3();
  #facing = new THREE.Quaternion();
  #lastMs = NaN;

  constructor(rig, camera, renderer, walkButton) {
    this.#rig = rig;
    this.#camera = camera;
    this.moved.position = rig.position;
    rig.position.set(0, 0, 16);
    addEventListener(
      "keydown",
      (event) => event.ctrlKey || event.metaKey || this.#hold(event.code, true),
    );
    addEventListener("keyup", (event) => this.#hold(event.code, false));
    addEventListener("blur", () => this.#held.forEach((code) => this.#hold(code, false)));
    walkButton.addEventListener("pointerdown", () => this.#hold("KeyW", true));
    walkButton.addEventListener("pointerup", () => this.#hold("KeyW", false));
    walkButton.addEventListener("pointerleave", () => this.#hold("KeyW", false));
    renderer.domElement.addEventListener("pointermove", (event) => {
      if (!event.buttons || renderer.xr.isPresenting) return;
      this.#turn(-event.movementX * RAD_PER_PIXEL);
      const pitch = THREE.MathUtils.clamp(
        camera.rotation.x - event.movementY * RAD_PER_PIXEL,
        -1.2,
        1.2,
      );
      camera.rotation.set(pitch, 0, 0);
    });
  }

  step(timeMs, frame) {
    const elapsedS = THREE.MathUtils.clamp((timeMs - this.#lastMs) / 1000 || 0, 0, LONGEST_FRAME_S);
    const rig = this.#rig;
    const wish = this.#wish.copy(this.#keyed);
    this.#lastMs = timeMs;
    if (frame) this.#addSticks(frame.session.inputSources);
    this.#turn(-wish.z * TURN_RAD_PER_S * elapsedS);

    const { y, w } = this.#camera.quaternion;
    const facing = this.#facing.set(0, y, 0, w).normalize().premultiply(rig.quaternion);
    const way = this.#way.set(wish.x, 0, wish.y).clampLength(0, 1).applyQuaternion(facing);
    rig.position.addScaledVector(way, SPEED_MPS * elapsedS);
    if (rig.position.length() > ISLAND_RADIUS_M) rig.position.setLength(ISLAND_RADIUS_M);

    this.moved.quaternion.copy(rig.quaternion);
    if (!frame) this.moved.quaternion.multiply(this.#camera.quaternion);
  }

  #hold(code, isDown) {
    if (!(code in KEYS) || this.#held.has(code) === isDown) return;
    this.#held[isDown ? "add" : "delete"](code);
    this.#keyed.addScaledVector(new THREE.Vector3(...KEYS[code]), isDown ? 1 : -1);
  }

  #addSticks(sources) {
    for (let i = 0; i < sources.length; i++) {
      const axes = sources[i].gamepad?.axes; // the third and fourth are the thumbstick
      if (!axes || !(Math.hypot(axes[2], axes[3]) > DEAD_ZONE)) continue;
      if (sources[i].handedness === "right") {
        this.#wish.z += axes[2];
      } else {
        this.#wish.x += axes[2];
        this.#wish.y += axes[3];
      }
    }
  }

  // About the head, wherever in the room that is.
  #turn(radians) {
    const rig = this.#rig;
    const head = this.#way.copy(this.#camera.position).setY(0).applyQuaternion(rig.quaternion);
    rig.position.add(head).sub(head.applyAxisAngle(UP, radians));
    rig.rotateY(radians);
  }
}
