// Turns a transcript's entries into rows.

import { useErrorBoundary, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { joined, offset } from "../lib/format";
import { indented } from "../lib/json";
import { Icon } from "../ui/icons";
import { Fold, Verbatim } from "../ui/parts";
import { isSkillCall, knownCall } from "./calls";
import { kinds } from "./kinds";
import type { Context, Kind, Row } from "./lines";

const bookkeeping = new Set(["agent/created", "session/claimed", "agent/mounted", "delegation/active", "model/settings", "model/reserved", "model/estimated", "output/saved", "http/response", "http/message"]);

export function gather(entries: Entry[]) {
  const rows: Row[] = [];
  const calls = new Map<string, Row>();
  for (const entry of entries) {
    const { session, type, data } = entry;
    const call = type === "tool/result" ? calls.get(`${session}:${data.call}`) : undefined;
    const loader = type.startsWith("skill/load") && data.invocation === "model" ? calls.get(`${session}:skill`) : undefined;
    const reader = type === "skill/read" ? calls.get(`${session}:skill`) : undefined;
    if (call && !call.result) call.result = entry;
    else if (reader && !reader.read) reader.read = entry;
    else if (loader && !loader.load) loader.load = entry;
    else {
      const row = { entry, first: rows.findLast((other) => !bookkeeping.has(other.entry.type))?.entry.session !== session };
      rows.push(row);
      if (type === "tool/call") calls.set(`${session}:${entry.seq}`, row);
      if (type === "tool/call" && isSkillCall(data)) calls.set(`${session}:skill`, row);
    }
  }
  return rows;
}

const unknown: Kind = (data, { entry }) => ({ icon: "dot", body: <Fold summary={<span class="mono muted">{entry.type}</span>}>{() => <Verbatim>{indented(data)}</Verbatim>}</Fold> });

interface Placed { row: Row; context: Context; awaited: boolean }

function Line({ row, context, awaited, kind }: Placed & { kind: Kind }) {
  const { entry } = row;
  const held = [...new Set([entry.n, row.result?.n, row.load?.n, row.read?.n])].filter(Boolean);
  const marked = held.includes(context.marked);
  const element = useRef<HTMLLIElement | null>(null);
  useLayoutEffect(() => void (marked && element.current?.scrollIntoView({ block: "center" })), []);
  const { icon, tone = "plain", body } = kind(entry.data ?? {}, row, context, awaited);
  const session = context.sessions.get(entry.session);
  return (
    <li ref={element} class={joined(["row", bookkeeping.has(entry.type) && "bookkeeping", row.first && "first", marked && "marked", entry.n === context.current && "current"], " ")}
      data-type={entry.type} data-n={held.join(" ")}>
      <time dateTime={entry.time} title={`${entry.time}, ${entry.type}, event ${entry.seq} of its session`}>{offset(entry.time, context.run.startedAt)}</time>
      {context.mixed && <span class="whose mono" title={session?.agent}>{session?.name ?? entry.session.slice(0, 6)}</span>}
      <span class={`mark ${tone}`}><Icon name={icon} /></span>
      <div class="row-body">{body}</div>
    </li>
  );
}

export function RowView(placed: Placed) {
  const { row, context, awaited } = placed;
  const { entry } = row;
  // Data of a shape that this release does not know must not cost the reader the other rows.
  const [failed] = useErrorBoundary();
  const kind = (!failed && Object.hasOwn(kinds, entry.type) && kinds[entry.type]) || unknown;
  return useMemo(() => <Line key={kind} {...placed} kind={kind} />,
    [kind, row.result?.n ?? awaited, row.load?.n, row.read?.n, row.first, entry.n === context.current, context.sessions.has(entry.session), knownCall(entry, context)?.outcome]);
}
