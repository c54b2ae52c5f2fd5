// The sessions of a run, and the list that chooses among them.

import { go, link } from "../lib/address.js";
import { params } from "../lib/api.js";
import { h, paint, sync } from "../lib/dom.js";
import { icon } from "../ui/icons.js";
import { select } from "../ui/parts.js";
import { statusMark } from "../ui/status.js";

/** @typedef {{name: string, id: string, agent: string, delegation?: Delegation}} Session name is what an address calls it */

/** @param {Run} run @returns {Session[]} */
export function sessionsOf(run) {
  return [
    { name: "control", id: run.id, agent: "Control" },
    ...(run.root ? [{ name: "root", id: run.root.sessionId, agent: "root" }] : []),
    ...run.delegations.map((d) => ({ name: d.id, id: d.sessionId, agent: d.agentId, delegation: d })),
  ];
}

/** A delegation as it stood at an entry: by number within its own session, and else by the clock. @param {Delegation} d @param {Entry | undefined} entry */
function stateAt(d, entry) {
  if (!entry) return { status: d.status, skills: d.loadedSkills.length };
  /** @param {string | undefined} time */
  const past = (time) => !!time && Date.parse(time) <= Date.parse(entry.time);
  const loaded = d.skillCalls?.filter((call) => call.outcome === "loaded" && (entry.session === d.sessionId ? call.seq < entry.seq : past(call.time)));
  return { status: past(d.endedAt) ? d.status : past(d.startedAt) ? "active" : "", skills: new Set(loaded?.map((call) => call.name)).size };
}

/** @param {string} path the run's @param {string} chosen a session's name, or "" for the whole run */
export function makeSessionList(path, chosen) {
  /** @param {string} name */
  const address = (name) => `${path}/transcript${params({ session: name })}`;
  const list = h("ul");
  const menu = h("div", "session-menu");
  return {
    menu,
    node: h("nav", { class: "sessions", "aria-label": "Sessions" }, list),
    /** @param {Run} run @param {Entry} [at] the entry that a replay has come to */
    draw(run, at) {
      const items = [{ name: "", id: "", agent: "Whole run" }, ...sessionsOf(run)]
        .map((/** @type {Session} */ s) => ({ name: s.name, agent: s.agent, state: s.delegation && stateAt(s.delegation, at) }));
      sync(list, items, (item) => item.name, ({ name, agent, state }) =>
        h("li", "", link(address(name), { class: state?.status === "" ? "future" : "", "aria-current": name === chosen && "page" },
          state?.status ? statusMark(state.status) : h("span", "mark plain", icon(state ? "dot" : name === "root" ? "root" : name ? "shield" : "result")),
          h("span", "clip grow", agent),
          !!state?.skills && h("span", { class: "skill-count", title: `Skills ${state.skills} loaded` }, icon("skill"), state.skills),
          state && h("span", "mono muted", name))));
      paint(menu, items.length, () =>
        select("Session", items.map(({ name, agent, state }) => [name, state ? `${name} ${agent}` : agent]), chosen, (name) => go(address(name))));
    },
  };
}
