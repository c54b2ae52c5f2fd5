// The form that starts a run.

import { go } from "../lib/address";
import { server, url } from "../lib/api";
import { useGet } from "../lib/hooks";
import { Ask } from "../ui/dialog";
import { efforts, exact, Field, Select, useFields } from "../ui/fields";
import { Trouble } from "../ui/parts";
import { useSecrets } from "../ui/secrets";
import { Engagement } from "./engagement";
import { SkillPicker } from "./picker";

export function NewRun() {
  const list = useGet<API.AgentList>("/agents");
  const form = useFields("new run", { kind: "objective", objective: "", agent: "", skills: "", engagement: "", model: "", effort: "", workspace: "", project: "", base: "" });
  const secrets = useSecrets(true);
  const { kind, objective, agent, engagement } = form.values;
  const agents = list.data?.agents.filter(({ status }) => status === "active") ?? [];
  const granted = agents.find(({ id }) => id === agent)?.skills;
  const skills = form.given("skills")?.split(" ");
  const order = {
    ...(kind === "engagement" ? { engagement } : { objective: form.given("objective"), agent: form.given("agent"), skills }),
    model: form.given("model"), effort: form.given("effort"), workspace: form.given("workspace"), project: form.given("project"), base: form.given("base"),
  };
  const start = async () => {
    const run = await secrets.post<Run>("/runs", order);
    form.clear();
    go(url`/runs/${run.id}`);
  };
  // A default prompt never takes the place of the reader's own words.
  const untouched = !objective.trim() || granted?.some(({ defaultPrompt }) => defaultPrompt === objective);
  return (
    <Ask title="New run" verb="Start run" onSubmit={start}>
      <Field label="Start from"><Select label="Start from" options={[["objective", "An objective"], ["engagement", "An engagement, with rules and steps"]]} {...form.text("kind")} /></Field>
      {kind === "engagement" ? <Engagement field={form.text("engagement")} order={JSON.stringify(order)} preview={() => secrets.post("/preview", order)} /> : (
        <>
          <Field label="Objective"><textarea rows={4} required autofocus placeholder="Review the shop before its release." {...form.text("objective")} /></Field>
          <Field label="Agent">
            <Select label="Agent" name="agent" options={[["", "The root chooses and delegates"], ...agents.map(({ id }) => [id, id] as const)]} value={agent}
              onInput={(event) => form.set({ agent: event.currentTarget.value, skills: "" })} />
          </Field>
          <Trouble of={list.error} />
          {!!granted?.length && <SkillPicker skills={granted} chosen={skills ?? []} onChange={(all, prompt) => form.set({ skills: all.join(" "), objective: (untouched && prompt) || objective })} />}
        </>
      )}
      <Field label="Model" help={server.user.model ? "Leave it empty for the default." : "The server has no default, so name one, unless the agent names its own."}>
        <input placeholder={server.user.model || "PROVIDER/NAME"} {...exact} {...form.text("model")} />
      </Field>
      <Field label="Effort" help="How hard the model thinks, for each agent that does not set its own."><Select label="Effort" options={efforts("The default")} {...form.text("effort")} /></Field>
      <Field label="Workspace" help="A folder on the server. Agents can read it, and change it only if an engagement says so."><input placeholder={server.user.workspace} {...exact} {...form.text("workspace")} /></Field>
      <Field label="Changes since (optional)" help="A git ref, such as origin/main. Only what has changed since the merge base is reviewed."><input {...exact} {...form.text("base")} /></Field>
      <Field label="Project (optional)" help="The runs of one project share a report."><input {...exact} {...form.text("project")} /></Field>
      {secrets.fields}
    </Ask>
  );
}
