// How an attempt to load a skill is worded, wherever it is shown.

import { excerpt, joined } from "../lib/format";
import type { IconName } from "../ui/icons";
import { Badge } from "../ui/parts";

const outcomes: Record<string, [Tone, IconName, string]> = {
  loaded: ["skill", "skill", "loaded"],
  repeated: ["plain", "repeat", "repeated"],
  read: ["plain", "file", "read"],
  failed: ["bad", "failed", "failed"],
  withdrawn: ["warn", "off", "withdrawn"],
  reinstated: ["plain", "repeat", "reinstated"],
  searched: ["plain", "search", "searched"],
  unanswered: ["plain", "waiting", "no result"],
};

export const outcomeLook = (outcome: string): [Tone, IconName, string] => outcomes[outcome] ?? ["plain", "dot", outcome];

const activations = ["selection", "slash", "mention"];

export const isActivation = (call: SkillCall) => call.outcome === "loaded" && activations.includes(call.invocation);

/** Who asked, unless it was the model's own choice. */
function asker({ invocation, operator, requiredBy }: Partial<SkillCall>) {
  if (!invocation || invocation === "model") return "";
  if (invocation === "dependency") return `needed by ${requiredBy ?? "another skill"}`;
  if (activations.includes(invocation)) return `activated by ${operator ? "an operator" : "a model"}`;
  return `by ${invocation}`;
}

/** With brief, an icon beside them already says "loaded". */
export function LoadBadges({ call, brief }: { call: Partial<SkillCall> & { outcome: string }; brief?: boolean }) {
  const [tone, , word] = outcomeLook(call.outcome);
  return <>{call.legacy && <Badge tone="warn">legacy</Badge>}{asker(call) && <Badge>{asker(call)}</Badge>}{!(brief && call.outcome === "loaded") && <Badge tone={tone}>{word}</Badge>}</>;
}

/** What was read of the skill besides its instructions, or why it was withdrawn. */
export const loadDetail = ({ resource, query, page = 0, reason }: Partial<SkillCall>) => excerpt(joined([resource, query && `search for ${query}`, page > 1 && `page ${page}`, reason]), 120);

/** Whether only an older program's record says that the skill was loaded. */
export const loadedByLegacy = (activity: Activity, name: string) => !activity.skillCalls?.some((call) => call.name === name && !call.legacy && call.outcome === "loaded");

export const isWithdrawn = (activity: Activity, name: string) =>
  activity.skillCalls?.findLast((call) => call.name === name && ["withdrawn", "reinstated"].includes(call.outcome))?.outcome === "withdrawn";
