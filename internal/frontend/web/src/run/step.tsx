// What the model saw at one step: its request, rebuilt from the log and the snapshot.

import { note } from "../lib/address";
import { request, url } from "../lib/api";
import { count, excerpt, modelName, short } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { exactly, indented } from "../lib/json";
import { Button, save } from "../ui/actions";
import { Dialog } from "../ui/dialog";
import { Badge, Callout, Card, Fetched, Fold, Mono, Verbatim } from "../ui/parts";
import { argumentsOf, readable } from "./arguments";
import { OriginNotes } from "./origin";

export const ToolList = ({ tools }: { tools?: ToolSchema[] }) => (
  <div class="folds">
    {tools?.map(({ name, description, parameters }) => (
      <Fold key={name} summary={<><b class="mono">{name}</b><span class="muted clip">{excerpt(description)}</span></>}>
        {() => <><p class="prose">{description}</p><Verbatim>{indented(parameters)}</Verbatim></>}
      </Fold>
    ))}
  </div>
);

function MessageFold({ message: { role, isError, text, reasoning, calls }, open }: { message: Message; open: boolean }) {
  const isMended = (call: { arguments: string }) => !argumentsOf(call.arguments);
  const summary = (
    <>
      <Badge tone={isError ? "bad" : role === "assistant" ? "busy" : "plain"}>{role}</Badge>
      <span class="muted clip grow">{excerpt(text) || calls?.map((call) => call.name).join(", ")}</span>
      {calls?.some(isMended) && <Badge tone="warn">mended</Badge>}
    </>
  );
  return (
    <Fold summary={summary} open={open}>
      {() => <>
        {reasoning?.map((part) => part.text && <><h3>Reasoning</h3><Verbatim>{part.text}</Verbatim></>)}
        {text && <Verbatim>{text}</Verbatim>}
        {calls?.map((call) => (
          <>
            <h3>Call of {call.name}</h3><Verbatim>{readable(call)}</Verbatim>
            {isMended(call) && <Callout tone="warn">These are no JSON object, which a provider would refuse, so the model was shown <code>{"{}"}</code> in their place.</Callout>}
          </>
        ))}
      </>}
    </Fold>
  );
}

const Request = ({ run, step: { step, recorded, rebuilt, request } }: { run: Run; step: Step }) => (
  <div class="stack">
    <div class="bar">
      <span class="grow"><b class="mono">{step}</b><span class="muted"> · {modelName(`${request.model.provider}/${request.model.name}`)}</span></span>
      <Button class="small" icon="download" onClick={() => save(indented(request), `request-${step.replace(":", "-")}.json`)}>JSON</Button>
    </div>
    <OriginNotes run={run} />
    {recorded === rebuilt
      ? <Callout tone="good">Rebuilt from the log and the snapshot. It matches the digest that was recorded, <Mono title={recorded}>{short(recorded)}</Mono>.</Callout>
      : <Callout tone="bad">This is not what was sent: its digest is {short(rebuilt)}, and {short(recorded)} was recorded.</Callout>}
    <Card title="System prompt"><div class="folds"><Fold summary={<span class="muted clip">{excerpt(request.system)}</span>}>{() => <Verbatim>{request.system}</Verbatim>}</Fold></div></Card>
    <Card title="Messages" aside={count(request.messages?.length ?? 0, "message")}>
      <div class="folds">{request.messages?.map((message, i, all) => <MessageFold message={message} open={i === all.length - 1} />)}</div>
    </Card>
    <Card title="Tools" aside={count(request.tools?.length ?? 0, "tool")}><ToolList tools={request.tools} /></Card>
  </div>
);

/** cursor is that of the model's reply. */
export function StepDialog({ run, cursor }: { run: Run; cursor: string }) {
  const step = useLoad<Step>(async (signal) => exactly(await (await request(url`/runs/${run.id}/replay?at=${cursor}`, { signal })).text()), [cursor]);
  return <Dialog drawer title="What the model saw" onClose={() => note({ step: "" })}><Fetched of={step}>{(found) => <Request run={run} step={found} />}</Fetched></Dialog>;
}
