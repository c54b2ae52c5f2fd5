// The text of an engagement, and what the server makes of it before anything runs.

import { failureOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, modelName } from "../lib/format.js";
import { ruleFacts, waitsText } from "../run/terms.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { callout, facts, field, problem, verbatim } from "../ui/parts.js";

const sample = `objective: Review the shop before its release.
scope:
  allow: ["staging.shop.example:443"]
budget: {tokens: 2M, time: 2h}
steps:
  - {id: code, agent: code-review, task: Review the login.}`;

/** @param {Preview} preview */
function previewed({ workspace, sandbox, model, rules, steps = [], agents }) {
  /** @param {string} id */
  const nameOf = (id) => steps.find((step) => step.delegation === id)?.id ?? id;
  return [callout("good", "The engagement can run. Nothing has started."), facts([
    ["Workspace", h("span", "mono", workspace)],
    ["Model", model && modelName(model)],
    ["Sandbox", sandbox],
    ...ruleFacts(rules),
    steps.length
      ? ["Steps", steps.map((step) => h("p", "", h("b", "", step.id), ` ${step.agentId} `, h("span", "muted", waitsText(step, nameOf))))]
      : ["Agents", count(agents?.length ?? 0, "agent")],
  ])];
}

/** @param {() => Promise<Preview>} preview */
export function makeEngagement(preview) {
  const outcome = h("div", { class: "stack checked", role: "status" });
  const text = h("textarea", { name: "engagement", class: "mono", rows: 10, required: true, wrap: "off", spellcheck: "false", placeholder: sample, oninput: () => fill(outcome) });

  /** Shows a failure, and selects the line that it names. @param {Failure} failure */
  const refuse = (failure) => {
    const [, n, cause] = /^engagement:(\d+): (.*)$/s.exec(failure.message) ?? [];
    if (!n) return fill(outcome, problem(failure));
    const lines = text.value.split("\n");
    const line = lines[Number(n) - 1] ?? "";
    const start = lines.slice(0, Number(n) - 1).reduce((sum, each) => sum + each.length + 1, 0);
    fill(outcome, problem({ code: failure.code, hint: failure.hint, message: `Line ${n}: ${cause}` }), verbatim(h("span", "muted", `${n}  `), line));
    text.focus();
    text.setSelectionRange(start, start + line.length);
  };
  const check = async () => {
    const checked = text.value;
    if (!text.reportValidity()) return;
    try {
      const answer = await preview();
      if (text.value === checked) fill(outcome, previewed(answer));
    } catch (error) {
      if (text.value === checked) refuse(failureOf(error));
    }
  };
  return {
    text,
    node: h("div", "form", field("Engagement", text, "Its YAML. Paths start from the server's workspace."), h("div", "bar", action("small", [icon("shield"), "Check"], check)), outcome),
  };
}
