// The form that goes on with a run, or gives it a new turn.

import { useEffect, useState } from "preact/hooks";
import { count } from "../lib/format";
import { useGet } from "../lib/hooks";
import { Button } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { Check, efforts, exact, Field, Select, useFields } from "../ui/fields";
import { Callout, Fetched } from "../ui/parts";
import { useSecrets } from "../ui/secrets";
import { budgetText } from "./terms";
import type { Watch } from "./watch";

const plans: Record<string, string> = {
  start: "starts",
  continue: "goes on where it was interrupted",
  record: "has finished, which is left to record",
  retry: "tries its last turn again",
  "new-turn": "gets a new turn",
};

function Planned({ steps }: Pick<Plan, "steps">) {
  const unknown = steps.flatMap((step) => step.unknownOutcome ?? []);
  return (
    <div class="stack">
      <ul class="plan" tabIndex={0}>{steps.map((step) => <li key={step.delegation}><b>{step.delegation} {step.agentId}</b> {plans[step.action] ?? step.action}</li>)}</ul>
      {unknown.length > 0 && <Callout tone="warn">{count(unknown.length, "tool call")} started and left no result. None will run again: the model is told that the outcome is unknown.</Callout>}
    </div>
  );
}

const controls = { force: "There is no later copy", allow: "Let it use them" };

export function Resume({ watch, as }: { watch: Watch; as: "resume" | "follow-up" | "raise-budget" }) {
  const { run, path } = watch;
  const form = useFields(`${path} ${as}`, { message: "", model: "", effort: "", budget: "", force: false, allow: false });
  const plan = useGet<Plan>(`${path}/plan`);
  const secrets = useSecrets(false);
  // Each of the controls is shown once the server has asked for it, with the values that it named.
  const [asked, setAsked] = useState<Record<string, string[]>>({});
  useEffect(() => void secrets.need(plan.data?.secrets), [plan.data]);
  const limits = budgetText(run.rules?.budget ?? {});
  const followUp = run.actions["follow-up"];
  const send = async () => {
    await secrets.post(`${path}/resume`, {
      message: form.given("message"), model: form.given("model"), effort: form.given("effort"),
      // A value may have spaces and commas of its own, as "30 minutes" and "4,000" do.
      budget: form.given("budget")?.split(/[\s,;]+(?=[\w.]+\s*=)/),
      force: form.values.force || undefined, allow: form.values.allow ? asked.allow : undefined,
    });
    form.clear();
    watch.refresh();
  };
  return (
    <Ask title={as === "follow-up" ? "Follow up" : "Resume the run"} verb={as === "follow-up" ? "Send" : "Resume"} controls={controls} onSubmit={send}
      onRefusal={({ option }) => option && setAsked({ ...asked, [option.name]: option.values ?? [] })}>
      {run.status !== "completed" && <Fetched of={plan}>{({ steps }) => <Planned steps={steps} />}</Fetched>}
      {limits && as === "raise-budget" && <Budget {...form.text("budget")} limits={limits} required />}
      {(followUp?.possible || followUp?.code === "budget_exhausted") && (
        <Field label={as === "follow-up" ? "Message" : "Message (optional)"} help="The run takes it as a new turn.">
          <textarea rows={3} required={as === "follow-up"} autofocus={as !== "raise-budget"} {...form.text("message")} />
        </Field>
      )}
      <Field label="Model" help="Leave it empty to keep the run's own."><input placeholder={run.model} {...exact} {...form.text("model")} /></Field>
      <Field label="Effort"><Select label="Effort" options={efforts("The run's own")} {...form.text("effort")} /></Field>
      {limits && as !== "raise-budget" && <Budget {...form.text("budget")} limits={limits} required={false} />}
      {secrets.fields}
      {asked.force && <Check {...form.check("force")}>{controls.force}</Check>}
      {asked.allow && <Check {...form.check("allow")}>{controls.allow}</Check>}
    </Ask>
  );
}

const Budget = ({ limits, required, ...text }: { limits: string; required: boolean }) => (
  <Field label="Budget" help={`It is now ${limits}. What has been spent still counts.`}>
    <input placeholder="tokens=4M requests=500" required={required} autofocus={required} {...exact} {...text} />
  </Field>
);

export const RaiseButton = ({ watch, style = "small" }: { watch: Watch; style?: string }) =>
  watch.may("raise-budget") && <Button class={style} icon="play" onClick={() => show(<Resume watch={watch} as="raise-budget" />)}>Resume with a higher budget</Button>;
