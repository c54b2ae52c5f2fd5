// The severities of findings, and their counts.

/** @import { Tone } from "../ui/parts.js" */
import { h } from "../lib/dom.js";

/** From the most severe. @type {Map<string, Tone>} */
const tones = new Map([["critical", "bad"], ["high", "bad"], ["medium", "warn"], ["low", "busy"], ["info", "plain"]]);

/** @param {string} name */
export const severityTone = (name) => tones.get(name) ?? "plain";

/** @param {string} name */
export const severity = (name, text = name) => h("span", { class: `badge ${severityTone(name)}`, "data-severity": name }, text);

/** The findings that count. @param {Run} run */
export const standing = (run) => (run.findings ?? []).filter((finding) => finding.status !== "dismissed");

/** @param {RunFinding[]} findings */
export const severityCounts = (findings) => [...tones.keys()].map((name) => {
  const n = findings.filter((finding) => finding.severity === name).length;
  return n > 0 && severity(name, `${n} ${name}`);
});
