// Turns a transcript's entries into rows. To show a new type of event, add it to kinds.

/** @import { IconName } from "../ui/icons.js" */
/** @import { Tone } from "../ui/parts.js" */
/** @import { Session } from "./sessions.js" */
import { server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, excerpt, offset, short, tokens } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { disclosure, problem, verbatim } from "../ui/parts.js";
import { isSkillCall, skillRow, toolRow } from "./calls.js";
import { enforcementKinds } from "./enforcement.js";
import { by, line, named } from "./lines.js";
import { loadDetail } from "./loads.js";
import { showStep } from "./step.js";
import { textOf } from "./text.js";

/**
 * @typedef {{entry: Entry, result?: Entry, load?: Entry, read?: Entry, first: boolean}} Row a call holds the events that answer it
 * @typedef {{run: Run, path: string, sessions: Map<string, Session>, opened: Set<number>, marked: number, current: number, mixed: boolean, quote?: string}} Context
 * @typedef {{icon: IconName, tone?: Tone, body: Child}} Look
 * @typedef {(data: any, row: Row, context: Context, awaited: boolean) => Look} Kind
 */

/** @param {Entry[]} entries */
export function gather(entries) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Map<string, Row>} */
  const calls = new Map();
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

const bookkeeping = new Set(["agent/created", "session/claimed", "agent/mounted", "delegation/active", "model/settings", "model/reserved", "model/estimated", "output/saved"]);

/** @param {string} speaker @param {Child} aside @param {Child[]} content */
const speech = (speaker, aside, ...content) => h("div", "speech", h("div", "speaker", h("b", "", speaker), aside), content);

/** @param {Entry} entry @param {Context} context */
const seen = (entry, { run }) =>
  entry.data.request && !server.saved && action("small quiet seen", [icon("eye"), "What the model saw"], () => showStep(run, entry.cursor));

/** @type {Record<string, string>} */
const sources = { task: "Task", user: "Message", notice: "Notice from Remit" };

/** @type {Record<string, string>} */
const staleCauses = {
  compaction: "the conversation was compacted", narrowing: "the tools were narrowed", withdrawal: "a skill was withdrawn",
  model: "another model wrote it", rejected: "the provider refused it",
};

