// Plays an app on the npm package in FOLDER, for test_web.py, and prints JSON lines.
//   replay FOLDER TABLE [MODEL]   a plain table; prints its events, and saves the ride beside it
//   garbage FOLDER                the bytes allocated in frames that give no event
//   mistakes FOLDER MODEL.tflite  what each wrong use is told
import { readFileSync, writeFileSync } from "node:fs";
import { getHeapSpaceStatistics } from "node:v8";

const [play, folder, file, model] = process.argv.slice(2);
const { Ride, Sealegs } = await import(`${folder}/sealegs.js`);
const wasm = readFileSync(`${folder}/sealegs.wasm`);
const print = (value) => console.log(JSON.stringify(value));
const space = new EventTarget();

function frameOf(head, left, right) {
  const [viewer, ...hands] = [head, left, right].map((transform) => transform && { transform });
  const inputSources = ["left", "right"].map((handedness, i) => ({
    handedness,
    gripSpace: { pose: hands[i] },
  }));
  return { getViewerPose: () => viewer, getPose: (grip) => grip.pose, session: { inputSources } };
}

function poseIn(row, role) {
  const [x, y, z, qx, qy, qz, w] = ["x", "y", "z", "qx", "qy", "qz", "qw"].map(
    (part) => row[`${role}_${part}`],
  );
  return w === undefined
    ? null
    : { position: { x, y, z }, orientation: { x: qx, y: qy, z: qz, w } };
}

async function replay() {
  const ride = new Ride();
  const sealegs = await Sealegs.load({
    wasm,
    ride,
    model: model && readFileSync(model),
    onEvent: print,
  });
  const [names, ...lines] = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  let row;
  for (const cells of lines) {
    row = Object.fromEntries(cells.flatMap((text, i) => (text ? [[names[i], Number(text)]] : [])));
    const frame = frameOf(poseIn(row, "head"), poseIn(row, "left_hand"), poseIn(row, "right_hand"));
    sealegs.update(1000 * row.t, poseIn(row, "rig"), frame, space);
    if ("report" in row) sealegs.report(row.report);
    if ("mssq" in row) sealegs.setMssq(row.mssq);
    if ("event_recentre" in row) space.dispatchEvent(new Event("reset"));
    if ("event_teleport" in row) sealegs.teleport();
    if ("event_pause" in row) sealegs.paused = row.event_pause;
    if ("event_new_wearer" in row) sealegs.newWearer();
  }
  writeFileSync(`${file}.saved.csv`, await ride.toTable().text());
  sealegs.update(1000 * row.t + 0.1);
}

async function garbage() {
  let hasEvent;
  const sealegs = await Sealegs.load({ wasm, onEvent: () => (hasEvent = true) });
  const pose = {
    position: { x: 0.5, y: 0.5, z: 0.5 },
    orientation: { x: 0.5, y: 0.5, z: 0.5, w: 0.5 },
  };
  const frame = frameOf(pose, pose, pose);
  const used = () =>
    getHeapSpaceStatistics().find((each) => each.space_name === "new_space").space_used_size;
  let timeMs = 0;
  const run = (frames, more) => {
    for (let i = 0; i < frames; i++) {
      pose.position.x = (timeMs % 97) / 1000;
      sealegs.update((timeMs += 1), pose, frame, space);
      more?.();
    }
  };
  const leastOf = (frames, more) => {
    const sizes = Array.from({ length: 300 }, () => {
      hasEvent = false;
      const before = used();
      run(frames, more);
      const grown = used() - before;
      return hasEvent || grown < 0 ? Infinity : grown;
    });
    return sizes.sort((a, b) => a - b)[100];
  };
  leastOf(200); // until it has been optimised
  const aFrame = (more) => (leastOf(200, more) - leastOf(0, more)) / 200;
  print({ bytes: aFrame(), control: aFrame(() => (globalThis.kept = [timeMs])) });
}

async function mistakes() {
  const sealegs = await Sealegs.load({ wasm });
  const uses = {
    missing: () => Sealegs.load({ wasm: `${folder}/nothing.wasm` }),
    notWasm: () => Sealegs.load({ wasm: readFileSync(file) }),
    notPacked: () => Sealegs.load({ wasm, model: readFileSync(file) }),
    misspelt: () => Sealegs.load({ wasm, settings: { cuation: 0.3 } }),
    order: () => Sealegs.load({ wasm, settings: { caution: 0.9 } }),
    word: () => Sealegs.load({ wasm, settings: { content: "wild" } }),
    rating: () => sealegs.report(21),
    text: () => sealegs.report("3"),
    time: () => sealegs.update(frameOf()),
    rig: () => sealegs.update(0, {}),
    sound: () => Sealegs.load({ wasm, settings: { content: "intense", update_hz: 10 } }),
  };
  const told = {};
  for (const [name, use] of Object.entries(uses))
    told[name] = await (async () => use())().then(
      () => null,
      (error) => error.message,
    );
  print({
    ...told,
    imports: WebAssembly.Module.imports(new WebAssembly.Module(wasm)).map((each) => each.name),
  });
}

await { replay, garbage, mistakes }[play]();
