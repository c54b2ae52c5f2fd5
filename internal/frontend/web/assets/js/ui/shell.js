// The frame around every page, and the choice of a page by its address.

import { here, link } from "../lib/address.js";
import { ApiError, failureOf, server } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { recall, remember } from "../lib/storage.js";
import { connection } from "../lib/stream.js";
import { plain } from "../lib/visible.js";
import { action, toasts } from "./actions.js";
import { icon } from "./icons.js";
import { empty, loading, problem } from "./parts.js";
import { tick } from "./status.js";

export function applyTheme() {
  document.documentElement.dataset.theme = recall("theme");
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (recall("theme") || system) === "dark" ? "light" : "dark";
  remember("theme", next === system ? "" : next);
  applyTheme();
}

export const brand = () => [h("span", "logo", icon("logo")), h("span", "wordmark", "Remit")];

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || typing || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
}

/** @type {Record<string, string>} */
const errorTitles = { log_corrupt: "This run's record is damaged", run_removed: "This run was removed" };

/** @param {unknown} error @param {() => void} retry @returns {Page} */
function errorPage(error, retry) {
  const failure = failureOf(error);
  const missing = error instanceof ApiError && [404, 410].includes(error.status);
  const title = errorTitles[failure.code] ?? (missing ? "Not found" : "This page could not be shown");
  const ways = h("div", "buttons", !missing && action("", "Try again", retry), link("/", "button", server.saved ? "Back to the trace" : "Back to the runs"));
  return { title, node: h("div", "page", empty(missing ? "search" : "warning", title, problem(failure, missing ? "plain" : "bad"), ways)) };
}

/** @param {Route[]} routes @param {AbortSignal} signal */
async function open(routes, signal) {
  const { path, query } = here();
  for (const [pattern, page] of routes) {
    const found = pattern.exec(path);
    if (found) return page({ params: found.slice(1).map(decodeURIComponent), query, signal });
  }
  throw new ApiError({ code: "page_not_found", message: "There is no page at this address." }, 404);
}

/**
 * Shows the frame, and in it the page for each address, until the signal ends.
 * @param {Route[]} routes @param {[path: string, text: string, covers: RegExp][]} sections @param {Child} corner @param {AbortSignal} [signal]
 */
export function showShell(routes, sections, corner, signal) {
  const main = h("main", { tabindex: -1 }, h("div", "page", loading()));
  const nav = h("nav", { "aria-label": "Sections" });
  const state = h("span", { class: "connection", role: "status" });
  connection.changed = (now) => {
    state.dataset.state = now;
    fill(state, now === "lost" ? "Reconnecting…" : now && h("span", "wide", "Connected"));
  };
  fill(document.body,
    h("button", { class: "button skip", type: "button", onclick: () => main.focus() }, "Skip to content"),
    h("header", "top", link("/", { class: "brand", "aria-label": "Remit" }, brand()), nav, h("span", "grow"), state,
      action({ class: "quiet square", "aria-label": "Switch between light and dark", title: "Light or dark" }, icon("theme"), switchTheme), corner),
    main, toasts);

  /** @type {AbortController | undefined} */
  let visit;
  const show = async () => {
    const first = !visit;
    visit?.abort();
    const mine = new AbortController();
    visit = mine;
    for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
    fill(nav, sections.map(([path, text, covers]) => link(path, { "aria-current": covers.test(here().path) && "page" }, text)));
    main.ariaBusy = "true";
    let failed = false;
    const page = await open(routes, mine.signal).catch((error) => {
      failed = true;
      return errorPage(error, show);
    });
    if (mine.signal.aborted) return;
    if (failed) mine.abort();
    main.ariaBusy = null;
    main.replaceChildren(page.node);
    document.title = plain(`${page.title} · Remit`);
    if (!first) {
      main.scrollTo(0, 0);
      main.focus({ preventScroll: true });
    }
    page.shown?.();
  };
  const clock = setInterval(tick, 1000);
  signal?.addEventListener("abort", () => {
    visit?.abort();
    clearInterval(clock);
  });
  addEventListener("popstate", show, { signal });
  addEventListener("keydown", focusSearch, { signal });
  show();
}
