// The forms that change an agent, or remove it.

import { useState } from "preact/hooks";
import { go } from "../lib/address";
import { get, post, remove, url } from "../lib/api";
import { toast, warnOf } from "../ui/actions";
import { Ask } from "../ui/dialog";
import { Check, efforts, exact, Field, Select, useFields } from "../ui/fields";

export function EditAgent({ agent, changed }: { agent: Agent; changed: () => void }) {
  const route = url`/agents/${agent.id}`;
  const read = { description: agent.description, prompt: agent.prompt?.trim() ?? "", model: agent.model ?? "", effort: agent.effort ?? "" };
  const form = useFields(route, { ...read, digest: agent.digest, overwrite: false });
  const [behind, setBehind] = useState(false);
  const send = async () => {
    // What is not touched stays inherited.
    const edits = Object.entries(read).map(([name, was]) => [name, form.values[name as keyof typeof read], was]).filter(([, now, was]) => now !== was);
    await post(route, { ...Object.fromEntries(edits), digest: form.values.overwrite ? (await get<Agent>(route)).digest : form.values.digest });
    form.clear();
    changed();
  };
  return (
    <Ask title={`Edit ${agent.id}`} verb="Save" onSubmit={send} onRefusal={({ code }) => setBehind(code === "agent_changed")}>
      <Field label="Description" help="The root chooses an agent by this."><textarea rows={2} autofocus {...form.text("description")} /></Field>
      <Field label="Prompt" help="It follows the prompt that all workers share."><textarea rows={10} {...form.text("prompt")} /></Field>
      <Field label="Model"><input placeholder="The run's" {...exact} {...form.text("model")} /></Field>
      <Field label="Effort"><Select label="Effort" options={efforts("The run's")} {...form.text("effort")} /></Field>
      {behind && <Check {...form.check("overwrite")}>Save it even so, over the other change</Check>}
    </Ask>
  );
}

export function RemoveAgent({ agent: { id } }: { agent: Agent }) {
  const send = async () => {
    const { warnings } = await remove<Change>(url`/agents/${id}`);
    go("/library/agents");
    toast(`Removed the file of ${id}.`);
    warnOf(warnings);
  };
  return <Ask title={`Remove ${id}?`} verb="Remove" kind="danger" onSubmit={send}><p>Its file is deleted. If it overrides a shared or a built-in agent, that one is back. Runs keep what was frozen for them.</p></Ask>;
}
