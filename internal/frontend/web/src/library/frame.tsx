// What the library's pages share.

import { useEffect, useState } from "preact/hooks";
import { Link, useTitle } from "../lib/address";
import { mayAdminister, mayOperate, post } from "../lib/api";
import { useSignal } from "../lib/hooks";
import { follow } from "../lib/stream";
import { Button, toast, warnOf } from "../ui/actions";
import { Badge, Problem, Tabs, Trouble } from "../ui/parts";

/** Counts the changes to the library, so that whatever depends on the count is loaded again. With runs, theirs count too. */
export function useChanges(runs = false) {
  const [count, setCount] = useState(0);
  const [broken, setBroken] = useState<Failure | undefined>(undefined);
  const signal = useSignal();
  const changed = () => setCount((n) => n + 1);
  useEffect(() => {
    const each = ({ type, error }: Notice) => {
      if (type.startsWith("skills.")) setBroken(error);
      if (type.startsWith("skills.") || runs) changed();
    };
    follow("/notices", { signal, each, opened: changed });
  }, []);
  return { count, broken, changed };
}

/** Why a page may not show the library as it is. */
export const Stale = ({ error, warnings }: { error: unknown; warnings: (Failure | undefined)[] | undefined }) => (
  <><Trouble of={error} />{warnings?.map((warning) => warning && <Problem key={warning.message} of={warning} tone="warn" />)}</>
);

const views = [["skills", "Skills"], ["agents", "Agents"], ["packs", "Packs and plugins"], ["integrations", "Integrations"], ["models", "Models"]] as const;

/** buttons are for whoever may change the library. */
export function Library({ view, buttons, children }: Parent & { view: (typeof views)[number][1]; buttons?: Child }) {
  useTitle(view);
  const reload = () => post("/library/reload").then(() => toast("The library was read again."));
  return (
    <div class="page">
      <div class="heading">
        <h1 class="grow">Library</h1>
        {mayOperate() && <div class="buttons">{mayAdminister() && <Button icon="repeat" onClick={reload}>Reload</Button>}{buttons}</div>}
      </div>
      {mayOperate() && !mayAdminister() && <p class="muted">What you make, install, grant or turn off here holds for your own runs only.</p>}
      <Tabs label="Parts of the library" items={views.map(([part, text]) => [`/library/${part}`, text, text === view])} />
      {children}
    </div>
  );
}

export function Titled({ to, section, name }: { to: string; section: string; name: string }) {
  useTitle(name);
  return <div class="run-title"><Link to={to} class="crumb">{section}</Link><h1>{name}</h1></div>;
}

const tones: Record<string, Tone> = { active: "good", invalid: "bad", missing: "bad", shadowed: "warn", withdrawn: "bad" };

export function Standing({ of: { status, withdrawn } }: { of: { status: string; withdrawn?: unknown } }) {
  const word = withdrawn && status === "active" ? "withdrawn" : status;
  return <Badge tone={tones[word]}>{word}</Badge>;
}

export const Switch = ({ on, label, onChange }: { on: boolean; label: string; onChange: () => unknown }) =>
  <Button class="switch" role="switch" aria-checked={on} aria-label={label} title={on ? "Turn off" : "Turn on"} onClick={onChange} />;

/** A switch for a skill, a pack or a plugin, whose route in the API is path. */
export function OnOff({ path, of: { name, status }, changed }: { path: string; of: { name: string; status: string }; changed: () => void }) {
  const on = status !== "disabled";
  const turn = async () => {
    warnOf((await post<Change>(`${path}/${on ? "disable" : "enable"}`)).warnings);
    changed();
  };
  return (path.startsWith("/skills/") ? mayOperate() : mayAdminister()) && <Switch on={on} label={`${name} is on`} onChange={turn} />;
}
