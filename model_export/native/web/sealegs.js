// A thin host of sealegs.wasm, whose functions are those of sealegs.h. See sealegs.d.ts.
import { EVENTS, EVENT_BYTES, KIND, PROFILE_BYTES, SETTINGS, SETTING_WORDS } from "./schema.js";

export { Ride } from "./ride.js";

const OPENXR_AXES = 0;
const SIGNAL = { TICK: 0, RECENTRE: 1, TELEPORT: 2, PAUSE: 3, RESUME: 4, NEW_WEARER: 5 };
const PAGE_BYTES = 65536;
const BAD_VALUE = -5;

export class Sealegs {
  risk = null;
  level = 0;
  mitigation = 0;

  #c;
  #onEvent;
  #ride;
  // Addresses in the module's memory, and views of the scratch space, which holds any one argument.
  #state;
  #scratch;
  #numbers;
  #bytes;
  #fields;
  #timeS = NaN;
  #hasPose = false;
  #paused = false;
  #space = null;
  #onReset = () => this.recentre();

  static async load({ wasm = new URL("sealegs.wasm", import.meta.url), model, ...options } = {}) {
    const [code, packed] = await Promise.all([contentOf(wasm), model && contentOf(model)]);
    const compiled = await WebAssembly.compile(code).catch((cause) => {
      throw new Error(
        "sealegs.wasm did not load. Check that the server gives that file, and that the page's " +
          "Content-Security-Policy allows 'wasm-unsafe-eval'.",
        { cause },
      );
    });
    const instance = await WebAssembly.instantiate(compiled, { env: Math });
    return new Sealegs(instance.exports, packed, options);
  }

  constructor(c, model, { settings = {}, onEvent, ride }) {
    this.#c = c;
    this.#onEvent = onEvent;
    this.#ride = ride;
    const scratchBytes = aligned(Math.max(EVENT_BYTES, PROFILE_BYTES, 8 * SETTINGS.length));
    this.#scratch = aligned(c.__heap_base.value);
    this.#start(this.#scratch + scratchBytes, model);
    const { buffer } = c.memory; // it grows no more, so these views last
    this.#numbers = new Float64Array(buffer, this.#scratch, scratchBytes / 8);
    this.#bytes = new Uint8Array(buffer, this.#scratch, PROFILE_BYTES);
    this.#fields = new DataView(buffer, this.#scratch, EVENT_BYTES);
    this.#configure(settings);
  }

