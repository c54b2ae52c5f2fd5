// The rules that a run is held to, and how they were enforced.

/** @import { Watch } from "./watch.js" */
import { ApiError, post } from "../lib/api.js";
import { h, paint } from "../lib/dom.js";
import { date } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { card, facts, field, nothing, padded } from "../ui/parts.js";
import { isWorking } from "../ui/status.js";
import { approvalsCard, approvalsOf } from "./approvals.js";
import { budgetCard } from "./budget.js";
import { connectionsCard } from "./connections.js";
import { askToResume } from "./controls.js";
import { runFrame } from "./frame.js";
import { changeText, scopeFacts, tags } from "./terms.js";
import { watchRun } from "./watch.js";

/** @param {Scope} scope @param {ScopeChange} change @returns {Scope} */
const narrowed = (scope, { deny = [], until, rate }) => ({
  allow: scope.allow,
  deny: [...new Set([...(scope.deny ?? []), ...deny])],
  window: until && !(Date.parse(scope.window?.until ?? "") < Date.parse(until)) ? { ...scope.window, until } : scope.window,
  rate: rate ? Math.min(rate, scope.rate || rate) : scope.rate,
});

/** @param {Watch} watch */
function askToNarrow(watch) {
  const deny = h("textarea", { name: "deny", rows: 2, autofocus: true, spellcheck: "false", placeholder: "db.shop.example" });
  const rate = h("input", { name: "rate", placeholder: "1/s", autocomplete: "off" });
  const until = h("input", { name: "until", placeholder: "30m", autocomplete: "off" });
  ask("Narrow the scope", [
    h("p", "", "It holds at once and for good, and ends the connections that fall outside it. Nothing widens a scope."),
    field("Deny", deny, "Hosts, addresses or networks, one on each line."),
    field("Lower the rate to", rate),
    field("End the window", until, "now, a length of time, or a date and time."),
  ], "Narrow", async () => {
    const body = { deny: deny.value.split(/[\s,]+/).filter(Boolean), rate: rate.value.trim() || undefined, until: until.value.trim() || undefined };
    if (!body.deny.length && !body.rate && !body.until) throw new ApiError({ code: "usage", message: "Fill in at least one field." });
    await post(`${watch.path}/narrow`, body);
    watch.refresh();
  }, "danger");
}

/** @param {Watch} watch */
function scopeCard(watch) {
  const { rules, scopeNarrowings: changes = [], status } = watch.run;
  if (!rules?.scope) {
    const unheld = watch.run.imported ? "Another program did this work, so Remit held it to no scope." : watch.run.sandbox === "none" && "This run has no scope and no sandbox, so nothing limits or records its commands' connections.";
    return card("Scope", undefined, nothing(unheld || "This run has no scope, so its commands have no network."));
  }
  const narrowable = watch.maySteer && (isWorking(watch.run) || status === "interrupted");
  return card("Scope", changes.length > 0 && "as narrowed",
    padded(facts(scopeFacts(changes.reduce(narrowed, rules.scope))), narrowable && action("small", [icon("narrow"), "Narrow the scope"], () => askToNarrow(watch))),
    changes.length > 0 && h("ol", { class: "items", "aria-label": "Narrowings" }, changes.map((change) =>
      h("li", "", h("p", "", changeText(change)), h("p", "sub", "Narrowed", change.actor && ` by ${change.actor}`, `, ${date(change.time)}`)))));
}

/** @param {Run} run */
const accessCard = ({ workspace, rules, sandbox, secrets }) =>
  (workspace || sandbox || secrets) && card("Access", undefined, padded(facts([
    ["Workspace", workspace && [h("span", "mono", workspace.path), rules?.writable ? ", writable" : sandbox !== "none" && ", read-only"]],
    ["Sandbox", sandbox],
    ["Secrets", tags(secrets)],
  ])));

/** @param {Visit} visit @returns {Promise<Page>} */
export async function rulesPage(visit) {
  const watch = await watchRun(visit);
  const place = () => h("div", "slot");
  const slots = { scope: place(), connections: place(), approvals: place(), budget: place(), access: place() };
  const shown = { all: false };
  watch.show((run) => {
    const asked = approvalsOf(run.delegations);
    const stopped = watch.maySteer && run.rules?.budget && !isWorking(run) && run.status !== "completed";
    paint(slots.scope, [run.rules?.scope, run.scopeNarrowings, run.status], () => scopeCard(watch));
    paint(slots.connections, [run.rules?.scope, run.delegations.map((d) => d.connections)], () => run.rules?.scope && connectionsCard(watch.path, run.delegations, shown));
    paint(slots.approvals, [run.rules?.approvals, asked.map(({ approval }) => approval.verdict)], () => approvalsCard(watch.path, asked, run.rules?.approvals));
    paint(slots.budget, [run.rules?.budget, run.usage, run.workedMs, run.delegations.length, run.status], () =>
      budgetCard(run, stopped && action("small", [icon("play"), "Resume with a higher budget"], () => askToResume(watch, true))));
    paint(slots.access, [run.workspace, run.rules?.writable, run.sandbox, run.secrets], () => accessCard(run));
  });
  return runFrame(watch, "Rules", h("div", "scroll", h("div", "page", h("div", "columns",
    h("div", "stack", slots.scope, slots.connections, slots.approvals), h("div", "stack", slots.budget, slots.access)))));
}
