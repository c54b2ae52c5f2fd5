// One agent, and the skills that it is granted.

import { link } from "../lib/address.js";
import { failureOf, get, mayOperate, params, post, url } from "../lib/api.js";
import { fill, h, paint } from "../lib/dom.js";
import { count, excerpt, number } from "../lib/format.js";
import { coalesce } from "../lib/pace.js";
import { action, toast } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { badge, callout, card, facts, loading, nothing, padded, problem, searchBox, verbatim } from "../ui/parts.js";
import { keepCurrent, standing, titled } from "./frame.js";

// A pack can grant thousands.
const mostShown = 100;

/** @typedef {(verb: "grant" | "revoke", kind: "skills" | "packs", name: string) => Child} Control */

/** @param {Child} name @param {Child} about @param {Child} control */
const item = (name, about, control) => h("li", "line", h("div", "grow", h("div", "line", name), h("div", "sub clip", about)), control);

/** @param {string} name */
const skillLink = (name) => link(url`/library/skills/${name}`, "name clip", name);

/** @param {Agent} agent @param {Control} control */
function grants(agent, control) {
  const skills = agent.skills ?? [];
  /** @param {Grant} grant */
  const row = (grant) => item([skillLink(grant.name), grant.error && badge("bad", grant.error.code)],
    h("span", { title: `Granted at ${grant.grantedAt}` }, excerpt(grant.error?.message ?? grant.description ?? "")), control("revoke", "skills", grant.name));
  /** @type {HTMLElement} */
  const rest = h("li", "foot", action("small", `Show ${number(skills.length - mostShown)} more`, () => rest.replaceWith(...skills.slice(mostShown).map(row))));
  return card("Granted skills", count(skills.length, "skill"),
    h("ul", "items",
      agent.packs?.map((name) => item([link("/library/packs", "name", name), badge("plain", "pack")], "Every skill of the pack.", control("revoke", "packs", name))),
      skills.slice(0, mostShown).map(row), skills.length > mostShown && rest),
    skills.length === 0 && nothing("None. The agent works from its prompt alone."));
}

/** @param {Agent} agent */
const details = (agent) =>
  card("Details", undefined, padded(facts([
    ["File", h("span", "mono", agent.file)],
    ["Extends", agent.extends && link(url`/library/agents/${agent.extends}`, "", agent.extends)],
    ["Model", agent.model || "the run's"],
  ])));

/** @param {Visit} visit @returns {Promise<Page>} */
export async function agentPage({ params: [id = ""], signal }) {
  const path = url`/agents/${id}`;
  const head = h("div", "stack");
  const granted = h("div", "slot");
  const prompt = h("div", "slot");
  const side = h("div", "slot");
  const offers = h("div", "", loading());
  let query = "";
  /** @type {Agent} */
  let agent;

  /** @type {Control} */
  const control = (verb, kind, name) => mayOperate() &&
    action({ class: "small", "aria-label": `${verb === "grant" ? "Grant" : "Revoke"} ${name}` }, verb === "grant" ? [icon("plus"), "Grant"] : "Revoke", async () => {
      await post(`${path}/${verb}`, { [kind]: [name] });
      toast(`${id} ${verb === "grant" ? "has" : "no longer has"} ${name}, from its next delegation on.`);
      refresh();
    });

  const offer = coalesce(async () => {
    const asked = query;
    /** @type {[{skills: Hit[] | null}, {packs: Collection[] | null}]} */
    const [{ skills }, { packs }] = await Promise.all([
      get(asked ? `/library/search${params({ q: asked, limit: 20 })}` : `${path}/suggestions`, signal),
      asked ? get("/packs", signal) : { packs: [] },
    ]);
    const hits = (skills ?? []).filter((hit) => !agent.skills?.some((grant) => grant.name === hit.name));
    const whole = (packs ?? []).filter((pack) => pack.name.includes(asked.toLowerCase()) && !agent.packs?.includes(pack.name));
    paint(offers, [hits, whole, !asked], () => hits.length + whole.length === 0
      ? nothing(asked ? "No other skill matches." : "Nothing else in the library fits this agent's description.")
      : h("ul", "items",
        whole.map((pack) => item([h("b", "", pack.name), badge("plain", "pack")], count(pack.skills?.length ?? 0, "skill"), control("grant", "packs", pack.name))),
        hits.map((hit) => item(skillLink(hit.name), h("span", { title: hit.why }, excerpt(hit.description)), control("grant", "skills", hit.name)))));
  }, { signal, rest: 100, failed: (error) => paint(offers, String(error), () => padded(problem(failureOf(error)))) });

  const { refresh, trouble } = await keepCurrent(signal, async () => {
    agent = await get(path, signal);
    paint(head, agent, () => [
      h("div", "heading", titled("/library/agents", "Agents", agent.id), standing(agent.status)),
      h("p", "prose lede", agent.description),
      agent.error && problem(agent.error),
      agent.notes?.map((text) => callout("plain", text)),
    ]);
    paint(granted, agent, () => grants(agent, control));
    paint(prompt, agent.prompt, () => agent.prompt && card("Prompt", undefined, verbatim(agent.prompt.trim())));
    paint(side, [agent.file, agent.extends, agent.model], () => details(agent));
    offer();
  });

  const kind = h("span", "", "by its description");
  const search = searchBox("Search for a skill or a pack", "", (text) => {
    query = text;
    fill(kind, text ? "by your search" : "by its description");
    offer();
  });
  return {
    title: id,
    node: h("div", "page", head, trouble, h("div", "columns",
      h("div", "stack", granted, h("p", "muted small", "A change reaches the next delegation. Those that are already frozen keep what they have."), prompt),
      h("div", "stack", card("Suggestions", kind, padded(search), offers), side))),
  };
}
