// Times Sealegs on this device, in the form that `sealegs bench --compare` reads.
//
// A browser's timer is too coarse for one call. So many copies take the same scripted ride in step,
// and each frame's time is that of all of them, divided by their number.
import { Sealegs } from "./sealegs/sealegs.js";

const COPIES = 64;
const RATE_HZ = 72;
const WARM_UP_S = 21; // the network's window
const MEASURED_S = 200;

export async function measureLatency() {
  let hasEstimate = false;
  const onEvent = (event) => (hasEstimate ||= event.type === "estimate");
  const startedMs = performance.now();
  const copies = [await Sealegs.load({ onEvent })];
  const startS = (performance.now() - startedMs) / 1000;
  while (copies.length < COPIES) copies.push(await Sealegs.load({ onEvent }));

  const [head, rig] = [newPose(), newPose()];
  const viewer = { transform: head };
  const frame = { getViewerPose: () => viewer, session: { inputSources: [] } };
  const space = new EventTarget();
  const latenciesUs = [];
  let totalUs = 0;
  for (let i = 0; i < (WARM_UP_S + MEASURED_S) * RATE_HZ; i++) {
    const timeS = i / RATE_HZ;
    place(
      head,
      0.02 * Math.sin(timeS),
      1.6,
      0.02 * Math.cos(1.3 * timeS),
      0.4 * Math.sin(0.7 * timeS),
    );
    place(rig, 6 * Math.cos(timeS / 2), 0, -6 * Math.sin(timeS / 2), timeS / 2);
    hasEstimate = false;
    const beforeMs = performance.now();
    for (const copy of copies) copy.update(1000 * timeS, rig, frame, space);
    const tookUs = (1000 * (performance.now() - beforeMs)) / COPIES;
    if (timeS >= WARM_UP_S) totalUs += tookUs;
    if (timeS >= WARM_UP_S && hasEstimate) latenciesUs.push(tookUs);
    if (i % (10 * RATE_HZ) === 0) await new Promise((resume) => setTimeout(resume));
  }

  const { sealegs, model, update_hz } = copies[0].builtIn;
  return {
    format: 1,
    sealegs,
    model,
    input: `a scripted ride at ${RATE_HZ} Hz; each time is the mean of ${COPIES} calls`,
    update_hz,
    interpreter: "WebAssembly",
    device: { browser: navigator.userAgent, cores: navigator.hardwareConcurrency },
    timings_us: { "last byte to event": percentiles(latenciesUs) },
    latencies_us: latenciesUs,
    deadline_ms: 1000 / RATE_HZ,
    missed_deadlines: latenciesUs.filter((tookUs) => tookUs > 1e6 / RATE_HZ).length,
    cpu_percent: (100 * totalUs) / 1e6 / MEASURED_S,
    start_cached_s: startS,
    start_cold_s: null,
    first_call_ms: null,
    peak_memory_mb: null,
    event_bytes_per_s: null,
  };
}

function newPose() {
  return { position: { x: 0, y: 0, z: 0 }, orientation: { x: 0, y: 0, z: 0, w: 1 } };
}

function place(pose, x, y, z, yawRad) {
  Object.assign(pose.position, { x, y, z });
  Object.assign(pose.orientation, { y: Math.sin(yawRad / 2), w: Math.cos(yawRad / 2) });
}

function percentiles(values) {
  const sorted = Float64Array.from(values).sort();
  const at = (share) => sorted[Math.ceil(share * (sorted.length - 1))];
  return { count: sorted.length, p50: at(0.5), p95: at(0.95), p99: at(0.99), max: at(1) };
}
