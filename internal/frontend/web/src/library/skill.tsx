// One skill: its text, what the loader and the scan say of it, and who has used it.

import { go, Link, note, useQuery } from "../lib/address";
import { get, mayAdminister, post, remove, url } from "../lib/api";
import { ago, count, date, number, short } from "../lib/format";
import { useGet, useLoad } from "../lib/hooks";
import { by } from "../run/terms";
import { Button, toast, warnOf } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { Field, useFields } from "../ui/fields";
import { Icon } from "../ui/icons";
import { Markdown } from "../ui/markdown";
import { Badge, Callout, Card, Facts, Fetched, Mono, Nothing, Padded, Problem, useFirst } from "../ui/parts";
import { Pending } from "../ui/shell";
import { AddFile, FileDialog, type Opened } from "./file";
import { ScanFindings } from "./findings";
import { OnOff, Stale, Standing, Titled, useChanges } from "./frame";
import { opinions } from "./install";

const mostUses = 12;

const Scan = ({ findings, notAssessed }: Review) => (
  <>
    {findings?.length
      ? <ScanFindings of={findings} open={({ file, line }) => note({ file, line })} />
      : <Padded><Callout tone="good">No findings. The scan looks for known patterns, so this does not prove that the skill is safe.</Callout></Padded>}
    {!!notAssessed?.length && <Padded><p class="muted small prose">Not assessed: {notAssessed.join("; ")}</p></Padded>}
  </>
);

const Opinion = ({ model, scripted, summary, concerns }: API.ReviewOpinion) => (
  <Card title="A model's opinion" aside={scripted ? "from a script, not a model" : model}>
    <Padded><p class="prose">{summary}</p>{concerns?.map(({ severity, file, line, message }) => <p><Badge tone="warn">{severity}</Badge> <Mono>{file}:{line}</Mono> {message}</p>)}</Padded>
  </Card>
);

const Uses = ({ delegations = [], revision }: SkillUsage & { revision: string }) => delegations.length === 0 ? <Nothing>No delegation has been frozen with it.</Nothing> : (
  <>
    <Padded><p>Frozen for {count(delegations.length, "delegation")}, and loaded by {number(delegations.filter((use) => use.loaded).length)}.</p></Padded>
    <ul class="items tight">
      {delegations.slice(0, mostUses).map((use) => (
        <li key={use.run + use.delegation} class="line">
          <Link to={url`/runs/${use.run}/${use.delegation}`} class="clip">{use.delegation} {use.agentId}</Link>
          <span class="muted small grow clip">{use.startedAt && ago(use.startedAt)}</span>
          {use.revision !== revision && <Badge tone="warn" title={short(use.revision)}>older</Badge>}
          {use.loaded && <Badge tone="skill">loaded</Badge>}
        </li>
      ))}
    </ul>
  </>
);

function Remove({ route, skill }: Opened) {
  const send = async () => {
    const { warnings } = await remove<Change>(route);
    go("/library/skills");
    toast(`Removed ${skill.name}.`);
    warnOf(warnings);
  };
  return <Ask title={`Remove ${skill.name}?`} verb="Remove" kind="danger" onSubmit={send}><p>Its folder is deleted from the library. Runs keep the copies that were frozen for them.</p></Ask>;
}

function Withdraw({ skill: { name, revision }, changed }: Opened) {
  const form = useFields(`withdraw ${revision}`, { reason: "" });
  const send = () => post(url`/skills/${name}/withdraw`, { revision, reason: form.given("reason") }).then(form.clear).then(changed);
  return (
    <Ask title={`Withdraw ${name}?`} verb="Withdraw" kind="danger" onSubmit={send}>
      <p>No delegation can then load revision <Mono>{short(revision)}</Mono>, and those at work lose its text. What they have done is not undone.</p>
      <Field label="Reason"><input autofocus {...form.text("reason")} /></Field>
    </Ask>
  );
}

function Heading(opened: Opened) {
  const { route, skill, changed } = opened;
  const { name, revision, withdrawn } = skill;
  return (
    <div class="heading">
      <Titled to="/library/skills" section="Skills" name={name || skill.path} /><Standing of={skill} /><span class="grow" />
      <OnOff path={route} of={skill} changed={changed} />
      {mayAdminister() && revision && name && (withdrawn
        ? <Button onClick={() => post(url`/skills/${name}/reinstate`, { revision }).then(changed)}>Reinstate</Button>
        : <Button icon="off" onClick={() => show(<Withdraw {...opened} />)}>Withdraw</Button>)}
      {skill.editable && <><Button icon="edit" onClick={() => note({ file: skill.files?.find((file) => /^skill\.md$/i.test(file)) ?? "SKILL.md", edit: 1 })}>Edit</Button><Button onClick={() => show(<Remove {...opened} />)}>Remove</Button></>}
    </div>
  );
}

