// A transcript's entries by their number. Only those that are asked for are ever fetched.

import { get, params } from "../lib/api.js";

const mostFetched = 500;
const mostKept = 5000;
const readAhead = 50;

export class Entries {
  /** @type {Map<number, Entry>} */
  #kept = new Map();
  total = 0;

  /** @param {string} path the run's @param {string | undefined} session @param {AbortSignal} signal */
  constructor(path, session, signal) {
    /** @param {number} from @param {number} limit */
    this.fetch = async (from, limit) => {
      /** @type {Transcript} */
      const page = await get(`${path}/transcript${params({ session, from, limit })}`, signal);
      this.total = page.total;
      for (const entry of page.entries ?? []) this.#kept.set(entry.n, entry);
    };
  }

  /** Learns the total, and with it fetches up to limit of the entries that are new. @param {number} limit */
  grow(limit) {
    return this.fetch(this.total + 1, limit);
  }

  /** @param {number} from @param {number} to */
  async range(from, to) {
    if (this.#kept.size > mostKept) for (const n of this.#kept.keys()) if (n < from || n > to) this.#kept.delete(n);
    const found = [];
    for (let n = from; n <= to; n++) {
      if (!this.#kept.has(n)) await this.fetch(n, Math.min(mostFetched, to - n + readAhead));
      const entry = this.#kept.get(n);
      if (!entry) throw new Error(`The server did not send event ${n} of ${this.total}.`);
      found.push(entry);
    }
    return found;
  }
}
