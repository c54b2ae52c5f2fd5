// A run's findings, with their evidence and what has been said of each.

import { useLayoutEffect, useState } from "preact/hooks";
import { Link, useQuery } from "../lib/address";
import { params, post, server } from "../lib/api";
import { capital, count } from "../lib/format";
import { Button } from "../ui/actions";
import { show } from "../ui/dialog";
import { Icon } from "../ui/icons";
import { Markdown } from "../ui/markdown";
import { Badge, Empty, Facts, Mono, Padded } from "../ui/parts";
import { isWorking } from "../ui/status";
import { gist } from "./arguments";
import { Severity, severityCounts, severityTone, standing } from "./severity";
import { by, eventAt, shownAt } from "./terms";
import { type Chosen, Edit, Judge, judgements, Merge, Reports, Retest } from "./triage";
import type { Watch } from "./watch";

function Quoted({ watch, id, evidence: e }: { watch: Watch; id: string; evidence: Evidence }) {
  const [icon, what, rest] = e.kind === "file" ? ["file", `${e.path}:${e.line}`, "read by Remit"] as const
    : e.kind === "request" ? ["shield", `request ${e.request}`, "recorded by Remit"] as const : ["terminal", e.tool, gist(e.arguments)] as const;
  return (
    <figure class="evidence">
      <blockquote class="verbatim mono" tabIndex={0}>{e.quote}</blockquote>
      <figcaption>
        <Link to={e.kind === "request" ? `${watch.path}/requests${params({ id: e.request })}` : eventAt(watch.path, e.delegation, shownAt(e), id)} class="line">
          <Icon name={icon} /><b class="mono clip">{what}</b><span class="mono muted clip grow">{rest}</span><span class="end">{e.delegation}, event {e.seq}<Icon name="forward" /></span>
        </Link>
      </figcaption>
    </figure>
  );
}

const Judgements = ({ watch, chosen, done }: Chosen) => (Object.keys(judgements) as (keyof typeof judgements)[]).map((verb) =>
  chosen.some(({ status }) => status !== judgements[verb][0]) && <Button key={verb} class="small" onClick={() => show(<Judge watch={watch} chosen={chosen} done={done} verb={verb} />)}>{capital(verb)}</Button>);

const verdictTones: Record<string, Tone> = { fixed: "good", refuted: "warn" };

function FindingCard({ watch, finding, picked, pick }: { watch: Watch; finding: RunFinding; picked: boolean; pick: (on: boolean) => void }) {
  const { id, status, original } = finding;
  const link = (to: string) => <a key={to} href={`#${to}`} class="mono" onClick={(event) => { event.preventDefault(); scrollTo(to); }}>{to} </a>;
  const prose = (text?: string) => text && <Markdown text={text} />;
  const quotes = (all: Evidence[] = []) => all.map((evidence) => <Quoted watch={watch} id={id} evidence={evidence} />);
  return (
    <li class={`card flaw ${severityTone(finding.severity)}`} data-finding={id}>
      <Padded>
        <div class="flaw-head">
          {watch.maySteer && <input type="checkbox" aria-label={`Select ${id}`} checked={picked} onChange={(event) => pick(event.currentTarget.checked)} />}
          <Severity name={finding.severity} /><h3 class="grow">{finding.title}</h3><Link to={`${watch.path}/findings${params({ id })}`} class="mono muted">{id}</Link>
        </div>
        <Facts of={[
          ["Place", <Mono>{finding.place}</Mono>], ["Weakness", [finding.cwe, finding.owasp].filter(Boolean).join(", ")],
          ["CVSS", finding.cvss && <>{finding.score?.toFixed(1)} <Mono>{finding.cvss}</Mono></>], ["Retest", finding.retest?.replace("-", " ")],
          ["Detail", prose(finding.detail)], ["Impact", prose(finding.impact)], ["Steps", prose(finding.steps)], ["Remedy", prose(finding.remedy)],
          ["Edited", original && `${finding.editor ? `by ${finding.editor}; ` : ""}reported as ${original.severity}: ${original.title}`],
          ["Added", finding.added && `by ${finding.editor ?? "the home's owner"}`], ["May repeat", finding.likelyDuplicates?.map(link)],
        ]} />
        {quotes(finding.evidence)}
        {finding.assessments?.map((a) => (
          <div class="stack">
            <p>
              <Badge tone={verdictTones[a.verdict] ?? "plain"}>{a.retest ? "Retest" : "Second look"}: {a.retest && a.verdict === "holds" ? "still open" : a.verdict}</Badge> {a.delegation}
              {a.proposedSeverity && ` proposes ${a.proposedSeverity}`}{a.proposedDuplicateOf && <> takes it for a duplicate of {link(a.proposedDuplicateOf)}</>}
            </p>
            {prose(a.reason)}{quotes(a.evidence)}
          </div>
        ))}
        {finding.merged?.map((one) => (
          <div key={one.id} class="stack" data-finding={one.id}>
            <div class="line">
              <Severity name={one.severity} /><span class="grow prose"><b>{one.id}</b>, merged: {one.title} <Mono>{one.place}</Mono></span>
              {watch.maySteer && <Button class="small" onClick={() => post(`${watch.path}/findings/split`, { findings: [one.id] }).then(watch.refresh)}>Split off</Button>}
            </div>
            {quotes(one.evidence)}
          </div>
        ))}
      </Padded>
      {(status !== "open" || watch.maySteer) && (
        <footer class="bar">
          {status !== "open" && (
            <p class="judgement grow"><Badge tone={status === "confirmed" || status === "fixed" ? "good" : "plain"}>{status}{status !== "fixed" && by(finding)}</Badge> <span class="prose">{finding.note}</span></p>
          )}
          {watch.maySteer && <div class="buttons end"><Button class="small" onClick={() => show(<Edit watch={watch} finding={finding} />)}>Edit</Button><Judgements watch={watch} chosen={[finding]} /></div>}
        </footer>
      )}
    </li>
  );
}

