import * as THREE from "./three/three.module.js";
import { Ride, Sealegs } from "./sealegs/sealegs.js";
import { Hud, download, element, say } from "./hud.js";
import { measureLatency } from "./latency.js";
import { Locomotion } from "./locomotion.js";
import { Panel } from "./panel.js";
import { KeptProfile } from "./profile.js";
import { Rating } from "./rating.js";
import { Vignette } from "./vignette.js";
import { buildWorld } from "./world.js";

const EYE_HEIGHT_M = 1.6;

async function main() {
  const ride = new Ride();
  const sealegs = await Sealegs.load({ ride, onEvent });
  const profile = new KeptProfile(sealegs, element("remember"));
  const rating = new Rating((fms) => {
    sealegs.report(fms);
    profile.save();
  });

  const renderer = newRenderer();
  const scene = buildWorld();
  const camera = new THREE.PerspectiveCamera(70, 1, 0.05, 400);
  const rig = new THREE.Group().add(camera);
  const locomotion = new Locomotion(rig, camera, renderer, element("walk"));
  const vignette = new Vignette(camera);
  const displays = [new Hud(rating), new Panel(rating, rig, camera, renderer)];
  scene.add(rig);

  function onEvent(event) {
    if (event.type === "ask") rating.ask();
    if (event.type === "status") profile.save();
    dispatchEvent(new CustomEvent("sealegs", { detail: event }));
  }

  function fitScreen() {
    if (renderer.xr.isPresenting) return;
    renderer.setSize(innerWidth, innerHeight, false);
    camera.position.set(0, EYE_HEIGHT_M, 0);
    camera.quaternion.identity();
    Object.assign(camera, { fov: 70, aspect: innerWidth / innerHeight }).updateProjectionMatrix();
  }

  fitScreen();
  addEventListener("resize", fitScreen);
  renderer.xr.addEventListener("sessionend", fitScreen);
  for (const type of ["sessionstart", "sessionend"]) {
    renderer.xr.addEventListener(type, () => sealegs.teleport());
  }

  renderer.setAnimationLoop((timeMs, frame) => {
    locomotion.step(timeMs, frame);
    sealegs.update(timeMs, locomotion.moved, frame, renderer.xr.getReferenceSpace());
    vignette.show(sealegs.mitigation, renderer.xr.isPresenting);
    for (let i = 0; i < displays.length; i++) displays[i].show(sealegs);
    renderer.render(scene, camera);
  });

  onClick("enter", () => enterVr(renderer));
  onClick("new", () => {
    profile.forget();
    sealegs.newWearer();
    ride.clear();
    say("Sealegs has forgotten the last wearer, and their ride.");
  });
  onClick("save", () => {
    download("sealegs-ride.csv", ride.toTable());
    const cut = ride.isFull ? "The ride was too long, so only its start was saved. " : "";
    say(`${cut}To replay it, run: sealegs replay sealegs-ride.csv`);
  });
  onClick("measure", async () => {
    say("Measuring, for a few seconds.");
    const result = await measureLatency();
    download("sealegs-latency.json", new Blob([JSON.stringify(result, null, 1)]));
    const { p50, max } = result.timings_us["last byte to event"];
    say(
      `A frame with an estimate takes ${p50.toFixed(0)} µs here; the slowest, ${max.toFixed(0)} µs.`,
    );
  });
}

function newRenderer() {
  try {
    const renderer = new THREE.WebGLRenderer({ canvas: element("view"), antialias: true });
    renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    renderer.xr.enabled = true;
    return renderer;
  } catch (cause) {
    throw new Error("This page needs WebGL 2. Turn on the browser's graphics acceleration.", {
      cause,
    });
  }
}

async function enterVr(renderer) {
  if (!isSecureContext) {
    throw new Error("VR needs HTTPS or localhost. Use `adb reverse`, and open http://localhost.");
  }
  if (!(await navigator.xr?.isSessionSupported("immersive-vr"))) {
    throw new Error(
      "This browser has no headset. Open the page in a Quest's browser, or walk here.",
    );
  }
  const session = await navigator.xr
    .requestSession("immersive-vr", { requiredFeatures: ["local-floor"] })
    .catch((cause) => {
      throw new Error(
        `VR was refused (${cause.name}). Allow it in this site's settings, close any other VR page, ` +
          "and try again.",
        { cause },
      );
    });
  await renderer.xr.setSession(session);
  say("");
}

function onClick(id, act) {
  const button = element(id);
  button.addEventListener("click", async () => {
    button.disabled = true;
    try {
      await act();
    } catch (error) {
      say(error.message);
    }
    button.disabled = false;
  });
}

main().catch((error) => say(error.message));
