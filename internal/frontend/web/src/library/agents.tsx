// The library's agents.

import { go, Link } from "../lib/address";
import { post, url } from "../lib/api";
import { excerpt } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Button } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { exact, Field, Select, useFields } from "../ui/fields";
import { Badge } from "../ui/parts";
import { Pending } from "../ui/shell";
import { Library, Stale, Standing, useChanges } from "./frame";

const mostNamed = 6;

function Tile({ agent }: { agent: Agent }) {
  const skills = agent.skills ?? [];
  return (
    <li>
      <Link to={url`/library/agents/${agent.id}`} class="card tile">
        <div class="line"><b class="clip grow">{agent.id}</b>{agent.status !== "active" && <Standing of={agent} />}</div>
        <p class="muted">{excerpt(agent.error?.message ?? agent.description, 220)}</p>
        <div class="words">
          {skills.slice(0, mostNamed).map(({ name, error, withdrawn }) => <Badge key={name} tone={error || withdrawn ? "bad" : "skill"}>{name}{withdrawn && ", withdrawn"}</Badge>)}
          {skills.length > mostNamed && <Badge>+{skills.length - mostNamed}</Badge>}
          {skills.length === 0 && <Badge>no skills</Badge>}
        </div>
      </Link>
    </li>
  );
}

function NewAgent({ others }: { others: Agent[] }) {
  const form = useFields("new agent", { id: "", description: "", extends: "" });
  const send = async () => {
    const id = form.given("id") ?? "";
    await post("/agents", { id, description: form.given("description"), extends: form.given("extends") });
    form.clear();
    go(url`/library/agents/${id}`);
  };
  return (
    <Ask title="New agent" verb="Create" onSubmit={send}>
      <Field label="Name" help="Lower-case letters and digits, joined by hyphens."><input required autofocus placeholder="schema" {...exact} {...form.text("id")} /></Field>
      <Field label="Description" help="The root chooses an agent by this."><textarea rows={2} required={!form.values.extends} placeholder="Reviews database changes." {...form.text("description")} /></Field>
      <Field label="Extends" help="It starts with that agent's prompt and skills.">
        <Select label="Extends" options={[["", "No other"], ...others.map(({ id }) => [id, id] as const)]} {...form.text("extends")} />
      </Field>
    </Ask>
  );
}

export function AgentsPage() {
  const list = useGet<API.AgentList>("/agents", useChanges().count);
  if (!list.data) return <Pending of={list} />;
  const { agents, warnings } = list.data;
  return (
    <Library view="Agents" buttons={<Button class="primary" icon="plus" onClick={() => show(<NewAgent others={agents} />)}>New agent</Button>}>
      <Stale error={list.error} warnings={warnings} />
      <ul class="tiles" aria-label="Agents">{agents.map((agent) => <Tile key={agent.id} agent={agent} />)}</ul>
    </Library>
  );
}
