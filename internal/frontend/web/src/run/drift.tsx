// How today's library differs from what a delegation was frozen with.

import { useEvery, useGet } from "../lib/hooks";
import { Badge, Callout, Card, Fetched, Fold, Mono, Padded, Verbatim } from "../ui/parts";

const changes: Record<string, string> = { changed: "changed since", added: "granted since", removed: "gone" };

const signs: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

export const diff = (file: FileDrift) => (
  <>
    <h3><Mono>{file.path}</Mono>, {file.change}</h3>
    {file.diff && <Verbatim>{file.diff.replace(/^--- .*\n\+\+\+ .*\n/, "").replace(/\n$/, "").split("\n").map((line) => <span class={`diff ${signs[line.charAt(0)] ?? ""}`}>{line}{"\n"}</span>)}</Verbatim>}
  </>
);

function SkillChange({ skill: { name, ungranted, change, files, reason } }: { skill: SkillDrift }) {
  const summary = <><b class="grow">{name}</b><span class="end">{ungranted && <Badge tone="warn">no longer granted</Badge>}{change !== "unchanged" && <Badge tone="warn">{changes[change] ?? change}</Badge>}</span></>;
  if (!files?.length && !reason) return <div class="summary">{summary}</div>;
  return <Fold summary={summary}>{() => <>{reason && <p class="prose">{reason}</p>}{files?.map(diff)}</>}</Fold>;
}

const Drifted = ({ agentGone, profile, skills }: Drift) => (
  <>
    <Padded><Callout tone="warn">The library has changed. A new turn still uses what was frozen.{agentGone && <p class="prose hint">{agentGone}</p>}</Callout></Padded>
    <div class="folds">
      {!!profile?.length && <Fold summary={<><b class="grow">Profile</b><Badge tone="warn">{changes.changed}</Badge></>}>{() => profile.map(diff)}</Fold>}
      {skills?.filter((skill) => skill.change !== "unchanged" || skill.ungranted).map((skill) => <SkillChange key={skill.name} skill={skill} />)}
    </div>
  </>
);

/** path is the delegation's route in the API. */
export function DriftCard({ path }: { path: string }) {
  const drift = useGet<Drift>(`${path}/diff`);
  useEvery(3000, drift.reload); // the page's one stream is the run's, which says nothing of the library
  return (
    <Card title="Drift from today's library">
      <Fetched of={drift}>{(found) => (found.drifted ? <Drifted {...found} /> : <Padded><Callout tone="good">None. The agent would be frozen with the same skills and profile today.</Callout></Padded>)}</Fetched>
    </Card>
  );
}
