// The form that installs a skill from an archive.

import { go } from "../lib/address.js";
import { ApiError, mayAdminister, params, request, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toast } from "../ui/actions.js";
import { ask } from "../ui/dialog.js";
import { field } from "../ui/parts.js";

export function askToInstall() {
  // The revision that the scan blocked. A waiver covers those very bytes, and no other file.
  let blocked = "";
  const accept = h("input", { type: "checkbox", name: "waive" });
  const waiver = h("label", { class: "check", hidden: true }, accept, "I have read the critical findings, and accept them in this revision");
  const replace = h("input", { type: "checkbox", name: "force" });
  const file = h("input", { type: "file", required: true, autofocus: true, accept: ".skill,.zip,.gz,.tgz", onchange: () => {
    accept.checked = false;
    waiver.hidden = true;
  } });

  ask("Install a skill", [
    field("Archive", file, "A .skill, .zip or .tar.gz file with one skill. It is scanned first, and no agent has it until you grant it."),
    h("label", "check", replace, "Replace an installed skill of the same name"),
    waiver,
  ], "Install", async () => {
    const path = `/skills${params({ force: replace.checked ? "true" : "", waive: accept.checked ? blocked : "" })}`;
    const init = { method: "POST", body: file.files?.[0], headers: { "Content-Type": "application/octet-stream" } };
    const response = await request(path, init).catch((error) => {
      if (error instanceof ApiError && error.option?.name === "waive") {
        blocked = error.option.values?.[0] ?? "";
        waiver.hidden = !mayAdminister();
      }
      throw error;
    });
    /** @type {Installed} */
    const { name, replaced, findings, warnings } = await response.json();
    go(url`/library/skills/${name}`);
    toast(`${replaced ? "Replaced" : "Installed"} ${name}${findings?.length ? `, with ${count(findings.length, "finding")}` : ""}.`);
    for (const warning of warnings ?? []) toast(warning, "warn");
  });
}
