// The frame around every page, and the choice of a page by its address.

import { useLayoutEffect, useRef } from "preact/hooks";
import { address, Link, useTitle } from "../lib/address";
import { ApiError, failureOf, server } from "../lib/api";
import type { Loaded } from "../lib/hooks";
import { recall, remember } from "../lib/storage";
import { useStore } from "../lib/store";
import { connection } from "../lib/stream";
import { Button, Toasts } from "./actions";
import { dialog, show } from "./dialog";
import { Icon } from "./icons";
import { Empty, Loading, Problem } from "./parts";

export function applyTheme() {
  document.documentElement.dataset.theme = recall("theme");
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (recall("theme") || system) === "dark" ? "light" : "dark";
  remember("theme", next === system ? "" : next);
  applyTheme();
}

export const Brand = () => <><span class="logo"><Icon name="logo" /></span><span class="wordmark">Remit</span></>;

function focusSearch(event: KeyboardEvent) {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || typing || !search) return;
  event.preventDefault();
  search.focus();
}

const errorTitles: Record<string, string> = { log_corrupt: "This run's record is damaged", run_removed: "This run was removed" };

export const notFound = (code: string, message: string) => new ApiError({ code, message }, 404);

export function ErrorPage({ error, retry }: { error: unknown; retry?: () => unknown }) {
  const failure = failureOf(error);
  const missing = error instanceof ApiError && [404, 410].includes(error.status);
  const title = errorTitles[failure.code] ?? (missing ? "Not found" : "This page could not be shown");
  useTitle(title);
  return (
    <div class="page">
      <Empty icon={missing ? "search" : "warning"} title={title}>
        <Problem of={failure} tone={missing ? "plain" : "bad"} />
        <div class="buttons">
          {!missing && retry && <Button onClick={retry}>Try again</Button>}
          <Link to="/" class="button">{server.saved ? "Back to the trace" : "Back to the runs"}</Link>
        </div>
      </Empty>
    </div>
  );
}

/** Stands in for a page until it has had its first answer. */
export const Pending = ({ of }: { of: Loaded<unknown> }) => (of.error ? <ErrorPage error={of.error} retry={of.reload} /> : <div class="page"><Loading /></div>);

export type Route = [RegExp, (visit: number, ...params: string[]) => Child];

function pageAt(routes: Route[], path: string, visit: number) {
  try {
    for (const [pattern, page] of routes) {
      const found = pattern.exec(path);
      if (found) return page(visit, ...found.slice(1).map((part) => decodeURIComponent(part ?? "")));
    }
  } catch {
    // An address with a broken escape names no page either.
  }
  return <ErrorPage error={notFound("page_not_found", "There is no page at this address.")} />;
}

function Connection() {
  const state = useStore(connection);
  return <span class="connection" role="status" data-state={state}>{state === "lost" ? "Reconnecting…" : state ? <span class="wide">Connected</span> : null}</span>;
}

const Opened = () => <>{useStore(dialog)}</>;

export function Shell({ routes, sections = [], children }: Parent & { routes: Route[]; sections?: [path: string, text: string, covers: RegExp][] }) {
  const { path, visit } = useStore(address);
  const main = useRef<HTMLElement | null>(null);
  const first = useRef(visit);
  useLayoutEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useLayoutEffect(() => {
    show(null);
    if (visit === first.current) return;
    main.current?.scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [visit]);
  return (
    <>
      <header class="top">
        <button class="button skip" type="button" onClick={() => main.current?.focus()}>Skip to content</button>
        <Link to="/" class="brand" aria-label="Remit"><Brand /></Link>
        <nav aria-label="Sections">{sections.map(([to, text, covers]) => <Link key={to} to={to} aria-current={covers.test(path) ? "page" : undefined}>{text}</Link>)}</nav>
        <span class="grow" />
        <Connection />
        <Button class="quiet square" icon="theme" aria-label="Switch between light and dark" title="Light or dark" onClick={switchTheme} />
        {children}
      </header>
      <main ref={main} tabIndex={-1}>{pageAt(routes, path, visit)}</main>
      <Opened />
      <Toasts />
    </>
  );
}
