// Keeps a run's view current. The server folds the events; the stream only says when to ask again,
// so a page can neither miss an event nor count one twice.

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { failureOf, get, mayAdminister, mayOperate, server, url } from "../lib/api";
import { type Loaded, useEvery, useLoad, useSignal } from "../lib/hooks";
import { Store } from "../lib/store";
import { follow } from "../lib/stream";
import { isWorking } from "../ui/status";

// These change the graph or ask for an answer. The rest only move counters, which can wait a moment.
const urgent = /^(run|delegation|skill|approval|finding|scope)\//;

export interface Watch {
  run: Run;
  /** The run's address, which is also its route in the API. */
  path: string;
  /** Absent for an admin. */
  access?: Access;
  maySteer: boolean;
  /** Whether the reader may do this, and the run allows it now. */
  may: (action: "stop" | "narrow" | "resume" | "follow-up" | "message" | "raise-budget") => boolean;
  /** Why the view may be out of date. */
  failure?: Failure;
  refresh: () => Promise<void>;
  /** Is set whenever the run may have new events. */
  events: Store<undefined>;
}

export function useWatch(ref: string): [Watch | undefined, Loaded<unknown>] {
  const start = useRef<{ id: string; cursor: string } | undefined>(undefined);
  const behind = useRef(false);
  const events = useMemo(() => new Store(undefined), []);
  const [ended, setEnded] = useState<unknown>(undefined);
  const signal = useSignal();
  const shared = !mayAdminister() && !server.saved;
  const access = useLoad(async (signal) => (shared ? get<Access>(url`/runs/${start.current?.id ?? ref}/shares`, signal) : null), []);
  const view = useLoad(async (signal) => {
    behind.current = false;
    // The cursor is taken first, so that whatever the view lacks comes after it.
    const { cursor } = start.current ?? (await get<Transcript>(url`/runs/${ref}/transcript?limit=0`, signal));
    const run = await get<Run>(url`/runs/${start.current?.id ?? ref}`, signal);
    start.current ??= { id: run.id, cursor };
    return run;
  }, [], 60);
  const { data: run, reload: refresh } = view;
  const path = url`/runs/${run?.id ?? ""}`;

  useEffect(() => {
    let connections = 0;
    const changed = (now: boolean) => {
      events.set(undefined);
      behind.current = true;
      if (now) refresh();
    };
    // What was asked for as the last connection broke may never have come.
    const opened = () => connections++ > 0 && changed(true);
    if (run) follow(`${path}/events`, { signal, cursor: start.current?.cursor, failed: setEnded, opened, each: (event) => changed(urgent.test(event.type)) });
  }, [run?.id]);
  useEvery(500, () => behind.current && refresh());
  // These change with no event: a killed process, a deadline that no process waits for, and a share.
  const held = run?.delegations.some((d) => d.approvals?.at(-1)?.verdict === "pending");
  useEvery(!server.saved && !!run && (held ? 1000 : (isWorking(run) || !!view.error) && 5000), refresh);
  useEvery(shared && !!run && !ended && 1500, access.reload);

  if (!run || access.data === undefined) return [undefined, view.error || !access.error ? view : access];
  const maySteer = mayOperate() && access.data?.right !== "read" && !ended;
  const trouble = ended ?? view.error;
  return [{
    run, path, refresh, events, maySteer, access: access.data ?? undefined, failure: trouble ? failureOf(trouble) : undefined,
    may: (action) => maySteer && !!run.actions[action]?.possible,
  }, view];
}
