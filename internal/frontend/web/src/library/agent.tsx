// One agent, and the skills that it is granted.

import { useState } from "preact/hooks";
import { Link } from "../lib/address";
import { get, mayOperate, params, post, url } from "../lib/api";
import { count, excerpt } from "../lib/format";
import { useGet, useLoad } from "../lib/hooks";
import { Button, toast } from "../ui/actions";
import { show } from "../ui/dialog";
import { Search } from "../ui/fields";
import { Badge, Callout, Card, Facts, Fetched, Mono, Nothing, Padded, Problem, tags, useFirst, Verbatim } from "../ui/parts";
import { Pending } from "../ui/shell";
import { EditAgent, RemoveAgent } from "./agentform";
import { Stale, Standing, Switch, Titled, useChanges } from "./frame";

// A pack can grant thousands.
const mostShown = 100;

interface Shown { agent: Agent; changed: () => void }

function Item({ agent, changed, verb, kind, name, about, children }: Parent & Shown & { verb: "grant" | "revoke"; kind: "skills" | "packs"; name: string; about: string }) {
  const label = verb === "grant" ? "Grant" : "Revoke";
  const send = async () => {
    await post(url`/agents/${agent.id}/${verb}`, { [kind]: [name] });
    toast(`${agent.id} ${verb === "grant" ? "has" : "no longer has"} ${name}, from its next delegation on.`);
    changed();
  };
  return (
    <li class="line">
      <div class="grow">
        <div class="line"><Link to={kind === "packs" ? "/library/packs" : url`/library/skills/${name}`} class="name clip">{name}</Link>{kind === "packs" && <Badge>pack</Badge>}{children}</div>
        <div class="sub clip">{excerpt(about)}</div>
      </div>
      {mayOperate() && <Button class="small" icon={verb === "grant" ? "plus" : undefined} aria-label={`${label} ${name}`} onClick={send}>{label}</Button>}
    </li>
  );
}

function Grants(shown: Shown) {
  const { skills: all, packs } = shown.agent;
  const [skills, more] = useFirst(all ?? [], mostShown);
  return (
    <Card title="Granted skills" aside={count(all?.length ?? 0, "skill")}>
      <ul class="items">
        {packs?.map((name) => <Item key={`pack ${name}`} {...shown} verb="revoke" kind="packs" name={name} about="Every skill of the pack." />)}
        {skills.map(({ name, error, description, withdrawn }) => (
          <Item key={name} {...shown} verb="revoke" kind="skills" name={name} about={error?.message ?? description ?? ""}>
            {error && <Badge tone="bad">{error.code}</Badge>}{withdrawn && <Badge tone="bad">withdrawn</Badge>}
          </Item>
        ))}
      </ul>
      {more}
      {skills.length === 0 && <Nothing>None. The agent works from its prompt alone.</Nothing>}
    </Card>
  );
}

function Suggestions({ version, ...shown }: Shown & { version: number }) {
  const { agent } = shown;
  const [query, setQuery] = useState("");
  const offers = useLoad(async (signal) => ({
    ...(await get<API.HitList>(query ? `/library/search${params({ q: query, limit: 20 })}` : url`/agents/${agent.id}/suggestions`, signal)),
    packs: query ? (await get<API.PackList>("/packs", signal)).packs?.filter(({ name }) => name.includes(query.toLowerCase())) : [],
  }), [query, version], 100);
  const skills = offers.data?.skills?.filter((hit) => !agent.skills?.some((grant) => grant.name === hit.name)) ?? [];
  const packs = offers.data?.packs?.filter((pack) => !agent.packs?.includes(pack.name)) ?? [];
  return (
    <Card title="Suggestions" aside={query ? "by your search" : "by its description"}>
      <Padded><Search label="Search for a skill or a pack" value="" onSearch={setQuery} /></Padded>
      <Fetched of={offers}>
        {() => skills.length + packs.length === 0 ? <Nothing>{query ? "No other skill matches." : "Nothing else in the library fits this agent's description."}</Nothing> : (
          <ul class="items">
            {packs.map((pack) => <Item key={`pack ${pack.name}`} {...shown} verb="grant" kind="packs" name={pack.name} about={count(pack.skills?.length ?? 0, "skill")} />)}
            {skills.map((hit) => <Item key={hit.name} {...shown} verb="grant" kind="skills" name={hit.name} about={hit.description} />)}
          </ul>
        )}
      </Fetched>
    </Card>
  );
}

function Details({ agent, changed }: Shown) {
  const { id, namesOnly, digest } = agent;
  const turn = () => post(url`/agents/${id}`, { namesOnly: !namesOnly, digest }).finally(changed);
  return (
    <Card title="Details">
      <Padded>
        <Facts of={[
          ["File", <Mono>{agent.file}</Mono>],
          ["Extends", agent.extends && <Link to={url`/library/agents/${agent.extends}`}>{agent.extends}</Link>],
          ["Model", agent.model || "the run's"],
          ["Effort", agent.effort],
          ["Lacks", tags(agent.withheldTools)],
          ["MCP servers", tags(agent.mcpServers)],
          ["Integrations", tags(agent.integrations)],
        ]} />
        <div class="line">
          <div class="grow"><b>Names only</b><p class="sub">It is told only the names of its skills, and asks for a description when it wants one.</p></div>
          {mayOperate() ? <Switch on={namesOnly} label="Names only" onChange={turn} /> : <Badge>{namesOnly ? "on" : "off"}</Badge>}
        </div>
      </Padded>
    </Card>
  );
}

export function AgentPage({ id }: { id: string }) {
  const { count: version, broken, changed } = useChanges();
  const view = useGet<Agent>(url`/agents/${id}`, version);
  const agent = view.data;
  if (!agent) return <Pending of={view} />;
  const shown = { agent, changed };
  return (
    <div class="page">
      <div class="heading">
        <Titled to="/library/agents" section="Agents" name={agent.id} /><Standing of={agent} /><span class="grow" />
        {mayOperate() && <Button icon="edit" onClick={() => show(<EditAgent {...shown} />)}>Edit</Button>}
        {agent.removable && <Button onClick={() => show(<RemoveAgent agent={agent} />)}>Remove</Button>}
      </div>
      <Stale error={view.error} warnings={[broken]} />
      <p class="prose lede">{agent.description}</p>
      {agent.error && <Problem of={agent.error} />}
      {agent.notes?.map((text) => <Callout key={text}>{text}</Callout>)}
      <div class="columns">
        <div class="stack">
          <Grants {...shown} />
          <p class="muted small">A change reaches the next delegation. Those that are already frozen keep what they have.</p>
          {agent.prompt && <Card title="Prompt"><Verbatim>{agent.prompt.trim()}</Verbatim></Card>}
        </div>
        <div class="stack"><Suggestions {...shown} version={version} /><Details {...shown} /></div>
      </div>
    </div>
  );
}
