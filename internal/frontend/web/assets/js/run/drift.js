// How today's library differs from what a delegation was frozen with.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { badge, callout, card, disclosure, later, padded, verbatim } from "../ui/parts.js";

/** @type {Record<string, string>} */
const changes = { changed: "changed since", added: "granted since", removed: "gone" };

/** @type {Record<string, string>} */
const signs = { "+": "added", "-": "removed", "@": "muted" };

/** @param {FileDrift} file */
function diff(file) {
  const lines = file.diff.replace(/^--- .*\n\+\+\+ .*\n/, "").replace(/\n$/, "").split("\n");
  return [h("h3", "", h("span", "mono", file.path), `, ${file.change}`), file.diff && verbatim(lines.map((line) => h("span", `diff ${signs[line.charAt(0)] ?? ""}`, line, "\n")))];
}

/** @param {SkillDrift} skill */
function skillDrift(skill) {
  const summary = [h("b", "grow", skill.name), h("span", "end", skill.ungranted && badge("warn", "no longer granted"), skill.change !== "unchanged" && badge("warn", changes[skill.change] ?? skill.change))];
  if (!skill.files?.length && !skill.reason) return h("div", "summary", summary);
  return disclosure(summary, () => [skill.reason && h("p", "prose", skill.reason), skill.files?.map(diff)]);
}

/** @param {string} path the delegation's route in the API @param {AbortSignal} signal */
export function driftCard(path, signal) {
  return card("Drift from today's library", undefined, later(async () => {
    /** @type {Drift} */
    const drift = await get(`${path}/diff`, signal);
    if (!drift.drifted) return padded(callout("good", "None. The agent would be frozen with the same skills and profile today."));
    return [
      padded(callout("warn", "The library has changed. A new turn still uses what was frozen.", drift.agentGone && h("p", "prose hint", drift.agentGone))),
      h("div", "folds",
        drift.profile?.length ? disclosure([h("b", "grow", "Profile"), badge("warn", changes.changed)], () => drift.profile?.map(diff)) : undefined,
        drift.skills?.filter((skill) => skill.change !== "unchanged" || skill.ungranted).map(skillDrift)),
    ];
  }));
}
