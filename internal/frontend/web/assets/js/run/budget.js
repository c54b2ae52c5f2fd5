// What a run has spent, against what it may.

import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { card, facts, padded } from "../ui/parts.js";
import { limitsText, money, period } from "./terms.js";

/** @typedef {{name: string, spent?: number, limit?: number, text: (n: number) => string, reserve?: number, remark?: string | false}} Measure */

/** @param {Measure} measure */
function meter({ name, spent, limit, text, reserve = 0, remark }) {
  const share = limit && spent !== undefined ? spent / limit : 0;
  const tone = share >= 1 ? "bad" : share >= 1 - Math.max(reserve, 0.1) ? "warn" : "skill";
  const used = spent === undefined ? "unknown" : text(spent);
  return h("li", { class: `measure ${tone}`, "data-measure": name },
    h("p", "line", h("span", "grow", name), h("span", "", h("b", "", used), h("span", "muted", limit ? ` of ${text(limit)}` : ", no limit"))),
    !!limit && h("div", { class: "meter", "aria-hidden": "true", "--spent": `${100 * Math.min(1, share)}%`, "--reserve": `${100 * reserve}%` }, h("i"), reserve > 0 && h("span", "reserve")),
    remark && h("p", "sub", remark));
}

/** A reserve is kept only if the root or a step could spend it. @param {Run} run @param {Budget} budget */
const reserveOf = (run, { reserve = 0, reserveFor = [] }) =>
  run.root || run.delegations.some((d) => d.step && reserveFor.includes(d.agentId)) ? reserve : 0;

/** @param {Run} run @param {Child} raise the way to a higher budget */
export function budgetCard(run, raise) {
  const budget = run.rules?.budget ?? {};
  const { requests, input, output, cacheRead = 0, cacheWrite = 0, estimatedTokens = 0, unmetered = 0, cost, priced = 0 } = run.usage;
  const tokens = input + output + cacheRead + cacheWrite + estimatedTokens;
  const reserve = reserveOf(run, budget);
  /** @type {Measure[]} */
  const measures = [
    { name: "Requests", spent: requests, limit: budget.requests, text: number, reserve },
    {
      name: "Tokens", spent: tokens || !unmetered ? tokens : undefined, limit: budget.tokens, text: number, reserve,
      remark: estimatedTokens ? `${estimatedTokens === tokens ? "All" : number(estimatedTokens)} of them are estimated.` : unmetered > 0 && `${count(unmetered, "request")} came back with no count.`,
    },
    { name: "Cost", spent: cost, limit: budget.cost, text: money, reserve, remark: cost !== undefined && priced < requests && `Without ${count(requests - priced, "request")} with no count or no price.` },
    {
      name: "Time", spent: run.workedMs ?? (run.imported ? undefined : 0), limit: budget.timeMs, text: period, reserve,
      remark: run.status === "waiting" && !!budget.timeMs && "Up to the last event. The wait since then counts too.",
    },
    { name: "Delegations", spent: run.delegations.length, limit: budget.delegations, text: number },
  ];
  const heirs = [run.root && "the root", ...(budget.reserveFor ?? [])].filter(Boolean).join(", ");
  return card("Budget", undefined, padded(
    h("ul", "stack", measures.map(meter)),
    measures.some((measure) => measure.limit && measure.reserve) && h("p", "line sub", h("span", "reserve legend"), `The last ${Math.round(100 * reserve)}% is kept for ${heirs}.`),
    budget.perDelegation && facts([["Each delegation", limitsText(budget.perDelegation)]]),
    raise));
}
