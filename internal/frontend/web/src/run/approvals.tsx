// Calls that wait for an operator, and those that have had their answer.

import { useEffect, useState } from "preact/hooks";
import { Link } from "../lib/address";
import { post, server, url } from "../lib/api";
import { count, date, excerpt } from "../lib/format";
import { Button } from "../ui/actions";
import { useFields } from "../ui/fields";
import { Icon } from "../ui/icons";
import { Badge, Card, Facts, Fold, Mono, Nothing, Padded, tags, Verbatim } from "../ui/parts";
import { gist, readable } from "./arguments";
import { by, eventAt, period, ruleText } from "./terms";
import type { Watch } from "./watch";

interface Asked { d: Delegation; approval: Approval; key: string }

/** How long a request that has just appeared, or moved, cannot be answered. A click in that time was meant for what stood there before. */
const settling = 1000;

/** The oldest first. */
export const approvalsOf = (delegations: Delegation[]): Asked[] =>
  delegations.flatMap((d) => (d.approvals ?? []).map((approval) => ({ d, approval, key: `${d.id}:${approval.request}` })))
    .sort((a, b) => Date.parse(a.approval.askedAt) - Date.parse(b.approval.askedAt));

export const pendingOf = (run: Run) => approvalsOf(run.delegations).filter(({ approval }) => approval.verdict === "pending");

/** The call has no scroll bar of its own, and the buttons come after it, so none of it can be passed over. */
function Request({ watch, asked: { d, approval }, place }: { watch: Watch; asked: Asked; place: string }) {
  const route = watch.path + url`/delegations/${d.id}/approvals/${approval.request}`;
  const form = useFields(route, { reason: "" });
  const [settled, settle] = useState<string | undefined>(undefined);
  useEffect(() => {
    const timer = setTimeout(settle, settling, place);
    return () => clearTimeout(timer);
  }, [place]);
  const answer = (verb: string, always?: true) => ({
    "aria-disabled": settled !== place || undefined,
    onClick: () => post(`${route}/${verb}`, { reason: form.given("reason"), always }).then(form.clear).finally(watch.refresh),
  });
  return (
    <li class="approval">
      <div class="bar">
        <h2 class="grow"><Link to={`${watch.path}/${d.id}`}>{d.id} {d.agentId}</Link> asks to {approval.held ? "send" : "call"} <Mono>{excerpt(approval.held ?? approval.tool, 200)}</Mono></h2>
        <span class="sub">Held by <code class="tag">{ruleText(approval.rule)}</code></span>
        <span class="sub" title={approval.deadline}>Denied unless answered by {date(approval.deadline)}</span>
      </div>
      <pre class="verbatim">{readable(approval)}</pre>
      {watch.maySteer ? (
        <div class="bar">
          <input class="grow" placeholder="Reason (optional)" aria-label="Reason" autocomplete="off" {...form.text("reason")} />
          <div class="buttons">
            <Button {...answer("deny")}>Deny</Button>
            {approval.held && <Button title="Every request with this method and path, for the rest of the run" {...answer("approve", true)}>Approve all like it</Button>}
            <Button class="primary" {...answer("approve")}>Approve</Button>
          </div>
        </div>
      ) : <p class="sub">{server.saved ? "It had no answer when this page was saved." : "An operator must answer it."}</p>}
    </li>
  );
}

export function ApprovalBanner({ watch }: { watch: Watch }) {
  const all = pendingOf(watch.run);
  return all.length > 0 && (
    <section class="approvals warn" aria-label="Waiting for approval">
      <p class="line approvals-title" role="status"><Icon name="warning" />{count(all.length, "call waits", "calls wait")} for approval</p>
      <ol tabIndex={0} aria-label="Requests">{all.map((asked, i) => <Request key={asked.key} watch={watch} asked={asked} place={all.slice(0, i).map(({ key }) => key).join()} />)}</ol>
    </section>
  );
}

const verdicts: Record<string, Tone> = { pending: "warn", approved: "good", denied: "bad", "timed-out": "bad" };

const Past = ({ path, asked: { d, approval } }: { path: string; asked: Asked }) => (
  <Fold summary={<>
    <b class="mono">{approval.tool}</b><span class="mono muted clip grow">{approval.held ?? gist(approval.arguments)}</span>
    <span class="end"><Badge tone={verdicts[approval.verdict]}>{approval.verdict.replace("-", " ")}{approval.actor && ` by ${excerpt(approval.actor, 20)}`}</Badge></span>
  </>}>
    {() => <>
      <Verbatim>{readable(approval)}</Verbatim>
      <Facts of={[
        ["Asked", <><Link to={eventAt(path, d.id, approval.request)}>{d.id} {d.agentId}</Link>, {date(approval.askedAt)}</>],
        ["Held by", tags([ruleText(approval.rule)])],
        ["Decided", approval.decidedAt && [date(approval.decidedAt), by(approval)]],
        ["Covers", approval.always && "All like it, for the rest of the run"],
        ["Reason", approval.reason],
      ]} />
    </>}
  </Fold>
);

export const ApprovalsCard = ({ path, all, rules }: { path: string; all: Asked[]; rules?: Rules["approvals"] }) => (
  <Card title="Approvals" aside={all.length > 0 && count(all.length, "request")}>
    {rules?.require && <Padded><Facts of={[["Held", tags(rules.require.map(ruleText))], ["Denied after", rules.timeoutMs ? period(rules.timeoutMs) : undefined]]} /></Padded>}
    {all.length ? <div class="folds">{all.map((asked) => <Past key={asked.key} path={path} asked={asked} />)}</div> : !rules?.require && <Nothing>No call needs approval in this run.</Nothing>}
  </Card>
);
