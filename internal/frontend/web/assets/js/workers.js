// The workers and servers of a cluster.

import { failureOf, get } from "./lib/api.js";
import { fill, h, paint } from "./lib/dom.js";
import { ago, count, date, number } from "./lib/format.js";
import { coalesce, every } from "./lib/pace.js";
import { tags } from "./run/terms.js";
import { badge, callout, card, empty, problem, table } from "./ui/parts.js";

/** @param {ClusterNode} node */
function load({ busy, slots }) {
  if (!slots) return h("span", "muted", "takes no delegations");
  const meter = h("div", { class: `meter grow ${busy >= slots ? "warn" : "busy"}`, "aria-hidden": "true", "--spent": `${Math.min(100, (100 * busy) / slots)}%` }, h("i"));
  return h("div", "line load", meter, h("span", "", `${number(busy)} of ${number(slots)}`));
}

/** @param {ClusterNode} node */
const nodeRow = (node) => h("tr", { "data-node": node.name },
  h("td", "lead",
    h("div", "line", h("b", "clip", node.name), node.role === "server" && badge("plain", "server"), node.draining && badge("warn", "draining"), node.sandbox === "none" && badge("warn", "No sandbox")),
    h("div", "sub clip", [node.sandbox !== "none" && node.sandbox, ...(node.can ?? [])].filter(Boolean).join(" · "))),
  h("td", "labels", tags(node.labels) || h("span", "muted wide", "–")),
  h("td", "fit", load(node)),
  h("td", "fit wide muted mono", node.release),
  h("td", { class: "num wide muted", title: date(node.startedAt) }, ago(node.startedAt)));

/** @param {Cluster} cluster */
const keysCard = ({ nodes, signers }) => card("Signing keys", "of every server that has joined", h("ul", "items", signers.map((signer) => h("li", "line",
  h("div", "grow", h("b", "", signer.name), h("div", "sub mono clip", signer.fingerprint)),
  h("span", "muted small wide", `since ${date(signer.registeredAt)}`),
  nodes.some((node) => node.signer === signer.fingerprint) ? badge("good", "running") : badge("plain", "away")))));

/** @param {Cluster} cluster */
function clusterView(cluster) {
  const { clustered, nodes, warnings } = cluster;
  if (!clustered) {
    return h("div", "card", empty("agent", "This server does its own work",
      h("p", "", "It is not part of a cluster. To spread delegations over machines and networks, point it and any number of workers at one NATS."),
      h("pre", "verbatim", "remit serve --nats nats://HOST:4222\nremit worker --nats nats://HOST:4222 --label dmz")));
  }
  const slots = nodes.reduce((sum, node) => sum + (node.draining ? 0 : node.slots), 0);
  const busy = nodes.reduce((sum, node) => sum + node.busy, 0);
  return [
    warnings?.map((warning) => problem(warning, "warn")),
    !slots && callout("warn", "No worker is taking delegations, so new ones wait. Start one with ", h("code", "", "remit worker --nats URL"), "."),
    card("Nodes", `${count(busy, "delegation")} at work, ${count(slots, "slot")}`,
      table("Nodes", [["Name"], ["Labels"], ["Load"], ["Release", "wide"], ["Started", "num wide"]], h("tbody", "", nodes.map(nodeRow)))),
    keysCard(cluster),
  ];
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function workersPage({ signal }) {
  const body = h("div", "stack");
  const trouble = h("div", { class: "slot", role: "alert" });
  const show = async () => {
    /** @type {Cluster} */
    const cluster = await get("/workers", signal);
    paint(body, { ...cluster, nodes: cluster.nodes.map((node) => ({ ...node, seenAt: ago(node.startedAt) })) }, () => clusterView(cluster));
    fill(trouble);
  };
  await show();
  // A node that dies says nothing, so there is no notice to wait for.
  every(1000, signal, coalesce(show, { signal, failed: (error) => fill(trouble, problem(failureOf(error))) }));
  return { title: "Workers", node: h("div", "page", h("div", "heading", h("h1", "grow", "Workers")), trouble, body) };
}
