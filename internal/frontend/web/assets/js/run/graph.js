// The root and its delegations as branches of one stem. Skills hang on a branch's outer side, and
// deliveries below it. It is a CSS grid, so nothing can overlap, however much a branch holds.

/** @import { IconName } from "../ui/icons.js" */
import { link } from "../lib/address.js";
import { params } from "../lib/api.js";
import { h, paint, sync } from "../lib/dom.js";
import { count, excerpt, modelName, number, tokens, usageDetail } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { badge, problem } from "../ui/parts.js";
import { elapsed, isWorking, lookOf, status, statusMark } from "../ui/status.js";
import { attemptsOf } from "./connections.js";
import { isActivation, isWithdrawn, loadedByLegacy } from "./loads.js";
import { severityCounts, standing } from "./severity.js";
import { reasonText, waitsOf } from "./terms.js";

const mostFiles = 3;

/** @param {Activity} activity @param {(name: string) => string} pathOf */
function chips(activity, pathOf) {
  return h("ul", { class: "chips", "aria-label": "Loaded skills" }, activity.loadedSkills.map((name) => {
    const caveat = loadedByLegacy(activity, name) ? "legacy" : isWithdrawn(activity, name) && "withdrawn";
    return h("li", "", link(pathOf(name), { class: caveat ? "chip qualified" : "chip", "data-skill": name }, icon("skill"), h("span", "", name, caveat && h("i", "", ` ${caveat}`))));
  }));
}

/** @param {Activity} activity */
function loads(activity) {
  const failed = activity.skillCalls?.filter((call) => call.outcome === "failed").length ?? 0;
  const n = activity.loadedSkills.length;
  return [h("span", n ? "loads some" : "loads", `Skills ${n} loaded`), failed > 0 && h("span", "refused", `${failed} failed`)];
}

/** @param {IconName} picture @param {Child[]} text */
const remark = (picture, ...text) => h("p", { class: "node-note", "data-note": picture }, icon(picture), h("span", "", text));

/** What a session was held to, and what it had from outside its sandbox. @param {Activity} activity */
function remarks(activity) {
  const { secrets = [], brokeredCalls = [], mcpChanges = [], skillCalls = [] } = activity;
  const activated = new Set(skillCalls.filter(isActivation).map((call) => call.name));
  const tools = activity.narrowings?.at(-1);
  const given = new Set(secrets.filter((binding) => !binding.withheld).map((binding) => binding.name));
  const withheld = new Set(secrets.map((binding) => binding.name).filter((name) => !given.has(name)));
  const { allowed, refused } = attemptsOf([activity]);
  /** @param {number} n */
  const refusals = (n) => n > 0 && [", ", h("span", "refused", `${number(n)} refused`)];
  return [
    activated.size > 0 && remark("skill", `Activated ${[...activated].join(", ")}`),
    !!tools?.skills?.length && remark("narrow", `Tools narrowed to ${tools.tools?.join(", ") || "none"}`),
    given.size > 0 && remark("key", "Given ", h("span", "mono", [...given].join(", "))),
    withheld.size > 0 && remark("key", h("span", "withheld", "Not given "), h("span", "mono", [...withheld].join(", "))),
    allowed + refused > 0 && remark("globe", count(allowed + refused, "connection"), refusals(refused)),
    brokeredCalls.length > 0 && remark("plug", count(brokeredCalls.length, "brokered call"), refusals(brokeredCalls.filter((call) => call.refused).length)),
    mcpChanges.length > 0 && remark("warning", h("span", "withheld", `MCP tools changed: ${[...new Set(mcpChanges.map((change) => change.server))].join(", ")}`)),
  ];
}

/** @param {string} run @param {RunFinding[]} found */
const findingsLink = (run, found) =>
  link(`${run}/findings${params({ id: found[0]?.id })}`, { class: "delivery found", title: count(found.length, "finding") }, icon("bug"), h("span", "words", severityCounts(found)));

/** @param {string} run @param {Delegation} d @param {RunFinding[]} found */
function deliveries(run, d, found) {
  const path = `${run}/${d.id}`;
  const files = d.output?.files ?? [];
  return h("ul", { class: "deliveries", "aria-label": "Deliveries" },
    d.error
      ? h("li", "", link(path, { class: "delivery bad", title: excerpt(d.error.message) }, icon("warning"), h("span", "clip", d.error.code)))
      : d.result && h("li", "", link(path, { class: "delivery", title: excerpt(d.result, 400) }, icon("result"), h("span", "clip", excerpt(d.result, 80)))),
    found.length > 0 && h("li", "", findingsLink(run, found)),
    files.slice(0, mostFiles).map((file) => h("li", "", link(path + params({ output: file }), "delivery", icon("file"), h("span", "clip mono", file)))),
    files.length > mostFiles && h("li", "", link(path, "delivery", icon("plus"), count(files.length - mostFiles, "more file"))));
}

