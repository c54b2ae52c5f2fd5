// Says when a run is not simply a model's work under Remit.

import { Badge } from "../ui/parts";

function originsOf({ scripted, imported, fork, delegations }: Run) {
  const all: [label: string, meaning: string][] = [];
  if (scripted) all.push(["Scripted", "The replies came from a script, not from a model."]);
  if (fork) all.push(["Fork", `It starts from ${fork.delegation} of run ${fork.run.slice(0, 8)}, before request ${fork.at}.`]);
  if (imported) all.push(["Imported", `Another program did this work, and Remit read its record (${imported.format}).${imported.partial ? " Part of it could not be read." : ""}`]);
  if (delegations.some((d) => d.legacy || d.skillCalls?.some((call) => call.legacy))) all.push(["Legacy", "Loads marked legacy are an older program's own account."]);
  return all;
}

export const OriginBadges = ({ run }: { run: Run }) => <>{originsOf(run).map(([label]) => <Badge key={label} tone="warn">{label}</Badge>)}</>;

export const OriginNotes = ({ run }: { run: Run }) => <>{originsOf(run).map(([label, meaning]) => <p key={label} class="origin"><Badge tone="warn">{label}</Badge><span>{meaning}</span></p>)}</>;
