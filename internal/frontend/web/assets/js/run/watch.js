// Keeps a run's view current. The server folds the events; the stream only says when to ask again,
// so a page can neither miss an event nor count one twice.

import { failureOf, get, mayAdminister, mayOperate, server, url } from "../lib/api.js";
import { coalesce, every } from "../lib/pace.js";
import { follow } from "../lib/stream.js";
import { isWorking } from "../ui/status.js";

// These change the graph or ask for an answer. The rest only move counters, which can wait a moment.
const urgent = /^(run|delegation|skill|approval|finding|scope)\//;

export class Watch {
  /** @type {(() => void)[]} */
  #views = [];
  #behind = false;
  /** Why the view may be out of date. @type {Failure | undefined} */
  failure;
  /** Is called when the run may have new events. The view is fetched after it, so as not to delay it. @type {() => unknown} */
  onEvent = () => {};

  /** @param {Run} run @param {string} cursor of an event that the view covers @param {AbortSignal} signal @param {Access} [access] unless the reader is an admin */
  constructor(run, cursor, signal, access) {
    this.access = access;
    this.maySteer = mayOperate() && access?.right !== "read";
    this.mayShare = this.maySteer && access?.right !== "steer";
    this.run = run;
    this.cursor = cursor;
    this.signal = signal;
    this.path = url`/runs/${run.id}`;
    this.refresh = coalesce(async () => {
      this.#behind = false;
      this.run = await get(this.path, signal);
      if (this.failure?.code !== "log_corrupt") this.failure = undefined;
      this.#tell();
    }, { signal, failed: this.#failed, rest: 60 });
  }

  /** Follows the run from the cursor, so it can wait until the page is drawn. */
  start() {
    const { signal, cursor } = this;
    let connections = 0;
    /** @param {boolean} now */
    const changed = async (now) => {
      await this.onEvent();
      this.#behind = true;
      if (now) this.refresh();
    };
    follow(`${this.path}/events`, {
      signal,
      cursor,
      failed: this.#failed,
      // What was asked for as the last connection broke may never have come.
      opened: () => connections++ > 0 && changed(true),
      each: (event) => changed(urgent.test(event.type)),
    });
    every(500, signal, () => this.#behind && this.refresh());
    // A run whose process was killed changes with no event.
    every(5000, signal, () => (isWorking(this.run) || this.failure) && this.refresh());
  }

  /** @param {unknown} error */
  #failed = (error) => {
    this.failure = failureOf(error);
    this.#tell();
  };

  #tell() {
    for (const view of this.#views) view();
  }

  /** Calls view now, and after each change. @param {(run: Run) => void} view */
  show(view) {
    this.#views.push(() => view(this.run));
    view(this.run);
  }
}

/** @param {Visit} visit */
export async function watchRun({ params: [id = ""], signal }) {
  // The cursor is taken first, so that whatever the view lacks comes after it.
  const { cursor } = await get(url`/runs/${id}/transcript?limit=0`, signal);
  const [run, access] = await Promise.all([get(url`/runs/${id}`, signal), mayAdminister() || server.saved ? undefined : get(url`/runs/${id}/shares`, signal)]);
  return new Watch(run, cursor, signal, access);
}
