// The transcript: a window on a run's events, or on one session's, that can follow or replay them.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { address, note, useQuery } from "../lib/address";
import { server } from "../lib/api";
import { count } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { Button } from "../ui/actions";
import { Check } from "../ui/fields";
import { Empty, Loading, Trouble } from "../ui/parts";
import { ErrorPage, notFound } from "../ui/shell";
import { isWorking } from "../ui/status";
import { Player } from "./player";
import { gather, RowView } from "./rows";
import { type Session, SessionList, SessionMenu, sessionsOf } from "./sessions";
import { StepDialog } from "./step";
import { shownAt } from "./terms";
import type { Watch } from "./watch";
import { pageSize, Window } from "./window";

const numberIn = (name: string) => Math.max(0, Number.parseInt(address.value.query.get(name) ?? "", 10) || 0);

function Conversation({ watch, sessions, session }: { watch: Watch; sessions: Session[]; session?: Session }) {
  const { run, path } = watch;
  const [everything, step, evidence] = [useQuery("all"), useQuery("step"), useQuery("evidence")];
  const [marked] = useState(numberIn("n"));
  const scroller = useRef<HTMLElement | null>(null);
  const atBottom = () => !!scroller.current && scroller.current.scrollHeight - scroller.current.scrollTop - scroller.current.clientHeight < 60;
  const toEnd = useRef(false);
  const part = useMemo(() => new Window(path, session?.id, (total) => {
    const at = numberIn("at") < total ? numberIn("at") : 0;
    toEnd.current = at > 0 || (!marked && isWorking(run));
    return { at, to: at || Math.min(total, marked ? marked + pageSize / 2 : toEnd.current ? total : pageSize) };
  }), []);
  const last = useRef({ to: -1, total: 0 });
  const loaded = useLoad(async (signal) => {
    const shown = await part.load(atBottom, signal);
    toEnd.current ||= last.current.to === last.current.total && shown.to > last.current.to && atBottom();
    last.current = shown;
    return () => shown; // a function, since nothing of it is worth comparing with the last
  }, []);
  const [, redraw] = useState(0);
  const { entries = [], from = 1, to = 0, total = 0 } = loaded.data?.() ?? {};

  useLayoutEffect(() => watch.events.listen(() => {
    part.stale = true;
    loaded.reload();
  }), []);
  useLayoutEffect(() => {
    if (toEnd.current && loaded.data) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
    toEnd.current &&= !loaded.data;
  }, [loaded.data]);
  useEffect(() => {
    // Browsers refuse a page that changes its address as often as a slider moves.
    const timer = setTimeout(() => loaded.data && note({ at: part.at }), 150);
    return () => clearTimeout(timer);
  }, [part.at, !loaded.data]);

  const then = (move: () => void) => () => {
    move();
    redraw(part.at);
    loaded.reload();
  };
  const seek = (n: number) => then(() => {
    part.seek(n, n < total);
    toEnd.current = true;
  })();
  const byId = useMemo(() => new Map(sessions.map((each) => [each.id, each])), [sessions]);
  const rows = useMemo(() => gather(entries), [entries]);
  const quote = run.findings.find(({ id }) => id === evidence)?.evidence.find((each) => each.session === session?.id && shownAt(each) === marked)?.quote;
  const context = { run, path, marked, quote, sessions: byId, mixed: !session, current: part.at, maySteer: watch.maySteer };
  const awaited = part.at > 0 || (to === total && isWorking(run));
  const left = (part.at || total) - to;
  const choice = { path, sessions, chosen: session?.name ?? "" };
  return (
    <div class="transcript">
      <SessionList {...choice} at={part.at ? entries.at(-1) : undefined} />
      <div class="conversation">
        <div class="bar pane-bar">
          <SessionMenu {...choice} />
          <Player at={part.at || total} total={total} seek={seek} />
          <Check checked={!!everything} onChange={(on) => note({ all: Number(on) })}>Bookkeeping</Check>
        </div>
        {!!loaded.error && <div class="alerts"><Trouble of={loaded.error} /><Button class="small" onClick={loaded.reload}>Try again</Button></div>}
        <section ref={scroller} class="scroll" tabIndex={0} aria-label="Transcript">
          <div class="foot">{from > 1 && <Button class="small" onClick={then(() => part.earlier())}>Show earlier ({count(from - 1, "event")})</Button>}</div>
          {!loaded.data && !loaded.error && <Loading />}
          <ol class={everything ? "rows everything" : "rows"} aria-label="Events">{rows.map((row) => <RowView key={row.entry.n} row={row} context={context} awaited={awaited} />)}</ol>
          <div class="foot">
            {loaded.data && total === 0 && <Empty icon="waiting" title="Nothing here yet"><p>This session has no events.</p></Empty>}
            {left > 0 && <Button class="small" onClick={then(() => part.later())}>Show later ({count(left, "event")})</Button>}
            {(left > 0 || part.at > 0) && <Button class="small quiet" onClick={() => seek(total)}>{part.at ? "Leave the replay" : "Go to the end"}</Button>}
          </div>
        </section>
      </div>
      {step && !server.saved && <StepDialog run={run} cursor={step} />}
    </div>
  );
}

export function TranscriptView({ watch }: { watch: Watch }) {
  const chosen = useQuery("session");
  const sessions = useMemo(() => sessionsOf(watch.run), [watch.run.delegations]);
  const session = sessions.find(({ name }) => name === chosen);
  if (chosen && !session) return <ErrorPage error={notFound("session_not_found", `This run has no session "${chosen}".`)} />;
  return <Conversation watch={watch} sessions={sessions} session={session} />;
}
