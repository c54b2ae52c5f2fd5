// Builds and updates elements. A string only ever becomes a text node.

import { plain, visible } from "./visible.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Props} props class names, or attributes, listeners ("onclick") and CSS variables ("--x")
 * @param {Child[]} children
 */
export function h(tag, props = "", ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props } : props)) {
    if (value === undefined || value === false || value === "") continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : plain(String(value)));
  }
  append(element, children);
  return element;
}

/** A drawing, from its attributes and those of each of its paths. @param {Record<string, string>} attributes @param {Record<string, string>[]} paths */
export function svg(attributes, paths) {
  /** @param {string} tag @param {Record<string, string>} values */
  const make = (tag, values) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(values)) element.setAttribute(name, value);
    return element;
  };
  const drawing = make("svg", attributes);
  drawing.append(...paths.map((path) => make("path", path)));
  return drawing;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(...visible(String(child)));
}

/** @param {Element} within */
const controls = (within) => [...within.querySelectorAll("a, button, input, select, textarea, summary")];

/** Where the focus is among an element's controls, or -1. @param {Element} within */
function focusIn(within) {
  const active = document.activeElement;
  return active && within.contains(active) ? controls(within).indexOf(active) : -1;
}

/** @param {Element} within @param {number} place */
function refocus(within, place) {
  if (place < 0) return;
  const all = controls(within);
  const target = all[Math.min(place, all.length - 1)];
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/** Replaces an element's content, and keeps the keyboard's place in it. @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  const place = focusIn(parent);
  parent.replaceChildren();
  append(parent, children);
  refocus(parent, place);
}

/** @type {WeakMap<Element, string>} */
const stamps = new WeakMap();

/** Fills an element again only if what it shows has changed. @param {Element} parent @param {unknown} state @param {() => Child} render */
export function paint(parent, state, render) {
  const stamp = JSON.stringify(state ?? null);
  if (stamps.get(parent) === stamp) return;
  stamps.set(parent, stamp);
  fill(parent, render());
}

/** @type {WeakMap<Element, Map<string | number, {stamp: string, element: Element}>>} */
const lists = new WeakMap();

/**
 * Makes a list show items. Rows that have not changed are left alone, with their selection and focus.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {(item: Item) => string | number} keyOf
 * @param {(item: Item) => Element} render
 * @param {(item: Item) => unknown} stateOf
 */
export function sync(parent, items, keyOf, render, stateOf = (item) => item) {
  const before = lists.get(parent) ?? new Map();
  const after = new Map();
  for (const item of items) {
    const stamp = JSON.stringify(stateOf(item));
    const old = before.get(keyOf(item));
    const element = old?.stamp === stamp ? old.element : render(item);
    if (old && old.element !== element) {
      const place = focusIn(old.element);
      old.element.replaceWith(element);
      refocus(element, place);
    }
    after.set(keyOf(item), { stamp, element });
  }
  for (const [key, old] of before) if (!after.has(key)) old.element.remove();
  let next = parent.firstElementChild;
  for (const { element } of after.values()) {
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  lists.set(parent, after);
}
