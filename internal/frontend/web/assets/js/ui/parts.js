// The small parts that every page is made of.

/** @import { IconName } from "./icons.js" */
import { link } from "../lib/address.js";
import { failureOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @typedef {"good" | "bad" | "warn" | "busy" | "skill" | "plain"} Tone */

/** @param {Tone} tone @param {Child[]} children */
export const badge = (tone, ...children) => h("span", `badge ${tone}`, children);

/** @param {Tone} tone @param {Child[]} children */
export const callout = (tone, ...children) =>
  h("div", `callout ${tone}`, icon(tone === "good" ? "done" : tone === "bad" || tone === "warn" ? "warning" : "info"), h("div", "", children));

/** @param {Failure} failure @param {Tone} tone */
export const problem = (failure, tone = "bad") =>
  callout(tone, h("p", "prose", failure.message, " ", h("code", "code", failure.code)), failure.hint && h("p", "prose hint", failure.hint));

/** @param {IconName} picture @param {string} title @param {Child[]} children */
export const empty = (picture, title, ...children) =>
  h("div", "empty", h("span", "empty-icon", icon(picture)), h("h2", "", title), children);

export const loading = () =>
  h("div", { class: "loading", role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/** @param {string} title @param {Child} aside @param {Child[]} children */
export const card = (title, aside, ...children) =>
  h("section", { class: "card", "aria-label": title }, h("header", "", h("h2", "", title), h("div", "aside", aside)), children);

/** @param {Child[]} children */
export const padded = (...children) => h("div", "padded", children);

/** @param {string} text */
export const nothing = (text) => h("p", "nothing", text);

/** A list of names and values, without those that have none. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h("dl", "facts", pairs.map(([name, value]) => (value || value === 0) && h("div", "", h("dt", "", name), h("dd", "", value))));

/** Text kept exactly as it is. It may scroll, so the keyboard can reach it. @param {Child[]} text */
export const verbatim = (...text) => h("pre", { class: "verbatim", tabindex: 0 }, text);

/** Content that is built only when it is first opened. @param {Child} summary @param {() => Child} render */
export function disclosure(summary, render, open = false) {
  const body = h("div", "disclosed", open && render());
  const ontoggle = () => body.firstChild || fill(body, render());
  return h("details", { open, ontoggle }, h("summary", "", icon("forward"), summary), body);
}

/** A place that shows what is being fetched, or why it could not be. @param {() => Promise<Child>} load */
export function later(load) {
  const place = h("div", "later");
  const attempt = async () => {
    fill(place, loading());
    try {
      fill(place, await load());
    } catch (error) {
      fill(place, padded(problem(failureOf(error)), h("button", { class: "button small", type: "button", onclick: attempt }, "Try again")));
    }
  };
  attempt();
  return place;
}

/** @param {string} label @param {[path: string, text: Child, current: boolean][]} items */
export const tabs = (label, items) =>
  h("nav", { class: "tabs", "aria-label": label }, items.map(([path, text, current]) => link(path, { "aria-current": current && "page" }, text)));

/** @param {string} name @param {[heading: string, className?: string][]} columns @param {HTMLElement} body */
export const table = (name, columns, body) =>
  h("table", { class: "table", "aria-label": name },
    h("thead", "", h("tr", "", columns.map(([heading, className]) => h("th", { class: className, scope: "col" }, heading)))), body);

/** The key "/" leads to it. @param {string} label @param {string} value @param {(value: string) => void} changed */
export function searchBox(label, value, changed) {
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: () => changed(input.value.trim()) });
  input.value = value;
  return h("label", "search", icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
}

/** @param {string} label @param {[value: string, text: string][]} options @param {string} value @param {(value: string) => void} [changed] */
export function select(label, options, value, changed) {
  /** @type {HTMLSelectElement} */
  const element = h("select", { "aria-label": label, onchange: () => changed?.(element.value) },
    options.map(([each, text]) => Object.assign(h("option", "", text), { value: each, selected: each === value })));
  return element;
}

/** @param {string} label @param {HTMLElement} control @param {Child} [help] */
export const field = (label, control, help) => h("label", "field", h("span", "", label), control, help && h("small", "", help));
