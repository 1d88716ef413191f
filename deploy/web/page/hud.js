// What the flat page shows.
import { CHOICES, percent, whenChanged } from "./rating.js";

export const element = (id) => document.getElementById(id);

export class Hud {
  constructor(rating) {
    for (const choice of CHOICES) {
      const button = element("choices").appendChild(document.createElement("button"));
      button.textContent = choice.word;
      button.addEventListener("click", () => rating.answer(choice));
    }
    this.show = whenChanged(rating, (risk, level) => {
      element("risk").textContent = percent(risk);
      element("bar").value = risk ?? 0;
      element("advice").textContent = level.advice;
      element("gauge").style.setProperty("--accent", level.colour);
      element("rating").classList.toggle("asked", rating.isAsked);
      element("question").textContent = rating.isAsked
        ? "A rating would help now. How do you feel?"
        : "How do you feel?";
    });
  }
}

export function say(message) {
  element("message").textContent = message;
  element("message").hidden = !message;
}

export function download(name, content) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
