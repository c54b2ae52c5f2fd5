// The root and its delegations as branches of one stem. Skills hang on a branch's outer side, and
// deliveries below it. It is a CSS grid, so nothing can overlap, however much a branch holds.

import { useMemo } from "preact/hooks";
import { Link } from "../lib/address";
import { params } from "../lib/api";
import { count, excerpt, modelName, number, tokens, usageDetail } from "../lib/format";
import { Icon, type IconName } from "../ui/icons";
import { Badge, Mono } from "../ui/parts";
import { isWorking, lookOf, Status, StatusMark, Worked } from "../ui/status";
import { attemptsOf } from "./connections";
import { isActivation, isWithdrawn, loadedByLegacy } from "./loads";
import { severityCounts, standing } from "./severity";
import { reasonText, waitsOf } from "./terms";
import { Turns } from "./turns";

export interface Drawn { run: Run; path: string; shown: Delegation[] }

const mostFiles = 3;

const Chips = ({ of, pathOf }: { of: Activity; pathOf: (name: string) => string }) => (
  <ul class="chips" aria-label="Loaded skills">
    {of.loadedSkills.map((name) => {
      const caveat = loadedByLegacy(of, name) ? "legacy" : isWithdrawn(of, name) && "withdrawn";
      return <li key={name}><Link to={pathOf(name)} class={caveat ? "chip qualified" : "chip"} data-skill={name}><Icon name="skill" /><span>{name}{caveat && <i> {caveat}</i>}</span></Link></li>;
    })}
  </ul>
);

function Loads({ of }: { of: Activity }) {
  const failed = of.skillCalls?.filter((call) => call.outcome === "failed").length ?? 0;
  const n = of.loadedSkills.length;
  return <><span class={n ? "loads some" : "loads"}>{`Skills ${n} loaded`}</span>{failed > 0 && <span class="refused">{`${failed} failed`}</span>}</>;
}

const Remark = ({ icon, children }: Parent & { icon: IconName }) => <p class="node-note" data-note={icon}><Icon name={icon} /><span>{children}</span></p>;

const refusals = (n: number) => n > 0 && <>, <span class="refused">{number(n)} refused</span></>;

const Retrying = ({ of: { retry } }: { of: Activity }) => retry && <Remark icon="repeat"><span class="withheld">Attempt {retry.attempt} failed</span>: {excerpt(retry.message, 120)}</Remark>;

/** What a session was held to, and what it had from outside its sandbox. */
function Remarks({ d }: { d: Delegation }) {
  const { secrets = [], brokeredCalls = [], mcpChanges = [], skillCalls = [], queued = [] } = d;
  const activated = new Set(skillCalls.filter(isActivation).map((call) => call.name));
  const tools = d.narrowings?.at(-1);
  const given = new Set(secrets.filter((binding) => !binding.withheld).map((binding) => binding.name));
  const withheld = new Set(secrets.map((binding) => binding.name).filter((name) => !given.has(name)));
  const { allowed, refused } = attemptsOf([d]);
  return (
    <>
      <Retrying of={d} />
      {queued.length > 0 && <Remark icon="person">{count(queued.length, "message")} queued</Remark>}
      {activated.size > 0 && <Remark icon="skill">Activated {[...activated].join(", ")}</Remark>}
      {!!tools?.skills?.length && <Remark icon="narrow">Tools narrowed to {tools.tools?.join(", ") || "none"}</Remark>}
      {given.size > 0 && <Remark icon="key">Given <Mono>{[...given].join(", ")}</Mono></Remark>}
      {withheld.size > 0 && <Remark icon="key"><span class="withheld">Not given </span><Mono>{[...withheld].join(", ")}</Mono></Remark>}
      {allowed + refused > 0 && <Remark icon="globe">{count(allowed + refused, "connection")}{refusals(refused)}</Remark>}
      {brokeredCalls.length > 0 && <Remark icon="plug">{count(brokeredCalls.length, "brokered call")}{refusals(brokeredCalls.filter((call) => call.refused).length)}</Remark>}
      {mcpChanges.length > 0 && <Remark icon="warning"><span class="withheld">MCP tools changed: {[...new Set(mcpChanges.map((change) => change.server))].join(", ")}</span></Remark>}
    </>
  );
}

function Deliveries({ run, d, found }: { run: string; d: Delegation; found: RunFinding[] }) {
  const path = `${run}/${d.id}`;
  const files = d.output?.files ?? [];
  return (
    <ul class="deliveries" aria-label="Deliveries">
      {d.result && <li><Link to={path} class="delivery" title={excerpt(d.result, 400)}><Icon name="result" /><span class="clip">{excerpt(d.result, 80)}</span></Link></li>}
      {d.error && <li><Link to={path} class="delivery bad" title={excerpt(d.error.message)}><Icon name="warning" /><span class="clip">{d.error.code}</span></Link></li>}
      {found[0] && (
        <li><Link to={`${run}/findings${params({ id: found[0].id })}`} class="delivery found" title={count(found.length, "finding")}><Icon name="bug" /><span class="words">{severityCounts(found)}</span></Link></li>
      )}
      {files.slice(0, mostFiles).map((file) => <li key={file}><Link to={path + params({ output: file })} class="delivery"><Icon name="file" /><span class="clip mono">{file}</span></Link></li>)}
      {files.length > mostFiles && <li><Link to={path} class="delivery"><Icon name="plus" />{count(files.length - mostFiles, "more file")}</Link></li>}
    </ul>
  );
}

