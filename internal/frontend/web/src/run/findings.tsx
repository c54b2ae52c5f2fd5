// A run's findings with their evidence, an operator's word on each, and the report.

import { useLayoutEffect } from "preact/hooks";
import { Link, useQuery } from "../lib/address";
import { params, post, server, url } from "../lib/api";
import { capital, count } from "../lib/format";
import { Button, download } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { Field, useFields } from "../ui/fields";
import { Icon } from "../ui/icons";
import { Markdown } from "../ui/markdown";
import { Badge, Empty, Facts, Mono, Padded } from "../ui/parts";
import { isWorking } from "../ui/status";
import { gist } from "./arguments";
import { Severity, severityCounts, severityTone, standing } from "./severity";
import { by, eventAt } from "./terms";
import type { Watch } from "./watch";

interface Found { watch: Watch; finding: RunFinding }

function Judge({ watch, finding, verb }: Found & { verb: "confirm" | "dismiss" }) {
  const route = watch.path + url`/findings/${finding.id}/${verb}`;
  const form = useFields(route, { note: "" });
  return (
    <Ask title={`${capital(verb)} ${finding.id}?`} verb={capital(verb)} onSubmit={() => post(route, { note: form.given("note") }).then(form.clear).then(watch.refresh)}>
      <p class="prose">{finding.title}</p>
      <Field label="Note (optional)" help={verb === "dismiss" ? "The finding stays in the record, and no longer counts." : "It goes into the record and the report."}>
        <textarea rows={3} maxLength={2000} autofocus {...form.text("note")} />
      </Field>
    </Ask>
  );
}

const Quoted = ({ to, evidence: { delegation, seq, tool, arguments: args, quote } }: { to: string; evidence: Evidence }) => (
  <figure class="evidence">
    <blockquote class="verbatim mono" tabIndex={0}>{quote}</blockquote>
    <figcaption>
      <Link to={to} class="line">
        <Icon name="terminal" /><b class="mono">{tool}</b><span class="mono muted clip grow">{gist(args)}</span><span class="end">{delegation}, event {seq}<Icon name="forward" /></span>
      </Link>
    </figcaption>
  </figure>
);

function FindingCard({ watch, finding }: Found) {
  const { id, status } = finding;
  const judge = (verb: "confirm" | "dismiss") => status !== `${verb}ed` && <Button class="small" onClick={() => show(<Judge watch={watch} finding={finding} verb={verb} />)}>{capital(verb)}</Button>;
  return (
    <li class={`card flaw ${severityTone(finding.severity)}`} data-finding={id}>
      <Padded>
        <div class="flaw-head"><Severity name={finding.severity} /><h3 class="grow">{finding.title}</h3><Link to={`${watch.path}/findings${params({ id })}`} class="mono muted">{id}</Link></div>
        <Facts of={[["Place", <Mono>{finding.place}</Mono>], ["Weakness", finding.cwe], ["Detail", finding.detail && <Markdown text={finding.detail} />], ["Remedy", <Markdown text={finding.remedy} />]]} />
        {finding.evidence.map((evidence) => <Quoted to={eventAt(watch.path, evidence.delegation, evidence.seq, id)} evidence={evidence} />)}
      </Padded>
      {(status !== "open" || watch.maySteer) && (
        <footer class="bar">
          {status !== "open" && <p class="judgement grow"><Badge tone={status === "confirmed" ? "good" : "plain"}>{status}{by(finding)}</Badge> <span class="prose">{finding.note}</span></p>}
          {watch.maySteer && <div class="buttons end">{judge("dismiss")}{judge("confirm")}</div>}
        </footer>
      )}
    </li>
  );
}

const Reports = ({ watch: { run, path } }: { watch: Watch }) => (
  <fieldset class="buttons" aria-label="Download the report">
    <span class="sub wide">Report</span>
    {Object.entries({ html: "HTML", md: "Markdown", sarif: "SARIF", json: "JSON" }).map(([format, name]) => (
      <Button key={format} class="small" icon="download" onClick={() => download(`${path}/report${params({ format })}`, `remit-${run.id.slice(0, 8)}-report.${format}`)}>{name}</Button>
    ))}
  </fieldset>
);

export function FindingsView({ watch }: { watch: Watch }) {
  const { run } = watch;
  const chosen = useQuery("id");
  const [open, dismissed] = [standing(run), run.findings.filter((finding) => finding.status === "dismissed")];
  const cards = (all: RunFinding[]) => all.map((finding) => <FindingCard key={finding.id} watch={watch} finding={finding} />);
  useLayoutEffect(() => void document.querySelector(`[data-finding="${CSS.escape(chosen)}"]`)?.scrollIntoView({ block: "start" }), []);
  return (
    <div class="scroll">
      <div class="page reading">
        <div class="heading spread"><div class="words counts"><h2 class="title">{count(open.length, "finding")}</h2>{severityCounts(open)}</div>{!server.saved && <Reports watch={watch} />}</div>
        {run.findings.length === 0 && <Empty icon="bug" title={isWorking(run) ? "No findings yet" : "No findings"}><p>A finding is recorded only with a quote from one of the agent's own tool results.</p></Empty>}
        <ol class="stack" aria-label="Findings">{cards(open)}</ol>
        {dismissed.length > 0 && <h2 class="apart">{dismissed.length} dismissed</h2>}
        <ol class="stack dismissed" aria-label="Dismissed findings">{cards(dismissed)}</ol>
      </div>
    </div>
  );
}
