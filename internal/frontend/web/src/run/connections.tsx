// The connections that were tried, by host and by who tried them.

import { Link } from "../lib/address";
import { date, number } from "../lib/format";
import { Badge, Card, Mono, Nothing, Table, useFirst } from "../ui/parts";
import { eventAt, hostText } from "./terms";

// A scan can try thousands.
const mostShown = 100;

export function attemptsOf(activities: Activity[]) {
  const sum = { allowed: 0, refused: 0 };
  for (const contact of activities.flatMap((activity) => activity.connections ?? [])) sum[contact.allowed ? "allowed" : "refused"] += contact.attempts;
  return sum;
}

const outcome = ({ failed, allowed, code }: Contact) =>
  failed ? <Badge tone="warn">{number(failed)} not answered</Badge> : allowed ? <Badge tone="good">allowed</Badge> : <Badge tone="bad">{code ?? "refused"}</Badge>;

export function ConnectionsCard({ path, delegations }: { path: string; delegations: Delegation[] }) {
  const [tried, more] = useFirst(delegations.flatMap((d) => (d.connections ?? []).map((contact) => ({ d, contact })))
    .sort(({ contact: a }, { contact: b }) => Number(a.allowed) - Number(b.allowed) || a.host.localeCompare(b.host) || a.port - b.port), mostShown);
  if (tried.length === 0) return <Card title="Connections"><Nothing>No connection was tried.</Nothing></Card>;
  const { allowed, refused } = attemptsOf(delegations);
  return (
    <Card title="Connections" aside={`${number(allowed)} allowed, ${number(refused)} refused`}>
      <Table name="Connections" columns={[["Host"], ["Outcome"], ["Delegation"], ["Attempts", "num"]]}>
        {tried.map(({ d, contact }) => (
          <tr key={`${d.id}:${contact.seq}`}>
            <td class="lead"><Link to={eventAt(path, d.id, contact.seq)} class="cover mono">{hostText(contact)}</Link></td>
            <td class="fit">{outcome(contact)}</td>
            <td class="fit muted"><Mono>{d.id}</Mono> {d.agentId}</td>
            <td class="num" title={`Last at ${date(contact.lastAt)}`} data-unit={contact.attempts === 1 ? "attempt" : "attempts"}>{number(contact.attempts)}</td>
          </tr>
        ))}
      </Table>
      {more}
    </Card>
  );
}
