// The trace: a run's graph beside its timeline.

import { note } from "../lib/address.js";
import { h, paint } from "../lib/dom.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { searchBox } from "../ui/parts.js";
import { statusMark } from "../ui/status.js";
import { runFrame } from "./frame.js";
import { makeGraph } from "./graph.js";
import { makeTimeline } from "./timeline.js";
import { watchRun } from "./watch.js";

// With fewer delegations than this, all are in sight and there is nothing to search for.
const many = 7;

/** @param {Delegation} d @param {string} query */
function matches(d, query) {
  const text = [d.id, d.agentId, d.status, d.task, d.step?.id, ...(d.skillCalls ?? []).map((call) => call.name), ...d.loadedSkills].join(" ").toLowerCase();
  return query.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/** Lights up all that belongs to the delegation under the pointer or the focus. @param {HTMLElement} body */
function highlighting(body) {
  /** @param {Event} event */
  const light = ({ target }) => {
    const id = target instanceof Element ? target.closest("[data-of]")?.getAttribute("data-of") : undefined;
    for (const element of body.querySelectorAll(".lit")) element.classList.remove("lit");
    if (id) for (const element of body.querySelectorAll(`[data-of="${CSS.escape(id)}"]`)) element.classList.add("lit");
  };
  body.addEventListener("pointerover", light);
  body.addEventListener("focusin", light);
  return body;
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function tracePage(visit) {
  const watch = await watchRun(visit);
  let query = visit.query.get("q") ?? "";
  const graph = makeGraph(watch.path);
  const timeline = makeTimeline(watch.path, visit);
  const tally = h("div", "tally");
  const bar = h("div", "bar pane-bar", searchBox("Filter by agent, skill, task or status", query, (text) => {
    query = text;
    note({ q: text });
    draw(watch.run);
  }), tally, action("small", [icon("result"), "Result"], graph.showEnd));

  /** @param {Run} run */
  const draw = (run) => {
    const shown = query ? run.delegations.filter((d) => matches(d, query)) : run.delegations;
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const d of shown) counts.set(d.status, (counts.get(d.status) ?? 0) + 1);
    bar.hidden = run.delegations.length < many && !query;
    paint(tally, [...counts], () => [...counts].map(([state, n]) => h("span", "", statusMark(state), `${n} ${state}`)));
    graph.draw(run, shown);
    timeline.draw(run, shown);
  };
  watch.show(draw);
  return runFrame(watch, "Trace", highlighting(h("div", "trace", h("section", { class: "graph-pane", "aria-label": "Graph" }, bar, graph.node), timeline.node)));
}
