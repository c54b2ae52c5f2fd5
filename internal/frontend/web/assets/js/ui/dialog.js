// Modal dialogs. The browser holds the focus in them, and closes them on Escape.

import { h } from "../lib/dom.js";
import { form, submit } from "./actions.js";
import { icon } from "./icons.js";

/** @param {Child} title @param {Child} content @param {{wide?: boolean, closed?: () => void}} options */
export function openDialog(title, content, { wide, closed } = {}) {
  /** @type {HTMLElement} */
  const close = h("button", { class: "button quiet square", type: "button", "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const heading = h("h2", { id: `dialog-${document.querySelectorAll("dialog").length}` }, title);
  const dialog = h("dialog", { class: wide ? "drawer" : "", "aria-labelledby": heading.id }, h("header", "", heading, close), h("div", "dialog-body", content));
  dialog.addEventListener("close", () => {
    if (dialog.isConnected) closed?.();
    dialog.remove();
  });
  // A stray click must not throw away what was typed, so only a drawer closes on one.
  if (wide) dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form in a dialog, which closes once the work has succeeded. @param {string} title @param {Child} fields @param {string} verb @param {() => unknown} work */
export function ask(title, fields, verb, work, kind = "primary") {
  const back = h("button", { class: "button", type: "button", onclick: () => dialog.close() }, "Not now");
  const dialog = openDialog(title, form(fields, [back, submit(verb, kind)], async () => {
    await work();
    dialog.close();
  }));
}
