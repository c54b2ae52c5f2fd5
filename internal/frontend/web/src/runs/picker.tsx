// The choice of the skills that an agent is to start with.

import { useState } from "preact/hooks";
import { filePath, request, url } from "../lib/api";
import { excerpt } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { Search, Select } from "../ui/fields";
import { Icon } from "../ui/icons";
import { Badge, useFirst } from "../ui/parts";

/** As an image, even an SVG file can run nothing and fetch nothing. */
function Picture({ skill: { id = "", icon = "" } }: { skill: Grant }) {
  const { data } = useLoad(async (signal) => {
    const content = await (await request(url`/skills/${id}/files/` + filePath(icon), { signal })).blob();
    const reader = new FileReader();
    reader.readAsDataURL(new Blob([content], { type: /\.svg$/i.test(icon) ? "image/svg+xml" : "image/png" }));
    return new Promise<string>((resolve) => reader.addEventListener("load", () => resolve(String(reader.result))));
  }, [id, icon]);
  return data ? <img src={data} alt="" /> : <Icon name="skill" />;
}

interface Props {
  skills: Grant[];
  /** Names, or the ids of shadowed skills. */
  chosen: string[];
  /** prompt is the default one of a skill that has just been chosen. */
  onChange: (chosen: string[], prompt?: string) => void;
}

function Choice({ skill, chosen, onChange }: Omit<Props, "skills"> & { skill: Grant }) {
  const { name, displayName, shortDescription, description = "", shadowed, brandColor, withdrawn } = skill;
  const mine = chosen.find((each) => each === name || shadowed?.some(({ id }) => id === each));
  const others = chosen.filter((each) => each !== mine);
  return (
    <li>
      <label class="line">
        <input type="checkbox" name="skills" value={name} checked={!!mine} disabled={withdrawn && !shadowed?.length} onChange={() => (mine ? onChange(others) : onChange([...others, name], skill.defaultPrompt))} />
        <span class="picture" style={{ "--brand": /^#[0-9a-f]{6}$/i.test(brandColor ?? "") ? brandColor : undefined }}>{skill.icon ? <Picture skill={skill} /> : <Icon name="skill" />}</span>
        <span class="grow"><b>{displayName || name}</b> {displayName && <span class="mono muted">{name}</span>}<span class="sub clip">{excerpt(shortDescription || description)}</span></span>
        {withdrawn && <Badge tone="bad">withdrawn</Badge>}
      </label>
      {mine && shadowed?.length > 0 && (
        <Select label={`Which ${name}`} value={mine} onInput={(event) => onChange([...others, event.currentTarget.value])}
          options={[[name, `That of ${skill.source}`], ...shadowed.map(({ id, source }) => [id, `That of ${source}, which is shadowed`] as const)]} />
      )}
    </li>
  );
}

export function SkillPicker({ skills, ...choice }: Props) {
  const [query, setQuery] = useState("");
  const [shown, more] = useFirst(skills.filter((skill) => `${skill.name} ${skill.displayName} ${skill.description}`.toLowerCase().includes(query.toLowerCase())), 30);
  return (
    <fieldset class="field">
      <legend>Skills to start with</legend>
      {skills.length > 8 && <Search label="Filter the skills" value="" onSearch={setQuery} />}
      <ul class="picker">{shown.map((skill) => <Choice key={skill.name} skill={skill} {...choice} />)}</ul>
      {more}
      <small>It can load its others by itself.</small>
    </fieldset>
  );
}
