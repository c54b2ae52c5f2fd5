// The forms with which an operator judges, edits and merges findings, words the report, and asks for a retest.

import { go } from "../lib/address";
import { params, post, url } from "../lib/api";
import { capital } from "../lib/format";
import { Button, download } from "../ui/actions";
import { Ask, Dialog, show } from "../ui/dialog";
import { Check, exact, Field, Select, useFields } from "../ui/fields";
import { useSecrets } from "../ui/secrets";
import { severities } from "./severity";
import type { Watch } from "./watch";

export interface Chosen { watch: Watch; chosen: RunFinding[]; done?: () => void }

const idsOf = (chosen: RunFinding[]) => chosen.map(({ id }) => id);
const nameOf = (chosen: RunFinding[]) => (chosen.length > 3 ? `${chosen.length} findings` : idsOf(chosen).join(", "));
const Titles = ({ chosen }: Pick<Chosen, "chosen">) => <ul class="plan" tabIndex={0}>{chosen.map(({ id, title }) => <li key={id} class="prose">{chosen.length > 1 && <b>{id} </b>}{title}</li>)}</ul>;

export const judgements = {
  dismiss: ["dismissed", "The finding stays in the record, and no longer counts. The client's copy does not have the note."],
  accept: ["accepted", "The client bears the risk, and the finding no longer counts. The note goes into the report."],
  reopen: ["open", "It goes into the record."],
  confirm: ["confirmed", "It goes into the record, and the report's internal copy."],
} as const;

export function Judge({ watch, chosen, done, verb }: Chosen & { verb: keyof typeof judgements }) {
  const form = useFields(`${watch.path} ${verb} ${idsOf(chosen)}`, { note: "" });
  const [status, help] = judgements[verb];
  const send = () => post(`${watch.path}/findings/judge`, { findings: idsOf(chosen), status, note: form.given("note") }).then(form.clear).then(done).then(watch.refresh);
  return (
    <Ask title={`${capital(verb)} ${nameOf(chosen)}?`} verb={capital(verb)} onSubmit={send}>
      <Titles chosen={chosen} />
      <Field label="Note (optional)" help={help}><textarea rows={3} maxLength={2000} autofocus {...form.text("note")} /></Field>
    </Ask>
  );
}

const blank = { title: "", severity: "", cvss: "", place: "", cwe: "", owasp: "", detail: "", impact: "", steps: "", remedy: "" };

/** Only what was typed is sent, so that a colleague's edit of another field stays. */
const changes = <T extends Record<string, string>>(now: T, was: T) => Object.fromEntries(Object.entries(now).filter(([name, text]) => text !== was[name]));

/** With no finding, it adds one. */
export function Edit({ watch, finding }: { watch: Watch; finding?: RunFinding }) {
  const was = Object.fromEntries(Object.keys(blank).map((name) => [name, finding?.[name as keyof typeof blank] ?? ""])) as typeof blank;
  const form = useFields(`${watch.path} edit ${JSON.stringify(was)}`, was);
  const send = async () => {
    const words = changes(form.values, was);
    if (!finding) await post(`${watch.path}/findings`, words);
    else if (Object.keys(words).length) await post(`${watch.path}/findings/edit`, { findings: [finding.id], ...words });
    form.clear();
    watch.refresh();
  };
  return (
    <Ask title={finding ? `Edit ${finding.id}` : "Add a finding"} verb={finding ? "Save" : "Add"} controls={{ title: "Title", severity: "Severity", place: "Place" }} onSubmit={send}>
      <Field label="Title" help={finding && "What the agent wrote stays in the record."}><input required autofocus maxLength={200} {...form.text("title")} /></Field>
      <Field label="Place"><input required placeholder="src/app.py:42, or a URL" {...exact} {...form.text("place")} /></Field>
      <Field label="Severity"><Select label="Severity" options={[["", "By the CVSS score"], ...severities.map((name) => [name, name] as const)]} {...form.text("severity")} /></Field>
      <Field label="CVSS" help="A vector of version 3.1 or 4.0. A new one sets the severity, unless you change that too."><input {...exact} {...form.text("cvss")} /></Field>
      <Field label="CWE"><input placeholder="CWE-89" {...exact} {...form.text("cwe")} /></Field>
      <Field label="OWASP"><input placeholder="A03:2021" {...exact} {...form.text("owasp")} /></Field>
      {(["detail", "impact", "steps", "remedy"] as const).map((name) => <Field key={name} label={capital(name)}><textarea rows={3} {...form.text(name)} /></Field>)}
    </Ask>
  );
}

