// What the model saw at one step: its request, rebuilt from the log and the snapshot.

import { note } from "../lib/address.js";
import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, excerpt, modelName, short } from "../lib/format.js";
import { action, save } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { badge, callout, card, disclosure, later, verbatim } from "../ui/parts.js";
import { readable } from "./calls.js";
import { originNotes } from "./origin.js";

/** @param {ToolSchema[] | null} tools */
export const toolList = (tools) =>
  h("div", "folds", tools?.map((tool) =>
    disclosure([h("b", "mono", tool.name), h("span", "muted clip", excerpt(tool.description))], () => [h("p", "prose", tool.description), verbatim(JSON.stringify(tool.parameters, null, 2))])));

/** @param {Message} message @param {number} i @param {Message[]} all */
function messageFold(message, i, all) {
  const about = excerpt(message.text) || message.calls?.map((call) => call.name).join(", ");
  return disclosure([badge(message.isError ? "bad" : message.role === "assistant" ? "busy" : "plain", message.role), h("span", "muted clip", about)], () => [
    message.reasoning?.map((part) => part.text && [h("h3", "", "Reasoning"), verbatim(part.text)]),
    message.text && verbatim(message.text),
    message.calls?.map((call) => [h("h3", "", `Call of ${call.name}`), verbatim(readable(call))]),
  ], i === all.length - 1);
}

/** @param {Run} run @param {string} cursor of the model's reply */
export function showStep(run, cursor) {
  note({ step: cursor });
  openDialog("What the model saw", later(async () => {
    /** @type {Step} */
    const { step, recorded, rebuilt, request } = await get(url`/runs/${run.id}/replay?at=${cursor}`);
    const messages = request.messages ?? [];
    return h("div", "stack",
      h("div", "bar", h("span", "grow", h("b", "mono", step), h("span", "muted", ` · ${modelName(`${request.model.provider}/${request.model.name}`)}`)),
        action("small", [icon("download"), "JSON"], () => save(new Blob([JSON.stringify(request, null, 2)]), `request-${step.replace(":", "-")}.json`))),
      originNotes(run),
      recorded === rebuilt
        ? callout("good", "Rebuilt from the log and the snapshot. It matches the digest that was recorded, ", h("span", { class: "mono", title: recorded }, short(recorded)), ".")
        : callout("bad", `This is not what was sent: its digest is ${short(rebuilt)}, and ${short(recorded)} was recorded.`),
      card("System prompt", undefined, h("div", "folds", disclosure(h("span", "muted clip", excerpt(request.system)), () => verbatim(request.system)))),
      card("Messages", count(messages.length, "message"), h("div", "folds", messages.map(messageFold))),
      card("Tools", count(request.tools?.length ?? 0, "tool"), toolList(request.tools)));
  }), { wide: true, closed: () => note({ step: "" }) });
}
