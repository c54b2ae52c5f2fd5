// A run's findings with their evidence, an operator's word on each, and the report.

/** @import { Watch } from "./watch.js" */
import { link } from "../lib/address.js";
import { params, post, server, url } from "../lib/api.js";
import { h, paint, sync } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { action, download } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { badge, empty, facts, field } from "../ui/parts.js";
import { capital, isWorking } from "../ui/status.js";
import { gist } from "./calls.js";
import { runFrame } from "./frame.js";
import { severity, severityCounts, severityTone, standing } from "./severity.js";
import { watchRun } from "./watch.js";

/** @type {[format: string, name: string][]} */
const formats = [["html", "HTML"], ["md", "Markdown"], ["sarif", "SARIF"], ["json", "JSON"]];

/** @param {Watch} watch @param {RunFinding} finding @param {"confirm" | "dismiss"} verb */
function askToJudge(watch, finding, verb) {
  const note = h("textarea", { name: "note", rows: 3, maxlength: 2000, autofocus: true });
  ask(`${capital(verb)} ${finding.id}?`, [
    h("p", "prose", finding.title),
    field("Note (optional)", note, verb === "dismiss" ? "The finding stays in the record, and no longer counts." : "It goes into the record and the report."),
  ], capital(verb), async () => {
    await post(watch.path + url`/findings/${finding.id}/${verb}`, { note: note.value.trim() || undefined });
    watch.refresh();
  });
}

/** @param {string} path the run's @param {RunFinding} finding @param {Evidence} evidence */
const quoted = (path, finding, { delegation, seq, tool, arguments: args, quote }) =>
  h("figure", "evidence",
    h("blockquote", { class: "verbatim mono", tabindex: 0 }, quote),
    h("figcaption", "", link(`${path}/transcript${params({ session: delegation, n: seq, evidence: finding.id })}`, "line",
      icon("terminal"), h("b", "mono", tool), h("span", "mono muted clip grow", gist(args)), h("span", "end", `${delegation}, event ${seq}`, icon("forward")))));

/** @param {Watch} watch @param {RunFinding} finding */
function findingCard(watch, finding) {
  const { id, status } = finding;
  const judged = status !== "open" && h("p", "judgement grow",
    badge(status === "confirmed" ? "good" : "plain", status, finding.actor && ` by ${finding.actor}`), " ", h("span", "prose", finding.note));
  const buttons = watch.maySteer && h("div", "buttons end",
    status !== "dismissed" && action("small", "Dismiss", () => askToJudge(watch, finding, "dismiss")),
    status !== "confirmed" && action("small", "Confirm", () => askToJudge(watch, finding, "confirm")));
  return h("li", { class: `card flaw ${severityTone(finding.severity)}`, "data-finding": id },
    h("div", "padded",
      h("div", "flaw-head", severity(finding.severity), h("h3", "grow", finding.title), link(`${watch.path}/findings${params({ id })}`, "mono muted", id)),
      facts([["Place", h("span", "mono", finding.place)], ["Weakness", finding.cwe], ["Detail", finding.detail && h("p", "prose", finding.detail)], ["Remedy", h("p", "prose", finding.remedy)]]),
      finding.evidence.map((evidence) => quoted(watch.path, finding, evidence))),
    (judged || buttons) && h("footer", "bar", judged, buttons));
}

/** @param {Watch} watch */
const reports = ({ run, path }) =>
  h("div", { class: "buttons", role: "group", "aria-label": "Download the report" }, h("span", "sub wide", "Report"),
    formats.map(([format, name]) => action("small", [icon("download"), name], () => download(`${path}/report${params({ format })}`, `remit-${run.id.slice(0, 8)}-report.${format}`))));

/** @param {Visit} visit @returns {Promise<Page>} */
export async function findingsPage(visit) {
  const watch = await watchRun(visit);
  const counts = h("div", "words counts");
  const list = h("ol", { class: "stack", "aria-label": "Findings" });
  const none = h("div", "slot");
  const apart = h("h2", "apart");
  const dismissed = h("ol", { class: "stack dismissed", "aria-label": "Dismissed findings" });
  watch.show((run) => {
    const open = standing(run);
    const rest = (run.findings ?? []).filter((finding) => finding.status === "dismissed");
    paint(counts, open.map((finding) => finding.severity), () => [h("h2", "title", count(open.length, "finding")), severityCounts(open)]);
    sync(list, open, (finding) => finding.id, (finding) => findingCard(watch, finding));
    sync(dismissed, rest, (finding) => finding.id, (finding) => findingCard(watch, finding));
    apart.hidden = rest.length === 0;
    paint(apart, rest.length, () => `${rest.length} dismissed`);
    paint(none, [open.length + rest.length, isWorking(run)], () => open.length + rest.length === 0 &&
      empty("bug", isWorking(run) ? "No findings yet" : "No findings", h("p", "", "A finding is recorded only with a quote from one of the agent's own tool results.")));
  });
  const body = h("div", "scroll", h("div", "page reading", h("div", "heading spread", counts, !server.saved && reports(watch)), none, list, apart, dismissed));
  return runFrame(watch, "Findings", body, () =>
    body.querySelector(`[data-finding="${CSS.escape(visit.query.get("id") ?? "")}"]`)?.scrollIntoView({ block: "start" }));
}
