// What a run's status does not say: why it stands still or fell short, and what would move it.

import { useEffect } from "preact/hooks";
import { Link } from "../lib/address";
import { server } from "../lib/api";
import { count } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Button } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { Callout, Problem } from "../ui/parts";
import { useSecrets } from "../ui/secrets";
import { RaiseButton } from "./resume";
import { lacksWorker } from "./terms";
import type { Watch } from "./watch";

function SupplySecrets({ watch }: { watch: Watch }) {
  const plan = useGet<Plan>(`${watch.path}/plan`);
  const secrets = useSecrets(true);
  useEffect(() => void (plan.data && secrets.need(plan.data.secrets ?? watch.run.secrets)), [plan.data]);
  return <Ask title="Supply the secrets" verb="Go on" onSubmit={() => secrets.post(`${watch.path}/resume`, {}).then(watch.refresh)}>{secrets.fields}</Ask>;
}

const Stranded = ({ watch, why }: { watch: Watch; why: Failure }) => why.code !== "secret_required" ? <Problem of={why} tone="warn" /> : (
  <Callout tone="warn">
    <div class="bar">
      <p class="grow">The server that held this run's secrets has gone, and they are never stored. The run waits until they are given again.</p>
      {watch.maySteer && <Button class="primary small" icon="key" onClick={() => show(<SupplySecrets watch={watch} />)}>Supply the secrets</Button>}
    </div>
  </Callout>
);

export function Alerts({ watch }: { watch: Watch }) {
  const { run, failure } = watch;
  const unmet = run.delegations.filter(lacksWorker).map((d) => d.reason);
  return (
    <div class="alerts" role="alert">
      {/* A server that does not answer is already shown as a lost connection. */}
      {failure && failure.code !== "server_unreachable" && <Problem of={failure} />}
      {run.stranded && <Stranded watch={watch} why={run.stranded} />}
      {run.warnings?.map(({ code, message }) => (
        <Callout key={code} tone="warn"><div class="bar"><p class="grow">{message}.</p>{code === "budget_exhausted" && <RaiseButton watch={watch} />}</div></Callout>
      ))}
      {[...new Set(unmet)].map((reason) => (
        <Callout key={reason} tone="warn">
          {count(unmet.filter((other) => other === reason).length, "delegation waits", "delegations wait")}, since {reason}. {!server.saved && <Link to="/workers">See the workers</Link>}
        </Callout>
      ))}
      {server.saved?.cut && <Callout tone="warn">To keep this page small, it leaves out {server.saved.cut.join("; ")}. The run's export has everything.</Callout>}
    </div>
  );
}
