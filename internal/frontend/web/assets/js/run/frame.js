// The heading that every view of a run has.

/** @import { Watch } from "./watch.js" */
import { link } from "../lib/address.js";
import { server } from "../lib/api.js";
import { h, paint } from "../lib/dom.js";
import { count, date, excerpt, modelName, tokens, usageDetail } from "../lib/format.js";
import { badge, callout, problem, tabs } from "../ui/parts.js";
import { elapsed, status } from "../ui/status.js";
import { approvalBanner } from "./approvals.js";
import { runControls } from "./controls.js";
import { originNotes, originsOf } from "./origin.js";
import { standing } from "./severity.js";
import { sharedNote } from "./shares.js";
import { money, reasonText } from "./terms.js";
import { unmetOf, waitingNotes } from "./waiting.js";

/** @param {Run} run */
function summary(run) {
  return [
    status(run),
    run.reason && h("span", "", reasonText(run)),
    h("span", { class: "mono", title: run.id }, run.id.slice(0, 8)),
    run.startedAt && h("span", { title: run.startedAt }, date(run.startedAt), run.actor && ` by ${run.actor}`),
    elapsed(run),
    h("span", "", count(run.delegations.length, "delegation")),
    h("span", { title: usageDetail(run.usage) }, tokens(run.usage) || count(run.usage.requests, "request")),
    run.usage.cost !== undefined && h("span", "", `cost ${money(run.usage.cost)}${(run.usage.priced ?? 0) < run.usage.requests ? "+" : ""}`),
    run.model && h("span", { class: "wide", title: run.model }, modelName(run.model)),
    run.server && h("span", "wide", `on ${run.server}`),
    run.sandbox === "none" ? badge("warn", "No sandbox") : run.sandbox && h("span", "wide", `${run.sandbox} sandbox`),
  ];
}

/** @param {Watch} watch @param {string} view the name of a tab, or a delegation's id @param {HTMLElement} body @param {() => void} [shown] @returns {Page} */
export function runFrame(watch, view, body, shown) {
  const { path, run: { objective } } = watch;
  const meta = h("div", "meta");
  const controls = h("div", "buttons");
  const origins = h("div", "origins");
  const alerts = h("div", { class: "alerts", role: "alert" });
  const found = h("span", "count");
  watch.show((run) => {
    const n = standing(run).length;
    found.hidden = n === 0;
    paint(found, n, () => n > 0 && n);
    paint(meta, [run.status, run.reason, run.usage, run.delegations.length, run.model, run.server, run.endedAt], () => [summary(run), sharedNote(watch.access)]);
    paint(controls, run.status, () => runControls(watch));
    paint(origins, originsOf(run), () => originNotes(run));
    // A server that does not answer is already shown as a lost connection.
    const failure = watch.failure?.code === "server_unreachable" ? undefined : watch.failure;
    paint(alerts, [failure?.message, run.stranded, unmetOf(run)], () => [
      failure && problem(failure),
      waitingNotes(watch),
      server.saved?.cut && callout("warn", `To keep this page small, it leaves out ${server.saved.cut.join("; ")}. The run's export has everything.`),
    ]);
  });

  /** @type {[string, Child, boolean][]} */
  const views = [
    [path, "Trace", view === "Trace"],
    [`${path}/transcript`, "Transcript", view === "Transcript"],
    [`${path}/findings`, ["Findings", found], view === "Findings"],
    [`${path}/rules`, "Rules", view === "Rules"],
  ];
  if (!views.some(([, , current]) => current)) views.push([`${path}/${view}`, view, true]);
  return {
    title: `${view} · ${excerpt(objective, 60)}`,
    node: h("div", "run",
      h("header", "run-head",
        h("div", "run-title", !server.saved && link("/", "crumb", "Runs"), h("h1", { title: excerpt(objective, 1000) }, excerpt(objective, 300))),
        controls, meta, h("div", "run-tabs", tabs("Views of the run", views), origins)),
      approvalBanner(watch), alerts, body),
    shown() {
      shown?.();
      watch.start();
    },
  };
}
