// The transcript: a window on a run's events, or on one session's, that can follow or replay them.

import { note } from "../lib/address.js";
import { ApiError, failureOf, server } from "../lib/api.js";
import { fill, h, paint, sync } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { coalesce } from "../lib/pace.js";
import { action } from "../ui/actions.js";
import { empty, problem } from "../ui/parts.js";
import { isWorking } from "../ui/status.js";
import { knownCall } from "./calls.js";
import { Entries } from "./entries.js";
import { runFrame } from "./frame.js";
import { makePlayer } from "./player.js";
import { gather, renderRow } from "./rows.js";
import { makeSessionList, sessionsOf } from "./sessions.js";
import { showStep } from "./step.js";
import { watchRun } from "./watch.js";

const pageSize = 150;
const mostShown = 900;

/** @param {URLSearchParams} query @param {string} name */
const numberIn = (query, name) => Math.max(0, Number.parseInt(query.get(name) ?? "", 10) || 0);

/** @param {Visit} visit @returns {Promise<Page>} */
export async function transcriptPage(visit) {
  const { query, signal } = visit;
  const watch = await watchRun(visit);
  const chosen = query.get("session") ?? "";
  const session = sessionsOf(watch.run).find((s) => s.name === chosen);
  if (chosen && !session) throw new ApiError({ code: "session_not_found", message: `This run has no session "${chosen}".` }, 404);

  const entries = new Entries(watch.path, session?.id, signal);
  let stale = false;
  await entries.grow(0);

  // The window shows entries from..to. In a replay, at is the last that has happened yet.
  const marked = Math.min(numberIn(query, "n"), entries.total);
  const quote = watch.run.findings?.find(({ id }) => id === query.get("evidence"))?.evidence.find((each) => each.session === session?.id && each.seq === marked)?.quote;
  let at = numberIn(query, "at") < entries.total ? numberIn(query, "at") : 0;
  let to = at || Math.min(entries.total, marked ? marked + pageSize / 2 : isWorking(watch.run) ? entries.total : pageSize);
  let from = Math.max(1, to - pageSize + 1);
  let toEnd = at > 0 || (!marked && isWorking(watch.run));
  /** @type {Entry[]} */
  let shown = [];

  const rows = h("ol", { class: "rows", "aria-label": "Events" });
  const above = h("div", "foot");
  const below = h("div", "foot");
  const trouble = h("div", { class: "alerts", role: "alert" });
  const scroller = h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Transcript" }, above, rows, below);
  const sessions = makeSessionList(watch.path, chosen);
  /** @type {Set<number>} */
  const opened = new Set(marked ? [marked] : []);
  const atBottom = () => scroller.isConnected && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;

  /** @param {number} first @param {number} last */
  const move = (first, last) => {
    from = Math.max(1, first);
    to = Math.min(at || entries.total, last);
    update();
  };
  const earlier = () => move(from - pageSize, Math.min(to, from - pageSize + mostShown));
  const later = () => move(Math.max(from, to + pageSize - mostShown), to + pageSize);
  /** @param {number} n */
  const seek = (n) => {
    at = n < entries.total ? n : 0;
    toEnd = true;
    move(n - pageSize + 1, n);
  };
  const player = makePlayer(seek, signal);
  // Browsers refuse a page that changes its address as often as a slider moves.
  const notePlace = coalesce(async () => note({ at }), { signal, rest: 250, failed: () => {} });

  const draw = () => {
    const { run, path } = watch;
    const follow = toEnd || (to === entries.total && isWorking(run) && atBottom());
    const context = { run, path, opened, marked, quote, sessions: new Map(sessionsOf(run).map((s) => [s.id, s])), mixed: !session, current: at };
    const awaited = at > 0 || (to === entries.total && isWorking(run));
    sync(rows, gather(shown), (row) => row.entry.n, (row) => renderRow(row, context, awaited),
      (row) => [row.result?.n ?? awaited, row.load?.n, row.read?.n, row.first, row.entry.n === at, context.sessions.has(row.entry.session), knownCall(row.entry, context)?.outcome]);
    paint(above, from, () => from > 1 && action("small", `Show earlier (${count(from - 1, "event")})`, earlier));
    const left = (at || entries.total) - to;
    paint(below, [left, at, entries.total === 0], () => [
      entries.total === 0 && empty("waiting", "Nothing here yet", h("p", "", "This session has no events.")),
      left > 0 && action("small", `Show later (${count(left, "event")})`, later),
      (left > 0 || at > 0) && action("small quiet", at ? "Leave the replay" : "Go to the end", () => seek(entries.total)),
    ]);
    player.set(at || entries.total, entries.total);
    sessions.draw(run, at ? shown.at(-1) : undefined);
    if (follow) scroller.scrollTop = scroller.scrollHeight;
  };

  const load = async () => {
    if (stale) {
      stale = false;
      const known = entries.total;
      const following = !at && to === known;
      await entries.grow(following ? pageSize : 0).catch((error) => {
        stale = true;
        throw error;
      });
      // Rows are never taken from under a reader who has scrolled up.
      if (following && !at && to === known && (atBottom() || entries.total - from < mostShown)) {
        toEnd ||= atBottom();
        to = entries.total;
        if (to - from >= mostShown) from = to - 2 * pageSize;
      }
    }
    const [first, last] = [from, to];
    const found = await entries.range(first, last);
    if (first !== from || last !== to) return;
    shown = found;
    notePlace();
    fill(trouble);
    draw();
    toEnd &&= !scroller.isConnected;
  };
  const update = coalesce(load, { signal, failed: (error) => fill(trouble, problem(failureOf(error)), action("small", "Try again", update)) });

  await load();
  watch.onEvent = () => {
    stale = true;
    return update();
  };
  watch.show(() => shown.at(-1)?.n === to && draw());
  const everything = h("input", { type: "checkbox", checked: query.has("all"), onchange: () => {
    rows.classList.toggle("everything", everything.checked);
    note({ all: everything.checked ? 1 : 0 });
  } });
  rows.classList.toggle("everything", everything.checked);

  const body = h("div", "transcript", sessions.node, h("div", "conversation",
    h("div", "bar pane-bar", sessions.menu, player.node, h("label", "check", everything, "Bookkeeping")), trouble, scroller));
  return runFrame(watch, "Transcript", body, () => {
    if (session?.delegation) sessions.node.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    if (toEnd) scroller.scrollTop = scroller.scrollHeight;
    else (rows.querySelector(".quoted") ?? rows.querySelector(".marked"))?.scrollIntoView({ block: "center" });
    toEnd = false;
    const step = query.get("step");
    if (step && !server.saved) showStep(watch.run, step);
  });
}
