// The rows of tool calls and of skill loads.

import { useLayoutEffect, useRef } from "preact/hooks";
import { get, request, server } from "../lib/api";
import { duration, excerpt, short } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { Button } from "../ui/actions";
import { show } from "../ui/dialog";
import { Badge, Fetched, Fold, Nothing, Verbatim } from "../ui/parts";
import { Viewer } from "../ui/viewer";
import { argumentsOf, gist, readable } from "./arguments";
import { type Context, entryPath, type Look, type Row, Text, text } from "./lines";
import { LoadBadges, loadDetail, outcomeLook } from "./loads";

const legacySearch = "pentester_skill_search";
const legacyTools = ["pentester_skill_load", legacySearch];

export const isSkillCall = ({ name }: { name: string }) => name === "skill" || legacyTools.includes(name);

/** How much of a long result is shown on each side of a quote. */
const around = 20_000;

function Passage({ whole, quote }: { whole: string; quote: string }) {
  const mark = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => void mark.current?.scrollIntoView({ block: "center" }), []);
  const at = whole.indexOf(quote);
  const end = at + quote.length;
  const marked = <mark ref={mark} class="quoted">{quote}</mark>;
  if (at < 0) return <Verbatim>{whole}{"\n…\n"}{marked}</Verbatim>;
  return <Verbatim>{at > around && "…"}{whole.slice(Math.max(0, at - around), at)}{marked}{whole.slice(end, end + around)}{whole.length > end + around && "…"}</Verbatim>;
}

/** A result with the passage that a finding quotes, which may lie past where it is cut, or only in the stored output. */
function Quoted({ result, context, quote }: { result: Entry; context: Context; quote: string }) {
  const found = useLoad(async (signal) => {
    let whole: string = result.data.text ?? "";
    if (!whole.includes(quote) && result.clipped && !server.saved) whole = (await get<Entry>(entryPath(result, context), signal)).data.text;
    if (!whole.includes(quote) && result.data.output && !server.saved) whole = await (await request(`${entryPath(result, context)}/output`, { signal })).text();
    return whole;
  }, []);
  return <Fetched of={found}>{(whole) => <Passage whole={whole} quote={quote} />}</Fetched>;
}

function Call({ row: { entry, result }, context, style = "", children }: Parent & { row: Row; context: Context; style?: string }) {
  const { marked, quote } = context;
  const openOutput = () => result && show(<Viewer name="output.txt" path={`${entryPath(result, context)}/output`} origin="The command's stored output" />);
  return (
    <Fold class={`call ${style}`} summary={children} open={[entry.n, result?.n].includes(marked)}>
      {() => <>
        {entry.data.arguments && <><h3>Arguments</h3><Text entry={entry} context={context} pick={readable} /></>}
        {result && <h3>{result.data.isError ? "Error" : "Result"}</h3>}
        {result && (quote && result.n === marked ? <Quoted result={result} context={context} quote={quote} /> : result.data.text ? <Text entry={result} context={context} pick={text} /> : <Nothing>It is empty.</Nothing>)}
        {result?.data.output && !server.saved && <p class="cut">The model saw only a part. <Button class="small" onClick={openOutput}>Open the full output</Button></p>}
      </>}
    </Fold>
  );
}

export function toolRow(row: Row, context: Context, awaited: boolean): Look {
  const { entry, result } = row;
  const failed = result?.data.isError;
  return {
    icon: failed ? "failed" : "terminal",
    tone: failed ? "bad" : "plain",
    body: (
      <Call row={row} context={context}>
        <b class="mono">{entry.data.name ?? "result"}</b>
        <span class="mono muted clip grow">{entry.type === "tool/result" ? excerpt(entry.data.text ?? "") : gist(entry.data.arguments ?? "")}</span>
        {failed && <Badge tone="bad">{result.data.code || "error"}</Badge>}
        {result ? result !== entry && <span class="took">{duration(Date.parse(result.time) - Date.parse(entry.time))}</span> : awaited && <Badge tone="busy">running</Badge>}
      </Call>
    ),
  };
}

/** Only the run's view knows of the loads before a window, and so whether one repeats any. */
export function knownCall({ session, seq }: Entry, { run, sessions }: Context) {
  const activity = session === run.root?.sessionId ? run.root : sessions.get(session)?.delegation;
  return activity?.skillCalls?.find((call) => call.seq === seq);
}

/** What a skill asks for. Of a secret, only the name is ever on record. */
function needs({ requiredSecrets = [], dependencies = [], warnings = [] }: Pick<SkillCall, "dependencies" | "warnings"> & { requiredSecrets?: { name: string }[] }) {
  return [
    requiredSecrets.length > 0 && `Asks for the ${requiredSecrets.length === 1 ? "secret" : "secrets"} ${requiredSecrets.map((secret) => secret.name).join(", ")}`,
    ...dependencies.map(({ type, value, status, reason }) => `Needs the ${type} ${value}: ${status}${reason ? ` (${reason})` : ""}`),
    ...warnings,
  ].map((need) => need && <p key={need} class="needs">{need}</p>);
}

export function skillRow(row: Row, context: Context, awaited: boolean): Look {
  const { entry, result, load } = row;
  const legacy = entry.type === "tool/call" && legacyTools.includes(entry.data.name) ? entry.data.name : undefined;
  const failed = result?.data.isError || load?.type === "skill/load-failed";
  const known = knownCall(entry, context);
  const settled = failed ? "failed" : legacy === legacySearch ? "searched" : known && known.outcome !== "unanswered" ? known.outcome : "loaded";
  const outcome = result || load ? settled : "unanswered";
  const [tone, icon] = outcomeLook(outcome);
  const name = known?.name ?? load?.data.name ?? argumentsOf(entry.data.arguments)?.name;
  const summary = (
    <>
      <span>{legacy === legacySearch ? "Search " : "Skill "}<b>{(typeof name === "string" && excerpt(name, 80)) || "(no name)"}</b></span>
      <span class="mono muted clip grow">{failed ? (result ?? load)?.data.code : (legacy ?? (loadDetail(known ?? {}) || short(load?.data.revision)))}</span>
      {outcome === "unanswered" && !legacy ? awaited && <Badge tone="busy">loading</Badge> : <LoadBadges call={{ ...load?.data, outcome, legacy }} />}
    </>
  );
  const style = `skill-call ${tone}`;
  const body = entry.type === "tool/call" ? <Call row={row} context={context} style={style}>{summary}</Call> : <div class={`call ${style}`}><div class="summary">{summary}</div></div>;
  return { icon, tone, body: <>{body}{load && needs(load.data)}</> };
}
