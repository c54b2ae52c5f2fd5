// The parts that a transcript's rows are made of.

import { useState } from "preact/hooks";
import { Link, note } from "../lib/address";
import { get, server, url } from "../lib/api";
import { Button } from "../ui/actions";
import { show } from "../ui/dialog";
import type { IconName } from "../ui/icons";
import { Markdown } from "../ui/markdown";
import { Verbatim } from "../ui/parts";
import { Fork } from "./fork";
import type { Session } from "./sessions";

/** A call holds the events that answer it. */
export interface Row { entry: Entry; result?: Entry; load?: Entry; read?: Entry; first: boolean }
export interface Context { run: Run; path: string; sessions: Map<string, Session>; marked: number; current: number; mixed: boolean; quote?: string; maySteer?: boolean }
export interface Look { icon: IconName; tone?: Tone; body: Child }
/** awaited says whether a missing result may still come. */
export type Kind = (data: Data, row: Row, context: Context, awaited: boolean) => Look;

/** One quiet line. */
export const line = (icon: IconName, text: Child, tone?: Tone, more?: Child): Look => ({ icon, tone, body: <><p class="aside-line">{text}</p>{more}</> });

export const named = ({ delegationId }: { delegationId: string }, { path }: Context) => <Link to={path + url`/${delegationId}`} class="mono">{delegationId}</Link>;

/** The entry's route in the API. */
export const entryPath = (entry: Entry, { path }: Context) => path + url`/sessions/${entry.session}/events/${entry.seq}`;

export const seen = (entry: Entry) => entry.data.request && !server.saved && <Button class="small quiet seen" icon="eye" onClick={() => note({ step: entry.cursor })}>What the model saw</Button>;

export function forkHere({ session, seq }: Entry, { run, maySteer }: Context) {
  const d = run.delegations.find(({ sessionId }) => sessionId === session);
  return maySteer && d?.snapshot?.manifest && <Button class="small quiet" icon="root" onClick={() => show(<Fork run={run} delegation={d.id} seq={seq} />)}>Fork from here</Button>;
}

/** The text of an entry, with the way to the rest of it where the transcript has cut it. With no pick, it is prose. */
export function Text({ entry, context, pick }: { entry: Entry; context: Context; pick?: (data: Data) => Child }) {
  const [whole, setWhole] = useState<Entry | undefined>(undefined);
  const { data } = whole ?? entry;
  return (
    <>
      {pick ? <Verbatim>{pick(data)}</Verbatim> : <Markdown text={String(data.text)} />}
      {entry.clipped && !whole && <p class="cut">Long text is cut here. {!server.saved && <Button class="small" onClick={() => get<Entry>(entryPath(entry, context)).then(setWhole)}>Show all</Button>}</p>}
    </>
  );
}

export const text = (data: Data) => data.text;
