// Buttons and forms that ask the server for something, and say what came of it.

/** @import { Tone } from "./parts.js" */
import { failureOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { callout, problem } from "./parts.js";

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/** Good news goes away by itself; a failure waits to be read. @param {string | Failure} news @param {Tone} [tone] */
export function toast(news, tone) {
  const good = typeof news === "string";
  /** @type {HTMLElement} */
  const close = h("button", { class: "button quiet square", type: "button", "aria-label": "Dismiss", onclick: () => element.remove() }, icon("close"));
  const element = h("div", "toast", good ? callout(tone ?? "good", news) : problem(news, tone), close);
  toasts.append(element);
  if (toasts.children.length > 3) toasts.firstElementChild?.remove();
  if (good) setTimeout(() => element.remove(), 5000);
}

/**
 * Runs work unless it is already running. The control is not disabled, which would take its focus.
 * @param {HTMLElement} control @param {() => unknown} work @param {(failure: Failure) => void} failed
 */
async function once(control, work, failed) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    failed(failureOf(error));
  } finally {
    control.ariaBusy = null;
  }
}

/** @param {string | Props} props classes besides "button", or attributes @param {Child} content @param {() => unknown} work */
export function action(props, content, work) {
  const all = typeof props === "string" ? { class: props } : props;
  /** @type {HTMLButtonElement} */
  const button = h("button", { ...all, class: `button ${all.class ?? ""}`, type: "button", onclick: () => once(button, work, toast) }, content);
  return button;
}

/** Where the way out is an option that the form offers, names its control in place of the flag. @param {Failure} failure @param {HTMLFormElement} within */
function withControl(failure, within) {
  const { code, cause, option } = failure;
  const control = option && within.elements.namedItem(option.name);
  const label = control instanceof HTMLElement && control.closest("label:not([hidden])");
  if (!option || !cause || !label) return failure;
  return { code, message: cause, hint: option.advice.replace("{}", () => `“${(label.querySelector("span") ?? label).textContent}”`) };
}

/** A form that shows its own failure. Ctrl+Enter sends it from a text area. @param {Child} fields @param {Child} buttons @param {() => unknown} work */
export function form(fields, buttons, work) {
  const outcome = h("div", { role: "alert" });
  const element = h("form", "form", fields, outcome, h("div", "buttons", buttons));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(outcome);
    once(element, work, (failure) => fill(outcome, problem(withControl(failure, element))));
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}

/** @param {Child} content */
export const submit = (content, kind = "primary") => h("button", { class: `button ${kind}`, type: "submit" }, content);

/** Saves bytes under a type that no browser would run. @param {Blob} content @param {string} name */
export function save(content, name) {
  const address = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

/** @param {string} path @param {string} name */
export const download = async (path, name) => save(await (await request(path)).blob(), name);
