// Each delegation's start and end, and every attempt to load a skill, failed and repeated ones too.

import { link, note } from "../lib/address.js";
import { params } from "../lib/api.js";
import { h, paint, sync } from "../lib/dom.js";
import { excerpt, number, offset } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { nothing, select } from "../ui/parts.js";
import { isWorking, statusMark } from "../ui/status.js";
import { makeChart } from "./chart.js";
import { loadBadges, loadDetail, outcomeLook } from "./loads.js";

const pageSize = 100;
// A list that is whole stays whole as a live run adds to it, up to this length.
const mostFollowed = 1000;
// A larger batch of delegations is one row, so that it does not bury the loads.
const mostListed = 5;

/** @typedef {{key: string, time: string, of: string, agent: string, call?: SkillCall, status?: string, batch?: number}} Moment */

/** @param {Run} run @param {Delegation[]} shown */
function momentsOf(run, shown) {
  /** @type {Moment[]} */
  const all = (run.root?.skillCalls ?? []).map((call) => ({ key: `root:${call.seq}`, time: call.time, of: "root", agent: "root", call }));
  for (const d of shown) {
    const who = { of: d.id, agent: d.agentId };
    if (d.startedAt) all.push({ key: d.id, time: d.startedAt, ...who });
    for (const call of d.skillCalls ?? []) all.push({ key: `${d.id}:${call.seq}`, time: call.time, ...who, call });
    if (d.endedAt && !isWorking(d)) all.push({ key: `${d.id}:end`, time: d.endedAt, ...who, status: d.status });
  }
  return batched(all.map((moment) => ({ moment, at: Date.parse(moment.time) })).sort((a, b) => a.at - b.at).map(({ moment }) => moment));
}

/** @param {Moment[]} moments */
function batched(moments) {
  /** @type {Moment[][]} */
  const groups = [];
  /** @param {Moment | undefined} moment */
  const begins = (moment) => moment && !moment.call && !moment.status;
  for (const moment of moments) {
    if (begins(moment) && begins(groups.at(-1)?.[0])) groups.at(-1)?.push(moment);
    else groups.push([moment]);
  }
  return groups.flatMap((group) => (group[0] && group.length > mostListed ? [{ ...group[0], batch: group.length }] : group));
}

/** @param {string} path @param {Run} run @param {Moment} moment */
function momentRow(path, run, { time, of, agent, call, status, batch }) {
  const when = h("time", { datetime: time, title: time }, offset(time, run.startedAt));
  const who = h("span", "mono muted", of);
  if (batch) return h("li", "moment", when, h("span", "mark plain", icon("root")), h("span", "what muted", `${number(batch)} tasks delegated`));
  if (!call) {
    const mark = status ? statusMark(status) : h("span", "mark plain", icon("dot"));
    return h("li", { "data-of": of }, link(`${path}/${of}`, "moment", when, mark, h("span", "what muted", `${agent} ${status ?? "delegated"}`), who));
  }
  const [tone, picture] = outcomeLook(call.outcome);
  const badges = loadBadges(call);
  // The icon already says "loaded", which most rows are.
  if (call.outcome === "loaded") badges.pop();
  return h("li", { "data-of": of, "data-outcome": call.outcome },
    link(`${path}/transcript${params({ session: of, n: call.seq })}`, "moment", when,
      h("span", { class: `mark ${tone}`, role: "img", "aria-label": call.outcome }, icon(picture)),
      h("span", "what", h("span", "", call.outcome === "searched" ? "Search " : "Skill ", h("b", "", excerpt(call.name, 80) || "(no name)")), badges,
        [call.code, loadDetail(call)].map((text) => text && h("code", "code", text))),
      who));
}

/** @param {string} path the run's @param {Visit} visit */
export function makeTimeline(path, { query, signal }) {
  let only = query.get("loads") ?? "";
  let limit = pageSize;
  let whole = false;
  let redraw = () => {};
  const chart = makeChart(path, signal);
  const moments = h("ol", "moments");
  const foot = h("div", "foot");
  const filter = select("Show", [["", "Everything"], ["all", "Skill loads"], ["failed", "Failed loads"], ["repeated", "Repeated loads"]], only, (value) => {
    only = value;
    note({ loads: value });
    redraw();
  });
  const showMore = () => {
    limit += 4 * pageSize;
    redraw();
  };

  /** @param {Run} run @param {Delegation[]} shown */
  const draw = (run, shown) => {
    redraw = () => draw(run, shown);
    const all = momentsOf(run, shown);
    chart.draw(run, shown, all.at(-1)?.time);
    const wanted = only ? all.filter(({ call }) => call && (only === "all" || call.outcome === only)) : all;
    if (whole && isWorking(run)) limit = Math.max(limit, Math.min(wanted.length, mostFollowed));
    whole = wanted.length <= limit;
    sync(moments, wanted.slice(0, limit), (moment) => moment.key, (moment) => momentRow(path, run, moment));
    const left = wanted.length - limit;
    paint(foot, [Math.max(0, left), wanted.length === 0, only], () =>
      wanted.length === 0 ? nothing(only ? "There is no such load." : isWorking(run) ? "Delegations and skill loads appear here." : "There is no delegation to show.") : left > 0 && action("small", `Show more (${number(left)} left)`, showMore));
  };
  return { draw, node: h("section", { class: "timeline", "aria-label": "Timeline" }, h("header", "", h("h2", "", "Timeline"), filter), chart.node, h("div", "scroll", moments, foot)) };
}