/** @param {string} run @param {{d: Delegation, waits?: string, found: RunFinding[]}} shown */
function branch(run, { d, waits, found }) {
  const path = `${run}/${d.id}`;
  // The icon says enough of the two usual states.
  const unusual = d.status !== "active" && d.status !== "completed";
  return h("li", { class: `branch ${lookOf(d.status)[0]}`, "data-of": d.id },
    link(path, "node",
      h("div", "node-head", statusMark(d.status), h("b", "clip", d.agentId), h("span", "mono muted", d.id)),
      d.step && remark("root", "Step ", h("b", "", d.step.id), waits && `, ${waits}`),
      h("p", "node-task", excerpt(d.task)),
      (d.parent || d.legacy || unusual) &&
        h("div", "node-tags", unusual && badge(lookOf(d.status)[0], d.status), d.reason && h("span", "", excerpt(reasonText(d) ?? "")),
          d.parent && badge("plain", `from ${d.parent}`), d.legacy && badge("warn", "legacy")),
      remarks(d),
      h("div", "node-foot", loads(d), h("span", "cost", d.status !== "skipped" && elapsed(d), tokens(d.usage) && h("span", { title: usageDetail(d.usage) }, tokens(d.usage, " tok"))))),
    chips(d, (name) => path + params({ skill: name })),
    deliveries(run, d, found));
}

/** @param {string} path @param {Run} run */
function head(path, run) {
  const { root } = run;
  const transcript = `${path}/transcript${root ? "?session=root" : ""}`;
  const [name, detail] = root ? ["root", modelName(root.model ?? run.model ?? "")] : run.client ? [run.client, "MCP client"] : [run.imported ? "imported" : run.actor || "operator", run.delegations[0]?.step ? "workflow" : "no root"];
  return [
    link(transcript, "node",
      h("div", "node-head", h("span", "mark plain", icon(root ? "root" : "person")), h("b", "clip", name), h("span", "muted clip", detail)),
      h("p", "node-task", excerpt(run.objective, 400)),
      run.secrets && remark("key", "Supplied ", h("span", "mono", run.secrets.join(", "))),
      root && h("div", "node-foot",
        root.skillCalls?.length ? loads(root) : h("span", "", count(root.usage.requests, "request")),
        h("span", { class: "cost", title: usageDetail(root.usage) }, tokens(root.usage, " tok")))),
    root && chips(root, () => transcript),
  ];
}

/** @param {string} path @param {Run} run @param {number} shown */
function tail(path, run, shown) {
  const found = standing(run);
  const filtered = shown === 0 && run.delegations.length > 0 && h("p", "pending", "No delegation matches.");
  if (isWorking(run)) return filtered || h("p", "pending", statusMark(run.status), run.reason ? `Waiting ${reasonText(run)}` : (run.delegations.length ? "Working" : "Nothing delegated yet"));
  return [filtered, h("div", "node outcome",
    h("div", "node-head", h("span", "mark plain", icon("result")), h("b", "", "Result"), status(run)),
    run.error && problem(run.error),
    run.result && run.status !== "completed" && h("p", "muted small", "An earlier turn's result:"),
    run.result ? h("p", "prose", run.result) : !run.error && h("p", "muted", "The run has no result. It can be resumed."),
    found.length > 0 && link(`${path}/findings`, "words", count(found.length, "finding"), severityCounts(found)),
    run.imported?.notes?.map((text) => h("p", "prose muted small", text)))];
}

/** @param {string} path the run's */
export function makeGraph(path) {
  const top = h("div", { class: "graph-head", "data-of": "root" });
  const branches = h("ol", { class: "branches", "aria-label": "Delegations" });
  const bottom = h("div", "graph-tail");
  return {
    node: h("div", "canvas", h("div", "graph", top, branches, bottom)),
    async showEnd() {
      // Branches get their true height as they come into sight, which moves the end.
      for (let frame = 0; frame < 6; frame++) {
        bottom.scrollIntoView({ block: "nearest" });
        await new Promise(requestAnimationFrame);
      }
    },
    /** @param {Run} run @param {Delegation[]} shown */
    draw(run, shown) {
      paint(top, [run.root, run.model, run.secrets, run.delegations[0]?.step], () => head(path, run));
      const findings = standing(run);
      const items = shown.map((d) => ({ d, waits: waitsOf(run, d), found: findings.filter(({ evidence }) => evidence.some((each) => each.delegation === d.id)) }));
      sync(branches, items, ({ d }) => d.id, (item) => branch(path, item));
      paint(bottom, [run.status, run.reason, run.result, run.error, shown.length > 0, run.delegations.length > 0, findings.map((f) => f.severity)], () => tail(path, run, shown.length));
    },
  };
}
