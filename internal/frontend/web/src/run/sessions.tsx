// The sessions of a run, and the list that chooses among them.

import { useLayoutEffect, useMemo } from "preact/hooks";
import { go, Link } from "../lib/address";
import { params } from "../lib/api";
import { Select } from "../ui/fields";
import { Icon } from "../ui/icons";
import { StatusMark } from "../ui/status";

/** name is what an address calls it. */
export interface Session { name: string; id: string; agent: string; delegation?: Delegation }

export const sessionsOf = (run: Run): Session[] => [
  { name: "control", id: run.id, agent: "Control" },
  ...(run.root ? [{ name: "root", id: run.root.sessionId, agent: "root" }] : []),
  ...run.delegations.map((d) => ({ name: d.id, id: d.sessionId, agent: d.agentId, delegation: d })),
];

/** A delegation as it stood at an entry: by number within its own session, and else by the clock. */
function stateAt(d: Delegation, entry: Entry | undefined) {
  if (!entry) return { status: d.status, skills: d.loadedSkills.length };
  const past = (time: string | undefined) => !!time && Date.parse(time) <= Date.parse(entry.time);
  const loaded = d.skillCalls?.filter((call) => call.outcome === "loaded" && (entry.session === d.sessionId ? call.seq < entry.seq : past(call.time)));
  return { status: past(d.endedAt) ? d.status : past(d.startedAt) ? "active" : "", skills: new Set(loaded?.map((call) => call.name)).size };
}

/** chosen is a session's name, or "" for the whole run. */
interface Choice { path: string; sessions: Session[]; chosen: string }

const whole: Session = { name: "", id: "", agent: "Whole run" };
const address = (path: string, session: string) => `${path}/transcript${params({ session })}`;

function Item({ to, session: { name, agent, delegation }, current, at }: { to: string; session: Session; current: boolean; at?: Entry }) {
  const { status, skills } = delegation ? stateAt(delegation, at) : { status: undefined, skills: 0 };
  return useMemo(() => (
    <li>
      <Link to={to} class={status === "" ? "future" : undefined} aria-current={current ? "page" : undefined}>
        {status ? <StatusMark of={status} /> : <span class="mark plain"><Icon name={delegation ? "dot" : name === "root" ? "root" : name ? "shield" : "result"} /></span>}
        <span class="clip grow">{agent}</span>
        {skills > 0 && <span class="skill-count" title={`Skills ${skills} loaded`}><Icon name="skill" />{skills}</span>}
        {delegation && <span class="mono muted">{name}</span>}
      </Link>
    </li>
  ), [status, skills]);
}

/** at is the entry that a replay has come to. */
export function SessionList({ path, sessions, chosen, at }: Choice & { at?: Entry }) {
  useLayoutEffect(() => void document.querySelector(".sessions [aria-current]")?.scrollIntoView({ block: "nearest" }), []);
  return useMemo(() => (
    <nav class="sessions" aria-label="Sessions">
      <ul>{[whole, ...sessions].map((session) => <Item key={session.name} to={address(path, session.name)} session={session} current={session.name === chosen} at={at} />)}</ul>
    </nav>
  ), [sessions, at]);
}

/** The same for a narrow screen. */
export const SessionMenu = ({ path, sessions, chosen }: Choice) => useMemo(() => (
  <div class="session-menu">
    <Select label="Session" options={[whole, ...sessions].map(({ name, agent, delegation }) => [name, delegation ? `${name} ${agent}` : agent])} value={chosen}
      onInput={(event) => go(address(path, event.currentTarget.value))} />
  </div>
), [sessions.length]);
