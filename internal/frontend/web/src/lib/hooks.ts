// Fetching, and the passing of time.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { get } from "./api";
import { coalesce } from "./pace";
import { sharing } from "./store";

export interface Loaded<T> {
  /** The last answer. It stays while the next is on its way, and if that fails. */
  data?: T;
  error?: unknown;
  reload: () => Promise<void>;
}

/** The signal ends when the component leaves, or one of deps changes. */
export function useSignal(deps: unknown[] = []) {
  const controller = useMemo(() => new AbortController(), deps);
  useLayoutEffect(() => () => controller.abort(), [controller]);
  return controller.signal;
}

/** Loads now, and again whenever one of deps changes. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, deps: unknown[], rest?: number): Loaded<T> {
  const [state, setState] = useState<{ data?: T; error?: unknown }>({});
  const latest = useRef(load);
  latest.current = load;
  const signal = useSignal();
  const reload = useMemo(() => coalesce(async () => {
    const answer = await latest.current(signal);
    setState((was) => {
      const data = sharing(was.data, answer);
      return data === was.data && !was.error ? was : { data };
    });
  }, signal, (error) => setState(({ data }) => ({ data, error })), rest), []);
  useLayoutEffect(() => void reload(), deps);
  return { ...state, reload };
}

export const useGet = <T>(path: string, ...deps: unknown[]) => useLoad((signal) => get<T>(path, signal), [path, ...deps]);

/** Does the work now and then, while the page is in sight and ms is not false. */
export function useEvery(ms: number | false, work: () => unknown) {
  const latest = useRef(work);
  latest.current = work;
  useEffect(() => {
    const timer = ms && setInterval(() => document.hidden || latest.current(), ms);
    return () => clearInterval(timer || undefined);
  }, [ms]);
}

/** Draws the component again at that pace. */
export function useNow(ms: number | false) {
  const [, tick] = useState(0);
  useEvery(ms, () => tick(Date.now()));
  return Date.now();
}
