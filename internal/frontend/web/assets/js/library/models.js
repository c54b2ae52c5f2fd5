// What is known of each model.

import { note } from "../lib/address.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { money } from "../run/terms.js";
import { badge, card, nothing, searchBox, table } from "../ui/parts.js";
import { libraryFrame } from "./frame.js";

/** @type {Record<string, string>} */
const sources = { settings: "From config.yaml", server: "From the model's server", catalog: "From the built-in catalogue" };

/** @template T @param {string} style @param {Fact<T> | undefined} fact @param {(value: T) => string} text */
const factCell = (style, fact, text) => h("td", { class: fact ? style : `${style} muted`, title: fact && sources[fact.source] }, fact ? text(fact.value) : "unknown");

/** @param {KnownModel} m */
const modelRow = (m) => h("tr", { "data-model": m.name },
  h("td", "lead", h("div", "line", h("b", "clip", m.name), m.default && badge("good", "default"), m.silent && badge("warn", "No answer"))),
  factCell("num", m.contextWindow, number),
  factCell("num wide", m.outputLimit, number),
  factCell("fit wide", m.efforts, (levels) => levels.join(" ") || "–"),
  factCell("num", m.price, ({ input, output }) => `${money(input)} / ${money(output)}`));

/** @param {Visit} visit @returns {Promise<Page>} */
export async function modelsPage({ signal, query }) {
  /** @type {{models: KnownModel[]}} */
  const { models } = await get("/models", signal);
  const body = h("div", "stack");
  /** @param {string} text */
  const show = (text) => {
    const shown = models.filter((m) => text.toLowerCase().split(/\s+/).every((word) => m.name.toLowerCase().includes(word)));
    fill(body, card(count(shown.length, "model"), "Listed prices are US dollars for a million tokens", shown.length
      ? table("Models", [["Model"], ["Window", "num"], ["Output", "num wide"], ["Efforts", "wide"], ["In / out", "num"]], h("tbody", "", shown.map(modelRow)))
      : nothing("None matches. A model that is not listed can still be used.")));
  };
  show(query.get("q") ?? "");
  return libraryFrame("Models", h("div", "bar", searchBox("Filter by name", query.get("q") ?? "", (text) => {
    note({ q: text });
    show(text);
  })), body);
}
