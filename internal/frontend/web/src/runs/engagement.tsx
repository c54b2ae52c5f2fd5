// The text of an engagement, and what the server makes of it before anything runs.

import { useRef, useState } from "preact/hooks";
import { failureOf } from "../lib/api";
import { count, modelName } from "../lib/format";
import { ruleFacts, waitsText } from "../run/terms";
import { Button } from "../ui/actions";
import { Field } from "../ui/fields";
import { Callout, Facts, Mono, Problem, Verbatim } from "../ui/parts";

const sample = `objective: Review the shop before its release.
scope:
  allow: ["staging.shop.example:443"]
budget: {tokens: 2M, time: 2h}
steps:
  - {id: code, agent: code-review, task: Review the login.}`;

const place = /^engagement:(\d+): /;
const lineOf = (failure: Failure) => Number(place.exec(failure.message)?.[1]);

function AtLine({ of, text, tone }: { of: Failure; text: string; tone: Tone }) {
  const n = lineOf(of);
  const reworded = (words: string) => words.replace(place, `Line ${n}: `);
  return (
    <>
      <Problem of={{ ...of, message: reworded(of.message), cause: of.cause && reworded(of.cause) }} tone={tone} />
      {n > 0 && <Verbatim><span class="muted">{`${n}  `}</span>{text.split("\n")[n - 1]}</Verbatim>}
    </>
  );
}

function Previewed({ of: { workspace, sandbox, model, rules, steps = [], agents, warnings }, text }: { of: Preview; text: string }) {
  const nameOf = (id: string) => steps.find((step) => step.delegation === id)?.id ?? id;
  return (
    <>
      {warnings?.map((warning) => <AtLine key={warning.message} of={warning} text={text} tone="warn" />) ?? <Callout tone="good">The engagement can run. Nothing has started.</Callout>}
      <Facts of={[
        ["Workspace", <Mono>{workspace}</Mono>],
        ["Model", model && modelName(model)],
        ["Sandbox", sandbox],
        ...ruleFacts(rules),
        steps.length
          ? ["Steps", steps.map((step) => <p key={step.id}><b>{step.id}</b> {step.agentId} <span class="muted">{waitsText(step, nameOf)}</span></p>)]
          : ["Agents", count(agents.length, "agent")],
      ]} />
    </>
  );
}

interface Props {
  field: { name: string; value: string };
  /** All that the form would send. What was found of any other is not shown. */
  order: string;
  preview: () => Promise<Preview>;
}

export function Engagement({ field, order, preview }: Props) {
  const area = useRef<HTMLTextAreaElement | null>(null);
  const [checked, setChecked] = useState<{ order: string; preview?: Preview; failure?: Failure } | undefined>(undefined);
  const check = async () => {
    if (!area.current?.reportValidity()) return;
    try {
      setChecked({ order, preview: await preview() });
    } catch (error) {
      const failure = failureOf(error);
      const lines = field.value.split("\n").slice(0, lineOf(failure));
      setChecked({ order, failure });
      if (!lines.length || area.current?.value !== field.value) return;
      area.current.focus();
      area.current.setSelectionRange(lines.join("\n").length - (lines.at(-1)?.length ?? 0), lines.join("\n").length);
    }
  };
  const { failure, preview: found } = checked?.order === order ? checked : {};
  return (
    <>
      <Field label="Engagement" help="Its YAML. Paths start from the server's workspace."><textarea ref={area} class="mono" rows={10} required wrap="off" spellcheck={false} placeholder={sample} {...field} /></Field>
      <div class="bar"><Button class="small" icon="shield" onClick={check}>Check</Button></div>
      <div class="stack checked" role="status">{failure && <AtLine of={failure} text={field.value} tone="bad" />}{found && <Previewed of={found} text={field.value} />}</div>
    </>
  );
}
