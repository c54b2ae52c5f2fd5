// Sends a delegation a message, or cancels it.

import { post } from "../lib/api";
import { Button, Form, toast } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { useFields } from "../ui/fields";
import { Card, Padded } from "../ui/parts";
import { useSecrets } from "../ui/secrets";
import { isWorking } from "../ui/status";
import { RaiseButton } from "./resume";
import type { Watch } from "./watch";

interface Addressed { watch: Watch; d: Delegation; route: string }

const Cancel = ({ watch, d, route }: Addressed) => (
  <Ask title={`Cancel ${d.id}?`} verb="Cancel delegation" kind="danger" onSubmit={() => post(`${route}/cancel`).then(watch.refresh)}>
    <p>The agent stops, and its commands are ended. The rest of the run goes on.</p>
  </Ask>
);

export function MessageCard({ watch, d, route }: Addressed) {
  const form = useFields(`${route}/message`, { message: "" });
  const secrets = useSecrets(false);
  const working = isWorking(d);
  const send = async () => {
    await secrets.post(`${route}/message`, { text: form.given("message") });
    secrets.clear();
    form.clear();
    toast(working ? "The message is queued." : "The agent has a new turn.");
    watch.refresh();
  };
  if (!watch.maySteer) return null;
  if (d.outOfBudget || !watch.may("message")) {
    const why = d.outOfBudget ? "it has run out of budget" : watch.run.actions.message?.reason;
    return <Card title="Message"><Padded><p class="muted">It can take none, since {why}.</p><RaiseButton watch={watch} /></Padded></Card>;
  }
  const help = working ? "The agent reads it before its next request."
    : d.status === "interrupted" ? "The run is resumed, and the agent reads it before its next request." : "The agent gets a new turn, with the skills that were frozen for it.";
  return (
    <Card title="Message">
      <Padded>
        <Form verb={working ? "Send" : "Resume"} onSubmit={send} buttons={working && <Button onClick={() => show(<Cancel watch={watch} d={d} route={route} />)}>Cancel delegation</Button>}>
          <textarea rows={3} required aria-label="Message" placeholder="Ask a question, or give it more to do." {...form.text("message")} />
          <p class="muted small">{help}</p>
          {secrets.fields}
        </Form>
      </Padded>
    </Card>
  );
}
