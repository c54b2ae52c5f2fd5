// What every view of a run has: its heading, its controls and its alerts.

import { Link, useTitle } from "../lib/address";
import { server } from "../lib/api";
import { count, date, excerpt, modelName, number, tokens, usageDetail } from "../lib/format";
import { Badge, Mono, Tabs } from "../ui/parts";
import { Pending, type Route } from "../ui/shell";
import { Status, Worked } from "../ui/status";
import { Alerts } from "./alerts";
import { ApprovalBanner } from "./approvals";
import { CompareView } from "./compare";
import { RunControls } from "./controls";
import { DelegationView } from "./delegation";
import { FindingsView } from "./findings";
import { OriginNotes } from "./origin";
import { RequestsView, requestsOf } from "./requests";
import { RulesView } from "./rules";
import { standing } from "./severity";
import { money, reasonText } from "./terms";
import { TraceView } from "./trace";
import { TranscriptView } from "./transcript";
import { useWatch, type Watch } from "./watch";

const Summary = ({ watch: { run, access } }: { watch: Watch }) => (
  <div class="meta">
    <Status of={run} />
    {run.reason && <span>{reasonText(run)}</span>}
    <Mono title={run.id}>{run.id.slice(0, 8)}</Mono>
    {run.startedAt && <span title={run.startedAt}>{date(run.startedAt)}{run.actor && ` by ${run.actor}`}</span>}
    <Worked on={run} asOf={run.workedAt} />
    <span>{count(run.delegations.length, "delegation")}</span>
    <span title={usageDetail(run.usage)}>{tokens(run.usage) || count(run.usage.requests, "request")}</span>
    {run.usage.cost !== undefined && <span>cost {money(run.usage.cost)}{(run.usage.priced ?? 0) < run.usage.requests && "+"}</span>}
    {run.model && <span class="wide" title={run.model}>{modelName(run.model)}</span>}
    {run.server && <span class="wide">on {run.server}</span>}
    {run.sandbox === "none" ? <Badge tone="warn">No sandbox</Badge> : run.sandbox && <span class="wide">{run.sandbox} sandbox</span>}
    {access && access.right !== "share" && <Badge>Shared{access.owner && ` by ${access.owner}`}{access.right === "read" && ", to read"}</Badge>}
  </div>
);

const views = [["", "Trace", TraceView], ["transcript", "Transcript", TranscriptView], ["findings", "Findings", FindingsView], ["requests", "Requests", RequestsView], ["rules", "Rules", RulesView], ["compare", "Compare", CompareView]] as const;

function Frame({ watch, view, visit }: { watch: Watch; view: string; visit: number }) {
  const { run, path } = watch;
  const [, name = view.toUpperCase(), View] = views.find(([part]) => part === view) ?? [];
  const counts: Record<string, number> = { findings: standing(run).length, requests: requestsOf(run) };
  const tabs = views.filter(([part]) => part !== "compare" || !server.saved).filter(([part]) => part !== "requests" || run.scope || counts.requests || part === view)
    .map(([part, text]): [string, Child, boolean] => [part ? `${path}/${part}` : path, [text, !!counts[part] && <span key="n" class="count">{number(counts[part])}</span>], part === view]);
  useTitle(`${name} · ${excerpt(run.objective, 60)}`);
  return (
    <div class="run">
      <div class="run-head">
        <div class="run-title">{!server.saved && <Link to="/" class="crumb">Runs</Link>}<h1 title={excerpt(run.objective, 1000)}>{excerpt(run.objective, 300) || "(no objective)"}</h1></div>
        <RunControls watch={watch} />
        <Summary watch={watch} />
        <div class="run-tabs"><Tabs label="Views of the run" items={View ? tabs : [...tabs, [`${path}/${name}`, name, true]]} /><div class="origins"><OriginNotes run={run} /></div></div>
      </div>
      <ApprovalBanner watch={watch} />
      <Alerts watch={watch} />
      {View ? <View key={visit} watch={watch} /> : <DelegationView key={visit} watch={watch} id={name} />}
    </div>
  );
}

function RunPage({ id, view, visit }: { id: string; view: string; visit: number }) {
  const [watch, loading] = useWatch(id);
  return watch ? <Frame watch={watch} view={view} visit={visit} /> : <Pending of={loading} />;
}

/** The views share one watch of the run. An offline page has them too. */
export const runRoute: Route = [/^\/runs\/([^/]+)(?:\/(transcript|findings|requests|rules|compare|[Dd]-\d+))?$/, (visit, id = "", view = "") => <RunPage key={id} id={id} view={view} visit={visit} />];
