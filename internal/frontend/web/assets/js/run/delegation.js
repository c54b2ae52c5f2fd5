// One delegation: what it was given, what it used, and what it delivered.

/** @import { Watch } from "./watch.js" */
import { link, note } from "../lib/address.js";
import { failureOf, filePath, get, params, server, url } from "../lib/api.js";
import { fill, h, paint } from "../lib/dom.js";
import { count, date, excerpt, modelName, number, short, usageDetail } from "../lib/format.js";
import { coalesce } from "../lib/pace.js";
import { icon } from "../ui/icons.js";
import { badge, callout, card, disclosure, facts, nothing, padded, problem, verbatim } from "../ui/parts.js";
import { elapsed, isWorking, status } from "../ui/status.js";
import { viewFile } from "../ui/viewer.js";
import { approvalsCard, approvalsOf } from "./approvals.js";
import { connectionsCard } from "./connections.js";
import { driftCard } from "./drift.js";
import { runFrame } from "./frame.js";
import { grantCard } from "./grant.js";
import { makeMessageCard } from "./message.js";
import { originBadges } from "./origin.js";
import { outsideCards } from "./outside.js";
import { proof } from "./proof.js";
import { toolList } from "./step.js";
import { reasonText, waitsOf } from "./terms.js";
import { watchRun } from "./watch.js";

/** @param {Watch} watch @param {Delegation} d */
function heading({ run, path }, d) {
  const place = run.delegations.findIndex((each) => each.id === d.id);
  /** @param {Delegation | undefined} other @param {string} label @param {"back" | "forward"} picture */
  const neighbour = (other, label, picture) => other && link(`${path}/${other.id}`, { class: "button square", "aria-label": label, title: `${other.id} ${other.agentId}` }, icon(picture));
  return [
    h("h2", "title", d.agentId, h("span", "mono muted", d.id)), status(d), d.legacy && badge("warn", "legacy"), h("span", "grow muted", reasonText(d)),
    h("div", "buttons", link(`${path}/transcript${params({ session: d.id })}`, "button", "Its transcript"),
      neighbour(run.delegations[place - 1], "Previous delegation", "back"), neighbour(run.delegations[place + 1], "Next delegation", "forward")),
  ];
}

/** @param {Delegation} d */
function work(d) {
  const unended = d.status === "waiting" ? `The agent waits ${reasonText(d)}.` : isWorking(d) ? "The agent is still working." : "There is no result.";
  const turns = (d.turns ?? [{ ...d, question: d.task || "No task was recorded." }]).map((turn, i, all) => [
    h("p", "prose given", turn.question),
    turn.error ? problem(turn.error) : turn.result ? h("p", "prose", turn.result) : h("p", "muted", i === all.length - 1 ? unended : `This turn was ${turn.status}.`),
  ]);
  return card("Task and result", undefined, padded(turns, !!d.notes?.length && callout("plain", d.notes.map((text) => h("p", "prose", text)))));
}

/** @param {Watch} watch @param {DelegationDetail} detail */
function details({ run, path }, { delegation: d, profile }) {
  const model = d.model || (profile?.model.name && `${profile.model.provider}/${profile.model.name}`);
  return card("Details", undefined, padded(facts([
    ["Agent", server.saved || run.imported ? d.agentId : link(url`/library/agents/${d.agentId}`, "", d.agentId)],
    ["Step", d.step && [d.step.id, " ", h("span", "muted", waitsOf(run, d))]],
    ["Delegated by", d.parent && link(`${path}/${d.parent}`, "mono", d.parent)],
    ["Started", d.startedAt && date(d.startedAt)],
    ["Time", elapsed(d)],
    ["Model", model && modelName(model)],
    ["Usage", usageDetail(d.usage)],
    ["Tool calls", [number(d.toolCalls), d.failedCalls > 0 && `, ${number(d.failedCalls)} failed`]],
    ["Narrowed to", d.narrowings?.at(-1)?.tools?.join(", ")],
    ["Compacted", d.compactions && count(d.compactions, "time")],
    ["Worker", d.worker],
    ["Sandbox", d.sandbox],
    ["Manifest", d.snapshot?.manifest && h("span", { class: "mono", title: d.snapshot.manifest }, short(d.snapshot.manifest))],
    ["Session", h("span", "mono", d.sessionId)],
  ])));
}

