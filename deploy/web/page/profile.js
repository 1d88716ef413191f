// Keeps the wearer's profile in this browser, for as long as they leave the box ticked.
import { say } from "./hud.js";

const KEY = "sealegs-profile";

export class KeptProfile {
  #sealegs;
  #box;

  constructor(sealegs, box) {
    this.#sealegs = sealegs;
    this.#box = box;
    box.checked = false;
    box.addEventListener("change", () => (box.checked ? this.save() : this.forget()));
    addEventListener("pagehide", () => this.save());
    this.#withStorage((storage) => {
      const kept = storage.getItem(KEY);
      box.checked = sealegs.restoreProfile(kept && Uint8Array.from(kept.split(","), Number));
      if (box.checked) say("Welcome back. If you are someone else, choose New wearer below.");
      else if (kept) say("The kept profile is damaged, or from a newer Sealegs, and was not used.");
    });
  }

  save() {
    if (this.#box.checked)
      this.#withStorage((storage) => storage.setItem(KEY, this.#sealegs.saveProfile().join()));
  }

  forget() {
    this.#box.checked = false;
    this.#withStorage((storage) => storage.removeItem(KEY));
  }

  #withStorage(use) {
    try {
      use(localStorage);
    } catch {
      if (this.#box.checked) say("This browser keeps no site data. Allow that, to be remembered.");
      this.#box.checked = false;
    }
  }
}
