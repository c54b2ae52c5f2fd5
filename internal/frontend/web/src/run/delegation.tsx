// One delegation: what it was given, what it used, and what it delivered.

import { Link, note, useQuery } from "../lib/address";
import { filePath, mayOperate, params, server, url } from "../lib/api";
import { count, date, excerpt, modelName, number, short, usageDetail } from "../lib/format";
import { useGet } from "../lib/hooks";
import { InstallSkill } from "../library/install";
import { Button } from "../ui/actions";
import { show } from "../ui/dialog";
import { Icon } from "../ui/icons";
import { Badge, Callout, Card, Facts, Fold, Mono, Nothing, Padded, Problem, Trouble, useFirst, Verbatim } from "../ui/parts";
import { Pending } from "../ui/shell";
import { isWorking, Status, Worked } from "../ui/status";
import { Viewer } from "../ui/viewer";
import { ApprovalsCard, approvalsOf } from "./approvals";
import { ConnectionsCard } from "./connections";
import { DriftCard } from "./drift";
import { GrantCard } from "./grant";
import { MessageCard } from "./message";
import { OriginBadges } from "./origin";
import { OutsideCards } from "./outside";
import { Proof } from "./proof";
import { ToolList } from "./step";
import { reasonText, waitsOf } from "./terms";
import { Turns } from "./turns";
import type { Watch } from "./watch";

interface Shown { watch: Watch; d: Delegation }

function Heading({ watch: { run, path }, d }: Shown) {
  const place = run.delegations.findIndex((each) => each.id === d.id);
  const neighbour = (other: Delegation | undefined, label: string, icon: "back" | "forward") =>
    other && <Link to={`${path}/${other.id}`} class="button square" aria-label={label} title={`${other.id} ${other.agentId}`}><Icon name={icon} /></Link>;
  return (
    <div class="heading">
      <h2 class="title">{d.agentId}<span class="mono muted">{d.id}</span></h2>
      <Status of={d} />{d.legacy && <Badge tone="warn">legacy</Badge>}<span class="grow muted">{reasonText(d)}</span>
      <div class="buttons">
        <Link to={`${path}/transcript${params({ session: d.id })}`} class="button">Its transcript</Link>
        {neighbour(run.delegations[place - 1], "Previous delegation", "back")}{neighbour(run.delegations[place + 1], "Next delegation", "forward")}
      </div>
    </div>
  );
}

const WorkCard = ({ d }: { d: Delegation }) => (
  <Card title="Task and result">
    <Padded>
      <Turns of={d} asked={d.task || "No task was recorded."} unended={d.status === "waiting" ? `The agent waits ${reasonText(d)}.` : isWorking(d) ? "The agent is still working." : "There is no result."} />
      {d.retry && <Problem tone="warn" of={{ ...d.retry, message: `Attempt ${d.retry.attempt} failed, and the request is sent again: ${d.retry.message}` }} />}
      {d.queued?.map((text) => <div class="given queued"><p class="sub">Queued, and not read yet</p><p class="prose">{text}</p></div>)}
      {!!d.notes?.length && <Callout>{d.notes.map((text) => <p key={text} class="prose">{text}</p>)}</Callout>}
    </Padded>
  </Card>
);

function Details({ watch: { run, path }, d, profile }: Shown & Pick<DelegationDetail, "profile">) {
  const model = d.model || (profile?.model.name && `${profile.model.provider}/${profile.model.name}`);
  return (
    <Card title="Details">
      <Padded>
        <Facts of={[
          ["Agent", server.saved || run.imported ? d.agentId : <Link to={url`/library/agents/${d.agentId}`}>{d.agentId}</Link>],
          ["Step", d.step && <>{d.step.id} <span class="muted">{waitsOf(run, d)}</span></>],
          ["Delegated by", d.parent && <Link to={`${path}/${d.parent}`} class="mono">{d.parent}</Link>],
          ["Started", d.startedAt && date(d.startedAt)],
          ["Worked", (!!d.workedMs || d.status === "active") && <Worked on={d} asOf={run.workedAt} />],
          ["Model", model && modelName(model)],
          ["Usage", usageDetail(d.usage)],
          ["Tool calls", [number(d.toolCalls), d.failedCalls > 0 && `, ${number(d.failedCalls)} failed`]],
          ["Narrowed to", d.narrowings?.at(-1)?.tools?.join(", ")],
          ["Compacted", d.compactions && count(d.compactions, "time")],
          ["Worker", d.worker],
          ["Sandbox", d.sandbox],
          ["Manifest", d.snapshot?.manifest && <Mono title={d.snapshot.manifest}>{short(d.snapshot.manifest)}</Mono>],
          ["Session", <Mono>{d.sessionId}</Mono>],
        ]} />
      </Padded>
    </Card>
  );
}

