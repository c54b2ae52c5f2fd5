// What the library's pages share.

/** @import { Tone } from "../ui/parts.js" */
import { link } from "../lib/address.js";
import { failureOf, mayAdminister, mayOperate, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { coalesce } from "../lib/pace.js";
import { follow } from "../lib/stream.js";
import { action, toast } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { badge, problem, tabs } from "../ui/parts.js";
import { askToInstall } from "./install.js";
import { askForSkill } from "./new.js";

/**
 * Loads a page, and again whenever the library changes.
 * @param {AbortSignal} signal @param {() => Promise<void>} load
 */
export async function keepCurrent(signal, load) {
  await load();
  const trouble = h("div", { class: "slot", role: "alert" });
  const refresh = coalesce(async () => {
    await load();
    fill(trouble);
  }, { signal, rest: 100, failed: (error) => fill(trouble, problem(failureOf(error))) });
  /** @param {Notice} notice */
  const each = (notice) => {
    if (notice.type === "skills.changed") refresh();
    if (notice.type === "skills.reload_failed" && notice.error) fill(trouble, problem(notice.error));
  };
  follow("/notices", { signal, each, opened: refresh });
  return { refresh, trouble };
}

/** @param {"Skills" | "Agents" | "Packs and plugins" | "Models"} view @param {Child[]} content @returns {Page} */
export function libraryFrame(view, ...content) {
  const reload = async () => {
    await post("/library/reload");
    toast("The library was read again.");
  };
  /** @type {[string, typeof view][]} */
  const views = [["/library/skills", "Skills"], ["/library/agents", "Agents"], ["/library/packs", "Packs and plugins"], ["/library/models", "Models"]];
  return {
    title: view,
    node: h("div", "page",
      h("div", "heading", h("h1", "grow", "Library"),
        mayOperate() && h("div", "buttons", mayAdminister() && action("", [icon("repeat"), "Reload"], reload),
          action("", [icon("plus"), "New skill"], askForSkill), action("primary", [icon("upload"), "Install a skill"], askToInstall))),
      mayOperate() && !mayAdminister() && h("p", "muted", "What you install, grant or turn off here holds for your own runs only."),
      tabs("Parts of the library", views.map(([path, text]) => [path, text, text === view])),
      content),
  };
}

/** @param {string} path @param {string} section @param {string} name */
export const titled = (path, section, name) => h("div", "run-title", link(path, "crumb", section), h("h1", "", name));

/** @type {Record<string, Tone>} */
const tones = { active: "good", invalid: "bad", missing: "bad", shadowed: "warn" };

/** @param {string} status */
export const standing = (status) => badge(tones[status] ?? "plain", status);

/** A switch for a skill, a pack or a plugin. @param {string} path its route in the API @param {{name: string, status: string}} item @param {() => void} changed */
export function onOff(path, { name, status }, changed) {
  if (!(path.startsWith("/skills/") ? mayOperate() : mayAdminister())) return undefined;
  const on = status !== "disabled";
  return action({ class: "switch", role: "switch", "aria-checked": String(on), "aria-label": `${name} is on`, title: on ? "Turn off" : "Turn on" }, undefined, async () => {
    /** @type {Change} */
    const change = await post(`${path}/${on ? "disable" : "enable"}`);
    for (const warning of change.warnings ?? []) toast(warning, "warn");
    changed();
  });
}