  get builtIn() {
    const text = new Uint8Array(this.#c.memory.buffer, Number(this.#c.sealegs_describe()));
    return JSON.parse(new TextDecoder().decode(text.subarray(0, text.indexOf(0))));
  }

  update(timeMs, rig, frame, space) {
    if (!Number.isFinite(timeMs)) throw new TypeError("Give update the frame's time in ms first.");
    const isFirst = Number.isNaN(this.#timeS);
    this.#timeS = timeMs / 1000;
    this.#hasPose = false;
    if (isFirst && this.#paused) this.paused = true;
    if (frame && space) this.#pushBody(frame, space);
    if (rig) this.#pushPose(KIND.RIG, rig);
    if (!this.#hasPose) this.#signal(SIGNAL.TICK, KIND.TICK);
    this.#collect();
  }

  report(fms) {
    this.#rate(this.#c.sealegs_push_report, KIND.REPORT, fms, "A rating is a number, 0 to 20.");
  }

  setMssq(score) {
    this.#rate(this.#c.sealegs_push_mssq, KIND.MSSQ, score, "An MSSQ is a number, 0 to 54.");
  }

  teleport() {
    this.#signal(SIGNAL.TELEPORT, KIND.TELEPORT);
  }

  recentre() {
    this.#signal(SIGNAL.RECENTRE, KIND.RECENTRE);
  }

  get paused() {
    return this.#paused;
  }

  set paused(paused) {
    this.#paused = Boolean(paused);
    this.#signal(paused ? SIGNAL.PAUSE : SIGNAL.RESUME, KIND.PAUSE, Number(this.#paused));
  }

  newWearer() {
    this.#signal(SIGNAL.NEW_WEARER, KIND.NEW_WEARER);
    this.risk = null;
    this.level = this.mitigation = 0;
    if (this.#paused) this.paused = true;
  }

  saveProfile() {
    this.#c.sealegs_save_profile(this.#state, Date.now() / 1000, this.#scratch);
    return this.#bytes.slice();
  }

  restoreProfile(profile) {
    if (profile?.length !== PROFILE_BYTES) return false;
    this.#bytes.set(profile);
    return this.#c.sealegs_restore_profile(this.#state, Date.now() / 1000, this.#scratch) === 0;
  }

  #start(modelAt, model) {
    const c = this.#c;
    const modelBytes = model?.length ?? 0;
    const given = [modelAt, BigInt(modelBytes)];
    this.#state = aligned(modelAt + modelBytes);
    if (model) this.#reserve(this.#state).set(model, modelAt);
    const size = model ? c.sealegs_state_size_for(...given) : c.sealegs_state_size();
    if (!size) {
      throw new Error(
        "The model is damaged, from a newer Sealegs, or not packed. " +
          "Run: sealegs pack MODEL.tflite -o model.bytes",
      );
    }
    this.#reserve(this.#state + Number(size));
    if (model) c.sealegs_init_model(this.#state, size, OPENXR_AXES, ...given);
    else c.sealegs_init(this.#state, size, OPENXR_AXES);
  }

  #reserve(end) {
    const { memory } = this.#c;
    memory.grow(Math.max(Math.ceil((end - memory.buffer.byteLength) / PAGE_BYTES), 0));
    return new Uint8Array(memory.buffer);
  }

  #configure(settings) {
    this.#c.sealegs_get_settings(this.#state, this.#scratch);
    for (const [name, value] of Object.entries(settings)) {
      if (!SETTINGS.includes(name)) {
        throw new RangeError(`There is no setting ${name}. Use ${SETTINGS.join(", ")}.`);
      }
      if (value === undefined) continue;
      const number = SETTING_WORDS[name]?.indexOf(value) ?? value;
      this.#numbers[SETTINGS.indexOf(name)] = typeof number === "number" ? number : NaN;
    }
    if (this.#c.sealegs_set_settings(this.#state, this.#scratch) === BAD_VALUE) {
      throw new RangeError(
        `Cannot use the settings ${JSON.stringify(settings)}. Check each one's range, ` +
          "and that hysteresis, caution and warning rise in that order.",
      );
    }
  }

  #pushBody(frame, space) {
    if (space !== this.#space) {
      this.#space?.removeEventListener("reset", this.#onReset);
      space.addEventListener("reset", this.#onReset);
      this.#space = space;
    }
    const head = frame.getViewerPose(space);
    if (head) this.#pushPose(KIND.HEAD, head.transform);
    this.#pushHand(KIND.LEFT_HAND, "left", frame, space);
    this.#pushHand(KIND.RIGHT_HAND, "right", frame, space);
  }

  #pushHand(kind, handedness, frame, space) {
    const sources = frame.session.inputSources;
    for (let i = 0; i < sources.length; i++) {
      const source = sources[i];
      const isIt = source.handedness === handedness && source.gripSpace;
      const pose = isIt && frame.getPose(source.gripSpace, space);
      if (pose) return this.#pushPose(kind, pose.transform);
    }
  }

  #pushPose(kind, pose) {
    const { position } = pose;
    const turn = pose.orientation ?? pose.quaternion;
    if (!position || !turn) throw new TypeError("A rig needs a position and a quaternion.");
    const numbers = this.#numbers;
    numbers[0] = position.x;
    numbers[1] = position.y;
    numbers[2] = position.z;
    numbers[3] = turn.x;
    numbers[4] = turn.y;
    numbers[5] = turn.z;
    numbers[6] = turn.w;
    // The only error left is a number that is not finite, which is as good as a pose not tracked.
    if (this.#c.sealegs_push_pose(this.#state, this.#timeS, kind, this.#scratch) !== 0) return;
    this.#ride?.add(this.#timeS, kind, numbers);
    this.#hasPose = true;
  }

  #rate(push, kind, value, rule) {
    if (typeof value !== "number" || push(this.#state, this.#timeS, value) === BAD_VALUE) {
      throw new RangeError(rule);
    }
    this.#note(kind, value);
  }

  // Before the first frame there is no time, and nothing yet to jump from.
  #signal(signal, kind, value = 1) {
    if (this.#c.sealegs_push_signal(this.#state, this.#timeS, signal) === 0)
      this.#note(kind, value);
  }

  #note(kind, value) {
    this.#numbers[0] = value;
    this.#ride?.add(this.#timeS, kind, this.#numbers);
  }

  #collect() {
    this.mitigation = this.#c.sealegs_mitigation(this.#state);
    while (this.#c.sealegs_pull_event(this.#state, this.#scratch) > 0) {
      const event = readEvent(this.#fields);
      if (event.type === "estimate") this.risk = event.risk;
      this.level = event.level ?? this.level;
      this.#onEvent?.(event);
    }
  }
}

function readEvent(record) {
  const { type, fields } = EVENTS[record.getInt32(0, true)];
  const event = { type, wearer: record.getInt32(4, true), t: record.getFloat64(8, true) };
  for (const { name, at, isFloat, words, isBits } of fields) {
    const value = isFloat ? record.getFloat64(at, true) : Number(record.getBigInt64(at, true));
    if (isBits)
      event[name] = Object.keys(words)
        .filter((bit) => value & bit)
        .map((bit) => words[bit]);
    else event[name] = words?.[value] ?? (Number.isNaN(value) ? null : value);
  }
  return event;
}

async function contentOf(source) {
  if (typeof source !== "string" && !(source instanceof URL)) return new Uint8Array(source);
  const response = await fetch(source).catch(() => null);
  if (!response?.ok) {
    throw new Error(
      `Cannot fetch ${source}. Serve it with the page, or give Sealegs.load its bytes.`,
    );
  }
  return new Uint8Array(await response.arrayBuffer());
}

function aligned(address) {
  return Math.ceil(address / 8) * 8;
}