/** @type {Record<string, Kind>} */
const kinds = {
  ...enforcementKinds,

  "run/started": (d) => line("play", ["Run started", by(d), d.workspace?.path && [" in ", h("span", "mono", d.workspace.path)]]),
  "run/resumed": (d) => line("play", ["Run resumed", by(d)]),
  "run/interrupted": () => line("paused", "Run interrupted", "warn"),
  "run/stop-requested": (d) => line("stop", ["Stop requested", by(d)], "warn"),
  "run/cancelled": (d) => line("off", ["Run cancelled", by(d)]),
  "run/completed": () => line("done", "Run completed", "good"),
  "run/failed": (d) => line("failed", "Run failed", "bad", problem(d)),
  "run/sealed": (d) => line("shield", `Sealed: ${count(Object.keys(d.heads ?? {}).length, "session")} signed`),

  "delegation/reserved": (d, _, c) => line("root", [named(d, c), " delegated to ", h("b", "", d.agentId), d.step && ` as step ${d.step.id}`, by(d)]),
  "delegation/frozen": (d, _, c) => line("shield", [named(d, c), ` frozen with ${count(d.skills ?? 0, "skill")}`, d.legacy && " (legacy)"]),
  "delegation/active": (d, _, c) => line("dot", [named(d, c), " is active"]),
  "delegation/resumed": (d, _, c) => line("play", [named(d, c), " resumed", by(d), d.model && ` with ${d.model}`]),
  "delegation/message": (d, { entry }, c) => line("person", ["Message for ", named(d, c), d.actor && ` from ${d.actor}`], undefined, textOf(entry, c, "prose")),
  "delegation/cancel-requested": (d, _, c) => line("stop", ["Cancellation of ", named(d, c), " requested", by(d)], "warn"),
  "delegation/cancelled": (d, _, c) => line("off", [named(d, c), " cancelled"]),
  "delegation/completed": (d, _, c) => line("done", [named(d, c), " completed"], "good"),
  "delegation/failed": (d, _, c) => line("failed", [named(d, c), " failed"], "bad", problem(d)),

  "agent/created": (d) => line("dot", ["Session opened for ", d.agentId, d.manifest && [", manifest ", h("span", "mono", short(d.manifest))]]),
  "session/claimed": (d) => line("dot", ["Claimed by ", h("span", "mono", d.worker ?? d.owner), d.sandbox && `, sandbox ${d.sandbox}`]),
  "session/released": (d) => line("paused", `Left for another worker: ${d.message}`),
  "output/saved": (d) => line("file", `Saved ${d.partial ? "part of " : ""}/output, for a worker that may take over`),
  "delegation/waiting": (d) => line("waiting", d.reason ? `${d.delegationId} waits, since ${d.reason}` : `A worker can now take ${d.delegationId}`),
  "run/waiting": (d) => line("waiting", `No server can go on with the run: ${d.message}`),
  "agent/mounted": (d) => line("dot", `Mounted ${count(d.skills ?? 0, "skill")} and the tools ${(d.tools ?? []).join(", ")}`),

  "user/message": (d, { entry }, c) => {
    const kind = d.source?.kind;
    if (kind === "skill-catalog") {
      const title = h("span", "muted", `Catalog of ${count(d.source.entries?.length ?? 0, "granted skill")}`);
      return { icon: "skill", body: disclosure(title, () => textOf(entry, c, "verbatim")) };
    }
    if (kind === "skill") return { icon: "skill", body: disclosure(h("span", "muted", "Instructions of the activated skills"), () => textOf(entry, c, "verbatim")) };
    return { icon: kind === "notice" ? "info" : "person", body: h("div", "given", speech(sources[kind] ?? kind ?? "Message", undefined, textOf(entry, c, "prose"))) };
  },
  "assistant/message": (d, { entry }, c) => {
    const thoughts = (d.reasoning ?? []).map((/** @type {{text: string}} */ part) => part.text).join("\n\n").trim();
    const facts = [d.calls?.length && count(d.calls.length, "call"), d.usage && tokens(d.usage), d.stop && d.stop !== "done" && `stopped: ${d.stop}`];
    return {
      icon: "agent",
      tone: "busy",
      body: speech(c.sessions.get(entry.session)?.agent ?? "Model", [h("span", "muted grow clip", facts.filter(Boolean).join(" · ")), seen(entry, c)],
        thoughts && disclosure(h("span", "muted", "Reasoning"), () => h("p", "prose muted", thoughts)), d.text && textOf(entry, c, "prose")),
    };
  },
  "model/retry": (d, { entry }, c) =>
    line("repeat", [`Request ${d.attempt ?? ""} failed, and is sent again after ${duration(d.waitMs ?? 0)}`, seen(entry, c)], "warn", problem(d, "warn")),
  "turn/ended": (d, { entry }, c) => d.error
    ? line("failed", ["Turn failed", seen(entry, c)], "bad", problem(d.error))
    : line("result", ["Turn ended", d.output?.files?.length > 0 && `, leaving ${excerpt(d.output.files.join(", "))}`]),

  "tool/call": (d, row, c, awaited) => (isSkillCall(d) ? skillRow : toolRow)(row, c, awaited),
  "tool/result": (_, row, c) => toolRow({ ...row, result: row.entry }, c, false),
  "tool/code-dispatch-start": (d) => line("terminal", ["Call from within a program: ", h("span", "mono", d.name)]),
  "tool/code-dispatch": (_, row, c) => toolRow({ ...row, result: row.entry }, c, false),
  "skill/loaded": (_, row, c) => skillRow({ ...row, load: row.entry }, c, false),
  "skill/load-failed": (_, row, c) => skillRow({ ...row, load: row.entry }, c, false),
  "skill/read": (d) => line("file", ["Skill ", h("b", "", d.name), ` read: ${loadDetail(d)}`]),
  "skill/withdrawn": (d) => line("off", ["Skill ", h("b", "", d.name), " withdrawn", by(d), d.reason && `: ${d.reason}`], "warn"),
  "skill/reinstated": (d) => line("repeat", ["Skill ", h("b", "", d.name), " reinstated"]),
  "tools/narrowed": (d) => line("shield", [d.skills?.length ? `Tools narrowed by ${d.skills.join(", ")} to ` : "Tools are now ", h("span", "mono", (d.tools ?? []).join(", ") || "none")]),

  "context/compacting": (d, { entry }, c) =>
    line("repeat", [d.reason === "context-full" ? "Compacting: the model refused the request for its length" : "Compacting: the conversation is near the model's window", seen(entry, c)], "warn"),
  "context/reasoning-dropped": (d) => line("narrow", `Earlier reasoning is no longer sent, since ${staleCauses[d.reason] ?? d.reason}`),
  "context/compacted": (d, { entry }, c) => ({
    icon: "file",
    body: disclosure(h("span", "muted", d.outline ? `Earlier steps replaced by a list of their calls (${d.outline})` : "Earlier steps replaced by a summary"),
      () => [textOf(entry, c, "verbatim", (data) => data.summary), h("p", "", seen(entry, c))]),
  }),
};

/** @param {Entry} entry @returns {Look} */
const unknown = ({ type, data }) =>
  ({ icon: "dot", body: disclosure(h("span", "mono muted", type), () => verbatim(JSON.stringify(data, null, 2))) });

/** @param {Row} row @param {Context} context @param {boolean} awaited whether a missing result may still come */
export function renderRow(row, context, awaited) {
  const { entry } = row;
  let look;
  try {
    look = Object.hasOwn(kinds, entry.type) ? kinds[entry.type]?.(entry.data ?? {}, row, context, awaited) : undefined;
  } catch {
    // Data of a shape that this release does not know must not cost the reader the other rows.
  }
  look ??= unknown(entry);
  const held = [...new Set([entry.n, row.result?.n, row.load?.n, row.read?.n])].filter(Boolean);
  const quiet = bookkeeping.has(entry.type);
  const classes = ["row", quiet && "bookkeeping", row.first && "first", held.includes(context.marked) && "marked", entry.n === context.current && "current"];
  const session = context.sessions.get(entry.session);
  return h("li", { class: classes.filter(Boolean).join(" "), "data-type": entry.type, "data-n": held.join(" ") },
    h("time", { datetime: entry.time, title: `${entry.time}, ${entry.type}, event ${entry.seq} of its session` }, offset(entry.time, context.run.startedAt)),
    context.mixed && h("span", { class: "whose mono", title: session?.agent }, session?.name ?? entry.session.slice(0, 6)),
    h("span", `mark ${look.tone ?? "plain"}`, icon(look.icon)),
    h("div", "row-body", look.body));
}
