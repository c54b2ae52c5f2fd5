// The form that starts a new run from a delegation.

import { go } from "../lib/address";
import { params, url } from "../lib/api";
import { Ask } from "../ui/dialog";
import { Check, exact, Field, Select, useFields } from "../ui/fields";
import { useSecrets } from "../ui/secrets";

/** seq is that of the reply before which the fork starts. */
export function Fork({ run, delegation, seq }: { run: Run; delegation: string; seq: number }) {
  const path = url`/runs/${run.id}/delegations/${delegation}/fork`;
  const form = useFields(path, { library: "frozen", model: "", message: "", network: false });
  const secrets = useSecrets(false);
  const send = async () => {
    const { library, network } = form.values;
    const fork = await secrets.post<Run>(path, { seq, library, network, model: form.given("model"), message: form.given("message") });
    form.clear();
    go(url`/runs/${fork.id}/compare` + params({ with: run.id }));
  };
  return (
    <Ask title={`Fork ${delegation} from here`} verb="Start fork" controls={{ library: "Skills and prompt" }} onSubmit={send}>
      <p>A new run takes the conversation and /output as they were before this reply. Nothing is run again, and no approval carries over.</p>
      <Field label="Skills and prompt"><Select label="Skills and prompt" options={[["frozen", "As they were frozen"], ["today", "From today's library"]]} {...form.text("library")} /></Field>
      <Field label="Model" help="Leave it empty for the same one."><input {...exact} {...form.text("model")} /></Field>
      <Field label="Message (optional)"><textarea rows={3} {...form.text("message")} /></Field>
      {run.scope && <Check {...form.check("network")}>It may still reach {run.scope.allow?.join(", ")}</Check>}
      {secrets.fields}
    </Ask>
  );
}
