// The state of a run or a delegation, and how long it has taken.

/** @import { IconName } from "./icons.js" */
/** @import { Tone } from "./parts.js" */
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { icon } from "./icons.js";

/** @type {Record<string, [Tone, IconName]>} */
const looks = {
  running: ["busy", "working"],
  starting: ["plain", "waiting"],
  active: ["busy", "working"],
  waiting: ["warn", "waiting"],
  interrupted: ["warn", "paused"],
  completed: ["good", "done"],
  failed: ["bad", "failed"],
  cancelled: ["plain", "off"],
  skipped: ["plain", "off"],
};

/** @param {string} status @returns {[Tone, IconName]} */
export const lookOf = (status) => looks[status] ?? ["plain", "dot"];

/** @param {Work} work */
export const isWorking = (work) => ["running", "starting", "active", "waiting"].includes(work.status);

/** @param {string} word */
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {Work} work */
export function status(work) {
  const [tone, picture] = lookOf(work.status);
  return h("span", { class: `status ${tone}`, "data-status": work.status, title: work.reason }, icon(picture), capital(work.status));
}

/** The status as an icon alone. @param {string} state */
export function statusMark(state) {
  const [tone, picture] = lookOf(state);
  return h("span", { class: `mark ${tone}`, role: "img", "aria-label": state, title: capital(state) }, icon(picture));
}

/** @param {string} since */
const sofar = (since) => duration(Math.max(1000, Date.now() - Date.parse(since))).replace(/\.\d s$/, " s");

/** @param {Work} work */
export function elapsed(work) {
  if (!work.startedAt) return undefined;
  if (isWorking(work)) return h("span", { "data-since": work.startedAt }, sofar(work.startedAt));
  const took = Date.parse(work.endedAt ?? "") - Date.parse(work.startedAt);
  return took > 0 && h("span", "", duration(took));
}

/** Moves on the clock of all that is still working. */
export function tick() {
  for (const clock of document.querySelectorAll("[data-since]")) clock.textContent = sofar(clock.getAttribute("data-since") ?? "");
}
