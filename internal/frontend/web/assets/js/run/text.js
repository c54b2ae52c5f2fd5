// The text of an entry, with the way to the rest of it where the transcript has cut it.

/** @import { Context } from "./rows.js" */
import { get, server, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { action } from "../ui/actions.js";
import { verbatim } from "../ui/parts.js";

/** The entry's route in the API. @param {Entry} entry @param {Context} context */
export const entryPath = (entry, { path }) => path + url`/sessions/${entry.session}/events/${entry.seq}`;

/** @param {Entry} entry @param {Context} context @param {"prose" | "verbatim"} style @param {(data: any) => Child} pick */
export function textOf(entry, context, style, pick = (data) => data.text) {
  const text = style === "prose" ? h("p", "prose", pick(entry.data)) : verbatim(pick(entry.data));
  if (!entry.clipped) return text;
  const showAll = async () => {
    fill(text, pick((await get(entryPath(entry, context))).data));
    cut.remove();
  };
  const cut = h("p", "cut", "Long text is cut here. ", !server.saved && action("small", "Show all", showAll));
  return [text, cut];
}
