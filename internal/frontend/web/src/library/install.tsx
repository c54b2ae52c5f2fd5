// The forms that install a skill or a pack.

import { useState } from "preact/hooks";
import { go } from "../lib/address";
import { params, server, upload, url } from "../lib/api";
import { count } from "../lib/format";
import { toast, warnOf } from "../ui/actions";
import { Ask } from "../ui/dialog";
import { Check, exact, Field, useFields } from "../ui/fields";
import { useWaiver } from "./findings";

function useArchive(help: string) {
  const [file, setFile] = useState<File | undefined>(undefined);
  return [file, <Field label="Archive" help={help}><input type="file" required autofocus accept=".skill,.zip,.gz,.tgz" onChange={(event) => setFile(event.currentTarget.files?.[0])} /></Field>] as const;
}

/** The model's opinion of what was last installed, for that skill's page. */
export const opinions = new Map<string, API.ReviewOpinion>();

const skillControls = { force: "Replace a skill of the same name", opinion: "Ask a model's opinion first" };

/** left names a skill in a delegation's output, in place of an archive. */
export function InstallSkill({ left }: { left?: { from: string; path: string } }) {
  const [file, archive] = useArchive("A .skill, .zip or .tar.gz file with one skill.");
  const [{ force, opinion, model }, setChoices] = useState({ force: false, opinion: false, model: "" });
  const choose = (change: object) => setChoices({ force, opinion, model, ...change });
  const waiver = useWaiver(file);
  const send = async () => {
    const query = { ...left, name: file?.name, force, opinion, model: opinion && model.trim(), waive: waiver.revisions?.join() };
    const { name, revision, replaced, findings, warnings, opinion: given } = await upload<Installed>(`/skills${params(query)}`, file);
    if (given) opinions.set(revision, given);
    go(url`/library/skills/${name}`);
    toast(`${replaced ? "Replaced" : "Installed"} ${name}${findings?.length ? `, with ${count(findings.length, "finding")}` : ""}.`);
    warnOf(warnings);
  };
  return (
    <Ask title="Install a skill" verb="Install" controls={{ ...skillControls, ...waiver.controls }} onSubmit={send} onRefusal={waiver.onRefusal}>
      {!left && archive}
      <p class="muted">It is scanned first, and no agent has it until you grant it.</p>
      <Check name="force" checked={force} onChange={(force) => choose({ force })}>{skillControls.force}</Check>
      <Check name="opinion" checked={opinion} onChange={(opinion) => choose({ opinion })}>{skillControls.opinion}</Check>
      {opinion && (
        <Field label="Model" help="It is sent a copy of the skill, without what looks like a credential.">
          <input name="model" placeholder={server.user.model || "PROVIDER/NAME"} {...exact} value={model} onInput={(event) => choose({ model: event.currentTarget.value })} />
        </Field>
      )}
      {waiver.fields}
    </Ask>
  );
}

const packControls = { as: "Name", version: "Version", force: "Replace the installed version", skip: "Leave out the skills that cannot be accepted" };

export function InstallPack({ changed }: { changed: () => void }) {
  const [file, archive] = useArchive("A pack, or any .zip or .tar.gz file of skills. Each of them is scanned.");
  const form = useFields("install a pack", { name: "", version: "", force: false, skip: false });
  const waiver = useWaiver(file);
  const send = async () => {
    const query = { name: file?.name, as: form.given("name"), version: form.given("version"), force: form.values.force, skip: form.values.skip, waive: waiver.revisions?.join() };
    const { name, skills, skipped = [], warnings = [] } = await upload<API.LibraryPackResult>(`/packs${params(query)}`, file);
    form.clear();
    toast(`Installed ${name}, with ${count(skills.length, "skill")}.`);
    if (skipped.length) toast({ code: "skill_invalid", message: `It leaves out ${count(skipped.length, "skill")}:\n${skipped.slice(0, 5).map(({ message }) => message).join("\n")}` }, "warn");
    warnOf(warnings.slice(0, 1));
    changed();
  };
  return (
    <Ask title="Install a pack" verb="Install" controls={{ ...packControls, ...waiver.controls }} onSubmit={send} onRefusal={waiver.onRefusal}>
      {archive}
      <Field label="Name" help="Leave it empty for the pack's own, or else the file's."><input {...exact} {...form.text("name")} /></Field>
      <Field label="Version"><input placeholder="1.0.0" {...exact} {...form.text("version")} /></Field>
      <Check {...form.check("force")}>{packControls.force}</Check>
      <Check {...form.check("skip")}>{packControls.skip}</Check>
      {waiver.fields}
    </Ask>
  );
}
