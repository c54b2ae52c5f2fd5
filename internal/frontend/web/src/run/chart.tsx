// When each delegation worked, as bars on one axis, with a mark for each attempt to load a skill.

import { Link } from "../lib/address";
import { server } from "../lib/api";
import { duration } from "../lib/format";
import { useNow } from "../lib/hooks";
import { isWorking, lookOf } from "../ui/status";
import type { Drawn } from "./graph";
import { outcomeLook } from "./loads";

// With more bars than this, they shrink to an overview with no names.
const mostNamed = 8;
// More marks than this on one bar would only cover each other.
const mostMarks = 40;

/** Places are in percent of the axis. A bar has a span for each turn. */
interface Bar { d: Delegation; spans: { from: number; to: number; tone: Tone }[]; marks: { at: number; tone: Tone }[] }

function barOf(d: Delegation, start: number, length: number): Bar {
  const place = (time: string | undefined) => (time ? Math.min(100, Math.max(0, Math.round((1000 * (Date.parse(time) - start)) / length) / 10)) : 0);
  const calls = d.skillCalls ?? [];
  return {
    d,
    spans: (d.turns ?? [d]).map(({ startedAt, endedAt, status }) =>
      ({ from: place(startedAt), to: !endedAt && isWorking(d) ? 100 : place(endedAt ?? calls.at(-1)?.time ?? startedAt), tone: lookOf(status ?? d.status)[0] })),
    marks: calls.slice(0, mostMarks).map((call) => ({ at: place(call.time), tone: outcomeLook(call.outcome)[0] })),
  };
}

const Lane = ({ path, bar: { d, spans, marks } }: { path: string; bar: Bar }) => (
  <Link to={`${path}/${d.id}`} class="lane" data-of={d.id} tabIndex={-1} title={`${d.id} ${d.agentId}: ${d.status}`}>
    <span class="clip">{d.agentId}</span>
    <span class="track">
      {spans.map(({ from, to, tone }) => <span class={`span ${tone}`} style={{ "--from": `${from}%`, "--to": `${to}%` }} />)}
      {marks.map(({ at, tone }) => <i class={tone} style={{ "--from": `${at}%` }} />)}
    </span>
  </Link>
);

/** One path for each colour, since hundreds of elements would be slow to move as the run grows. */
function Overview({ bars }: { bars: Bar[] }) {
  const paths = new Map<string, string>();
  const add = (kind: string, part: string) => paths.set(kind, (paths.get(kind) ?? "") + part);
  for (const [y, { spans, marks }] of bars.entries()) {
    for (const { from, to, tone } of spans) add(`bars ${tone}`, `M${from} ${y + 0.1}H${Math.max(to, from + 0.4)}v.8H${from}z`);
    for (const { at, tone } of marks) add(`marks ${tone}`, `M${at} ${y + 0.5}h0`);
  }
  // Marks lie over bars, and among each a failure over the rest.
  const layer = (kind: string) => 2 * Number(kind.startsWith("marks")) + Number(kind.endsWith("bad"));
  return (
    <svg class="overview" viewBox={`0 0 100 ${bars.length}`} preserveAspectRatio="none" aria-hidden="true">
      {[...paths].sort(([a], [b]) => layer(a) - layer(b)).map(([kind, d]) => <path key={kind} class={kind} d={d} />)}
    </svg>
  );
}

/** latest is the time of the last thing that happened. */
export function Chart({ run, path, shown, latest }: Drawn & { latest?: string }) {
  const now = useNow(isWorking(run) && !server.saved && 1000);
  const start = Date.parse(run.startedAt ?? "");
  const length = Math.max(isWorking(run) ? Date.parse(server.saved?.savedAt ?? "") || now : 0, Date.parse(run.endedAt ?? "") || 0, Date.parse(latest ?? "") || 0) - start;
  if (shown.length === 0 || !(length > 0)) return null;
  const bars = shown.map((d) => barOf(d, start, length));
  return (
    <div class="chart" aria-hidden="true">
      <div class="axis"><span>0</span><span>{duration(length / 2)}</span><span>{duration(length)}</span></div>
      {bars.length > mostNamed ? <Overview bars={bars} /> : bars.map((bar) => <Lane key={bar.d.id} path={path} bar={bar} />)}
    </div>
  );
}
