// The question to the wearer, and the words for their risk. The screen and the headset share them.

export const CHOICES = [
  { word: "Fine", fms: 0 },
  { word: "Slight", fms: 3 },
  { word: "Mild", fms: 6 },
  { word: "Sick", fms: 10 },
  { word: "Very sick", fms: 16 },
];

export const LEVELS = [
  { colour: "#5fd4c4", advice: "All clear" },
  { colour: "#ffd166", advice: "Caution: the view narrows as you move" },
  { colour: "#ff7b72", advice: "Warning: time for a break" },
];

export class Rating {
  isAsked = false;
  #onAnswer;

  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  ask() {
    this.isAsked = true;
  }

  answer(choice) {
    this.isAsked = false;
    this.#onAnswer(choice.fms);
  }
}

export function percent(risk) {
  return risk === null ? "–" : `${Math.round(100 * risk)}%`;
}

/** Calls `draw` only when what it shows has changed. */
export function whenChanged(rating, draw) {
  let risk, level, isAsked;
  return (sealegs) => {
    if (risk === sealegs.risk && level === sealegs.level && isAsked === rating.isAsked) return;
    ({ risk, level } = sealegs);
    ({ isAsked } = rating);
    draw(risk, LEVELS[level]);
  };
}
