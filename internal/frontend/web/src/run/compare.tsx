// Two runs side by side.

import { Link, note, useQuery } from "../lib/address";
import { params, url } from "../lib/api";
import { duration, excerpt, number, tokens } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Select } from "../ui/fields";
import { Markdown } from "../ui/markdown";
import { Badge, Card, Fetched, Fold, Mono, Nothing, Padded, Table, tags, Verbatim } from "../ui/parts";
import { diff } from "./drift";
import { Severity } from "./severity";
import { eventAt, money } from "./terms";
import type { Watch } from "./watch";

type Side = API.CompareSide;

const nameOf = ({ run, delegation }: Side) => `${run.slice(0, 8)} ${delegation ?? ""}`.trim();

const rows: [string, (side: Side) => Child][] = [
  ["Run", (s) => <><Link to={url`/runs/${s.run}`} class="mono">{nameOf(s)}</Link>, {s.status} {s.scripted && <Badge tone="warn">Scripted</Badge>}</>],
  ["Model", (s) => s.models?.join(", ")],
  ["Skills loaded", (s) => tags(s.loadedSkills ?? []) || "None"],
  ["Findings", (s) => (s.findings?.length ? s.findings.map((f) => <p key={f.id}><Severity name={f.severity} /> {f.title} {!f.shared && <Badge tone="warn">only here</Badge>}</p>) : "None")],
  ["Coverage", (s) => <>{s.coverage}{!!s.onlyRead?.length && <p class="sub">Read only here: {excerpt(s.onlyRead.join(", "), 400)}</p>}</>],
  ["Requests", (s) => <>{number(s.usage.requests)}{!!s.inheritedRequests && `, and ${s.inheritedRequests} inherited`}</>],
  ["Tokens", (s) => tokens(s.usage, "") || "Unknown"],
  ["Cost", (s) => (s.usage.cost === undefined ? "Unknown" : money(s.usage.cost))],
  ["Time", (s) => duration(s.workedMs)],
  ["Result", (s) => s.result && <Markdown text={s.result} />],
];

const PairCard = ({ pair: { agentId, names, snapshot, parting }, sides }: { pair: API.ComparePair; sides: Side[] }) => (
  <Card title={`${agentId}: ${names[0] || "none"} and ${names[1] || "none"}`}>
    <Padded>
      {!names[0] || !names[1] ? <p>Only one of the runs has this agent.</p> : !parting ? <p>They never part.</p> : (
        <>
          <p>They part at the {parting.in} of request {parting.request}.</p>
          {sides.map((side, i) => (
            <div key={nameOf(side)}>
              {parting.seqs[i] ? <Link to={eventAt(url`/runs/${side.run}`, names[i] ?? "", parting.seqs[i])} class="mono">{nameOf(side)}</Link> : <Mono>{nameOf(side)}</Mono>}
              <Verbatim>{parting.texts[i] || "(nothing)"}</Verbatim>
            </div>
          ))}
        </>
      )}
      {names[0] && names[1] && !snapshot?.length && <p class="muted">The task and the snapshot are the same.</p>}
    </Padded>
    <div class="folds">{snapshot?.map((file) => <Fold key={file.path} summary={<><span class="mono grow clip">{file.path}</span><Badge tone="warn">{file.change}</Badge></>}>{() => diff(file)}</Fold>)}</div>
  </Card>
);

function Compared({ path, status }: { path: string; status: string }) {
  return (
    <Fetched of={useGet<API.CompareComparison>(path, status)}>
      {({ sides, pairs }) => (
        <>
          <div class="card sides">
            <Table name="The two runs" columns={[["Measure"], ["First"], ["Second"]]}>
              {rows.map(([name, value]) => <tr key={name}><th scope="row">{name}</th>{sides.map((side) => <td>{value(side)}</td>)}</tr>)}
            </Table>
          </div>
          {pairs?.map((pair) => <PairCard key={pair.names.join()} pair={pair} sides={sides} />)}
        </>
      )}
    </Fetched>
  );
}

export function CompareView({ watch: { run } }: { watch: Watch }) {
  const other = useQuery("with") || run.fork?.run || "";
  const others = (useGet<Run[]>("/runs?limit=100").data ?? []).filter(({ id }) => id !== run.id).map(({ id, objective }) => [id, `${id.slice(0, 8)} ${excerpt(objective, 60)}`] as const);
  return (
    <div class="scroll">
      <div class="page reading stack">
        <Select label="The run to compare with" options={[others.some(([id]) => id === other) || !other ? ["", "Choose a run"] : [other, other], ...others]} value={other} onInput={(event) => note({ with: event.currentTarget.value })} />
        {other ? <Compared key={other} status={run.status} path={url`/runs/${other}/compare` + params({ with: run.id })} /> : <Nothing>Choose the run that is to stand beside this one.</Nothing>}
      </div>
    </div>
  );
}
