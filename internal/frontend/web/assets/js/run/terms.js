// How a run's rules are worded, wherever they are shown.

import { h } from "../lib/dom.js";
import { count, duration, number } from "../lib/format.js";

const amount = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 });
// A window is agreed in one zone and may be read in another, so its times name theirs.
const zoned = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" });

/** @param {string} time */
const date = (time) => zoned.format(new Date(time));

/** It has no currency, since prices are in any that the user likes. @param {number} n */
export const money = (n) => (n > 0 && n < 0.0001 ? "under 0.0001" : amount.format(n));

/** @param {number} ms */
export const period = (ms) => duration(ms).replace(/ 0[smh]$/, "").replace(".0 s", " s");

/** @param {number} rate connections a second */
function rateText(rate) {
  const [n, unit] = rate >= 1 ? [rate, "a second"] : rate * 60 >= 1 ? [rate * 60, "a minute"] : [rate * 3600, "an hour"];
  return `${count(Number(n.toFixed(2)), "connection")} ${unit}`;
}

/** @param {ScopeWindow} window */
const windowText = ({ from, until, days, hours, zone }) =>
  [from && `from ${date(from)}`, until && `until ${date(until)}`, days?.join(" "), hours, (days || hours) && zone && `in ${zone}`].filter(Boolean).join(", ");

/** @param {ScopeChange} change */
export const changeText = ({ deny, until, rate }) =>
  [deny?.length && `deny ${deny.join(", ")}`, until && `end at ${date(until)}`, rate && `at most ${rateText(rate)}`].filter(Boolean).join("; ");

/** @param {Limits} limits */
export const limitsText = ({ requests, tokens, cost, timeMs, delegations }) =>
  [requests && count(requests, "request"), tokens && `${number(tokens)} tokens`, cost && `${money(cost)} in cost`, timeMs && period(timeMs), delegations && count(delegations, "delegation")]
    .filter(Boolean).join(", ");

/** @param {Budget} budget */
export const budgetText = (budget) =>
  [limitsText(budget), budget.perDelegation && `${limitsText(budget.perDelegation)} for each delegation`].filter(Boolean).join("; ");

/** @param {ApprovalRule} rule */
export const ruleText = ({ tool, command, http }) => (http ? `http: ${http}` : command ? `command: ${command}` : `tool: ${tool}`);

/** @param {{host: string, port: number}} contact */
export const hostText = ({ host, port }) => (host ? `${host.includes(":") ? `[${host}]` : host}:${port}` : "Further hosts");

/** @param {string[] | undefined} names */
export const tags = (names) => !!names?.length && h("span", "words", names.map((name) => h("code", "tag", name)));

/** @param {Scope} scope @returns {[string, Child][]} */
export const scopeFacts = (scope) => [
  ["Allow", tags(scope.allow)],
  ["Deny", tags(scope.deny)],
  ["Window", scope.window && windowText(scope.window)],
  ["Rate", scope.rate ? rateText(scope.rate) : undefined],
];

/** @param {Rules} rules @returns {[string, Child][]} */
export function ruleFacts({ writable, scope, budget, approvals }) {
  /** @type {[string, Child][]} */
  const network = scope ? scopeFacts(scope) : [["Network", "None"]];
  return [...network, ["Writes", writable && "The workspace can be changed"], ["Budget", budget && budgetText(budget)], ["Approvals", tags(approvals?.require?.map(ruleText))]];
}

/** @param {WorkflowStep} step @param {(delegation: string) => string} nameOf */
export const waitsText = ({ needs, after }, nameOf) =>
  [needs?.length && `needs ${needs.map(nameOf).join(", ")}`, after?.length && `after ${after.map(nameOf).join(", ")}`].filter(Boolean).join("; ");

/** What a delegation's step waits for, by the ids of the steps. @param {Run} run @param {Delegation} d */
export const waitsOf = (run, d) => d.step && waitsText(d.step, (id) => run.delegations.find((other) => other.id === id)?.step?.id ?? id);

/** @param {Work} work */
export const lacksWorker = ({ status, reason }) => status === "waiting" && !!reason?.startsWith("no worker ");

/** @type {Record<string, string>} */
const awaited = { secret_required: "its secrets", server: "a server to take it over" };

/** Why work is waiting, or was skipped. @param {Work} work */
export function reasonText(work) {
  const { status, reason } = work;
  if (status !== "waiting" || !reason) return reason;
  return lacksWorker(work) ? `since ${reason}` : `for ${awaited[reason] ?? reason.replace(/^steps: /, "")}`;
}
