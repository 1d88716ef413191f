// What the headset shows: a board that floats below the line of sight, and a ray from each hand.
import * as THREE from "./three/three.module.js";
import { CHOICES, percent, whenChanged } from "./rating.js";

const WIDTH = 1024;
const HEIGHT = 384;
const BUTTONS_FROM = 230; // pixels from the top
const FOLLOW_SHARE = 0.03; // of the way to the head's heading, each frame

export class Panel {
  #rating;
  #camera;
  #xr;
  #redraw;
  #pen = Object.assign(document.createElement("canvas"), {
    width: WIDTH,
    height: HEIGHT,
  }).getContext("2d");
  #texture = new THREE.CanvasTexture(this.#pen.canvas);
  #arm = new THREE.Group();
  #board;
  #rays = [];
  #heading = new THREE.Quaternion();

  constructor(rating, rig, camera, renderer) {
    this.#rating = rating;
    this.#camera = camera;
    this.#xr = renderer.xr;
    this.#redraw = whenChanged(rating, (risk, level) => this.#draw(risk, level));
    this.#texture.colorSpace = THREE.SRGBColorSpace;
    this.#board = new THREE.Mesh(
      new THREE.PlaneGeometry(0.8, (0.8 * HEIGHT) / WIDTH),
      new THREE.MeshBasicMaterial({
        map: this.#texture,
        transparent: true,
        depthTest: false,
        fog: false,
      }),
    );
    this.#board.position.set(0, -0.45, -1.2);
    this.#board.renderOrder = 2; // over the vignette
    rig.add(this.#arm.add(this.#board));
    for (const index of [0, 1]) rig.add(this.#hand(index));
  }

  show(sealegs) {
    this.#arm.visible = this.#xr.isPresenting;
    if (!this.#arm.visible) return;
    const { position, quaternion } = this.#camera;
    this.#arm.position.copy(position);
    this.#arm.quaternion.slerp(
      this.#heading.set(0, quaternion.y, 0, quaternion.w).normalize(),
      FOLLOW_SHARE,
    );
    this.#rays[0].visible = this.#rays[1].visible = this.#rating.isAsked;
    this.#redraw(sealegs);
  }

  #hand(index) {
    const hand = this.#xr.getController(index);
    const line = new THREE.BufferGeometry().setFromPoints([
      new THREE.Vector3(),
      new THREE.Vector3(0, 0, -1.5),
    ]);
    const material = new THREE.LineBasicMaterial({
      color: "#ffd166",
      transparent: true,
      depthTest: false,
    });
    this.#rays.push(Object.assign(new THREE.Line(line, material), { renderOrder: 3 }));
    hand.addEventListener("squeezestart", () => (this.#rating.isAsked = !this.#rating.isAsked));
    hand.addEventListener("selectstart", () => this.#tap(hand));
    return hand.add(this.#rays[index]);
  }

  #tap(hand) {
    const [hit] = new THREE.Raycaster().setFromXRController(hand).intersectObject(this.#board);
    if (!this.#rating.isAsked || !hit || (1 - hit.uv.y) * HEIGHT < BUTTONS_FROM) return;
    this.#rating.answer(
      CHOICES[Math.min(Math.floor(hit.uv.x * CHOICES.length), CHOICES.length - 1)],
    );
  }

  #draw(risk, level) {
    const { isAsked } = this.#rating;
    this.#pen.clearRect(0, 0, WIDTH, HEIGHT);
    this.#box("#0d1b26e6", 0, 0, WIDTH, isAsked ? HEIGHT : 170);
    this.#text(`Risk ${percent(risk)}`, level.colour, "left", 32, 64, 56);
    this.#text(level.advice, "#eef4f6", "right", WIDTH - 32, 64, 34);
    this.#box("#27404f", 32, 112, WIDTH - 64, 24);
    this.#box(level.colour, 32, 112, (WIDTH - 64) * (risk ?? 0), 24);
    if (isAsked) {
      this.#text(
        "How do you feel? Point, and pull the trigger.",
        "#ffd166",
        "center",
        WIDTH / 2,
        186,
        38,
      );
      const width = WIDTH / CHOICES.length;
      CHOICES.forEach(({ word }, i) => {
        this.#box("#27404f", i * width + 10, BUTTONS_FROM, width - 20, HEIGHT - BUTTONS_FROM - 20);
        this.#text(
          word,
          "#eef4f6",
          "center",
          (i + 0.5) * width,
          (BUTTONS_FROM + HEIGHT - 20) / 2,
          36,
        );
      });
    }
    this.#texture.needsUpdate = true;
  }

  #box(fillStyle, x, y, width, height) {
    const pen = Object.assign(this.#pen, { fillStyle });
    pen.beginPath();
    pen.roundRect(x, y, width, height, 24);
    pen.fill();
  }

  #text(text, fillStyle, textAlign, x, y, size) {
    const font = `${size}px system-ui, sans-serif`;
    Object.assign(this.#pen, { fillStyle, textAlign, font, textBaseline: "middle" }).fillText(
      text,
      x,
      y,
    );
  }
}
