// Calls that wait for an operator, and those that have had their answer.

/** @import { Tone } from "../ui/parts.js" */
/** @import { Watch } from "./watch.js" */
import { link } from "../lib/address.js";
import { params, post, server, url } from "../lib/api.js";
import { h, paint, sync } from "../lib/dom.js";
import { count, date, excerpt } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { badge, card, disclosure, facts, nothing, padded, verbatim } from "../ui/parts.js";
import { isWorking } from "../ui/status.js";
import { gist, readable } from "./calls.js";
import { period, ruleText, tags } from "./terms.js";

/** @typedef {{d: Delegation, approval: Approval}} Asked */

/** @type {Record<string, [Tone, string]>} */
const verdicts = {
  pending: ["warn", "pending"],
  approved: ["good", "approved"],
  denied: ["bad", "denied"],
  "timed-out": ["bad", "timed out"],
  abandoned: ["plain", "abandoned"],
};

/** @param {Delegation[]} delegations @returns {Asked[]} the oldest first */
export const approvalsOf = (delegations) =>
  delegations.flatMap((d) => (d.approvals ?? []).map((approval) => ({ d, approval }))).sort((a, b) => Date.parse(a.approval.askedAt) - Date.parse(b.approval.askedAt));

/** The requests that can be answered now, which those of an interrupted run can. @param {Run} run */
export const pendingOf = (run) =>
  approvalsOf(run.delegations).filter(({ d, approval }) => approval.verdict === "pending" && (isWorking(d) || d.status === "interrupted"));

/** The call has no scroll bar of its own, and the buttons come after it, so none of it can be passed over. @param {Watch} watch @param {Asked} asked */
function pending(watch, { d, approval }) {
  const reason = h("input", { name: "reason", class: "grow", placeholder: "Reason (optional)", "aria-label": "Reason", autocomplete: "off" });
  /** @param {string} verb */
  const answer = (verb) => () =>
    post(watch.path + url`/delegations/${d.id}/approvals/${approval.request}/${verb}`, { reason: reason.value.trim() || undefined }).finally(watch.refresh);
  return h("li", "approval",
    h("div", "bar",
      h("h2", "grow", link(`${watch.path}/${d.id}`, "", `${d.id} ${d.agentId}`), " asks to call ", h("span", "mono", approval.tool)),
      h("span", "sub", "Held by ", h("code", "tag", ruleText(approval.rule))),
      h("span", { class: "sub", title: approval.deadline }, `Denied unless answered by ${date(approval.deadline)}`)),
    h("pre", "verbatim", readable(approval)),
    watch.maySteer
      ? h("div", "bar", reason, h("div", "buttons", action("", "Deny", answer("deny")), action("primary", "Approve", answer("approve"))))
      : h("p", "sub", server.saved ? "It had no answer when this page was saved." : "An operator must answer it."));
}

/** The banner on every view of a run. A request is built once, so that it keeps what is being typed. @param {Watch} watch */
export function approvalBanner(watch) {
  const title = h("p", { class: "line approvals-title", role: "status" });
  const list = h("ol", { tabindex: 0, "aria-label": "Requests" });
  const node = h("section", { class: "approvals warn", "aria-label": "Waiting for approval" }, title, list);
  // The next request takes the place of one that is answered, where the second click of a double click would answer it unread.
  list.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
  /** @param {Asked} asked */
  const key = ({ d, approval }) => `${d.id}:${approval.request}`;
  watch.show((run) => {
    const all = pendingOf(run);
    node.hidden = all.length === 0;
    paint(title, all.length, () => [icon("warning"), `${count(all.length, "call waits", "calls wait")} for approval`]);
    sync(list, all, key, (asked) => pending(watch, asked), key);
  });
  return node;
}

/** @param {string} path the run's @param {Asked} asked */
function past(path, { d, approval }) {
  const [tone, word] = verdicts[approval.verdict] ?? ["plain", approval.verdict];
  return disclosure([
    h("b", "mono", approval.tool), h("span", "mono muted clip grow", gist(approval.arguments)),
    h("span", "end", badge(tone, word, approval.actor && ` by ${excerpt(approval.actor, 20)}`)),
  ], () => [verbatim(readable(approval)), facts([
    ["Asked", [link(`${path}/transcript${params({ session: d.id, n: approval.request })}`, "", `${d.id} ${d.agentId}`), `, ${date(approval.askedAt)}`]],
    ["Held by", tags([ruleText(approval.rule)])],
    ["Decided", approval.decidedAt && [date(approval.decidedAt), approval.actor && ` by ${approval.actor}`]],
    ["Reason", approval.reason],
  ])]);
}

/** @param {string} path the run's @param {Asked[]} all @param {Rules["approvals"]} [rules] */
export const approvalsCard = (path, all, rules) =>
  card("Approvals", all.length > 0 && count(all.length, "request"),
    rules?.require && padded(facts([["Held", tags(rules.require.map(ruleText))], ["Denied after", rules.timeoutMs ? period(rules.timeoutMs) : undefined]])),
    all.length ? h("div", "folds", all.map((asked) => past(path, asked))) : !rules?.require && nothing("No call needs approval in this run."));
