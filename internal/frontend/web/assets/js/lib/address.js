// The address of a view: a path on a server, and a fragment in an offline page.

import { server } from "./api.js";
import { h } from "./dom.js";

/** @param {string} path */
const href = (path) => (server.saved ? `#${path}` : path);

export function here() {
  const path = server.saved ? location.hash.slice(1) : location.pathname + location.search;
  const [, pathname = "", search] = /^([^?]*)(.*)$/s.exec(path) ?? [];
  return { path: pathname.replace(/\/+$/, "") || "/", query: new URLSearchParams(search) };
}

/** @param {string} path */
export function go(path) {
  history.pushState(null, "", href(path));
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Writes a view's state into its address, without a new visit. @param {Record<string, string | number | undefined>} values */
export function note(values) {
  const { path, query } = here();
  const before = String(query);
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, String(value));
    else query.delete(name);
  }
  if (String(query) !== before) history.replaceState(null, "", href(query.size ? `${path}?${query}` : path));
}

/** @param {string} path @param {string | Props} props @param {Child[]} children */
export function link(path, props, ...children) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(path);
  };
  return h("a", { ...(typeof props === "string" ? { class: props } : props), href: href(path), onclick }, children);
}