function Branch({ run, path, d }: { run: Run; path: string; d: Delegation }) {
  const asOf = isWorking(d) ? run.workedAt : undefined;
  // Of hundreds of branches, only those that have changed are drawn again.
  return useMemo(() => {
    const [tone] = lookOf(d.status);
    const waits = waitsOf(run, d);
    const unusual = d.status !== "active" && d.status !== "completed"; // the icon says enough of those two
    return (
      <li class={`branch ${tone}`} data-of={d.id}>
        <Link to={`${path}/${d.id}`} class="node">
          <div class="node-head"><StatusMark of={d.status} /><b class="clip">{d.agentId}</b><span class="mono muted">{d.id}</span></div>
          {d.step && <Remark icon="root">Step <b>{d.step.id}</b>{waits && `, ${waits}`}</Remark>}
          <p class="node-task">{excerpt(d.task)}</p>
          {d.turns && <Remark icon="repeat">{d.turns.length} turns, the last: {excerpt(d.turns.at(-1)?.question ?? "", 80)}</Remark>}
          {(d.parent || d.legacy || unusual) && (
            <div class="node-tags">
              {unusual && <Badge tone={tone}>{d.status}</Badge>}{d.reason && <span>{excerpt(reasonText(d) ?? "")}</span>}
              {d.parent && <Badge>from {d.parent}</Badge>}{d.legacy && <Badge tone="warn">legacy</Badge>}
            </div>
          )}
          <Remarks d={d} />
          <div class="node-foot"><Loads of={d} /><span class="cost"><Worked on={d} asOf={asOf} />{tokens(d.usage) && <span title={usageDetail(d.usage)}>{tokens(d.usage, " tok")}</span>}</span></div>
        </Link>
        <Chips of={d} pathOf={(skill) => `${path}/${d.id}${params({ skill })}`} />
        <Deliveries run={path} d={d} found={standing(run).filter(({ evidence }) => evidence.some((each) => each.delegation === d.id))} />
      </li>
    );
  }, [d, asOf, run.findings]);
}

function Head({ run, path }: Drawn) {
  const { root } = run;
  const transcript = `${path}/transcript${root ? "?session=root" : ""}`;
  const operator = [run.imported ? "imported" : run.actor || "operator", run.delegations[0]?.step ? "workflow" : "no root"];
  const [name, detail] = root ? ["root", modelName(root.model ?? run.model ?? "")] : run.client ? [run.client, "MCP client"] : operator;
  return (
    <div class="graph-head" data-of="root">
      <Link to={transcript} class="node">
        <div class="node-head"><span class="mark plain"><Icon name={root ? "root" : "person"} /></span><b class="clip">{name}</b><span class="muted clip">{detail}</span></div>
        <p class="node-task">{excerpt(run.objective, 400)}</p>
        {run.secrets && <Remark icon="key">Supplied <Mono>{run.secrets.join(", ")}</Mono></Remark>}
        {root && <Retrying of={root} />}
        {root && (
          <div class="node-foot">
            {root.skillCalls?.length ? <Loads of={root} /> : <span>{count(root.usage.requests, "request")}</span>}
            <span class="cost" title={usageDetail(root.usage)}>{tokens(root.usage, " tok")}</span>
          </div>
        )}
      </Link>
      {root && <Chips of={root} pathOf={() => transcript} />}
    </div>
  );
}

function Tail({ run, path, shown }: Drawn) {
  const [found, working] = [standing(run), isWorking(run)];
  const filtered = shown.length === 0 && run.delegations.length > 0;
  return (
    <div class="graph-tail">
      {filtered && <p class="pending">No delegation matches.</p>}
      {working && !filtered && <p class="pending"><StatusMark of={run.status} />{run.reason ? `Waiting ${reasonText(run)}` : run.delegations.length ? "Working" : "Nothing delegated yet"}</p>}
      {(!working || run.turns) && (
        <div class="node outcome">
          <div class="node-head"><span class="mark plain"><Icon name="result" /></span><b>Result</b><Status of={run} /></div>
          <Turns of={run} unended={working ? "It has no answer yet." : "The run has no result."} />
          {found.length > 0 && <Link to={`${path}/findings`} class="words">{count(found.length, "finding")}{severityCounts(found)}</Link>}
          {run.imported?.notes?.map((text) => <p key={text} class="prose muted small">{text}</p>)}
        </div>
      )}
    </div>
  );
}

export const Graph = (drawn: Drawn) => (
  <div class="canvas">
    <div class="graph">
      <Head {...drawn} />
      <ol class="branches" aria-label="Delegations">{drawn.shown.map((d) => <Branch key={d.id} run={drawn.run} path={drawn.path} d={d} />)}</ol>
      <Tail {...drawn} />
    </div>
  </div>
);
