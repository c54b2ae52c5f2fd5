// Each delegation's start and end, and every attempt to load a skill, failed and repeated ones too.

import { useMemo, useRef, useState } from "preact/hooks";
import { Link, note, useQuery } from "../lib/address";
import { excerpt, number, offset } from "../lib/format";
import { Button } from "../ui/actions";
import { type Options, Select } from "../ui/fields";
import { Icon } from "../ui/icons";
import { Nothing } from "../ui/parts";
import { isWorking, StatusMark } from "../ui/status";
import { Chart } from "./chart";
import type { Drawn } from "./graph";
import { LoadBadges, loadDetail, outcomeLook } from "./loads";
import { eventAt } from "./terms";

const pageSize = 100;
// A list that is whole stays whole as a live run adds to it, up to this length.
const mostFollowed = 1000;
// A larger batch of delegations is one row, so that it does not bury the loads.
const mostListed = 5;

interface Moment { key: string; time: string; of: string; agent: string; call?: SkillCall; status?: string; batch?: number }

function momentsOf(root: Activity | undefined, shown: Delegation[]) {
  const all: Moment[] = (root?.skillCalls ?? []).map((call) => ({ key: `root:${call.seq}`, time: call.time, of: "root", agent: "root", call }));
  for (const d of shown) {
    const who = { of: d.id, agent: d.agentId };
    if (d.startedAt) all.push({ key: d.id, time: d.startedAt, ...who });
    for (const call of d.skillCalls ?? []) all.push({ key: `${d.id}:${call.seq}`, time: call.time, ...who, call });
    if (d.endedAt && !isWorking(d)) all.push({ key: `${d.id}:end`, time: d.endedAt, ...who, status: d.status });
  }
  return batched(all.map((moment) => ({ moment, at: Date.parse(moment.time) })).sort((a, b) => a.at - b.at).map(({ moment }) => moment));
}

function batched(moments: Moment[]) {
  const groups: Moment[][] = [];
  const begins = (moment: Moment | undefined) => moment && !moment.call && !moment.status;
  for (const moment of moments) {
    if (begins(moment) && begins(groups.at(-1)?.[0])) groups.at(-1)?.push(moment);
    else groups.push([moment]);
  }
  return groups.flatMap((group) => (group[0] && group.length > mostListed ? [{ ...group[0], batch: group.length }] : group));
}

const MomentRow = ({ path, start, moment: { time, of, agent, call, status, batch } }: { path: string; start?: string; moment: Moment }) => useMemo(() => {
  const when = <time dateTime={time} title={time}>{offset(time, start)}</time>;
  const who = <span class="mono muted">{of}</span>;
  if (batch) return <li class="moment">{when}<span class="mark plain"><Icon name="root" /></span><span class="what muted">{number(batch)} tasks delegated</span></li>;
  if (!call) {
    const mark = status ? <StatusMark of={status} /> : <span class="mark plain"><Icon name="dot" /></span>;
    return <li data-of={of}><Link to={`${path}/${of}`} class="moment">{when}{mark}<span class="what muted">{agent} {status ?? "delegated"}</span>{who}</Link></li>;
  }
  const [tone, icon] = outcomeLook(call.outcome);
  return (
    <li data-of={of} data-outcome={call.outcome}>
      <Link to={eventAt(path, of, call.seq)} class="moment">
        {when}
        <span class={`mark ${tone}`} role="img" aria-label={call.outcome}><Icon name={icon} /></span>
        <span class="what">
          <span>{call.outcome === "searched" ? "Search " : "Skill "}<b>{excerpt(call.name, 80) || "(no name)"}</b></span>
          <LoadBadges call={call} brief />
          {[call.code, loadDetail(call)].map((text) => text && <code key={text} class="code">{text}</code>)}
        </span>
        {who}
      </Link>
    </li>
  );
}, [time, call, status, batch]);

const filters: Options = [["", "Everything"], ["all", "Skill loads"], ["failed", "Failed loads"], ["repeated", "Repeated loads"]];

export function Timeline({ run, path, shown }: Drawn) {
  const only = useQuery("loads");
  const [asked, setAsked] = useState(pageSize);
  const before = useRef({ limit: 0, whole: false });
  const all = useMemo(() => momentsOf(run.root, shown), [run.root, shown]);
  const wanted = only ? all.filter(({ call }) => call && (only === "all" || call.outcome === only)) : all;
  const limit = Math.max(asked, before.current.limit, before.current.whole && isWorking(run) ? Math.min(wanted.length, mostFollowed) : 0);
  before.current = { limit, whole: wanted.length <= limit };
  return (
    <section class="timeline" aria-label="Timeline">
      <header><h2>Timeline</h2><Select label="Show" options={filters} value={only} onInput={(event) => note({ loads: event.currentTarget.value })} /></header>
      <Chart run={run} path={path} shown={shown} latest={all.at(-1)?.time} />
      <div class="scroll">
        <ol class="moments">{wanted.slice(0, limit).map((moment) => <MomentRow key={moment.key} path={path} start={run.startedAt} moment={moment} />)}</ol>
        <div class="foot">
          {wanted.length === 0 && <Nothing>{only ? "There is no such load." : isWorking(run) ? "Delegations and skill loads appear here." : "There is no delegation to show."}</Nothing>}
          {wanted.length > limit && <Button class="small" onClick={() => setAsked(limit + 4 * pageSize)}>Show more ({number(wanted.length - limit)} left)</Button>}
        </div>
      </div>
    </section>
  );
}
