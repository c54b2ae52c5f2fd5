// The rows of rules, approvals, connections, findings, secrets and what runs outside the sandbox.

/** @import { Kind } from "./rows.js" */
import { link } from "../lib/address.js";
import { params } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, date, modelName, number } from "../lib/format.js";
import { disclosure, facts, verbatim } from "../ui/parts.js";
import { readable } from "./calls.js";
import { by, line, named } from "./lines.js";
import { bindingText, commandLine, serverChangeText } from "./outside.js";
import { severity, severityTone } from "./severity.js";
import { budgetText, changeText, hostText, ruleFacts, ruleText } from "./terms.js";
import { textOf } from "./text.js";

/** @param {string} text */
const mono = (text) => h("span", "mono", text);

/** @param {string | undefined} reason */
const because = (reason) => reason && `: ${reason}`;

/** @param {{input: number, output: number, cacheRead?: number, cacheWrite?: number}} price */
const priceText = ({ input, output, cacheRead, cacheWrite }) =>
  [`${input} in`, `${output} out`, cacheRead && `${cacheRead} read from cache`, cacheWrite && `${cacheWrite} written to cache`].filter(Boolean).join(", ");

/** @type {Record<string, Kind>} */
export const enforcementKinds = {
  "run/rules": (d) => line("shield", "Rules set", undefined, facts(ruleFacts(d))),
  "run/prices": (d) => line("info", "Prices for a million tokens", undefined, Object.entries(d.models).map(([model, price]) => h("p", "cut", mono(model), `: ${priceText(price)}`))),
  "scope/narrowed": (d) => line("narrow", ["Scope narrowed", by(d), `: ${changeText(d)}`], "warn"),
  "budget/changed": (d) => line("gauge", ["Budget changed", by(d), `: ${budgetText(d.budget)}`]),
  "model/settings": (d) => line("info", ["Asks ", mono(modelName(d.model)), [
    d.contextWindow ? `window of ${count(d.contextWindow, "token")}` : "window unknown",
    d.maxOutputTokens && `replies of up to ${number(d.maxOutputTokens)}`,
    d.reasoningEffort && `effort ${d.reasoningEffort}`,
    d.price && `listed at ${priceText(d.price)}`,
  ].map((part) => part && ` · ${part}`)]),
  "model/reserved": (d) => line("gauge", `The budget holds ${number(d.input + (d.output ?? 0))} tokens for the next request`),
  "model/estimated": (d) => line("gauge", `No count came back, so the budget counts ${number(d.input ?? 0)} tokens in and ${number(d.output ?? 0)} out`),
  "delegation/skipped": (d, _, c) => line("off", [named(d, c), " skipped", because(d.reason)]),

  "approval/requested": (d, { entry }, c) =>
    line("waiting", ["Approval asked for ", h("b", "mono", d.name), ", held by ", h("code", "tag", ruleText(d.rule)), ` until ${date(d.deadline)}`], "warn", textOf(entry, c, "verbatim", readable)),
  "approval/decided": (d, _, c) => line("person", [`Request ${d.request} of `, named(d, c), d.approved ? " approved" : " denied", by(d), because(d.reason)], d.approved ? "good" : "bad"),
  "approval/settled": (d) => d.approved
    ? line("done", ["The call goes ahead, approved", by(d), because(d.reason)], "good")
    : line("failed", d.timedOut ? "The call is denied, since nobody answered in time" : ["The call is denied", by(d), because(d.reason)], "bad"),
  "net/connection": (d) =>
    line("globe", [d.allowed ? "Connection allowed to " : "Connection refused to ", h("b", "mono", hostText(d)),
      [d.address !== d.host && d.address, d.via, d.rule && `rule ${d.rule}`, d.code].map((part) => part && ` · ${part}`)], d.allowed ? "good" : "bad"),
  "net/connection-failed": (d) => line("globe", ["Nothing answered at ", h("b", "mono", hostText(d))], "warn"),

  "finding/reported": (d, { entry }, c) =>
    line("bug", [severity(d.severity), " ", link(`${c.path}/findings`, "", d.title), " at ", mono(d.place)], severityTone(d.severity), textOf(entry, c, "verbatim", (data) => data.quote)),
  "finding/judged": (d, _, c) =>
    line("bug", [link(`${c.path}/findings${params({ id: d.findingId })}`, "mono", d.findingId), ` ${d.status}`, by(d), because(d.note)], d.status === "confirmed" ? "good" : undefined),

  "secret/bound": (d) => ({
    icon: "key",
    tone: d.secrets.some((/** @type {Binding} */ binding) => binding.withheld) ? "warn" : undefined,
    body: d.secrets.map((/** @type {Binding} */ binding) => h("p", "aside-line", "Secret ", h("code", "tag", binding.name), ` ${bindingText(binding)}`)),
  }),
  "mcp/changed": (d) => line("plug", ["The tools of MCP server ", h("b", "", d.server), ` are not the frozen ones: ${serverChangeText(d)}`], "warn"),
  "integration/call": (d, { entry }, c) =>
    line("plug", [`Brokered call ${d.number} of `, h("b", "", d.integration), d.refused && ` refused: ${d.refused}`], d.refused ? "bad" : undefined, textOf(entry, c, "verbatim", commandLine)),
  "integration/ended": (d) =>
    line("plug", [`Brokered call ${d.number} of `, h("b", "", d.integration), ` ended: ${d.code || `exit status ${d.status}`}`], d.code || d.status ? "warn" : undefined,
      d.input && disclosure(h("span", "muted", `The start of its input, ${count(d.input.length, "character")}`), () => verbatim(d.input))),
};
