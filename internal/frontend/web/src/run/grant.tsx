// The skills that a delegation was granted, against those that it loaded.

import { useLayoutEffect, useState } from "preact/hooks";
import { Link, note, useQuery } from "../lib/address";
import { url } from "../lib/api";
import { bytes, excerpt, number, short } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Icon } from "../ui/icons";
import { Badge, Card, Fetched, Fold, Mono, Nothing, useFirst } from "../ui/parts";
import { isWithdrawn, loadedByLegacy } from "./loads";
import { eventAt } from "./terms";

// A pack can grant thousands.
const mostShown = 40;

function Use({ d, name }: { d: Delegation; name: string }) {
  const times = (outcome: string) => d.skillCalls?.filter((call) => call.name === name && call.outcome === outcome).length ?? 0;
  return (
    <span class="end">
      {isWithdrawn(d, name) && <Badge tone="warn">withdrawn</Badge>}
      {times("failed") > 0 && <Badge tone="bad">{times("failed")} failed</Badge>}
      {times("repeated") > 0 && <Badge>{times("repeated")} repeated</Badge>}
      {d.loadedSkills.includes(name) ? <>{loadedByLegacy(d, name) && <Badge tone="warn">legacy</Badge>}<Badge tone="skill">loaded</Badge></> : <span class="muted small">not loaded</span>}
    </span>
  );
}

const FrozenFiles = ({ route, skill }: { route: string; skill: string }) => (
  <Fetched of={useGet<{ files: BundleFile[] }>(route + url`/skills/${skill}`)}>
    {({ files }) => (
      <ul class="files boxed">
        {files.map(({ path, executable, size }) => (
          <li key={path}>
            <button type="button" onClick={() => note({ skill, file: path })}>
              <Icon name="file" /><span class="mono grow">{path}</span>{executable && <Badge>executable</Badge>}<span class="muted">{bytes(size)}</span>
            </button>
          </li>
        ))}
      </ul>
    )}
  </Fetched>
);

/** A name that was asked for, and that no manifest has. */
function Stranger({ path, d, name }: { path: string; d: Delegation; name: string }) {
  const call = d.skillCalls?.find((each) => each.name === name);
  const label = <b>{excerpt(name, 80) || "(no name)"}</b>;
  return (
    <div class="summary">
      <Icon name={d.loadedSkills.includes(name) ? "skill" : "off"} />{call ? <Link to={eventAt(path, d.id, call.seq)}>{label}</Link> : label}
      <span class="muted grow">{d.snapshot?.manifest && "not granted"}</span><Use d={d} name={name} />
    </div>
  );
}

/** path is the run's, and route the delegation's. */
export function GrantCard({ path, route, d, frozen }: { path: string; route: string; d: Delegation; frozen?: Frozen[] }) {
  const [chosen] = useState(useQuery("skill"));
  const asked = new Set([...d.loadedSkills, ...(d.skillCalls ?? []).filter((call) => call.outcome !== "searched").map((call) => call.name)]);
  const { used = [], unused = [] } = Object.groupBy(frozen ?? [], ({ name }) => (asked.has(name) || name === chosen ? "used" : "unused"));
  const strangers = [...asked].filter((name) => !used.some((skill) => skill.name === name));
  const [rest, more] = useFirst(unused, mostShown);
  useLayoutEffect(() => void document.querySelector("[data-skill][open]")?.scrollIntoView({ block: "nearest" }), []);
  const granted = ({ name, description, revision }: Frozen) => (
    <Fold key={name} data-skill={name} open={name === chosen} summary={<><b>{name}</b><span class="muted clip grow wide">{excerpt(description)}</span><Use d={d} name={name} /></>}>
      {() => <><p class="prose">{description}</p><h3 title={revision}>Frozen files, revision <Mono>{short(revision)}</Mono></h3><FrozenFiles route={route} skill={name} /></>}
    </Fold>
  );
  return (
    <Card title="Skills" aside={`Skills ${d.loadedSkills.length} loaded${frozen ? `, of ${number(frozen.length)} granted` : ""}`}>
      <div class="folds">{[...used.map(granted), ...strangers.map((name) => <Stranger key={name} path={path} d={d} name={name} />), ...rest.map(granted), more]}</div>
      {!frozen?.length && !strangers.length && <Nothing>{frozen ? "The agent was granted no skills, and asked for none." : "No snapshot was frozen for this delegation."}</Nothing>}
    </Card>
  );
}
