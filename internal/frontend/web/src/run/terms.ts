// How a run's rules are worded, wherever they are shown.

import { params } from "../lib/api";
import { count, duration, joined, number } from "../lib/format";
import { type Pairs, tags } from "../ui/parts";

const amount = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 });
// A window is agreed in one zone and may be read in another, so its times name theirs.
const zoned = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" });

const date = (time: string) => zoned.format(new Date(time));

/** It has no currency, since prices are in any that the user likes. */
export const money = (n: number) => (n > 0 && n < 0.0001 ? "under 0.0001" : amount.format(n));

export const period = (ms: number) => duration(ms).replace(/ 0[smh]$/, "").replace(".0 s", " s");

function rateText(perSecond: number) {
  const [n, unit] = perSecond >= 1 ? [perSecond, "a second"] : perSecond * 60 >= 1 ? [perSecond * 60, "a minute"] : [perSecond * 3600, "an hour"];
  return `${count(Number(n.toFixed(2)), "request")} ${unit}`;
}

const windowText = ({ from, until, days, hours, zone }: ScopeWindow) =>
  joined([from && `from ${date(from)}`, until && `until ${date(until)}`, days?.join(" "), hours, (days || hours) && zone && `in ${zone}`]);

export const changeText = ({ deny, until, rate }: ScopeChange) =>
  joined([deny?.length && `deny ${deny.join(", ")}`, until && `end at ${date(until)}`, rate && `at most ${rateText(rate)}`], "; ");

export const limitsText = ({ requests, tokens, cost, timeMs, delegations }: Limits) =>
  joined([requests && count(requests, "request"), tokens && `${number(tokens)} tokens`, cost && `${money(cost)} in cost`, timeMs && period(timeMs), delegations && count(delegations, "delegation")]);

export const budgetText = (budget: Budget) => joined([limitsText(budget), budget.perDelegation && `${limitsText(budget.perDelegation)} for each delegation`], "; ");

export const ruleText = ({ tool, command, http }: ApprovalRule) => (http ? `http: ${http}` : command ? `command: ${command}` : `tool: ${tool}`);

export const hostText = ({ host, port }: { host: string; port: number }) => (host ? `${host.includes(":") ? `[${host}]` : host}:${port}` : "Further hosts");

export const scopeFacts = (scope: Scope): Pairs => [
  ["Allow", tags(scope.allow)],
  ["Deny", tags(scope.deny)],
  ["Opaque", tags(scope.opaque)],
  ["Window", scope.window && windowText(scope.window)],
  ["Rate", scope.rate ? rateText(scope.rate) : undefined],
  ["Headers", tags(scope.headers?.map(({ name, value }) => `${name}: ${value}`))],
  ["Trusts", scope.trust && count(scope.trust.split("BEGIN CERTIFICATE").length - 1, "certificate")],
  ["Upstream", scope.upstream],
];

export const loginsText = (logins: Rules["logins"]) => logins?.map(({ name, hosts }) => `${name}: ${hosts ? `only requests to ${hosts.join(", ")}` : "every command"}`).join("; ");

export const ruleFacts = ({ writable, scope, budget, approvals, logins, tools }: Rules): Pairs => [
  ...(scope ? scopeFacts(scope) : ([["Network", "None"]] as Pairs)),
  ["Writes", writable && "The workspace can be changed"],
  ["Logins", loginsText(logins)],
  ["Tools", tags(tools)],
  ["Budget", budget && budgetText(budget)],
  ["Approvals", tags(approvals?.require?.map(ruleText))],
];

export const waitsText = ({ needs, after }: WorkflowStep, nameOf: (delegation: string) => string) =>
  joined([needs?.length && `needs ${needs.map(nameOf).join(", ")}`, after?.length && `after ${after.map(nameOf).join(", ")}`], "; ");

/** What a delegation's step waits for, by the ids of the steps. */
export const waitsOf = (run: Run, d: Delegation) => d.step && waitsText(d.step, (id) => run.delegations.find((other) => other.id === id)?.step?.id ?? id);

export const lacksWorker = ({ status, reason }: Work) => status === "waiting" && !!reason?.startsWith("no worker ");

const awaited: Record<string, string> = { secret_required: "its secrets", server: "a server to take it over" };

/** Why work is waiting, or was skipped. */
export function reasonText(work: Work) {
  const { status, reason } = work;
  if (status !== "waiting" || !reason) return reason;
  return lacksWorker(work) ? `since ${reason}` : `for ${awaited[reason] ?? reason.replace(/^steps: /, "")}`;
}

export const by = (data: { actor?: string }) => data.actor && ` by ${data.actor}`;

/** The address of a session's event in the transcript. */
export const eventAt = (run: string, session: string, n: number, evidence?: string) => `${run}/transcript${params({ session, n, evidence })}`;

/** The lines of a file are in the result that follows the finding's own event. */
export const shownAt = ({ kind, seq }: Evidence) => (kind === "file" ? seq + 1 : seq);
