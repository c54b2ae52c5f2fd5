// Whether a run's record holds: its chains, objects, snapshots and seal.

import { useState } from "preact/hooks";
import { get, server } from "../lib/api";
import { count, date, number } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Button } from "../ui/actions";
import { Callout, Facts, Fetched, Mono } from "../ui/parts";

function Verdict({ of: { ok, open, damage } }: { of: Verification }) {
  if (!ok) {
    return <Callout tone="bad"><b>The record is damaged.</b>{damage?.map(({ seq, session, reason }) => <p key={session} class="prose">Event {seq} of session {session.slice(0, 8)}: {reason}</p>)}</Callout>;
  }
  if (open) return <Callout><b>Intact so far.</b> The run has not finished, so no seal says that it is complete.</Callout>;
  return <Callout tone="good"><b>Verified.</b> Every chain, object and snapshot is intact, and the seal holds.</Callout>;
}

function Rebuild({ path }: { path: string }) {
  const [found, setFound] = useState<Replayed | undefined>(undefined);
  if (!found) return <Button class="small" onClick={() => get<Replayed>(`${path}/replay`).then(setFound)}>Rebuild every request</Button>;
  return (
    <Callout tone={found.ok ? "good" : "bad"}>
      {number(found.matched)} of {count(found.requests, "request")} rebuilt to the recorded digest.{!!found.foreign && ` Another program made ${number(found.foreign)} more, and left no digest.`}
    </Callout>
  );
}

export const Proof = ({ path }: { path: string }) => (
  <Fetched of={useGet<Verification>(`${path}/verify`)}>
    {(found) => (
      <div class="stack proof">
        <Verdict of={found} />
        <Facts of={[
          ["Events", `${number(found.events)} in ${count(found.sessions, "session")}`],
          ["Objects", number(found.objects)],
          ["Snapshots", number(found.snapshots)],
          ["Existed by", found.stamps?.map(({ seal, time, authority }) => <p key={seal}>{date(time)}, says {authority}</p>)],
          ["Signed by", found.signer && <Mono>{found.signer}</Mono>],
        ]} />
        {server.saved
          ? <p class="muted small">This was checked when the page was saved. A page proves nothing by itself: ask for the run's export, and check it with <code>remit verify</code>.</p>
          : found.ok && <Rebuild path={path} />}
      </div>
    )}
  </Fetched>
);
