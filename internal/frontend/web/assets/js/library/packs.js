// Packs and plugins: skills that are installed, and turned on and off, together.

import { get, url } from "../lib/api.js";
import { h, paint } from "../lib/dom.js";
import { count, excerpt } from "../lib/format.js";
import { card } from "../ui/parts.js";
import { keepCurrent, libraryFrame, onOff, standing } from "./frame.js";

/** @param {string} title @param {"packs" | "plugins"} kind @param {Collection[] | null} all @param {() => void} changed */
function collections(title, kind, all, changed) {
  if (!all?.length) return card(title, undefined, h("p", "nothing", `There are no ${kind}. To add one, see `, h("code", "", `remit ${kind} --help`), "."));
  return card(title, all.length, h("ul", "items", all.map((each) => h("li", "line",
    h("div", "grow",
      h("div", "line", h("b", "clip", each.name), h("span", "mono muted", each.version)),
      h("div", each.problem ? "sub prose" : "sub clip", count(each.skills?.length ?? 0, "skill"), (each.problem || each.description) && ` · ${each.problem ?? excerpt(each.description ?? "")}`)),
    standing(each.status),
    onOff(url`/${kind}/${each.id ?? each.name}`, each, changed)))));
}

/** @param {Visit} visit @returns {Promise<Page>} */
export async function packsPage({ signal }) {
  const body = h("div", "stack");
  const { refresh, trouble } = await keepCurrent(signal, async () => {
    const [{ packs }, { plugins }] = await Promise.all([get("/packs", signal), get("/plugins", signal)]);
    const changed = () => {
      refresh();
    };
    paint(body, [packs, plugins], () => [collections("Packs", "packs", packs, changed), collections("Plugins", "plugins", plugins, changed)]);
  });
  return libraryFrame("Packs and plugins", trouble, body);
}
