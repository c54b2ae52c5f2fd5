// The library's agents.

import { link } from "../lib/address.js";
import { get, url } from "../lib/api.js";
import { h, sync } from "../lib/dom.js";
import { excerpt } from "../lib/format.js";
import { badge } from "../ui/parts.js";
import { keepCurrent, libraryFrame, standing } from "./frame.js";

const mostNamed = 6;

/** @param {Agent} agent */
function tile(agent) {
  const skills = agent.skills ?? [];
  return h("li", "", link(url`/library/agents/${agent.id}`, "card tile",
    h("div", "line", h("b", "clip grow", agent.id), agent.status !== "active" && standing(agent.status)),
    h("p", "muted", excerpt(agent.error?.message ?? agent.description, 220)),
    h("div", "words",
      skills.slice(0, mostNamed).map((grant) => badge(grant.error ? "bad" : "skill", grant.name)),
      skills.length > mostNamed && badge("plain", `+${skills.length - mostNamed}`),
      skills.length === 0 && badge("plain", "no skills"))));
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function agentsPage({ signal }) {
  const tiles = h("ul", { class: "tiles", "aria-label": "Agents" });
  const { trouble } = await keepCurrent(signal, async () => {
    /** @type {{agents: Agent[]}} */
    const { agents } = await get("/agents", signal);
    sync(tiles, agents, (agent) => agent.id, tile);
  });
  return libraryFrame("Agents", trouble, tiles, h("p", "muted small", "To add an agent, write ", h("code", "", "agents/ID.yaml"), " in Remit's home. It appears here when you save it."));
}
