// Sends a delegation a message, or cancels it.

/** @import { Watch } from "./watch.js" */
import { post } from "../lib/api.js";
import { h, paint } from "../lib/dom.js";
import { action, form, submit, toast } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { card, padded } from "../ui/parts.js";
import { makeSecrets } from "../ui/secrets.js";
import { isWorking } from "../ui/status.js";

/** The form is built once, so that a live run never takes away what is being typed. @param {Watch} watch @param {string} path the delegation's route in the API */
export function makeMessageCard(watch, path) {
  let working = false;
  const text = h("textarea", { name: "message", rows: 3, required: true, "aria-label": "Message", placeholder: "Ask a question, or give it more to do." });
  const help = h("p", "muted small");
  const buttons = h("div", "buttons");
  const secrets = makeSecrets(false);
  const send = async () => {
    const queued = working;
    await secrets.supply((values) => post(`${path}/message`, { text: text.value.trim(), secrets: values }));
    secrets.clear();
    text.value = "";
    toast(queued ? "The message is queued." : "The agent has a new turn.");
    watch.refresh();
  };
  /** @param {Delegation} d */
  const askToCancel = (d) =>
    ask(`Cancel ${d.id}?`, h("p", "", "The agent stops, and its commands are ended. The rest of the run goes on."), "Cancel delegation", async () => {
      await post(`${path}/cancel`);
      watch.refresh();
    }, "danger");

  return {
    node: watch.maySteer && card("Message", undefined, padded(form([text, help, secrets.node], buttons, send))),
    /** @param {Delegation} d */
    draw(d) {
      working = isWorking(d);
      paint(help, working, () => (working ? "The agent reads it before its next request." : "The agent gets a new turn, with the skills that were frozen for it."));
      paint(buttons, working, () => [working && action("", "Cancel delegation", () => askToCancel(d)), submit(working ? "Send" : "Resume")]);
    },
  };
}
