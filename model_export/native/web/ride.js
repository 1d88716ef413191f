// Keeps what a Sealegs is given, in memory, and writes it as the plain table.
import { COLUMNS, KIND } from "./schema.js";

const WIDTH = 9; // a sample's time, its kind and seven values
const BLOCK_SAMPLES = 16384;
const MAX_BLOCKS = 128; // 150 MB

export class Ride {
  #blocks = [];
  #count = 0;

  get isFull() {
    return this.#count === MAX_BLOCKS * BLOCK_SAMPLES;
  }

  add(timeS, kind, values) {
    if (this.isFull) return;
    const at = (this.#count++ % BLOCK_SAMPLES) * WIDTH;
    if (at === 0) this.#blocks.push(new Float64Array(BLOCK_SAMPLES * WIDTH));
    const block = this.#blocks[this.#blocks.length - 1];
    block[at] = timeS;
    block[at + 1] = kind;
    for (let i = 0; i < COLUMNS[kind].length; i++) block[at + 2 + i] = values[i];
  }

  clear() {
    this.#blocks = [];
    this.#count = 0;
  }

  toTable() {
    const used = new Set();
    let firstS = NaN;
    for (const [timeS, kind] of this.#samples()) {
      used.add(kind);
      if (Number.isNaN(firstS)) firstS = timeS;
    }
    const names = COLUMNS.flatMap((own, kind) => (used.has(kind) ? own : []));
    const starts = COLUMNS.map((own) => names.indexOf(own[0]) + 1);
    const lines = [];
    let row = ["t", ...names];
    let lastKind = Infinity;
    for (const [given, kind, ...values] of this.#samples()) {
      const timeS = Number.isNaN(given) ? firstS : given; // said before the first frame
      // Read from left to right, a row must keep the samples' order.
      if (timeS !== row[0] || kind <= lastKind || lastKind === KIND.NEW_WEARER) {
        lines.push(`${row.join(",")}\n`);
        row = [timeS, ...names.map(() => "")];
      }
      COLUMNS[kind].forEach((_, i) => (row[starts[kind] + i] = values[i]));
      lastKind = kind;
    }
    return new Blob([...lines, `${row.join(",")}\n`], { type: "text/csv" });
  }

  *#samples() {
    for (let i = 0; i < this.#count; i++) {
      const at = (i % BLOCK_SAMPLES) * WIDTH;
      yield this.#blocks[Math.floor(i / BLOCK_SAMPLES)].subarray(at, at + WIDTH);
    }
  }
}
