// Says when a run is not simply a model's work under Remit.

import { h } from "../lib/dom.js";
import { badge } from "../ui/parts.js";

/** @param {Run} run */
const isLegacy = (run) => run.delegations.some((d) => d.legacy || d.skillCalls?.some((call) => call.legacy));

/** @param {Run} run @returns {[label: string, meaning: string][]} */
export function originsOf(run) {
  /** @type {[string, string][]} */
  const all = [];
  if (run.scripted) all.push(["Scripted", "The replies came from a script, not from a model."]);
  if (run.imported) {
    const partial = run.imported.partial ? " Part of it could not be read." : "";
    all.push(["Imported", `Another program did this work, and Remit read its record (${run.imported.format}).${partial}`]);
  }
  if (isLegacy(run)) all.push(["Legacy", "Loads marked legacy are an older program's own account."]);
  return all;
}

/** @param {Run} run */
export const originBadges = (run) => originsOf(run).map(([label]) => badge("warn", label));

/** @param {Run} run */
export const originNotes = (run) => originsOf(run).map(([label, meaning]) => h("p", "origin", badge("warn", label), h("span", "", meaning)));
