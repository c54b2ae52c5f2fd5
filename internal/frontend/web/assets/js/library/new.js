// The form that starts a skill.

import { go } from "../lib/address.js";
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { field } from "../ui/parts.js";

export function askForSkill() {
  const name = h("input", { name: "name", required: true, autofocus: true, spellcheck: "false", autocomplete: "off", autocapitalize: "none", placeholder: "migration-review" });
  const description = h("textarea", { name: "description", rows: 3, placeholder: "Checks migrations for locks. Use when a schema changes." });
  ask("New skill", [
    field("Name", name, "Lower-case letters and digits, joined by hyphens."),
    field("Description", description, "A model chooses the skill by this alone, so say what it does and when to use it."),
    h("p", "muted small", "This writes a SKILL.md on the server, with an outline for you to fill in there. No agent has the skill until you grant it."),
  ], "Create", async () => {
    const chosen = name.value.trim();
    await post("/skills/new", { name: chosen, description: description.value.trim() || undefined });
    go(url`/library/skills/${chosen}`);
    toast(`Created ${chosen}. Edit the file at its path, and this page follows.`);
  });
}
