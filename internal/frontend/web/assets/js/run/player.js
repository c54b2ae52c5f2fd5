// The slider that replays a run, one event at a time.

import { h, paint } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { every } from "../lib/pace.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";

const stepTime = 220;

/** @param {(n: number) => void} seek @param {AbortSignal} signal */
export function makePlayer(seek, signal) {
  let playing = false;
  /** @type {HTMLInputElement} */
  const slider = h("input", { type: "range", min: 1, max: 1, "aria-label": "Replay position", oninput: () => move(slider.valueAsNumber) });
  const position = h("span", "position");
  const play = action({ class: "square" }, undefined, () => move(atEnd() && !playing ? 1 : slider.valueAsNumber, !playing));
  const atEnd = () => slider.value === slider.max;

  const label = () => {
    const text = `${number(slider.valueAsNumber)} of ${number(Number(slider.max))}`;
    slider.ariaValueText = `Event ${text}`;
    position.textContent = text;
    position.style.minWidth = `${2 * number(Number(slider.max)).length + 3}ch`;
    play.ariaLabel = playing ? "Pause" : "Replay";
    play.title = play.ariaLabel;
    paint(play, playing, () => icon(playing ? "pause" : "play"));
  };
  /** @param {number} n */
  const move = (n, goOn = false) => {
    slider.valueAsNumber = n;
    playing = goOn && !atEnd();
    label();
    seek(slider.valueAsNumber);
  };
  every(stepTime, signal, () => playing && move(slider.valueAsNumber + 1, true));

  return {
    node: h("div", { class: "player", role: "group", "aria-label": "Replay controls" }, play,
      action({ class: "quiet square", "aria-label": "Previous event" }, icon("back"), () => move(slider.valueAsNumber - 1)),
      action({ class: "quiet square", "aria-label": "Next event" }, icon("forward"), () => move(slider.valueAsNumber + 1)),
      slider, position),
    /** @param {number} at @param {number} total */
    set(at, total) {
      slider.max = String(total);
      slider.valueAsNumber = at;
      slider.disabled = total < 2;
      label();
      if (total === 0) position.textContent = "0 of 0";
    },
  };
}
