// What can be done to a whole run: verify, export, stop and resume it.

/** @import { Watch } from "./watch.js" */
import { ApiError, get, post, server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { action, download } from "../ui/actions.js";
import { ask, openDialog } from "../ui/dialog.js";
import { effortSelect } from "../ui/effort.js";
import { icon } from "../ui/icons.js";
import { callout, field, later } from "../ui/parts.js";
import { makeSecrets } from "../ui/secrets.js";
import { isWorking } from "../ui/status.js";
import { proof } from "./proof.js";
import { askToShare } from "./shares.js";
import { budgetText } from "./terms.js";

/** @type {Record<string, string>} */
const plans = {
  start: "starts",
  continue: "goes on where it was interrupted",
  record: "has finished, which is left to record",
  retry: "tries its last turn again",
  "new-turn": "gets a new turn",
};

/** @param {Plan} plan */
function planned({ steps }) {
  if (!steps?.length) return h("p", "muted", "Nothing is left unfinished. A message gives the run a new turn.");
  const unknown = steps.flatMap((step) => step.unknownOutcome ?? []);
  return h("div", "stack",
    h("ul", "plan", steps.map((step) => h("li", "", h("b", "", step.delegation ? `${step.delegation} ${step.agentId}` : step.agentId), ` ${plans[step.action] ?? step.action}`))),
    unknown.length > 0 && callout("warn", `${count(unknown.length, "tool call")} started and left no result. None will run again: the model is told that the outcome is unknown.`));
}

/** @param {Watch} watch @param {boolean} [raising] whether a higher budget is what the reader came for */
export function askToResume(watch, raising) {
  const completed = watch.run.status === "completed";
  const message = h("textarea", { name: "message", rows: 3, required: completed, autofocus: !raising });
  const model = h("input", { name: "model", placeholder: watch.run.model, spellcheck: "false" });
  const effort = effortSelect("The run's own");
  const budget = h("input", { name: "budget", placeholder: "tokens=4M requests=500", spellcheck: "false", autocomplete: "off", autofocus: raising });
  const limits = budgetText(watch.run.rules?.budget ?? {});
  const secrets = makeSecrets(false);
  // Each is shown once the server has asked for it.
  const force = h("input", { type: "checkbox", name: "force" });
  const allow = h("input", { type: "checkbox", name: "allow" });
  const forcing = h("label", { class: "check", hidden: true }, force, "There is no later copy");
  const allowing = h("label", { class: "check", hidden: true }, allow, "Let it use them");
  /** @type {string[]} */
  let named = [];
  const plan = async () => {
    /** @type {Plan} */
    const answer = await get(`${watch.path}/plan`);
    secrets.need(answer.secrets ?? []);
    return planned(answer);
  };
  ask(completed ? "Follow up" : "Resume the run", [
    !completed && later(plan),
    field(completed ? "Message" : "Message (optional)", message, completed && "The run takes it as a new turn."),
    field("Model", model, "Leave it empty to keep the run's own."),
    field("Effort", effort),
    limits && field("Budget", budget, `It is now ${limits}. What has been spent still counts.`),
    secrets.node, forcing, allowing,
  ], completed ? "Send" : "Resume", async () => {
    const body = {
      message: message.value.trim() || undefined,
      model: model.value.trim() || undefined,
      effort: effort.value || undefined,
      // A value may have spaces and commas of its own, as "30 minutes" and "4,000" do.
      budget: budget.value.trim().split(/[\s,;]+(?=[\w.]+\s*=)/).filter(Boolean),
      force: force.checked || undefined,
      allow: allow.checked ? named : undefined,
    };
    await secrets.supply((values) => post(`${watch.path}/resume`, { ...body, secrets: values })).catch((error) => {
      if (error instanceof ApiError && error.option?.name === "force") forcing.hidden = false;
      if (error instanceof ApiError && error.option?.name === "allow") [allowing.hidden, named] = [false, error.option.values ?? []];
      throw error;
    });
    watch.refresh();
  });
}

/** @param {Watch} watch */
function askToStop(watch) {
  const meaning = h("p", "", "Every agent stops, and commands that are running are ended. The record is kept, and the run can be resumed.");
  ask("Stop the run?", meaning, "Stop run", async () => {
    await post(`${watch.path}/stop`);
    watch.refresh();
  }, "danger");
}

/** @param {Watch} watch */
function offerExports({ run, path }) {
  /** @param {string} title @param {string} meaning @param {string} route @param {string} suffix */
  const offer = (title, meaning, route, suffix) => h("div", "line",
    h("div", "grow", h("b", "", title), h("p", "sub", meaning)),
    action("", [icon("download"), suffix.toUpperCase()], () => download(`${path}/${route}`, `remit-${run.id.slice(0, 8)}.${suffix}`)));
  openDialog("Export", h("div", "stack",
    offer("A page to read", "Every view of the run, in one file that opens offline.", "trace", "html"),
    offer("The signed record", "Every event and object. Anyone can check it with remit verify.", "export", "zip"),
    callout("plain", "Both hold what the agents read, so share them as you would the workspace.")));
}

/** @param {Watch} watch */
export function runControls(watch) {
  const { run, path } = watch;
  return [
    action("", [icon("shield"), "Verify"], () => openDialog("Verification", proof(path))),
    !server.saved && action("", [icon("download"), "Export"], () => offerExports(watch)),
    watch.mayShare && action("", [icon("person"), "Share"], () => askToShare(watch)),
    watch.maySteer && (isWorking(run)
      ? action("", [icon("stop"), "Stop"], () => askToStop(watch))
      : (run.actions.resume?.possible || run.actions["follow-up"]?.possible) && action(run.status === "completed" ? "" : "primary", [icon("play"), run.status === "completed" ? "Follow up" : "Resume"], () => askToResume(watch))),
  ];
}
