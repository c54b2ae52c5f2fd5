// Shows a stored file as text, whatever its name says that it is.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { action, save } from "./actions.js";
import { openDialog } from "./dialog.js";
import { icon } from "./icons.js";
import { callout, later, nothing, verbatim } from "./parts.js";

const mostShown = 512 << 10;

/** @param {string} name @param {string} path its route in the API @param {Child} origin @param {() => void} [closed] */
export function viewFile(name, path, origin, closed) {
  openDialog(h("span", "mono", name), later(async () => {
    const content = await (await request(path)).blob();
    const text = await content.slice(0, mostShown).text();
    const binary = text.slice(0, 8000).includes("\0");
    return h("div", "stack",
      h("div", "bar", h("span", "muted grow", origin, " · ", bytes(content.size)),
        action("small", [icon("download"), "Download"], () => save(content, name.split("/").pop() ?? name))),
      !binary && content.size > mostShown && callout("plain", `Only the first ${bytes(mostShown)} are shown. The download has all of it.`),
      binary ? nothing("This file is not text.") : text ? verbatim(text) : nothing("This file is empty."));
  }), { wide: true, closed });
}
