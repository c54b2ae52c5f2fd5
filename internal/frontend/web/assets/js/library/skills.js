// The library's skills, listed or searched.

import { link, note } from "../lib/address.js";
import { get, getPage, params, url } from "../lib/api.js";
import { fill, h, paint, sync } from "../lib/dom.js";
import { count, excerpt, short } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { badge, empty, problem, searchBox, select, table } from "../ui/parts.js";
import { keepCurrent, libraryFrame, onOff, standing } from "./frame.js";

/** @type {[string, string][]} */
const statuses = [["", "Any status"], ["active", "Active"], ["disabled", "Disabled"], ["shadowed", "Shadowed"], ["invalid", "Invalid"]];

/** @param {Skill & {why?: string}} skill @param {() => void} changed */
function row(skill, changed) {
  const ref = skill.id || skill.name;
  const [first, ...more] = skill.diagnostics ?? [];
  return h("tr", { "data-skill": skill.name },
    h("td", "lead",
      h("div", "line", link(url`/library/skills/${ref}`, "cover clip", skill.name || skill.path),
        first && badge(first.severity === "error" ? "bad" : "warn", first.code, more.length > 0 && ` +${more.length}`)),
      h("div", "sub clip", excerpt(skill.description || first?.message || "", 300))),
    h("td", "fit muted", h("span", "clip source", skill.source)),
    h("td", "fit muted wide", skill.why ? h("span", { class: "clip source", title: skill.why }, skill.why) : h("span", "mono", short(skill.revision))),
    h("td", "fit", standing(skill.status)),
    h("td", "fit last", onOff(url`/skills/${ref}`, skill, changed)));
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function skillsPage({ query, signal }) {
  const filter = { q: query.get("q") ?? "", status: query.get("status") ?? "" };
  let pages = 1;
  const rows = h("tbody");
  const list = table("Skills", [["Skill"], ["Source"], ["Revision", "wide"], ["Status"], [""]], rows);
  const foot = h("div", "foot");
  const total = h("span", { class: "muted total", role: "status" });
  const warnings = h("div", "slot stack");
  const more = action("", "Show more", () => {
    pages++;
    refresh();
  });

  const search = async () => {
    /** @type {{skills: Hit[] | null}} */
    const { skills } = await get(`/library/search${params({ q: filter.q, limit: 50 })}`, signal);
    const found = (skills ?? []).map((hit) => ({ ...hit, path: "", revision: "", status: "active", diagnostics: [] }));
    return { found, next: undefined, summary: `${count(found.length, "match", "matches")} among the active skills` };
  };
  const browse = async () => {
    /** @type {Skill[]} */
    const found = [];
    /** @type {string | undefined} */
    let next = `/skills${params({ status: filter.status, limit: 100 })}`;
    let summary = "";
    for (let i = 0; i < pages && next; i++) {
      const page = await getPage(next, signal);
      found.push(...(page.body.skills ?? []));
      paint(warnings, page.body.warnings, () => page.body.warnings?.map((/** @type {Failure} */ warning) => problem(warning, "warn")));
      next = page.next;
      summary = count(page.total, "skill");
    }
    return { found, next, summary };
  };
  /** @param {Partial<typeof filter>} change */
  const narrow = (change) => {
    note(Object.assign(filter, change));
    pages = 1;
    refresh();
  };
  const status = select("Status", statuses, filter.status, (value) => narrow({ status: value }));

  const { refresh, trouble } = await keepCurrent(signal, async () => {
    const searching = filter.q !== "";
    const { found, next, summary } = await (searching ? search() : browse());
    sync(rows, found, (/** @type {Skill} */ skill) => skill.id || skill.name, (skill) => row(skill, () => refresh()));
    list.hidden = found.length === 0;
    list.querySelector("th.wide")?.replaceChildren(searching ? "Why" : "Revision");
    status.disabled = searching;
    fill(total, summary);
    fill(foot, found.length ? next && more : empty("search", "No skill matches", h("p", "", searching ? "Search reads names and descriptions. Try other words." : "No skill has this status.")));
  });
  return libraryFrame("Skills", trouble, warnings, h("div", "bar", searchBox("Search skills", filter.q, (q) => narrow({ q })), status, total), h("div", "card", list, foot));
}
