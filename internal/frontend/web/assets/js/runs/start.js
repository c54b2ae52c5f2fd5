// The form that starts a run.

import { go } from "../lib/address.js";
import { get, post, server, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask } from "../ui/dialog.js";
import { effortSelect } from "../ui/effort.js";
import { field, select } from "../ui/parts.js";
import { makeSecrets } from "../ui/secrets.js";
import { makeEngagement } from "./engagement.js";

// crypto.randomUUID is missing from a page that is served over plain HTTP to another machine.
const newKey = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16)).join("-");

export async function askForRun() {
  /** @type {{agents: Agent[]}} */
  const { agents } = await get("/agents");
  const usable = agents.filter((each) => each.status === "active").map((each) => /** @type {[string, string]} */ ([each.id, each.id]));
  const objective = h("textarea", { name: "objective", rows: 4, required: true, autofocus: true, placeholder: "Review the shop before its release." });
  const agent = select("Agent", [["", "The root chooses and delegates"], ...usable], "");
  const model = h("input", { name: "model", placeholder: server.user.model || "PROVIDER/NAME", spellcheck: "false" });
  const effort = effortSelect("The default");
  const workspace = h("input", { name: "workspace", placeholder: server.user.workspace, spellcheck: "false" });
  const secrets = makeSecrets(true);
  const engagement = makeEngagement(() => secrets.supply((values) => post("/preview", { ...order(), secrets: values })));
  const plain = h("div", "form", field("Objective", objective), field("Agent", agent));

  /** @param {string} kind */
  const choose = (kind) => {
    // A required field that is only hidden would still keep the form from being sent.
    plain.hidden = objective.disabled = kind === "engagement";
    engagement.node.hidden = engagement.text.disabled = kind !== "engagement";
  };
  choose("objective");
  const order = () => ({
    ...(plain.hidden ? { engagement: engagement.text.value } : { objective: objective.value.trim(), agent: agent.value || undefined }),
    model: model.value.trim() || undefined,
    effort: effort.value || undefined,
    workspace: workspace.value.trim() || undefined,
  });

  // Sending the same form again, after an answer was lost, must not start a second run.
  const sent = { body: "", key: "" };
  ask("New run", [
    field("Start from", select("Start from", [["objective", "An objective"], ["engagement", "An engagement, with rules and steps"]], "objective", choose)),
    plain,
    engagement.node,
    field("Model", model, server.user.model ? "Leave it empty for the default." : "The server has no default, so name one, unless the agent names its own."),
    field("Effort", effort, "How hard the model thinks, for each agent that does not set its own."),
    field("Workspace", workspace, "A folder on the server. Agents can read it, and change it only if an engagement says so."),
    secrets.node,
  ], "Start run", async () => {
    const body = order();
    if (sent.body !== JSON.stringify(body)) Object.assign(sent, { body: JSON.stringify(body), key: newKey() });
    const run = await secrets.supply((values) => post("/runs", { ...body, secrets: values }, { "Idempotency-Key": sent.key }));
    go(url`/runs/${run.id}`);
  });
}
