// The forms that start a skill: by hand, or as a run that writes it.

import { useState } from "preact/hooks";
import { go } from "../lib/address";
import { post, server, url } from "../lib/api";
import { Ask } from "../ui/dialog";
import { Check, exact, Field, useFields } from "../ui/fields";

const controls = { force: "Take its place" };

export function NewSkill() {
  const form = useFields("new skill", { name: "", description: "" });
  const name = form.given("name") ?? "";
  // The word to go on holds for the name that was refused, and for no other.
  const [taken, setTaken] = useState({ name: "", force: false });
  const send = async () => {
    await post("/skills/new", { name, description: form.given("description"), force: taken.name === name && taken.force });
    form.clear();
    go(url`/library/skills/${name}`);
  };
  return (
    <Ask title="New skill" verb="Create" controls={controls} onSubmit={send} onRefusal={({ option }) => option?.name === "force" && setTaken({ name, force: false })}>
      <Field label="Name" help="Lower-case letters and digits, joined by hyphens."><input required autofocus placeholder="migration-review" {...exact} {...form.text("name")} /></Field>
      <Field label="Description" help="A model chooses the skill by this alone, so say what it does and when to use it.">
        <textarea rows={3} placeholder="Checks migrations for locks. Use when a schema changes." {...form.text("description")} />
      </Field>
      <p class="muted small">It starts as an outline, which you then edit.</p>
      {name && taken.name === name && <Check name="force" checked={taken.force} onChange={(force) => setTaken({ name, force })}>{controls.force}</Check>}
    </Ask>
  );
}

export function CreateSkill() {
  const form = useFields("create a skill", { objective: "", model: "" });
  const send = async () => {
    const run = await post<Run>("/skills/create", { objective: form.given("objective"), model: form.given("model") });
    form.clear();
    go(url`/runs/${run.id}`);
  };
  return (
    <Ask title="Create a skill" verb="Start run" onSubmit={send}>
      <Field label="What should it teach?" help="An agent writes it, in a run like any other. You then read it and install it, from the page of that delegation.">
        <textarea rows={4} required autofocus placeholder="How we check a release, from docs/releasing.md." {...form.text("objective")} />
      </Field>
      <Field label="Model"><input placeholder={server.user.model || "PROVIDER/NAME"} {...exact} {...form.text("model")} /></Field>
    </Ask>
  );
}
