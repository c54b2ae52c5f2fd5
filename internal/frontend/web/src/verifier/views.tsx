// What a verified export shows: its findings, its requests and its trace.

import { useEffect, useMemo, useState } from "preact/hooks";
import { excerpt, number } from "../lib/format";
import { Severity, severityTone } from "../run/severity";
import { Badge, Facts, Fold, Mono, Nothing, Padded, Verbatim } from "../ui/parts";
import { type Flaw, findingsOf, severityOf, stands } from "./findings";
import type { Logged, Run } from "./run";

const step = 200;

/** A list that can be searched, and that draws only so many rows at a time. */
function Rows<T>({ items, label, row, searched }: { items: T[]; label: string; row: (item: T) => Child; searched: (item: T) => string }) {
  const [words, setWords] = useState("");
  const [most, setMost] = useState(step);
  const found = useMemo(() => (words ? items.filter((item) => searched(item).toLowerCase().includes(words)) : items), [items, words]);
  if (items.length === 0) return <Nothing>There are no {label}.</Nothing>;
  return (
    <div class="stack">
      <input type="search" placeholder={`Search the ${label}`} aria-label={`Search the ${label}`} onInput={(event) => setWords(event.currentTarget.value.toLowerCase())} />
      <div class="card folds">{found.slice(0, most).map(row)}</div>
      {found.length > most && <button class="button" type="button" onClick={() => setMost(most + 5 * step)}>Show more of {number(found.length)}</button>}
    </div>
  );
}

function Message({ run, start, of }: { run: Run; start: string; of: Data }) {
  const [body, setBody] = useState("");
  useEffect(() => void (of.body?.digest && run.text(of.body.digest).then((text) => setBody(text.length > 100_000 ? `${text.slice(0, 100_000)}\n[cut]` : text))), []);
  return <Verbatim>{[start, ...(of.headers ?? []).map(({ name, value }: Data) => `${name}: ${value}`), "", body].join("\n")}</Verbatim>;
}

function responseTo(run: Run, { session, seq }: Logged) {
  for (let n = seq + 1, e = run.event(session, n); e; e = run.event(session, ++n)) if (e.type === "http/response" && e.data.request === seq) return e.data;
}

function Exchange({ run, request }: { run: Run; request: Logged }) {
  const [sent, answer] = [request.data, !request.data.refused && responseTo(run, request)];
  return (
    <>
      <Message run={run} start={`${sent.method} ${sent.url}`} of={sent} />
      {answer ? <Message run={run} start={`${answer.status ?? ""} ${answer.reason ?? answer.error ?? ""}`} of={answer} /> : <p>{sent.refused ? `Not sent: ${sent.refused.message}` : "No response is recorded."}</p>}
    </>
  );
}

function Cited({ run, one }: { run: Run; one: Data }) {
  const request = one.kind === "request" && run.request(one.request);
  if (request) return <><h3>Request {one.request}</h3><Exchange run={run} request={request} /></>;
  return <><h3>{one.kind === "file" ? `${one.path}:${one.line}, read by Remit` : `From ${one.tool} ${excerpt(one.arguments)}`}</h3><Verbatim>{one.quote}</Verbatim></>;
}

export function Findings({ run }: { run: Run }) {
  const all = useMemo(() => findingsOf(run.events), [run]);
  const row = (f: Flaw) => (
    <Fold key={f.id} data-finding={`${f.id} ${severityOf(f)} ${f.status} ${f.words.title}`} class={severityTone(severityOf(f))}
      summary={<><Mono>{f.id}</Mono><Severity name={severityOf(f)} /><span class={stands(f) ? "grow" : "grow muted"}>{f.words.title}</span><Badge>{f.into ? `merged into ${f.into.id}` : f.status}</Badge></>}>
      {() => <Padded>
        <Facts of={[...["place", "cwe", "cvss", "detail", "impact", "steps", "remedy"].map((name): [string, Child] => [name, f.words[name] && <span class="prose">{f.words[name]}</span>]), ["reported as", f.first !== f.words && `${f.first.severity}: ${f.first.title}`]]} />
        {f.evidence.map((one) => <Cited run={run} one={one} />)}
        {f.verdicts.map((d) => <><p class="prose"><Badge>{d.verdict}</Badge> {d.reason}</p>{d.evidence?.map((one: Data) => <Cited run={run} one={one} />)}</>)}
      </Padded>}
    </Fold>
  );
  return <Rows items={all} label="findings" row={row} searched={(f) => `${f.id} ${JSON.stringify(f.words)}`} />;
}

export function Requests({ run }: { run: Run }) {
  const all = useMemo(() => run.events.filter((e) => e.type === "http/request" && e.seq > (run.event(e.session, 1)?.data.inherited ?? 0)), [run]);
  const row = (e: Logged) => (
    <Fold key={`${e.session} ${e.seq}`} summary={<><Mono>{run.names.get(e.session)}:{e.seq}</Mono><b>{e.data.method}</b><span class="grow clip">{e.data.url}</span>{e.data.refused && <Badge tone="warn">refused</Badge>}</>}>
      {() => <Exchange run={run} request={e} />}
    </Fold>
  );
  return <Rows items={all} label="requests" row={row} searched={(e) => `${e.data.method} ${e.data.url}`} />;
}

const gist = (d: Data) => [d.delegationId, d.agentId, d.name, d.method, d.url, d.title, d.objective, d.task, d.arguments, d.text, d.result, d.message].filter((part) => typeof part === "string").join(" ");

export function Trace({ run }: { run: Run }) {
  const row = (e: Logged) => (
    <Fold key={`${e.session} ${e.seq}`} summary={<><span class="mono muted wide">{e.time.slice(11, 19)}</span><Mono>{run.names.get(e.session)}</Mono><b class="mono">{e.type}</b><span class="grow clip muted">{excerpt(gist(e.data))}</span></>}>
      {() => <Facts of={[["time", e.time], ["seq", e.seq], ...Object.entries(e.data).map(([name, value]): [string, Child] => [name, !!value && <Verbatim>{typeof value === "string" ? value : JSON.stringify(value, null, 1)}</Verbatim>])]} />}
    </Fold>
  );
  return <Rows items={run.events} label="events" row={row} searched={(e) => `${run.names.get(e.session)} ${e.type} ${gist(e.data)}`} />;
}
