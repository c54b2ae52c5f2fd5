// Whether a run's record holds: its chains, objects, snapshots and seal.

import { get, server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { callout, facts, later } from "../ui/parts.js";

/** @param {Verification} found */
function verdict(found) {
  if (!found.ok) {
    return callout("bad", h("b", "", "The record is damaged."),
      found.damage?.map((damage) => h("p", "prose", `Event ${damage.seq} of session ${damage.session.slice(0, 8)}: ${damage.reason}`)));
  }
  if (found.open) return callout("plain", h("b", "", "Intact so far. "), "The run has not finished, so no seal says that it is complete.");
  return callout("good", h("b", "", "Verified. "), "Every chain, object and snapshot is intact, and the seal holds.");
}

/** @param {Replayed} found */
const replayed = (found) =>
  callout(found.ok ? "good" : "bad", `${number(found.matched)} of ${count(found.requests, "request")} rebuilt to the recorded digest.`,
    !!found.foreign && ` Another program made ${number(found.foreign)} more, and left no digest.`);

/** @param {string} path the run's route in the API @param {AbortSignal} [signal] */
export function proof(path, signal) {
  return later(async () => {
    /** @type {Verification} */
    const found = await get(`${path}/verify`, signal);
    const rebuild = action("small", "Rebuild every request", async () => rebuild.replaceWith(replayed(await get(`${path}/replay`))));
    return h("div", "stack proof",
      verdict(found),
      facts([
        ["Events", `${number(found.events)} in ${count(found.sessions, "session")}`],
        ["Objects", number(found.objects)],
        ["Snapshots", number(found.snapshots)],
        ["Signed by", found.signer && h("span", "mono", found.signer)],
      ]),
      server.saved
        ? h("p", "muted small", "This was checked when the page was saved. A page proves nothing by itself: ask for the run's export, and check it with ", h("code", "", "remit verify"), ".")
        : found.ok && rebuild);
  });
}