export function Merge({ watch, chosen, done }: Chosen) {
  const form = useFields(`${watch.path} merge ${idsOf(chosen)}`, { into: chosen[0]?.id ?? "" });
  const send = () => post(`${watch.path}/findings/merge`, { findings: [form.values.into, ...idsOf(chosen)] }).then(form.clear).then(done).then(watch.refresh);
  return (
    <Ask title={`Merge ${nameOf(chosen)}?`} verb="Merge" onSubmit={send}>
      <Field label="Keep" help="The others stand under it, with their words and evidence. It takes the highest severity.">
        <Select label="Keep" options={chosen.map(({ id, title }) => [id, `${id} ${title}`] as const)} {...form.text("into")} />
      </Field>
    </Ask>
  );
}

export function Retest({ watch, chosen }: Chosen) {
  const form = useFields(`${watch.path} retest`, { workspace: "", model: "" });
  const secrets = useSecrets(false);
  const send = async () => {
    const run = await secrets.post<Run>(`${watch.path}/retest`, { findings: idsOf(chosen), workspace: form.given("workspace"), model: form.given("model") });
    form.clear();
    go(url`/runs/${run.id}/findings`);
  };
  return (
    <Ask title={`Retest ${chosen.length ? nameOf(chosen) : "all findings"}?`} verb="Start retest" onSubmit={send}>
      <p>A new run checks whether they have been fixed, under this run's rules as they were last narrowed.{watch.run.scope && ` It may reach ${watch.run.scope.allow?.join(", ")}.`}</p>
      <Field label="Workspace" help="Leave it empty for this run's folder, as that is now."><input {...exact} {...form.text("workspace")} /></Field>
      <Field label="Model"><input placeholder={watch.run.model} {...exact} {...form.text("model")} /></Field>
      {secrets.fields}
    </Ask>
  );
}

function Cover({ watch }: { watch: Watch }) {
  const { heading, summary, draftSummary } = watch.run;
  const was = { title: heading?.title ?? "", client: heading?.client ?? "", project: heading?.project ?? "", summary: summary ?? draftSummary ?? "" };
  const form = useFields(`${watch.path} cover ${JSON.stringify(was)}`, was);
  const send = async () => {
    const words = changes(form.values, was);
    if (Object.keys(words).length) await post(`${watch.path}/report`, words);
    form.clear();
    watch.refresh();
  };
  return (
    <Ask title="The report's first page" verb="Save" onSubmit={send}>
      <Field label="Title"><input autofocus maxLength={200} {...form.text("title")} /></Field>
      <Field label="Client"><input maxLength={200} {...form.text("client")} /></Field>
      <Field label="Project" help="The runs of one project share a report."><input maxLength={200} {...exact} {...form.text("project")} /></Field>
      <Field label="Summary" help="Empty it to have the agents' summary back."><textarea rows={8} {...form.text("summary")} /></Field>
    </Ask>
  );
}

export function Reports({ watch }: { watch: Watch }) {
  const { run, path } = watch;
  const form = useFields(`${path} report`, { internal: false, project: false, baseline: "" });
  const project = form.values.project && run.heading?.project;
  const save = (format: string) => download(
    `${project ? "" : path}/report${params({ format, project, internal: form.values.internal, baseline: form.given("baseline") })}`, `remit-${project || run.id.slice(0, 8)}-report.${format}`);
  return (
    <Dialog title="Report">
      <div class="form">
        <Check {...form.check("internal")}>The internal copy, with costs, notes and dismissed findings. JSON always has them.</Check>
        {run.heading?.project && <Check {...form.check("project")}>Of all the runs of {run.heading.project}</Check>}
        <Field label="Baseline (optional)" help="The id of an earlier run. Each finding is then marked as new or known."><input {...exact} {...form.text("baseline")} /></Field>
        <fieldset class="buttons" aria-label="Download the report">
          {Object.entries({ html: "HTML", md: "Markdown", csv: "CSV", sarif: "SARIF", json: "JSON" }).map(([format, name]) => <Button key={format} class="small" icon="download" onClick={() => save(format)}>{name}</Button>)}
        </fieldset>
        {watch.maySteer && <div class="buttons"><Button onClick={() => show(<Cover watch={watch} />)}>Edit the title and summary</Button></div>}
      </div>
    </Dialog>
  );
}
