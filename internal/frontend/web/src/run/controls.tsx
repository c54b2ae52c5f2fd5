// What can be done to a whole run. The server says which of it is possible now.

import { params, post, server } from "../lib/api";
import { excerpt } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Button, download } from "../ui/actions";
import { Ask, Dialog, show } from "../ui/dialog";
import { Check, useFields } from "../ui/fields";
import { Callout, Fetched } from "../ui/parts";
import { Proof } from "./proof";
import { RaiseButton, Resume } from "./resume";
import { Shares } from "./shares";
import type { Watch } from "./watch";

const kinds = { skills: "Skills", bodies: "Bodies of requests and responses", outputs: "Files in /output, and long outputs of commands" } as const;

function Exports({ watch: { run, path } }: { watch: Watch }) {
  const form = useFields(`${path} export`, { skills: false, bodies: false, outputs: false });
  const names = Object.keys(kinds) as (keyof typeof kinds)[];
  const query = params({ withhold: names.filter((kind) => form.values[kind]).join() });
  const item = (title: string, meaning: string, route: string, suffix: string) => (
    <div class="line">
      <div class="grow"><b>{title}</b><p class="sub">{meaning}</p></div>
      <Button icon="download" onClick={() => download(`${path}/${route}`, `remit-${run.id.slice(0, 8)}.${suffix}`)}>{suffix.toUpperCase()}</Button>
    </div>
  );
  return (
    <Dialog title="Export">
      <div class="stack">
        {item("A page to read", "Every view of the run, in one file that opens offline. It withholds nothing.", "trace", "html")}
        {item("The signed record", "Anyone can check it, with remit verify or in a browser.", `export${query}`, "zip")}
        <fieldset class="field" aria-label="Leave out of the record"><b>Leave out of the record</b>{names.map((kind) => <Check key={kind} {...form.check(kind)}>{kinds[kind]}</Check>)}</fieldset>
        {query && <Quotes key={query} path={`${path}/export/preview${query}`} />}
        <Callout>Both hold what the agents read, so share them as you would the workspace.</Callout>
      </div>
    </Dialog>
  );
}

const Quotes = ({ path }: { path: string }) => (
  <Fetched of={useGet<Verification>(path)}>
    {({ quotes = [] }) => quotes.length > 0 && <Callout tone="warn">These events still quote it: {excerpt(quotes.map((q) => `${q.session}:${q.seq} (${q.type})`).join(", "), 1000)}</Callout>}
  </Fetched>
);

const Stop = ({ watch }: { watch: Watch }) => (
  <Ask title="Stop the run?" verb="Stop run" kind="danger" onSubmit={() => post(`${watch.path}/stop`).then(watch.refresh)}>
    <p>Every agent stops, and commands that are running are ended. The record is kept, and the run can be resumed.</p>
  </Ask>
);

function GoOn({ watch }: { watch: Watch }) {
  if (watch.may("resume")) return <Button class="primary" icon="play" onClick={() => show(<Resume watch={watch} as="resume" />)}>Resume</Button>;
  if (watch.may("follow-up") && watch.run.status === "completed") return <Button icon="play" onClick={() => show(<Resume watch={watch} as="follow-up" />)}>Follow up</Button>;
  return <RaiseButton watch={watch} style={watch.run.status === "completed" ? "" : "primary"} />;
}

export const RunControls = ({ watch }: { watch: Watch }) => (
  <div class="buttons">
    <Button icon="shield" onClick={() => show(<Dialog title="Verification"><Proof path={watch.path} /></Dialog>)}>Verify</Button>
    {!server.saved && <Button icon="download" onClick={() => show(<Exports watch={watch} />)}>Export</Button>}
    {watch.maySteer && watch.access?.right !== "steer" && <Button icon="person" onClick={() => show(<Shares path={`${watch.path}/shares`} />)}>Share</Button>}
    {watch.may("stop") && <Button icon="stop" onClick={() => show(<Stop watch={watch} />)}>Stop</Button>}
    <GoOn watch={watch} />
  </div>
);
