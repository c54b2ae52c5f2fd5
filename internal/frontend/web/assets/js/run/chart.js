// When each delegation worked, as bars on one axis, with a mark for each attempt to load a skill.

import { link } from "../lib/address.js";
import { h, paint, svg } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { every } from "../lib/pace.js";
import { isWorking, lookOf } from "../ui/status.js";
import { outcomeLook } from "./loads.js";

// With more bars than this, they shrink to an overview with no names.
const mostNamed = 8;
// More marks than this on one bar would only cover each other.
const mostMarks = 40;

/** Places are in percent of the axis. @typedef {{d: Delegation, from: number, to: number, marks: {at: number, tone: string}[]}} Bar */

/** @param {Delegation} d @param {number} start @param {number} span @returns {Bar} */
function barOf(d, start, span) {
  /** @param {string | undefined} time */
  const place = (time) => (time ? Math.min(100, Math.max(0, Math.round((1000 * (Date.parse(time) - start)) / span) / 10)) : 0);
  const calls = d.skillCalls ?? [];
  const marks = calls.slice(0, mostMarks).map((call) => ({ at: place(call.time), tone: outcomeLook(call.outcome)[0] }));
  return { d, from: place(d.startedAt), to: isWorking(d) ? 100 : place(d.endedAt ?? calls.at(-1)?.time ?? d.startedAt), marks };
}

/** @param {string} path @param {Bar} bar */
const lane = (path, { d, from, to, marks }) =>
  link(`${path}/${d.id}`, { class: "lane", "data-of": d.id, tabindex: -1, title: `${d.id} ${d.agentId}: ${d.status}` },
    h("span", "clip", d.agentId),
    h("span", "track", h("span", { class: `span ${lookOf(d.status)[0]}`, "--from": `${from}%`, "--to": `${to}%` }),
      marks.map(({ at, tone }) => h("i", { class: tone, "--from": `${at}%` }))));

/** One path for each colour, since hundreds of elements would be slow to move as the run grows. @param {Bar[]} bars */
function overview(bars) {
  /** @type {Record<string, string>} */
  const paths = {};
  /** @param {string} kind @param {string} part */
  const add = (kind, part) => {
    paths[kind] = (paths[kind] ?? "") + part;
  };
  for (const [y, { d, from, to, marks }] of bars.entries()) {
    add(`bars ${lookOf(d.status)[0]}`, `M${from} ${y + 0.1}H${Math.max(to, from + 0.4)}v.8H${from}z`);
    for (const { at, tone } of marks) add(`marks ${tone}`, `M${at} ${y + 0.5}h0`);
  }
  // Marks lie over bars, and among each a failure over the rest.
  const layer = (/** @type {string} */ kind) => 2 * Number(kind.startsWith("marks")) + Number(kind.endsWith("bad"));
  return svg({ class: "overview", viewBox: `0 0 100 ${bars.length}`, preserveAspectRatio: "none" },
    Object.keys(paths).sort((a, b) => layer(a) - layer(b)).map((kind) => ({ class: kind, d: paths[kind] ?? "" })));
}

/** @param {string} path the run's @param {AbortSignal} signal */
export function makeChart(path, signal) {
  const node = h("div", { class: "chart", "aria-hidden": "true" });
  let stretch = () => {};
  every(1000, signal, () => stretch());

  /** @param {Run} run @param {Delegation[]} shown @param {string | undefined} latest the time of the last thing that happened */
  const draw = (run, shown, latest) => {
    stretch = () => isWorking(run) && draw(run, shown, latest);
    const start = Date.parse(run.startedAt ?? "");
    const span = Math.max(isWorking(run) ? Date.now() : 0, Date.parse(run.endedAt ?? "") || 0, Date.parse(latest ?? "") || 0) - start;
    node.hidden = shown.length === 0 || !(span > 0);
    if (node.hidden) return;
    const bars = shown.map((d) => barOf(d, start, span));
    paint(node, [span, shown.map((d) => d.id)], () => [
      h("div", "axis", ["0", duration(span / 2), duration(span)].map((text) => h("span", "", text))),
      bars.length > mostNamed ? overview(bars) : bars.map((bar) => lane(path, bar)),
    ]);
  };
  return { node, draw };
}
