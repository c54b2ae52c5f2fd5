// The list of runs.

import { go, link, note } from "../lib/address.js";
import { failureOf, getPage, mayOperate, params, post, url } from "../lib/api.js";
import { fill, h, sync } from "../lib/dom.js";
import { ago, date, excerpt, modelName, tokens, usageDetail } from "../lib/format.js";
import { coalesce, every } from "../lib/pace.js";
import { follow } from "../lib/stream.js";
import { pendingOf } from "../run/approvals.js";
import { originBadges } from "../run/origin.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { badge, empty, problem, searchBox, select, table } from "../ui/parts.js";
import { capital, elapsed, status } from "../ui/status.js";
import { askForRun } from "./start.js";

const statuses = ["running", "waiting", "completed", "failed", "interrupted", "cancelled"];

/** @param {Run} run */
function row(run) {
  const agents = [...new Set(run.delegations.map((d) => d.agentId))];
  const skills = new Set(run.delegations.flatMap((d) => d.loadedSkills));
  return h("tr", { "data-run": run.id },
    h("td", "fit", status(run)),
    h("td", "lead",
      h("div", "line", link(url`/runs/${run.id}`, "cover clip", excerpt(run.objective) || "(no objective)"), pendingOf(run).length > 0 && badge("warn", "Needs approval"), originBadges(run)),
      h("div", "sub clip", h("span", "mono", run.id.slice(0, 8)),
        [run.error?.code, agents.join(", "), run.model && modelName(run.model), run.actor && `by ${run.actor}`].map((part) => part && ` · ${part}`))),
    h("td", "num wide", run.delegations.length),
    h("td", "num wide", skills.size),
    h("td", { class: tokens(run.usage) ? "num" : "num wide muted", title: usageDetail(run.usage), "data-unit": "tokens" }, tokens(run.usage, "") || "–"),
    h("td", "num", elapsed(run) || h("span", "wide muted", "–")),
    h("td", { class: "num muted", title: run.startedAt && date(run.startedAt) }, run.startedAt && ago(run.startedAt)));
}

function firstRun() {
  const demo = async () => go(url`/runs/${(await post("/demo")).id}`);
  return empty("root", "No runs yet",
    h("p", "", "A run takes one objective, hands its parts to agents, and records what each was allowed to know and what it did."),
    mayOperate()
      ? [h("div", "buttons", action("primary", [icon("play"), "Run the demo"], demo), action("", "Start a run", askForRun)),
        h("p", "small", "The demo reviews a sample shop with a scripted model. It needs no key.")]
      : h("p", "", "Runs appear here as soon as an operator starts one."));
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function runsPage({ query, signal }) {
  const filter = { q: query.get("q") ?? "", status: query.get("status") ?? "" };
  let pages = 1;
  const rows = h("tbody");
  const list = table("Runs", [["Status"], ["Objective"], ["Delegations", "num wide"], ["Skills", "num wide"], ["Tokens", "num"], ["Time", "num"], ["Started", "num"]], rows);
  const foot = h("div", "foot");
  const more = action("", "Show older runs", () => {
    pages++;
    refresh();
  });

  const load = async () => {
    /** @type {Run[]} */
    const runs = [];
    /** @type {string | undefined} */
    let next = `/runs${params({ ...filter, limit: 50 })}`;
    for (let i = 0; i < pages && next; i++) {
      const page = await getPage(next, signal);
      runs.push(...page.body);
      next = page.next;
    }
    sync(rows, runs, (run) => run.id, row, (run) => [run, run.startedAt && ago(run.startedAt)]);
    list.hidden = runs.length === 0;
    if (runs.length) fill(foot, next && more);
    else if (filter.q || filter.status) fill(foot, empty("search", "No run matches", h("p", "", "Try other words, or any status.")));
    else if (!foot.querySelector(".icon-root")) fill(foot, firstRun());
  };
  const refresh = coalesce(load, { signal, rest: 200, failed: (error) => fill(foot, problem(failureOf(error))) });
  /** @param {Partial<typeof filter>} change */
  const narrow = (change) => {
    note(Object.assign(filter, change));
    pages = 1;
    refresh();
  };

  await load();
  // A busy run changes many times a second, and a list need not keep up with each.
  const changed = coalesce(refresh, { signal, rest: 1000, failed: () => {} });
  follow("/notices", { signal, opened: refresh, each: (notice) => notice.type === "runs.changed" && changed() });
  // A run whose process was killed changes with no event.
  every(10_000, signal, refresh);
  return {
    title: "Runs",
    node: h("div", "page",
      h("div", "heading", h("h1", "grow", "Runs"), mayOperate() && action("primary", [icon("plus"), "New run"], askForRun)),
      h("div", "bar",
        searchBox("Search runs", filter.q, (q) => narrow({ q })),
        select("Status", [["", "Any status"], ...statuses.map((s) => /** @type {[string, string]} */ ([s, capital(s)]))], filter.status, (s) => narrow({ status: s }))),
      h("div", "card", list, foot)),
  };
}