const scrollTo = (id: string) => document.querySelector(`[data-finding="${CSS.escape(id)}"]`)?.scrollIntoView({ block: "start" });

export function FindingsView({ watch }: { watch: Watch }) {
  const { run } = watch;
  const asked = useQuery("id");
  const [picks, setPicks] = useState<string[]>([]);
  const [open, chosen, done] = [standing(run), run.findings.filter(({ id }) => picks.includes(id)), () => setPicks([])];
  const cards = (all: RunFinding[]) => all.map((finding) => (
    <FindingCard key={finding.id} watch={watch} finding={finding} picked={picks.includes(finding.id)} pick={(on) => setPicks(on ? [...picks, finding.id] : picks.filter((id) => id !== finding.id))} />
  ));
  useLayoutEffect(() => void scrollTo(asked), []);
  return (
    <div class="scroll">
      <div class="page reading">
        <div class="heading spread">
          <div class="words counts"><h2 class="title">{count(open.length, "finding")}</h2>{severityCounts(open)}</div>
          <div class="buttons">
            {watch.maySteer && <Button class="small" icon="plus" onClick={() => show(<Edit watch={watch} />)}>Add</Button>}
            {watch.maySteer && open.length > 0 && <Button class="small" icon="repeat" onClick={() => show(<Retest watch={watch} chosen={chosen} />)}>Retest</Button>}
            {!server.saved && <Button class="small" icon="download" onClick={() => show(<Reports watch={watch} />)}>Report</Button>}
          </div>
        </div>
        {run.findings.length === 0 && <Empty icon="bug" title={isWorking(run) ? "No findings yet" : "No findings"}><p>An agent's finding is recorded only with evidence that Remit can fetch.</p></Empty>}
        <ol class="stack" aria-label="Findings">{cards(open)}</ol>
        {["fixed", "accepted", "dismissed"].map((status) => {
          const some = run.findings.filter((finding) => finding.status === status);
          return some.length > 0 && <><h2 class="apart">{some.length} {status}</h2><ol class={`stack settled ${status}`} aria-label={`${capital(status)} findings`}>{cards(some)}</ol></>;
        })}
        {chosen.length > 0 && (
          <div class="card bar selection">
            <b class="grow">{chosen.length} selected</b>
            <div class="buttons">
              <Button class="small quiet" onClick={done}>Clear</Button>
              {chosen.length > 1 && <Button class="small" onClick={() => show(<Merge watch={watch} chosen={chosen} done={done} />)}>Merge</Button>}
              <Judgements watch={watch} chosen={chosen} done={done} />
            </div>
          </div>
        )}
      </div>
    </div>
  );
}
