// The workers and servers of a cluster.

import { useTitle } from "./lib/address";
import { ago, count, date, joined, number } from "./lib/format";
import { useEvery, useGet } from "./lib/hooks";
import { Badge, Callout, Card, Empty, Problem, Table, Trouble, tags } from "./ui/parts";
import { Pending } from "./ui/shell";

function Load({ node: { busy, slots } }: { node: ClusterNode }) {
  if (!slots) return <span class="muted">takes no delegations</span>;
  return (
    <div class="line load">
      <div class={`meter grow ${busy >= slots ? "warn" : "busy"}`} aria-hidden="true" style={{ "--spent": `${Math.min(100, (100 * busy) / slots)}%` }}><i /></div>
      <span>{number(busy)} of {number(slots)}</span>
    </div>
  );
}

const NodeRow = ({ node }: { node: ClusterNode }) => (
  <tr data-node={node.name}>
    <td class="lead">
      <div class="line">
        <b class="clip">{node.name}</b>
        {node.role === "server" && <Badge>server</Badge>}
        {node.draining && <Badge tone="warn">draining</Badge>}
        {node.sandbox === "none" && <Badge tone="warn">No sandbox</Badge>}
      </div>
      <div class="sub clip">{joined([node.sandbox !== "none" && node.sandbox, ...(node.can ?? [])], " · ")}</div>
    </td>
    <td class="labels">{tags(node.labels) || <span class="muted wide">–</span>}</td>
    <td class="fit"><Load node={node} /></td>
    <td class="fit wide muted mono">{node.release}</td>
    <td class="num wide muted" title={date(node.startedAt)}>{ago(node.startedAt)}</td>
  </tr>
);

function Nodes({ of: { nodes, signers, warnings } }: { of: Cluster }) {
  const slots = nodes.reduce((sum, node) => sum + (node.draining ? 0 : node.slots), 0);
  const busy = nodes.reduce((sum, node) => sum + node.busy, 0);
  return (
    <>
      {warnings?.map((warning) => <Problem key={warning.message} of={warning} tone="warn" />)}
      {!slots && <Callout tone="warn">No worker is taking delegations, so new ones wait. Start one with <code>remit worker --nats URL</code>.</Callout>}
      <Card title="Nodes" aside={`${count(busy, "delegation")} at work, ${count(slots, "slot")}`}>
        <Table name="Nodes" columns={[["Name"], ["Labels"], ["Load"], ["Release", "wide"], ["Started", "num wide"]]}>{nodes.map((node) => <NodeRow key={node.id} node={node} />)}</Table>
      </Card>
      <Card title="Signing keys" aside="of every server that has joined">
        <ul class="items">
          {signers.map((signer) => (
            <li key={signer.fingerprint} class="line">
              <div class="grow"><b>{signer.name}</b><div class="sub mono clip">{signer.fingerprint}</div></div>
              <span class="muted small wide">since {date(signer.registeredAt)}</span>
              {nodes.some((node) => node.signer === signer.fingerprint) ? <Badge tone="good">running</Badge> : <Badge>away</Badge>}
            </li>
          ))}
        </ul>
      </Card>
    </>
  );
}

const Alone = () => (
  <div class="card">
    <Empty icon="agent" title="This server does its own work">
      <p>It is not part of a cluster. To spread delegations over machines and networks, point it and any number of workers at one NATS.</p>
      <pre class="verbatim">{"remit serve --nats nats://HOST:4222\nremit worker --nats nats://HOST:4222 --label dmz"}</pre>
    </Empty>
  </div>
);

export function WorkersPage() {
  const cluster = useGet<Cluster>("/workers");
  useTitle("Workers");
  useEvery(1000, cluster.reload); // a node that dies says nothing, so there is no notice to wait for
  if (!cluster.data) return <Pending of={cluster} />;
  return <div class="page"><div class="heading"><h1 class="grow">Workers</h1></div><Trouble of={cluster.error} />{cluster.data.clustered ? <Nodes of={cluster.data} /> : <Alone />}</div>;
}
