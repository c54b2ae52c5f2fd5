// The part of a transcript that is shown. Only the entries that are asked for are ever fetched.

import { get, params } from "../lib/api";

export const pageSize = 150;
const mostShown = 900;
const mostFetched = 500;
const mostKept = 5000;
const readAhead = 50;

export interface Shown {
  entries: Entry[];
  from: number;
  to: number;
  total: number;
}

export class Window {
  #kept = new Map<number, Entry>();
  #total = 0;
  #from = 0;
  /** Infinity while it follows the run. */
  #to = 0;
  /** In a replay, the last entry that has happened yet. */
  at = 0;
  /** Is set when the run may have new events. */
  stale = true;

  /** first says, given the total, where the window is to end when it opens. */
  constructor(private path: string, private session: string | undefined, private first: (total: number) => { to: number; at: number }) {}

  async #fetch(from: number, limit: number, signal: AbortSignal) {
    const page = await get<Transcript>(`${this.path}/transcript${params({ session: this.session, from, limit })}`, signal);
    this.#total = page.total;
    for (const entry of page.entries ?? []) this.#kept.set(entry.n, entry);
  }

  #move(from: number, to: number) {
    this.#from = Math.max(1, from);
    this.#to = this.at ? Math.min(this.at, to) : to >= this.#total ? Infinity : to;
  }

  earlier() {
    this.#move(this.#from - pageSize, Math.min(this.#to, this.#from - pageSize + mostShown));
  }

  later() {
    this.#move(Math.max(this.#from, this.#to + pageSize - mostShown), this.#to + pageSize);
  }

  seek(n: number, replay = n < this.#total) {
    this.at = replay ? n : 0;
    this.#move(n - pageSize + 1, replay ? n : Infinity);
  }

  /** Rows are never taken from under a reader who is not at the bottom. */
  async load(atBottom: () => boolean, signal: AbortSignal): Promise<Shown> {
    if (this.stale) {
      this.stale = false;
      await this.#fetch(this.#total + 1, this.#to === Infinity ? pageSize : 0, signal).catch((error) => {
        this.stale = true;
        throw error;
      });
    }
    if (!this.#from) {
      const { to, at } = this.first(this.#total);
      this.at = at;
      this.#move(to - pageSize + 1, to);
    }
    if (this.#to === Infinity && this.#total - this.#from >= mostShown) {
      if (atBottom()) this.#from = this.#total - 2 * pageSize;
      else this.#to = this.#from + mostShown - 1;
    }
    const [from, total] = [this.#from, this.#total];
    const to = Math.min(this.#to, total);
    if (this.#kept.size > mostKept) for (const n of this.#kept.keys()) if (n < from || n > to) this.#kept.delete(n);
    const entries = [];
    for (let n = from; n <= to; n++) {
      if (!this.#kept.has(n)) await this.#fetch(n, Math.min(mostFetched, to - n + readAhead), signal);
      const entry = this.#kept.get(n);
      if (!entry) throw new Error(`The server did not send event ${n} of ${this.#total}.`);
      entries.push(entry);
    }
    return { entries, from, to, total };
  }
}
