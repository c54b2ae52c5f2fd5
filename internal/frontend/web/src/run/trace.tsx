// The trace: a run's graph beside its timeline.

import { useMemo } from "preact/hooks";
import { note, useQuery } from "../lib/address";
import { Button } from "../ui/actions";
import { Search } from "../ui/fields";
import { StatusMark } from "../ui/status";
import { Graph } from "./graph";
import { Timeline } from "./timeline";
import type { Watch } from "./watch";

// With fewer delegations than this, all are in sight and there is nothing to search for.
const many = 7;

function matches(d: Delegation, query: string) {
  const text = [d.id, d.agentId, d.status, d.task, d.step?.id, ...(d.skillCalls ?? []).map((call) => call.name), ...d.loadedSkills].join(" ").toLowerCase();
  return query.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/** Lights up all that belongs to the delegation under the pointer or the focus. */
function light({ target, currentTarget }: Event) {
  const [all, id] = [currentTarget as Element, (target as Element).closest("[data-of]")?.getAttribute("data-of")];
  for (const element of all.querySelectorAll("[data-lit]")) element.removeAttribute("data-lit");
  if (id) for (const element of all.querySelectorAll(`[data-of="${CSS.escape(id)}"]`)) element.setAttribute("data-lit", "");
}

async function showResult() {
  // Branches get their true height as they come into sight, which moves the end.
  for (let frame = 0; frame < 6; frame++) {
    document.querySelector(".graph-tail")?.scrollIntoView({ block: "nearest" });
    await new Promise(requestAnimationFrame);
  }
}

export function TraceView({ watch: { run, path } }: { watch: Watch }) {
  const query = useQuery("q");
  const shown = useMemo(() => (query ? run.delegations.filter((d) => matches(d, query)) : run.delegations), [run.delegations, query]);
  return (
    <div class="trace" onPointerOver={light} onFocusIn={light}>
      <section class="graph-pane" aria-label="Graph">
        <div class="bar pane-bar" hidden={run.delegations.length < many && !query}>
          <Search label="Filter by agent, skill, task or status" value={query} onSearch={(q) => note({ q })} />
          <div class="tally">{[...Map.groupBy(shown, (d) => d.status)].map(([state, all]) => <span key={state}><StatusMark of={state} />{all.length} {state}</span>)}</div>
          <Button class="small" icon="result" onClick={showResult}>Result</Button>
        </div>
        <Graph run={run} path={path} shown={shown} />
      </section>
      <Timeline run={run} path={path} shown={shown} />
    </div>
  );
}
