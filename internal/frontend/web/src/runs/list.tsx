// The list of runs.

import { useEffect, useState } from "preact/hooks";
import { go, Link, note, useQuery, useTitle } from "../lib/address";
import { getPages, mayOperate, params, post, url } from "../lib/api";
import { ago, capital, date, excerpt, modelName, tokens, usageDetail } from "../lib/format";
import { useEvery, useLoad, useNow, useSignal } from "../lib/hooks";
import { coalesce } from "../lib/pace";
import { follow } from "../lib/stream";
import { pendingOf } from "../run/approvals";
import { OriginBadges } from "../run/origin";
import { Button } from "../ui/actions";
import { show } from "../ui/dialog";
import { type Options, Search, Select } from "../ui/fields";
import { Badge, Empty, Mono, Table, Trouble } from "../ui/parts";
import { Pending } from "../ui/shell";
import { Status, Worked } from "../ui/status";
import { NewRun } from "./start";

const statuses: Options = [["", "Any status"], ...["running", "waiting", "completed", "failed", "interrupted", "cancelled"].map((status) => [status, capital(status)] as const)];

const RunRow = ({ run }: { run: Run }) => (
  <tr data-run={run.id}>
    <td class="fit"><Status of={run} /></td>
    <td class="lead">
      <div class="line">
        <Link to={url`/runs/${run.id}`} class="cover clip">{excerpt(run.objective) || "(no objective)"}</Link>
        {pendingOf(run).length > 0 && <Badge tone="warn">Needs approval</Badge>}<OriginBadges run={run} />
      </div>
      <div class="sub clip">
        <Mono>{run.id.slice(0, 8)}</Mono>
        {[run.heading?.project, run.error?.code, [...new Set(run.delegations.map((d) => d.agentId))].join(", "), run.model && modelName(run.model), run.actor && `by ${run.actor}`].map((part) => part && ` · ${part}`)}
      </div>
    </td>
    <td class="num wide">{run.delegations.length}</td>
    <td class="num wide">{new Set(run.delegations.flatMap((d) => d.loadedSkills)).size}</td>
    <td class={tokens(run.usage) ? "num" : "num wide muted"} title={usageDetail(run.usage)} data-unit="tokens">{tokens(run.usage, "") || "–"}</td>
    <td class="num"><Worked on={run} asOf={run.workedAt} /></td>
    <td class="num muted" title={run.startedAt && date(run.startedAt)}>{run.startedAt && ago(run.startedAt)}</td>
  </tr>
);

const FirstRun = () => (
  <Empty icon="root" title="No runs yet">
    <p>A run takes one objective, hands its parts to agents, and records what each was allowed to know and what it did.</p>
    {mayOperate() ? (
      <>
        <div class="buttons">
          <Button class="primary" icon="play" onClick={async () => go(url`/runs/${(await post<Run>("/demo")).id}`)}>Run the demo</Button>
          <Button onClick={() => show(<NewRun />)}>Start a run</Button>
        </div>
        <p class="small">The demo reviews a sample shop with a scripted model. It needs no key.</p>
      </>
    ) : <p>Runs appear here as soon as an operator starts one.</p>}
  </Empty>
);

export function RunsPage() {
  const filter = { q: useQuery("q"), status: useQuery("status") };
  const [pages, setPages] = useState(1);
  const list = useLoad((signal) => getPages<Run[]>(`/runs${params({ ...filter, limit: 50 })}`, pages, signal), [filter.q, filter.status, pages], 200);
  const signal = useSignal();
  useTitle("Runs");
  useNow(10_000);
  useEvery(10_000, list.reload); // a run whose process was killed changes with no event
  useEffect(() => {
    // A busy run changes many times a second, and a list need not keep up with each.
    const changed = coalesce(list.reload, signal, () => {}, 1000);
    follow("/notices", { signal, opened: list.reload, each: (notice) => notice.type === "runs.changed" && changed() });
  }, []);
  if (!list.data) return <Pending of={list} />;
  const runs = list.data.bodies.flat();
  const narrow = (change: Partial<typeof filter>) => {
    setPages(1);
    note(change);
  };
  return (
    <div class="page">
      <div class="heading"><h1 class="grow">Runs</h1>{mayOperate() && <Button class="primary" icon="plus" onClick={() => show(<NewRun />)}>New run</Button>}</div>
      <div class="bar">
        <Search label="Search runs" value={filter.q} onSearch={(q) => narrow({ q })} />
        <Select label="Status" options={statuses} value={filter.status} onInput={(event) => narrow({ status: event.currentTarget.value })} />
      </div>
      <Trouble of={list.error} />
      <div class="card">
        {runs.length > 0 && (
          <Table name="Runs" columns={[["Status"], ["Objective"], ["Delegations", "num wide"], ["Skills", "num wide"], ["Tokens", "num"], ["Worked", "num"], ["Started", "num"]]}>
            {runs.map((run) => <RunRow key={run.id} run={run} />)}
          </Table>
        )}
        <div class="foot">
          {list.data.next && <Button onClick={() => setPages(pages + 1)}>Show older runs</Button>}
          {runs.length === 0 && (filter.q || filter.status ? <Empty icon="search" title="No run matches"><p>Try other words, or any status.</p></Empty> : <FirstRun />)}
        </div>
      </div>
    </div>
  );
}
