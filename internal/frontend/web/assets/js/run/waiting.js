// Why a run on a cluster stands still, and what would move it.

/** @import { Watch } from "./watch.js" */
import { link } from "../lib/address.js";
import { get, post, server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { callout, problem } from "../ui/parts.js";
import { makeSecrets } from "../ui/secrets.js";
import { lacksWorker } from "./terms.js";

/** @param {Watch} watch */
async function askForSecrets(watch) {
  /** @type {Plan} */
  const plan = await get(`${watch.path}/plan`);
  const secrets = makeSecrets(true);
  const first = secrets.need(plan.secrets ?? watch.run.secrets ?? []);
  ask("Supply the secrets", secrets.node, "Go on", async () => {
    await secrets.supply((values) => post(`${watch.path}/resume`, { secrets: values }));
    watch.refresh();
  });
  first?.value.focus();
}

/** The reason of each delegation that no worker can take. @param {Run} run */
export const unmetOf = (run) => run.delegations.filter(lacksWorker).map((d) => d.reason);

/** @param {Watch} watch */
export function waitingNotes(watch) {
  const { stranded } = watch.run;
  const unmet = unmetOf(watch.run);
  return [
    stranded?.code === "secret_required"
      ? callout("warn", h("div", "line", h("p", "grow", "The server that held this run's secrets has gone, and they are never stored. The run waits until they are given again."),
        watch.maySteer && action("primary small", [icon("key"), "Supply the secrets"], () => askForSecrets(watch))))
      : stranded && problem(stranded, "warn"),
    [...new Set(unmet)].map((reason) => {
      const n = unmet.filter((other) => other === reason).length;
      return callout("warn", `${count(n, "delegation waits", "delegations wait")}, since ${reason}. `, !server.saved && link("/workers", "", "See the workers"));
    }),
  ];
}