/** @param {Delegation} d @param {(file: string) => void} open */
function outputs(d, open) {
  const files = d.output?.files ?? [];
  return card("Output files", files.length > 0 && count(files.length, "file"),
    files.length
      ? h("ul", "files", files.map((file) => h("li", "", h("button", { type: "button", onclick: () => open(file) }, icon("file"), h("span", "mono", file)))))
      : nothing(isWorking(d) ? "Files are stored when the turn ends." : "The agent left no files."),
    d.output?.skipped?.map((reason) => padded(callout("warn", `Not stored: ${reason}`))));
}

/** @param {DelegationDetail["profile"]} profile */
function frozenProfile(profile) {
  return profile && card("Frozen profile", undefined, h("div", "folds",
    disclosure([h("b", "", "Prompt"), h("span", "muted clip", excerpt(profile.prompt))], () => verbatim(profile.prompt)),
    disclosure([h("b", "", "Tools"), h("span", "muted clip", profile.tools?.map((tool) => tool.name).join(", "))], () => toolList(profile.tools))));
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function delegationPage(visit) {
  const { query, signal } = visit;
  const watch = await watchRun(visit);
  const id = (visit.params[1] ?? "").toUpperCase();
  const path = `${watch.path}/delegations/${id}`;
  const place = () => h("div", "slot");
  const slots = {
    work: place(), grant: place(), outside: h("div", "stack"), connections: place(), approvals: place(),
    drift: place(), outputs: place(), report: place(), profile: place(), details: place(), proof: place(),
  };
  const contacts = { all: false };
  const head = h("div", "heading");
  const trouble = h("div", { class: "slot", role: "alert" });
  const message = makeMessageCard(watch, path);

  /** @param {string} file */
  const openOutput = (file) => {
    note({ output: file });
    viewFile(file, `${path}/output/${filePath(file)}`, [originBadges(watch.run), ` Output of ${id}`], () => note({ output: "" }));
  };
  /** @param {string} skill @param {string} file */
  const openFrozen = (skill, file) => {
    note({ skill, file });
    viewFile(`${skill}/${file}`, `${path}${url`/skills/${skill}/`}${filePath(file)}`, `Frozen for ${id}`, () => note({ file: "" }));
  };
  const opened = new Set(query.getAll("skill"));

  const load = async () => {
    /** @type {DelegationDetail} */
    const detail = await get(path, signal);
    const d = detail.delegation;
    fill(trouble);
    paint(head, [d.status, d.reason, watch.run.delegations.length], () => heading(watch, d));
    paint(slots.work, [d.status, d.reason, d.result, d.error, d.notes, d.turns?.length], () => work(d));
    paint(slots.grant, [d.snapshot, d.skillCalls, d.loadedSkills], () => grantCard(detail, { run: watch.path, path, opened, openFrozen }));
    paint(slots.outside, [d.secrets, d.brokeredCalls, d.mcpChanges], () => outsideCards(watch.path, d));
    paint(slots.connections, d.connections, () => d.connections && connectionsCard(watch.path, [d], contacts));
    paint(slots.approvals, d.approvals, () => d.approvals && approvalsCard(watch.path, approvalsOf([d])));
    paint(slots.drift, d.snapshot, () => d.snapshot?.manifest && !server.saved && !(watch.access?.owner && watch.access.right === "read") && driftCard(path, signal));
    paint(slots.outputs, [d.output, d.status], () => outputs(d, openOutput));
    paint(slots.report, detail.loadedSkillsMd, () => card("loaded_skills.md", undefined, verbatim(detail.loadedSkillsMd)));
    paint(slots.profile, d.snapshot, () => frozenProfile(detail.profile));
    paint(slots.details, [d, detail.profile?.model], () => details(watch, detail));
    message.draw(d);
  };
  await load();
  const refresh = coalesce(load, { signal, rest: 100, failed: (error) => fill(trouble, problem(failureOf(error))) });
  let known = "";
  watch.show((run) => {
    const now = JSON.stringify([run.delegations.find((d) => d.id === id), run.delegations.length]);
    if (known && now !== known) refresh();
    known = now;
    paint(slots.proof, [run.status, run.endedAt], () => card("Verification", "of the whole run", padded(proof(watch.path, signal))));
  });

  const body = h("div", "scroll", h("div", "page", head, trouble, h("div", "columns",
    h("div", "stack", slots.work, slots.grant, slots.outside, slots.connections, slots.approvals, slots.drift, slots.outputs, slots.report, slots.profile),
    h("div", "stack", message.node, slots.details, slots.proof))));
  return runFrame(watch, id, body, () => {
    const [output, skill, file] = ["output", "skill", "file"].map((name) => query.get(name));
    if (skill) slots.grant.querySelector("details[open]")?.scrollIntoView({ block: "nearest" });
    if (output) openOutput(output);
    else if (skill && file) openFrozen(skill, file);
  });
}
