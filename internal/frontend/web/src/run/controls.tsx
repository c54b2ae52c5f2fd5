// What can be done to a whole run. The server says which of it is possible now.

import { post, server } from "../lib/api";
import { Button, download } from "../ui/actions";
import { Ask, Dialog, show } from "../ui/dialog";
import { Callout } from "../ui/parts";
import { Proof } from "./proof";
import { RaiseButton, Resume } from "./resume";
import { Shares } from "./shares";
import type { Watch } from "./watch";

const exports = [
  ["A page to read", "Every view of the run, in one file that opens offline.", "trace", "html"],
  ["The signed record", "Every event and object. Anyone can check it with remit verify.", "export", "zip"],
] as const;

const Exports = ({ watch: { run, path } }: { watch: Watch }) => (
  <Dialog title="Export">
    <div class="stack">
      {exports.map(([title, meaning, route, suffix]) => (
        <div key={route} class="line">
          <div class="grow"><b>{title}</b><p class="sub">{meaning}</p></div>
          <Button icon="download" onClick={() => download(`${path}/${route}`, `remit-${run.id.slice(0, 8)}.${suffix}`)}>{suffix.toUpperCase()}</Button>
        </div>
      ))}
      <Callout>Both hold what the agents read, so share them as you would the workspace.</Callout>
    </div>
  </Dialog>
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
