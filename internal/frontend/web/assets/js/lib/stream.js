// Follows server-sent events with fetch, which unlike EventSource can carry a token.

import { ApiError, request, server } from "./api.js";
import { pause } from "./pace.js";

// A connection with not even a heartbeat for this long has died without saying so.
const silence = 30_000;
// A browser has six connections to a server, so a tab out of sight gives its own up.
const hiddenGrace = 2_000;

/** Tells the page's frame whether the stream holds. */
export const connection = {
  /** @type {(state: "" | "live" | "lost") => void} */
  changed: () => {},
};

/**
 * @typedef {object} Follower
 * @property {AbortSignal} signal
 * @property {string} [cursor] where to start; each reconnection goes on from the last frame
 * @property {(data: any) => void} each
 * @property {() => void} opened is called at each connection
 * @property {(error: ApiError) => void} [failed] is told why the stream has ended for good
 */

/** @param {string} path @param {Follower} follower */
export async function follow(path, follower) {
  const { signal } = follower;
  if (server.saved) return;
  signal.addEventListener("abort", () => connection.changed(""));
  let wait = 0;
  while (!signal.aborted) {
    const began = Date.now();
    try {
      await read(path, follower);
    } catch (error) {
      if (error instanceof ApiError && (["log_corrupt", "run_not_found", "run_removed"].includes(error.code) || [400, 401, 403, 404].includes(error.status))) {
        connection.changed("");
        return follower.failed?.(error);
      }
    }
    if (signal.aborted) return;
    connection.changed("lost");
    wait = Date.now() - began > 5000 ? 100 : Math.min(2 * wait + 100, 3000);
    await pause(wait, signal);
    while (document.hidden && !signal.aborted) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
    }
  }
}

/** Reads one connection to its end. @param {string} path @param {Follower} follower */
async function read(path, follower) {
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
    connection.changed("live");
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

/** @param {string} frame @param {Follower} follower */
function deliver(frame, follower) {
  const lines = frame.split("\n");
  /** @param {string} name */
  const field = (name) => lines.find((line) => line.startsWith(`${name}:`))?.slice(name.length + 1).trim();
  const text = field("data");
  if (!text) return;
  const data = JSON.parse(text);
  if (field("event") === "error") throw new ApiError(data.error ?? data);
  follower.cursor = field("id") ?? follower.cursor;
  follower.each(data);
}
