// What a session had from outside its sandbox: secrets, integrations and MCP servers. Of a secret, only the name is on record.

import { link } from "../lib/address.js";
import { params } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, card } from "../ui/parts.js";

/** @param {Binding} binding */
export function bindingText({ skill, server, integration, withheld }) {
  const asker = server ? `MCP server ${server}` : integration ? `integration ${integration}` : `skill ${skill}`;
  if (!withheld) return `given to ${asker}`;
  return withheld === "needs_operator" ? `withheld from ${asker}, which no operator activated` : `not supplied for ${asker}`;
}

/** @param {ServerChange} change */
export const serverChangeText = ({ changed, removed, added }) =>
  Object.entries({ changed, removed, added }).flatMap(([word, tools]) => (tools?.length ? `${word} ${tools.join(", ")}` : [])).join("; ");

/** Each argument can be told from the next. @param {{integration: string, args?: string[]}} call */
export const commandLine = ({ integration, args }) => [integration, ...(args ?? []).map((arg) => (/^[^\s"\\]+$/.test(arg) ? arg : JSON.stringify(arg)))].join(" ");

/** @param {BrokeredCall} call */
function outcome({ refused, status, code }) {
  if (refused) return badge("bad", "refused");
  if (status === undefined) return badge("plain", "no outcome");
  return badge(code || status ? "warn" : "good", code || `exit ${status}`);
}

/** @param {string} path the run's @param {Delegation} d */
export const outsideCards = (path, { id, secrets, brokeredCalls, mcpChanges }) => [
  secrets && card("Secrets", "names only", h("ul", "items", secrets.map((binding) =>
    h("li", "words", h("code", "tag", binding.name), h("span", binding.withheld ? "withheld" : "muted", bindingText(binding)))))),
  brokeredCalls && card("Brokered calls", count(brokeredCalls.length, "call"), h("ul", "items limited", brokeredCalls.map((call) =>
    h("li", "line", h("div", "grow", link(`${path}/transcript${params({ session: id, n: call.seq })}`, "mono", call.command), call.refused && h("p", "sub", call.refused)), outcome(call))))),
  mcpChanges && card("MCP changes", "since the tools were frozen", h("ul", "items", mcpChanges.map((change) =>
    h("li", "", h("b", "", change.server), h("p", "sub", serverChangeText(change)))))),
];
