// What a run has spent, against what it may.

import { count, date, joined, number } from "../lib/format";
import { Card, Facts, Padded } from "../ui/parts";
import { RaiseButton } from "./resume";
import { budgetText, by, limitsText, money, period } from "./terms";
import type { Watch } from "./watch";

interface Measure { name: string; spent?: number; limit?: number; text: (n: number) => string; reserve?: number; remark?: string | false }

function Meter({ name, spent, limit, text, reserve = 0, remark }: Measure) {
  const share = limit && spent !== undefined ? spent / limit : 0;
  const tone = share >= 1 ? "bad" : share >= 1 - Math.max(reserve, 0.1) ? "warn" : "skill";
  return (
    <li class={`measure ${tone}`} data-measure={name}>
      <p class="bar"><span class="grow">{name}</span><span><b>{spent === undefined ? "unknown" : text(spent)}</b><span class="muted">{limit ? ` of ${text(limit)}` : ", no limit"}</span></span></p>
      {!!limit && <div class="meter" aria-hidden="true" style={{ "--spent": `${100 * Math.min(1, share)}%`, "--reserve": `${100 * reserve}%` }}><i />{reserve > 0 && <span class="reserve" />}</div>}
      {remark && <p class="sub">{remark}</p>}
    </li>
  );
}

function measuresOf(run: Run, budget: Budget): Measure[] {
  const { requests, input, output, cacheRead = 0, cacheWrite = 0, estimatedTokens = 0, unmetered = 0, cost, priced = 0 } = run.usage;
  const [tokens, reserve] = [input + output + cacheRead + cacheWrite + estimatedTokens, run.reserve];
  return [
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
}

export function BudgetCard({ watch }: { watch: Watch }) {
  const { run } = watch;
  const budget = run.rules?.budget ?? {};
  const measures = measuresOf(run, budget);
  return (
    <Card title="Budget">
      <Padded>
        <ul class="stack">{measures.map((measure) => <Meter key={measure.name} {...measure} />)}</ul>
        {measures.some((measure) => measure.limit && measure.reserve) && (
          <p class="line sub"><span class="reserve legend" />The last {Math.round(100 * (run.reserve ?? 0))}% is kept for {joined([run.root && "the root", ...(budget.reserveFor ?? [])])}.</p>
        )}
        {budget.perDelegation && <Facts of={[["Each delegation", limitsText(budget.perDelegation)]]} />}
        <RaiseButton watch={watch} />
      </Padded>
      {run.budgetChanges && (
        <ol class="items" aria-label="Changes to the budget">
          {run.budgetChanges.map((change) => <li key={change.time}><p>{budgetText(change.budget)}</p><p class="sub">Set{by(change)}, {date(change.time)}</p></li>)}
        </ol>
      )}
    </Card>
  );
}
