// What is known of each model.

import { note, useQuery } from "../lib/address";
import { count, number } from "../lib/format";
import { useGet } from "../lib/hooks";
import { money } from "../run/terms";
import { Search } from "../ui/fields";
import { Badge, Card, Nothing, Table } from "../ui/parts";
import { Pending } from "../ui/shell";
import { Library } from "./frame";

const sources: Record<string, string> = { settings: "From config.yaml", server: "From the model's server", catalog: "From the built-in catalogue" };

function cell<T>(style: string, fact: Fact<T> | undefined, text: (value: T) => string) {
  return <td class={fact ? style : `${style} muted`} title={fact && sources[fact.source]}>{fact ? text(fact.value) : "unknown"}</td>;
}

const ModelRow = ({ m }: { m: KnownModel }) => (
  <tr data-model={m.name}>
    <td class="lead"><div class="line"><b class="clip">{m.name}</b>{m.default && <Badge tone="good">default</Badge>}{m.silent && <Badge tone="warn">No answer</Badge>}</div></td>
    {cell("num", m.contextWindow, number)}
    {cell("num wide", m.outputLimit, number)}
    {cell("fit wide", m.efforts, (levels) => levels.join(" ") || "–")}
    {cell("num", m.price, ({ input, output }) => `${money(input)} / ${money(output)}`)}
  </tr>
);

export function ModelsPage() {
  const list = useGet<{ models: KnownModel[] }>("/models");
  const query = useQuery("q");
  if (!list.data) return <Pending of={list} />;
  const shown = list.data.models.filter((m) => query.toLowerCase().split(/\s+/).every((word) => m.name.toLowerCase().includes(word)));
  return (
    <Library view="Models">
      <div class="bar"><Search label="Filter by name" value={query} onSearch={(q) => note({ q })} /></div>
      <Card title={count(shown.length, "model")} aside="Listed prices are US dollars for a million tokens">
        {shown.length === 0 ? <Nothing>None matches. A model that is not listed can still be used.</Nothing> : (
          <Table name="Models" columns={[["Model"], ["Window", "num"], ["Output", "num wide"], ["Efforts", "wide"], ["In / out", "num"]]}>{shown.map((m) => <ModelRow key={m.name} m={m} />)}</Table>
        )}
      </Card>
    </Library>
  );
}
