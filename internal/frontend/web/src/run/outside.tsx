// What a session had from outside its sandbox: secrets, integrations and MCP servers. Of a secret, only the name is on record.

import { Link } from "../lib/address";
import { count } from "../lib/format";
import { Badge, Card } from "../ui/parts";
import { eventAt } from "./terms";

export function bindingText({ skill, server, integration, withheld }: Binding) {
  const asker = server ? `MCP server ${server}` : integration ? `integration ${integration}` : skill ? `skill ${skill}` : "the engagement's login";
  if (!withheld) return `given to ${asker}`;
  return withheld === "needs_operator" ? `withheld from ${asker}, which no operator activated` : `not supplied for ${asker}`;
}

export const serverChangeText = ({ changed, removed, added }: ServerChange) =>
  Object.entries({ changed, removed, added }).flatMap(([word, tools]) => (tools?.length ? `${word} ${tools.join(", ")}` : [])).join("; ");

/** Each argument can be told from the next. */
export const commandLine = ({ integration, args = [] }: { integration: string; args?: string[] }) => [integration, ...args.map((arg) => (/^[^\s"\\]+$/.test(arg) ? arg : JSON.stringify(arg)))].join(" ");

function outcome({ refused, status, code }: BrokeredCall) {
  if (refused) return <Badge tone="bad">refused</Badge>;
  if (status === undefined) return <Badge>no outcome</Badge>;
  return <Badge tone={code || status ? "warn" : "good"}>{code || `exit ${status}`}</Badge>;
}

export const OutsideCards = ({ path, d: { id, secrets, brokeredCalls, mcpChanges } }: { path: string; d: Delegation }) => (
  <>
    {secrets && (
      <Card title="Secrets" aside="names only">
        <ul class="items">{secrets.map((binding) => <li class="words"><code class="tag">{binding.name}</code><span class={binding.withheld ? "withheld" : "muted"}>{bindingText(binding)}</span></li>)}</ul>
      </Card>
    )}
    {brokeredCalls && (
      <Card title="Brokered calls" aside={count(brokeredCalls.length, "call")}>
        <ul class="items limited">
          {brokeredCalls.map((call) => (
            <li key={call.seq} class="line"><div class="grow"><Link to={eventAt(path, id, call.seq)} class="mono">{call.command}</Link>{call.refused && <p class="sub">{call.refused}</p>}</div>{outcome(call)}</li>
          ))}
        </ul>
      </Card>
    )}
    {mcpChanges && (
      <Card title="MCP changes" aside="since the tools were frozen">
        <ul class="items">{mcpChanges.map((change) => <li><b>{change.server}</b><p class="sub">{serverChangeText(change)}</p></li>)}</ul>
      </Card>
    )}
  </>
);
