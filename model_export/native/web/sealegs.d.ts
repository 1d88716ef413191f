/// <reference types="webxr" />

interface Point {
  x: number;
  y: number;
  z: number;
}

/** In metres and WebXR's axes. A three.js Object3D is one, and so is an XRRigidTransform. */
export type Pose =
  | { position: Point; quaternion: Point & { w: number } }
  | { position: Point; orientation: Point & { w: number } };

/** Where to fetch a file, or its contents. */
export type Source = string | URL | ArrayBuffer | Uint8Array;

export interface Options {
  /** By default, sealegs.wasm beside this module. */
  wasm?: Source;
  /** A file from `sealegs pack`, in place of the built-in model and settings. */
  model?: Source;
  settings?: Settings;
  /** Called from inside `update`, about once a second. */
  onEvent?: (event: SealegsEvent) => void;
  /** Keeps all input. Without one, nothing is kept beyond the last 20 s. */
  ride?: Ride;
}

/** One wearer's forecast of cybersickness. It stores and sends nothing. */
export class Sealegs {
  private constructor();

  /** Rejects with a message that says what to do. */
  static load(options?: Options): Promise<Sealegs>;

  /** The probability of feeling sick 30 s from now, or null while it is not known. */
  readonly risk: number | null;
  /** 0 clear, 1 caution, 2 warning. */
  readonly level: number;
  /** How strong comfort measures should be in this frame, 0 to 1. It is 0 while standing still. */
  readonly mitigation: number;
  /** The model and settings that sealegs.wasm was built with. */
  readonly builtIn: Settings & { sealegs: string; model: string; sensors: string[] };
  /** While true, virtual motion does not count. */
  paused: boolean;

  /**
   * Call once a frame, after moving the rig, with the time that the frame's callback was given.
   * `rig` is the camera rig in the virtual world. `space` must be without the rig's motion.
   */
  update(
    timeMs: number,
    rig?: Pose | null,
    frame?: XRFrame | null,
    space?: XRReferenceSpace | null,
  ): void;

  /** The wearer's own rating, 0 (well) to 20. */
  report(fms: number): void;
  /** Their susceptibility on the short MSSQ, 0 to 54. */
  setMssq(score: number): void;
  /** The rig jumps or snap-turns before the next `update`. */
  teleport(): void;
  /** Tracking space jumps. A reference space's own `reset` is noticed without this. */
  recentre(): void;
  /** Forget the person. */
  newWearer(): void;
  /** What has been learned of this wearer. It holds no poses. */
  saveProfile(): Uint8Array;
  /** False if the profile is damaged, or from a newer Sealegs. */
  restoreProfile(profile: Uint8Array): boolean;
}

/** A ride in memory, for `sealegs replay` and `sealegs train`. Head motion can identify a person. */
export class Ride {
  /** It holds two million poses, and then takes no more. */
  readonly isFull: boolean;
  /** The plain table, as CSV. */
  toTable(): Blob;
  clear(): void;
}
