// The library's skills, listed or searched.

import { useState } from "preact/hooks";
import { Link, note, useQuery } from "../lib/address";
import { getPages, params, url } from "../lib/api";
import { capital, count, excerpt, short } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { Button } from "../ui/actions";
import { show } from "../ui/dialog";
import { type Options, Search, Select } from "../ui/fields";
import { Badge, Empty, Mono, Table } from "../ui/parts";
import { Pending } from "../ui/shell";
import { Library, OnOff, Stale, Standing, useChanges } from "./frame";
import { InstallSkill } from "./install";
import { CreateSkill, NewSkill } from "./new";

const statuses: Options = [["", "Any status"], ...["active", "disabled", "shadowed", "invalid"].map((status) => [status, capital(status)] as const)];

function SkillRow({ skill, changed }: { skill: Skill; changed: () => void }) {
  const ref = skill.id || skill.name;
  const [first, ...more] = skill.diagnostics ?? [];
  return (
    <tr data-skill={skill.name}>
      <td class="lead">
        <div class="line">
          <Link to={url`/library/skills/${ref}`} class="cover clip">{skill.name || skill.path}</Link>
          {first && <Badge tone={first.severity === "error" ? "bad" : "warn"}>{first.code}{more.length > 0 && ` +${more.length}`}</Badge>}
        </div>
        <div class="sub clip">{excerpt(skill.description || first?.message || "", 300)}</div>
      </td>
      <td class="fit muted"><span class="clip source">{skill.source}</span></td>
      <td class="fit muted wide">{skill.why ? <span class="clip source" title={skill.why}>{skill.why}</span> : <Mono>{short(skill.revision)}</Mono>}</td>
      <td class="fit"><Standing of={skill} /></td>
      <td class="fit last"><OnOff path={url`/skills/${ref}`} of={skill} changed={changed} /></td>
    </tr>
  );
}

const buttons = (
  <>
    <Button icon="plus" onClick={() => show(<NewSkill />)}>New skill</Button>
    <Button icon="agent" onClick={() => show(<CreateSkill />)}>Create with an agent</Button>
    <Button class="primary" icon="upload" onClick={() => show(<InstallSkill />)}>Install a skill</Button>
  </>
);

export function SkillsPage() {
  const filter = { q: useQuery("q"), status: useQuery("status") };
  const [pages, setPages] = useState(1);
  const changes = useChanges();
  const list = useLoad((signal) => getPages<API.SkillList>(`/skills${params({ ...filter, limit: 100 })}`, pages, signal), [filter.q, filter.status, pages, changes.count], 100);
  if (!list.data) return <Pending of={list} />;
  const { bodies, next, total } = list.data;
  const skills = bodies.flatMap((page) => page.skills);
  const narrow = (change: Partial<typeof filter>) => {
    setPages(1);
    note(change);
  };
  return (
    <Library view="Skills" buttons={buttons}>
      <Stale error={list.error} warnings={bodies[0]?.warnings} />
      <div class="bar">
        <Search label="Search skills" value={filter.q} onSearch={(q) => narrow({ q })} />
        <Select label="Status" options={statuses} value={filter.status} onInput={(event) => narrow({ status: event.currentTarget.value })} />
        <span class="muted total" role="status">{filter.q ? count(total, "match", "matches") : count(total, "skill")}</span>
      </div>
      <div class="card">
        {skills.length > 0 && (
          <Table name="Skills" columns={[["Skill"], ["Source"], [filter.q ? "Why" : "Revision", "wide"], ["Status"], ["On"]]}>
            {skills.map((skill) => <SkillRow key={skill.id || skill.name} skill={skill} changed={changes.changed} />)}
          </Table>
        )}
        <div class="foot">
          {next && <Button onClick={() => setPages(pages + 1)}>Show more</Button>}
          {skills.length === 0 && <Empty icon="search" title="No skill matches"><p>{filter.q ? "Search reads names and descriptions. Try other words." : "No skill has this status."}</p></Empty>}
        </div>
      </div>
    </Library>
  );
}
