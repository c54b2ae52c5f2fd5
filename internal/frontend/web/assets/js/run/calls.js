// The rows of tool calls and of skill loads.

/** @import { Context, Look, Row } from "./rows.js" */
import { server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, excerpt, short } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { badge, disclosure, nothing } from "../ui/parts.js";
import { viewFile } from "../ui/viewer.js";
import { loadBadges, loadDetail, outcomeLook } from "./loads.js";
import { entryPath, textOf } from "./text.js";

const legacySearch = "pentester_skill_search";
const legacyTools = ["pentester_skill_load", legacySearch];

/** @param {{name: string}} call */
export const isSkillCall = ({ name }) => name === "skill" || legacyTools.includes(name);

/** A model's arguments may be anything. @param {string | undefined} raw @returns {Record<string, unknown> | undefined} */
function parse(raw) {
  try {
    const value = JSON.parse(raw ?? "");
    return value && typeof value === "object" && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** What a call is about, in a few words. @param {string} raw */
export function gist(raw) {
  const args = parse(raw);
  if (!args) return excerpt(raw);
  if (Array.isArray(args.tasks)) return excerpt(`${count(args.tasks.length, "task")}: ${[...new Set(args.tasks.map((task) => task?.agent))].join(", ")}`);
  const about = [args.command, args.pattern, args.path, args.url, args.query, args.delegation, args.title, ...Object.values(args)];
  return excerpt(String(about.find((value) => typeof value === "string") ?? ""));
}

/** Arguments by name, with their line breaks as line breaks. @param {{arguments: string}} call */
export function readable(call) {
  const args = parse(call.arguments);
  if (!args) return call.arguments;
  return Object.entries(args).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return [h("span", "muted", `${name}:`), text.includes("\n") ? "\n" : " ", text, "\n"];
  });
}

/** A result's text, with the passage marked that a finding quotes. @param {Entry} result @param {Context} context */
const resultText = (result, context) => textOf(result, context, "verbatim", ({ text }) => {
  const { quote = "", marked } = context;
  const at = quote && result.n === marked ? text.indexOf(quote) : -1;
  return at < 0 ? text : [text.slice(0, at), h("mark", "quoted", quote), text.slice(at + quote.length)];
});

/** @param {Row} row @param {Context} context @param {Child} summary */
function call({ entry, result }, context, summary) {
  const full = result?.data.output && !server.saved && entryPath(result, context);
  // An address may name the result, which shares its call's row.
  if (result && context.opened.delete(result.n)) context.opened.add(entry.n);
  const details = disclosure(summary, () => [
    entry.data.arguments && [h("h3", "", "Arguments"), textOf(entry, context, "verbatim", readable)],
    result && [h("h3", "", result.data.isError ? "Error" : "Result"), result.data.text ? resultText(result, context) : nothing("It is empty.")],
    full && h("p", "cut", "The model saw only this part. ", action("small", "Open the full output", () => viewFile("output.txt", `${full}/output`, "The command's stored output"))),
  ], context.opened.has(entry.n));
  details.className = "call";
  details.addEventListener("toggle", () => (details.open ? context.opened.add(entry.n) : context.opened.delete(entry.n)));
  return details;
}

/** @param {Row} row @param {Context} context @param {boolean} awaited @returns {Look} */
export function toolRow(row, context, awaited) {
  const { entry, result } = row;
  const failed = result?.data.isError;
  const took = result && result !== entry && h("span", "took", duration(Date.parse(result.time) - Date.parse(entry.time)));
  return {
    icon: failed ? "failed" : "terminal",
    tone: failed ? "bad" : "plain",
    body: call(row, context, [
      h("b", "mono", entry.data.name ?? "result"),
      h("span", "mono muted clip grow", entry.type === "tool/result" ? excerpt(entry.data.text ?? "") : gist(entry.data.arguments ?? "")),
      failed && badge("bad", result?.data.code || "error"),
      result ? took : awaited && badge("busy", "running"),
    ]),
  };
}

/** Only the run's view knows of the loads before a window, and so whether one repeats any. @param {Entry} entry @param {Context} context */
export function knownCall({ session, seq }, { run, sessions }) {
  const activity = session === run.root?.sessionId ? run.root : sessions.get(session)?.delegation;
  return activity?.skillCalls?.find((call) => call.seq === seq);
}

/** @param {Row} row @param {Context} context @param {boolean} awaited @returns {Look} */
export function skillRow(row, context, awaited) {
  const { entry, result, load } = row;
  const args = parse(entry.data.arguments) ?? {};
  const legacy = entry.type === "tool/call" && legacyTools.includes(entry.data.name) ? entry.data.name : undefined;
  const failed = result?.data.isError || load?.type === "skill/load-failed";
  const known = knownCall(entry, context);
  const settled = failed ? "failed" : legacy === legacySearch ? "searched" : known && known.outcome !== "unanswered" ? known.outcome : "loaded";
  const outcome = result || load ? settled : "unanswered";
  const [tone, picture] = outcomeLook(outcome);
  const summary = [
    h("span", "", legacy === legacySearch ? "Search " : "Skill ", h("b", "", excerpt(String(known?.name ?? load?.data.name ?? args.name ?? ""), 80) || "(no name)")),
    h("span", "mono muted clip grow", failed ? (result ?? load)?.data.code : legacy ?? (loadDetail(known ?? {}) || short(load?.data.revision))),
    outcome === "unanswered" && !legacy ? awaited && badge("busy", "loading") : loadBadges({ ...load?.data, outcome, legacy }),
  ];
  const body = entry.type === "tool/call" ? call(row, context, summary) : h("div", "call", h("div", "summary", summary));
  body.classList.add("skill-call", tone);
  return { icon: picture, tone, body: [body, load && needs(load.data)] };
}

/**
 * What a skill asks for. Of a secret, only the name is ever on record.
 * @param {{requiredSecrets?: {name: string}[], dependencies?: {type: string, value: string, status: string, reason?: string}[], warnings?: string[]}} load
 */
function needs({ requiredSecrets = [], dependencies = [], warnings = [] }) {
  const lines = [
    requiredSecrets.length > 0 && `Asks for the ${requiredSecrets.length === 1 ? "secret" : "secrets"} ${requiredSecrets.map((secret) => secret.name).join(", ")}`,
    ...dependencies.map(({ type, value, status, reason }) => `Needs the ${type} ${value}: ${status}${reason ? ` (${reason})` : ""}`),
    ...warnings,
  ];
  return lines.map((text) => text && h("p", "needs", text));
}