function Outputs({ watch, d }: Shown) {
  const all = d.output?.files ?? [];
  const [files, more] = useFirst(all, 200);
  const skills = mayOperate() && !isWorking(d) ? all.flatMap((file) => /^(?:(.*)\/)?SKILL\.md$/.exec(file)?.slice(1).map((folder) => folder ?? ".") ?? []) : [];
  return (
    <Card title="Output files" aside={all.length > 0 && count(all.length, "file")}>
      {all.length === 0 && <Nothing>{isWorking(d) ? "The agent has written none yet." : "The agent left no files."}</Nothing>}
      <ul class="files">{files.map((file) => <li key={file}><button type="button" onClick={() => note({ output: file })}><Icon name="file" /><Mono>{file}</Mono></button></li>)}</ul>
      {more}
      {d.output?.skipped?.map((reason) => <Padded key={reason}><Callout tone="warn">Not stored: {reason}</Callout></Padded>)}
      <div class="foot">
        {skills.slice(0, 10).map((path) => (
          <Button key={path} class="small" icon="upload" onClick={() => show(<InstallSkill left={{ from: `${watch.run.id}/${d.id}`, path }} />)}>Install {path === "." ? "the skill" : path}</Button>
        ))}
      </div>
    </Card>
  );
}

const ProfileCard = ({ prompt, tools }: NonNullable<DelegationDetail["profile"]>) => (
  <Card title="Frozen profile">
    <div class="folds">
      <Fold summary={<><b>Prompt</b><span class="muted clip">{excerpt(prompt)}</span></>}>{() => <Verbatim>{prompt}</Verbatim>}</Fold>
      <Fold summary={<><b>Tools</b><span class="muted clip">{tools?.map((tool) => tool.name).join(", ")}</span></>}>{() => <ToolList tools={tools} />}</Fold>
    </div>
  </Card>
);

/** The file that the address names, if any. */
function OpenFile({ watch, d, route }: Shown & { route: string }) {
  const [output, skill, file] = [useQuery("output"), useQuery("skill"), useQuery("file")];
  if (output) return <Viewer name={output} path={`${route}/output/${filePath(output)}`} origin={<><OriginBadges run={watch.run} /> Output of {d.id}</>} onClose={() => note({ output: "" })} />;
  return !!(skill && file) && <Viewer name={`${skill}/${file}`} path={`${route}${url`/skills/${skill}/`}${filePath(file)}`} origin={`Frozen for ${d.id}`} onClose={() => note({ file: "" })} />;
}

export function DelegationView({ watch, id }: { watch: Watch; id: string }) {
  const { run, path, access } = watch;
  const route = `${path}/delegations/${id}`;
  const live = run.delegations.find((each) => each.id === id);
  const detail = useGet<DelegationDetail>(route, live?.snapshot, live?.skillCalls, live?.status);
  if (!detail.data) return <div class="scroll"><Pending of={detail} /></div>;
  const { manifest, profile, loadedSkillsMd, delegation } = detail.data;
  const d = run.delegations.find((each) => each.id === delegation.id) ?? delegation;
  return (
    <div class="scroll">
      <div class="page">
        <Heading watch={watch} d={d} />
        {!watch.failure && <Trouble of={detail.error} />}
        <div class="columns">
          <div class="stack">
            <WorkCard d={d} />
            <GrantCard path={path} route={route} d={d} frozen={manifest && (manifest.skills ?? [])} />
            <OutsideCards path={path} d={d} />
            {d.connections && <ConnectionsCard path={path} delegations={[d]} />}
            {d.approvals && <ApprovalsCard path={path} all={approvalsOf([d])} />}
            {d.snapshot?.manifest && !server.saved && !(access?.owner && access.right === "read") && <DriftCard path={route} />}
            <Outputs watch={watch} d={d} />
            <Card title="loaded_skills.md"><Verbatim>{loadedSkillsMd}</Verbatim></Card>
            {profile && <ProfileCard {...profile} />}
          </div>
          <div class="stack">
            <MessageCard watch={watch} d={d} route={route} />
            <Details watch={watch} d={d} profile={profile} />
            <Card title="Verification" aside="of the whole run"><Padded><Proof key={run.endedAt} path={path} /></Padded></Card>
          </div>
        </div>
      </div>
      <OpenFile watch={watch} d={d} route={route} />
    </div>
  );
}
