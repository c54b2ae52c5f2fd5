// The skills that a delegation was granted, against those that it loaded.

import { link } from "../lib/address.js";
import { get, params, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, excerpt, number, short } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { badge, card, disclosure, later, nothing } from "../ui/parts.js";
import { isWithdrawn, loadedByLegacy } from "./loads.js";

// A pack can grant thousands.
const mostShown = 40;

/** @typedef {{run: string, path: string, opened: Set<string>, openFrozen: (skill: string, file: string) => void}} Place */

/** @param {Delegation} d @param {string} name */
function use(d, name) {
  const calls = d.skillCalls?.filter((call) => call.name === name && call.outcome !== "searched") ?? [];
  const failed = calls.filter((call) => call.outcome === "failed").length;
  const repeated = calls.filter((call) => call.outcome === "repeated").length;
  return [
    isWithdrawn(d, name) && badge("warn", "withdrawn"),
    failed > 0 && badge("bad", `${failed} failed`),
    repeated > 0 && badge("plain", `${repeated} repeated`),
    d.loadedSkills.includes(name) ? [loadedByLegacy(d, name) && badge("warn", "legacy"), badge("skill", "loaded")] : h("span", "muted small", "not loaded"),
  ];
}

/** @param {Delegation} d @param {Frozen} skill @param {Place} place */
function granted(d, skill, { path, opened, openFrozen }) {
  const files = async () => {
    /** @type {{files: BundleFile[]}} */
    const answer = await get(path + url`/skills/${skill.name}`);
    return h("ul", "files boxed", answer.files.map((file) => h("li", "", h("button", { type: "button", onclick: () => openFrozen(skill.name, file.path) },
      icon("file"), h("span", "mono grow", file.path), file.executable && badge("plain", "executable"), h("span", "muted", bytes(file.size))))));
  };
  const details = disclosure(
    [h("b", "", skill.name), h("span", "muted clip grow wide", excerpt(skill.description)), h("span", "end", use(d, skill.name))],
    () => [h("p", "prose", skill.description), h("h3", { title: skill.revision }, "Frozen files, revision ", h("span", "mono", short(skill.revision))), later(files)],
    opened.has(skill.name));
  details.dataset.skill = skill.name;
  details.addEventListener("toggle", () => (details.open ? opened.add(skill.name) : opened.delete(skill.name)));
  return details;
}

/** A name that was asked for, and that no manifest has. @param {Delegation} d @param {string} name @param {Place} place */
function outside(d, name, { run }) {
  const call = d.skillCalls?.find((each) => each.name === name);
  const label = h("b", "", excerpt(name, 80) || "(no name)");
  return h("div", "summary", icon(d.loadedSkills.includes(name) ? "skill" : "off"),
    call ? link(`${run}/transcript${params({ session: d.id, n: call.seq })}`, "", label) : label,
    h("span", "muted grow", d.snapshot?.manifest && "not granted"), h("span", "end", use(d, name)));
}

/** @param {DelegationDetail} detail @param {Place} place */
export function grantCard({ delegation: d, manifest }, place) {
  const frozen = manifest?.skills ?? [];
  const asked = new Set([...d.loadedSkills, ...(d.skillCalls ?? []).filter((call) => call.outcome !== "searched").map((call) => call.name)]);
  const used = frozen.filter((skill) => asked.has(skill.name) || place.opened.has(skill.name));
  const unused = frozen.filter((skill) => !used.includes(skill));
  const strangers = [...asked].filter((name) => !frozen.some((skill) => skill.name === name));
  /** @type {HTMLElement} */
  const rest = h("div", "foot", action("small", `Show ${count(unused.length - mostShown, "more skill")}`, () =>
    rest.replaceWith(...unused.slice(mostShown).map((skill) => granted(d, skill, place)))));
  return card("Skills", `Skills ${d.loadedSkills.length} loaded${manifest ? `, of ${number(frozen.length)} granted` : ""}`,
    h("div", "folds",
      used.map((skill) => granted(d, skill, place)),
      strangers.map((name) => outside(d, name, place)),
      unused.slice(0, mostShown).map((skill) => granted(d, skill, place)),
      unused.length > mostShown && rest),
    frozen.length + strangers.length === 0 && nothing(manifest ? "The agent was granted no skills, and asked for none." : "No snapshot was frozen for this delegation."));
}
