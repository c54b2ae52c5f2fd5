// State that lives outside any one component.

import { useLayoutEffect, useState } from "preact/hooks";

export class Store<T> {
  #listeners = new Set<(value: T) => void>();
  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  listen(listener: (value: T) => void) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>) {
  const [, show] = useState(store.value);
  useLayoutEffect(() => {
    show(store.value);
    return store.listen(show);
  }, [store]);
  return store.value;
}

/** Returns now, with the very parts of before that it still has, so that what shows them need not be drawn again. */
export function sharing<T>(before: unknown, now: T): T {
  if (!before || !now || typeof before !== "object" || typeof now !== "object" || Array.isArray(before) !== Array.isArray(now)) return now;
  const [old, next] = [before, now] as [Record<string, unknown>, Record<string, unknown>];
  let same = Object.keys(old).length === Object.keys(next).length;
  for (const key of Object.keys(next)) {
    next[key] = sharing(old[key], next[key]);
    same &&= next[key] === old[key];
  }
  return same ? (before as T) : now;
}
