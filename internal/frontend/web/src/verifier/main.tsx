// The page on which a client checks an export. It uses no network.

import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { count, number } from "../lib/format";
import "../lib/visible";
import { Callout, Facts, Mono } from "../ui/parts";
import { type Verified, verify } from "./check";
import { Findings, Requests, Trace } from "./views";

function Verdict({ of: { run, signer, withheld }, expected }: { of: Verified; expected: string }) {
  const started = run.events[0]?.data;
  const others = [...run.sealers].filter((key) => key !== signer);
  const scripted = run.events.some(({ type, data }) => type === "assistant/message" && data.model?.startsWith("script/"));
  if (expected && expected !== signer) return <Callout tone="bad"><b>Another key has signed this.</b> Its fingerprint is <Mono>{signer}</Mono>. Do not trust it until its sender explains that.</Callout>;
  return (
    <>
      <Callout tone={run.sealed && expected ? "good" : "warn"}>
        <b>{run.sealed ? "The record holds, and is sealed." : "The record holds so far, but the run had not finished."}</b>{" "}
        {expected ? "The key that you expect has signed it." : "Anyone can sign a file of their own, so enter the fingerprint that you were given."}
      </Callout>
      <Facts of={[
        ["Objective", <span class="prose">{started.objective}</span>], ["Run", <Mono>{run.id}</Mono>], ["Events", number(run.events.length)], ["Signed by", <Mono>{signer}</Mono>],
        ["Sealed by", others.length > 0 && <Mono>{others.join(" ")}</Mono>],
        ["Existed by", run.stamps.length > 0 && run.stamps.map(({ time, authority, certificate }) => <p>{time}, says {authority}, if its certificate is <Mono>{certificate}</Mono></p>)],
        ["Withheld", run.withheld.size > 0 && [withheld && `${count(withheld, "part")} of skills, bodies or outputs`, run.privates.size && count(run.privates.size, "local path or credential", "local paths or credentials")].filter(Boolean).join(", and ")],
        ["Not checked", run.unchecked > 0 && `${count(run.unchecked, "piece")} of evidence, in what is withheld`],
        ["Forked from", started.fork && `${started.fork.delegation} of run ${started.fork.run}`],
        ["Scripted", scripted && "The replies came from a script, not from a model."], ["Imported", started.imported && "Another program did the work, and Remit read its record."],
      ]} />
    </>
  );
}

const views = { Findings, Requests, Trace };

function Page() {
  const [state, setState] = useState<{ name?: string; share?: number; found?: Verified; failure?: string }>({});
  const [typed, setTyped] = useState("");
  const [view, setView] = useState<keyof typeof views>("Findings");
  const latest = useRef<File | undefined>(undefined);
  const check = async (file?: File) => {
    if (!file) return;
    latest.current = file;
    const tell = (news: typeof state) => latest.current === file && setState({ name: file.name, ...news });
    tell({ share: 0 });
    await verify(file, (share) => tell({ share })).then((found) => tell({ found }), (error) => tell({ failure: error.name === "NotSupportedError" ? "" : error.message || "it cannot be read" }));
  };
  useEffect(() => {
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      event.preventDefault();
      check(event.dataTransfer?.files[0]);
    });
  }, []);
  const { name, share, found, failure } = state;
  const [View, expected] = [views[view], typed.toLowerCase().replace(/^\s*sha256:|\s/g, "")];
  return (
    <main class="page reading stack">
      <h1>Check a Remit export</h1>
      <p class="muted">Drop the ZIP file anywhere on this page. It is checked here, and nothing is sent anywhere.</p>
      <label class="field"><span>The export</span><input type="file" accept=".zip" onChange={(event) => check(event.currentTarget.files?.[0])} /></label>
      <label class="field"><span>The fingerprint that you were given</span><input name="key" class="mono" spellcheck={false} onInput={(event) => setTyped(event.currentTarget.value)} /></label>
      <div class="stack" role="status" data-file={name} data-outcome={found ? (found.run.sealed ? "sealed" : "open") : failure && "invalid"}>
        {share !== undefined && <progress aria-label="Checking" value={share} />}
        {failure && <Callout tone="bad"><b>{name} cannot be trusted:</b> {failure}. Ask its sender for the file again.</Callout>}
        {failure === "" && <Callout tone="warn">This browser cannot check Ed25519 signatures. Use a current one.</Callout>}
        {found && <Verdict of={found} expected={expected} />}
      </div>
      {found && (!expected || expected === found.signer) && (
        <>
          <div class="buttons">
            {(Object.keys(views) as (keyof typeof views)[]).map((one) => <button key={one} type="button" class={one === view ? "button primary" : "button"} aria-pressed={one === view} onClick={() => setView(one)}>{one}</button>)}
          </div>
          <View key={name} run={found.run} />
        </>
      )}
    </main>
  );
}

render(<Page />, document.body);
