// Packs and plugins: skills that are installed, and turned on and off, together.

import { get, mayAdminister, remove, url } from "../lib/api";
import { count, excerpt } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { Button, warnOf } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { Card, Nothing } from "../ui/parts";
import { Pending } from "../ui/shell";
import { Library, OnOff, Stale, Standing, useChanges } from "./frame";
import { InstallPack } from "./install";

function Item({ kind, of, changed }: { kind: "packs" | "plugins"; of: Collection; changed: () => void }) {
  const { id, name, version, skills, problem, description, agents, warnings = [], notes = [] } = of;
  const route = url`/${kind}/${id ?? name}`;
  const ask = () => show(
    <Ask title={`Remove ${name}?`} verb="Remove" kind="danger" onSubmit={() => remove<Change>(route).then((change) => warnOf(change.warnings)).then(changed)}>
      <p>{kind === "packs" ? "Its skills are deleted from the library." : "Its folder stays as it is."} Runs keep the copies that were frozen for them.</p>
    </Ask>);
  return (
    <li class="bar">
      <div class="grow lead">
        <div class="line"><b class="clip">{name}</b><span class="mono muted">{version}</span></div>
        <div class={problem ? "sub prose" : "sub clip"}>{count(skills?.length ?? 0, "skill")}{!!agents?.length && `, ${count(agents.length, "agent")}`}{(problem || description) && ` · ${problem ?? excerpt(description ?? "")}`}</div>
        {warnings.map((warning) => <p key={warning} class="sub withheld">{warning}</p>)}
        {notes.map((text) => <p key={text} class="sub">{text}</p>)}
      </div>
      <Standing of={of} />
      {mayAdminister() && name !== "builtin" && <Button class="small" aria-label={`Remove ${name}`} onClick={ask}>Remove</Button>}
      <OnOff path={route} of={of} changed={changed} />
    </li>
  );
}

export function PacksPage() {
  const { count: version, changed } = useChanges();
  const all = useLoad(async (signal) => ({ ...(await get<API.PluginList>("/plugins", signal)), ...(await get<API.PackList>("/packs", signal)) }), [version], 100);
  if (!all.data) return <Pending of={all} />;
  const list = (title: string, kind: "packs" | "plugins", items: Collection[], none: Child) => (
    <Card title={title} aside={items?.length || null}>
      {items?.length ? <ul class="items">{items.map((each) => <Item key={each.id ?? each.name} kind={kind} of={each} changed={changed} />)}</ul> : <Nothing>{none}</Nothing>}
    </Card>
  );
  return (
    <Library view="Packs and plugins" buttons={mayAdminister() && <Button class="primary" icon="upload" onClick={() => show(<InstallPack changed={changed} />)}>Install a pack</Button>}>
      <Stale error={all.error} warnings={all.data.warnings} />
      {list("Packs", "packs", all.data.packs, "There are no packs.")}
      {list("Plugins", "plugins", all.data.plugins, <>There are no plugins. One is a folder on the server, which <code>remit plugins link</code> adds.</>)}
    </Library>
  );
}
