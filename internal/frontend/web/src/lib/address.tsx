// The address of a view: a path on a server, and a fragment in an offline page.

import type { HTMLAttributes } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { server } from "./api";
import { Store, useStore } from "./store";
import { plain } from "./visible";

const href = (path: string) => (server.saved ? `#${path}` : path);

/** A visit begins with each link that is followed, even to the same page. */
export const address = new Store({ path: "/", query: new URLSearchParams(), visit: 0 });

export function arrive() {
  const [, path = "", search] = /^([^?]*)(.*)$/s.exec(server.saved ? location.hash.slice(1) : location.pathname + location.search) ?? [];
  address.set({ path: path.replace(/\/+$/, "") || "/", query: new URLSearchParams(search), visit: address.value.visit + 1 });
}

export function go(path: string) {
  history.pushState(null, "", href(path));
  arrive();
}

/** Writes a view's state into its address, without a new visit. */
export function note(values: Record<string, string | number | undefined>) {
  const { path, query: before, visit } = address.value;
  const query = new URLSearchParams(before);
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, String(value));
    else query.delete(name);
  }
  if (String(query) === String(before)) return;
  history.replaceState(null, "", href(query.size ? `${path}?${query}` : path));
  address.set({ path, query, visit });
}

export const useQuery = (name: string) => useStore(address).query.get(name) ?? "";

export function useTitle(title: string) {
  useLayoutEffect(() => {
    document.title = plain(`${title} · Remit`);
  }, [title]);
}

export function Link({ to, children, ...rest }: { to: string } & Omit<HTMLAttributes<HTMLAnchorElement>, "role">) {
  const follow = (event: MouseEvent) => {
    if (event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return <a {...rest} href={href(to)} onClick={follow}>{children}</a>;
}
