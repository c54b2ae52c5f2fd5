// How an attempt to load a skill is worded, wherever it is shown.

/** @import { IconName } from "../ui/icons.js" */
/** @import { Tone } from "../ui/parts.js" */
import { excerpt } from "../lib/format.js";
import { badge } from "../ui/parts.js";

/** @type {Record<string, [Tone, IconName, string]>} */
const outcomes = {
  loaded: ["skill", "skill", "loaded"],
  repeated: ["plain", "repeat", "repeated"],
  read: ["plain", "file", "read"],
  failed: ["bad", "failed", "failed"],
  withdrawn: ["warn", "off", "withdrawn"],
  reinstated: ["plain", "repeat", "reinstated"],
  searched: ["plain", "search", "searched"],
  unanswered: ["plain", "waiting", "no result"],
};

/** @param {string} outcome @returns {[Tone, IconName, string]} */
export const outcomeLook = (outcome) => outcomes[outcome] ?? ["plain", "dot", outcome];

const activations = ["selection", "slash", "mention"];

/** @param {SkillCall} call */
export const isActivation = (call) => call.outcome === "loaded" && activations.includes(call.invocation);

/** Who asked, unless it was the model's own choice. @param {Partial<SkillCall>} call */
function asker({ invocation, operator, requiredBy }) {
  if (!invocation || invocation === "model") return "";
  if (invocation === "dependency") return `needed by ${requiredBy ?? "another skill"}`;
  if (activations.includes(invocation)) return `activated by ${operator ? "an operator" : "a model"}`;
  return `by ${invocation}`;
}

/** @param {Partial<SkillCall> & {outcome: string}} call */
export function loadBadges(call) {
  const [tone, , word] = outcomeLook(call.outcome);
  return [call.legacy && badge("warn", "legacy"), asker(call) && badge("plain", asker(call)), badge(tone, word)];
}

/** What was read of the skill besides its instructions, or why it was withdrawn. @param {Partial<SkillCall>} call */
export const loadDetail = ({ resource, query, page = 0, reason }) =>
  excerpt([resource, query && `search for ${query}`, page > 1 && `page ${page}`, reason].filter(Boolean).join(", "), 120);

/** Whether only an older program's record says that the skill was loaded. @param {Activity} activity @param {string} name */
export const loadedByLegacy = (activity, name) =>
  !activity.skillCalls?.some((call) => call.name === name && !call.legacy && call.outcome === "loaded");

/** @param {Activity} activity @param {string} name */
export const isWithdrawn = (activity, name) =>
  activity.skillCalls?.findLast((call) => call.name === name && ["withdrawn", "reinstated"].includes(call.outcome))?.outcome === "withdrawn";
