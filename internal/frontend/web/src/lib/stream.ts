// Follows server-sent events with fetch, which unlike EventSource can carry a token.

import { ApiError, request, server } from "./api";
import { pause } from "./pace";
import { Store } from "./store";

// A connection with not even a heartbeat for this long has died without saying so.
const silence = 30_000;
// A browser has six connections to a server, so a tab out of sight gives its own up.
const hiddenGrace = 2_000;

export const connection = new Store<"" | "live" | "lost">("");

interface Follower {
  signal: AbortSignal;
  /** Where to start. Each reconnection goes on from the last frame. */
  cursor?: string;
  each: (notice: Notice) => void;
  /** Is called at each connection. */
  opened: () => void;
  /** Is told why the stream has ended for good. */
  failed?: (error: ApiError) => void;
}

const isFinal = ({ failure, status }: ApiError) => ["log_corrupt", "run_not_found", "run_removed"].includes(failure.code) || [400, 401, 403, 404].includes(status);

export async function follow(path: string, follower: Follower) {
  const { signal } = follower;
  if (server.saved) return;
  signal.addEventListener("abort", () => connection.set(""));
  let wait = 0;
  while (!signal.aborted) {
    const began = Date.now();
    try {
      await read(path, follower);
    } catch (error) {
      if (error instanceof ApiError && isFinal(error)) {
        connection.set("");
        return follower.failed?.(error);
      }
    }
    if (signal.aborted) return;
    connection.set("lost");
    wait = Date.now() - began > 5000 ? 100 : Math.min(2 * wait + 100, 3000);
    await pause(wait, signal);
    while (document.hidden && !signal.aborted) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
    }
  }
}

/** Reads one connection to its end. */
async function read(path: string, follower: Follower) {
  const ended = new AbortController();
  const signal = AbortSignal.any([follower.signal, ended.signal]);
  let heard = Date.now();
  let seen = Date.now();
  const watchdog = setInterval(() => {
    if (!document.hidden) seen = Date.now();
    if (Date.now() - heard > silence || Date.now() - seen > hiddenGrace) ended.abort();
  }, 1000);
  // A page that is kept for the Back button has its timers stopped, but would keep its connection.
  addEventListener("pagehide", () => ended.abort(), { signal });
  try {
    const response = await request(path, { signal, headers: follower.cursor ? { "Last-Event-ID": follower.cursor } : {} });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    connection.set("live");
    follower.opened();
    let rest = "";
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      heard = Date.now();
      const frames = (rest + chunk.value).split("\n\n");
      rest = frames.pop() ?? "";
      for (const frame of frames) deliver(frame, follower);
    }
  } finally {
    clearInterval(watchdog);
    ended.abort();
  }
}

function deliver(frame: string, follower: Follower) {
  const lines = frame.split("\n");
  const field = (name: string) => lines.find((line) => line.startsWith(`${name}:`))?.slice(name.length + 1).trim();
  const text = field("data");
  if (!text) return;
  const data = JSON.parse(text);
  if (field("event") === "error") throw new ApiError(data.error ?? data);
  follower.cursor = field("id") ?? follower.cursor;
  follower.each(data);
}