const About = ({ skill }: { skill: SkillDetail }) => (
  <Card title="Details">
    <Padded>
      <Facts of={[
        ["Granted to", skill.grantedTo?.length ? skill.grantedTo.map((id, i) => [i > 0 && ", ", <Link key={id} to={url`/library/agents/${id}`}>{id}</Link>]) : "no agent"],
        ["Source", skill.source],
        ["Path", <Mono>{skill.path}</Mono>],
        ["Id", skill.id && <Mono>{skill.id}</Mono>],
        ["Revision", skill.revision && <Mono>{skill.revision}</Mono>],
        ["License", skill.license],
        ["Tools", skill.allowedTools && (skill.allowedTools.join(", ") || "none")],
        ["Secrets", skill.requiredSecrets?.map((secret) => secret.name).join(", ")],
        ["Loading", skill.explicitOnly && "only when asked for by name"],
        ["Same name", skill.namesakes?.map((other) => <p key={other.id}><Link to={url`/library/skills/${other.id ?? other.name}`}>{other.source ?? other.path}</Link> ({other.status})</p>)],
      ]} />
    </Padded>
  </Card>
);

function Files({ findings, ...opened }: Opened & { findings: API.ScanFinding[] }) {
  const all = opened.skill.files ?? [];
  const [files, more] = useFirst(all, 200);
  return (
    <Card title="Files" aside={count(all.length, "file")}>
      <ul class="files limited">
        {files.map((file) => {
          const n = findings.filter((finding) => finding.file === file).length;
          return <li key={file}><button type="button" onClick={() => note({ file })}><Icon name="file" /><span class="mono grow">{file}</span>{n > 0 && <Badge tone="warn">{count(n, "finding")}</Badge>}</button></li>;
        })}
      </ul>
      {more}
      {opened.skill.editable && <div class="foot"><Button class="small" icon="plus" onClick={() => show(<AddFile {...opened} />)}>Add a file</Button></div>}
    </Card>
  );
}

export function SkillPage({ name }: { name: string }) {
  const route = url`/skills/${name}`;
  const { count: version, broken, changed } = useChanges(true);
  const detail = useLoad((signal) => get<SkillDetail>(route, signal), [version], 500);
  const review = useGet<Review>(`${route}/review`, detail.data?.revision);
  const usage = useLoad((signal) => get<SkillUsage>(`${route}/usage`, signal), [version], 2000);
  const file = useQuery("file");
  const skill = detail.data;
  if (!skill) return <Pending of={detail} />;
  const [opened, findings, { withdrawn }, opinion] = [{ route, skill, changed }, review.data?.findings ?? [], skill, opinions.get(skill.revision)];
  return (
    <div class="page">
      <Heading {...opened} />
      <Stale error={detail.error} warnings={[broken]} />
      {withdrawn && <Callout tone="bad">This revision was withdrawn{by(withdrawn)}{withdrawn.time && ` on ${date(withdrawn.time)}`}, so no delegation can load it. {withdrawn.reason}</Callout>}
      {skill.description && <p class="prose lede">{skill.description}</p>}
      {skill.diagnostics?.map((diagnostic) => <Problem key={diagnostic.message} of={diagnostic} tone={diagnostic.severity === "error" ? "bad" : "warn"} />)}
      <div class="columns">
        <div class="stack">
          <Card title="Scan findings"><Fetched of={review}>{(found) => <Scan {...found} />}</Fetched></Card>
          {opinion && <Opinion {...opinion} />}
          <Card title="Instructions" aside="SKILL.md">{skill.body ? <Padded><Markdown text={skill.body.trim()} /></Padded> : <Nothing>There are none that can be read.</Nothing>}</Card>
        </div>
        <div class="stack">
          <About skill={skill} />
          {skill.files && <Files {...opened} findings={findings} />}
          <Card title="Usage"><Fetched of={usage}>{(found) => <Uses {...found} revision={skill.revision} />}</Fetched></Card>
        </div>
      </div>
      {file && <FileDialog key={file} {...opened} path={file} findings={findings} />}
    </div>
  );
}
