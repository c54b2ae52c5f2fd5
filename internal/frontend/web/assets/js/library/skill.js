// One skill: its text, what the loader and the scan say of it, and who has used it.

/** @import { Tone } from "../ui/parts.js" */
import { go, link } from "../lib/address.js";
import { get, mayAdminister, mayOperate, request, url } from "../lib/api.js";
import { h, paint } from "../lib/dom.js";
import { ago, count, number, short } from "../lib/format.js";
import { action, toast } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { badge, callout, card, facts, later, nothing, padded, problem, verbatim } from "../ui/parts.js";
import { keepCurrent, onOff, standing, titled } from "./frame.js";

const mostUses = 12;

/** @type {Record<string, Tone>} */
const severities = { critical: "bad", high: "bad", medium: "warn" };

/** @param {Review} review */
function scan({ findings, notAssessed }) {
  return [
    findings?.length
      ? h("ul", "items", findings.map((finding) => h("li", "finding",
        h("div", "line", badge(severities[finding.severity] ?? "plain", finding.severity), h("b", "", finding.message)),
        h("p", "mono muted", finding.file, finding.line > 0 && `:${finding.line}`, ` · ${finding.rule}`),
        finding.evidence && verbatim(finding.evidence),
        h("p", "muted", finding.remedy))))
      : padded(callout("good", "No findings. The scan looks for known patterns, so this does not prove that the skill is safe.")),
    !!notAssessed?.length && padded(h("p", "muted small prose", `Not assessed: ${notAssessed.join("; ")}`)),
  ];
}

/** @param {SkillUsage} usage @param {string} revision */
function uses({ delegations = [] }, revision) {
  if (!delegations.length) return nothing("No delegation has been frozen with it.");
  return [
    padded(h("p", "", `Frozen for ${count(delegations.length, "delegation")}, and loaded by ${number(delegations.filter((use) => use.loaded).length)}.`)),
    h("ul", "items tight", delegations.slice(0, mostUses).map((use) => h("li", "line",
      link(url`/runs/${use.run}/${use.delegation}`, "clip", `${use.delegation} ${use.agentId}`),
      h("span", "muted small grow clip", use.startedAt && ago(use.startedAt)),
      use.revision !== revision && h("span", { class: "badge warn", title: short(use.revision) }, "older"),
      use.loaded && badge("skill", "loaded")))),
  ];
}

/** @param {string} path @param {SkillDetail} skill */
function askToRemove(path, skill) {
  ask(`Remove ${skill.name}?`, h("p", "", "Its folder is deleted from the library. Runs keep the copies that were frozen for them."), "Remove", async () => {
    /** @type {Change} */
    const change = await (await request(path, { method: "DELETE" })).json();
    go("/library/skills");
    toast(`Removed ${skill.name}.`);
    for (const warning of change.warnings ?? []) toast(warning, "warn");
  }, "danger");
}

/** @param {SkillDetail} skill */
function about(skill) {
  const holders = skill.grantedTo?.map((id, i) => [i > 0 && ", ", link(url`/library/agents/${id}`, "", id)]);
  return card("Details", undefined, padded(facts([
    ["Granted to", holders?.length ? holders : "no agent"],
    ["Source", skill.source],
    ["Path", h("span", "mono", skill.path)],
    ["Revision", skill.revision && h("span", "mono", skill.revision)],
    ["License", skill.license],
    ["Tools", skill.allowedTools && (skill.allowedTools.join(", ") || "none")],
    ["Secrets", skill.requiredSecrets?.map((secret) => secret.name).join(", ")],
    ["Loading", skill.explicitOnly && "only when asked for by name"],
    ["Same name", skill.namesakes?.map((other) => h("p", "", link(url`/library/skills/${other.id ?? other.name}`, "", other.source ?? other.path), ` (${other.status})`))],
  ])));
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function skillPage({ params: [ref = ""], signal }) {
  const path = url`/skills/${ref}`;
  const head = h("div", "heading");
  const body = h("div", "stack");
  let title = ref;
  const { refresh, trouble } = await keepCurrent(signal, async () => {
    /** @type {SkillDetail} */
    const skill = await get(path, signal);
    title = skill.name || skill.path;
    paint(head, [title, skill.status], () => [
      titled("/library/skills", "Skills", title), standing(skill.status), h("span", "grow"),
      onOff(path, skill, () => refresh()),
      mayOperate() && skill.source === (mayAdminister() ? "home" : "own") && action("", "Remove", () => askToRemove(path, skill)),
    ]);
    paint(body, skill, () => [
      skill.description && h("p", "prose lede", skill.description),
      skill.diagnostics?.map((diagnostic) => problem(diagnostic, diagnostic.severity === "error" ? "bad" : "warn")),
      h("div", "columns",
        h("div", "stack",
          card("Scan findings", undefined, later(async () => scan(await get(`${path}/review`, signal)))),
          card("Instructions", "SKILL.md", skill.body ? verbatim(skill.body.trim()) : nothing("There are none that can be read."))),
        h("div", "stack", about(skill),
          skill.files && card("Files", count(skill.files.length, "file"), h("ul", "items tight limited", skill.files.map((file) => h("li", "line", icon("file"), h("span", "mono", file))))),
          card("Usage", undefined, later(async () => uses(await get(`${path}/usage`, signal), skill.revision))))),
    ]);
  });
  return { title, node: h("div", "page", head, trouble, body) };
}
