// The rules that a run is held to, and how they were enforced.

import { post } from "../lib/api";
import { date } from "../lib/format";
import { Button, warnOf } from "../ui/actions";
import { Ask, show } from "../ui/dialog";
import { exact, Field, useFields } from "../ui/fields";
import { Card, Facts, Mono, Nothing, Padded, tags } from "../ui/parts";
import { ApprovalsCard, approvalsOf } from "./approvals";
import { BudgetCard } from "./budget";
import { ConnectionsCard } from "./connections";
import { by, changeText, loginsText, scopeFacts } from "./terms";
import type { Watch } from "./watch";

function Narrow({ watch }: { watch: Watch }) {
  const route = `${watch.path}/narrow`;
  const form = useFields(route, { deny: "", rate: "", until: "" });
  const send = async () => {
    const { idle } = await post<API.Narrowed>(route, { deny: form.given("deny")?.match(/(?:(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)[ \t]+)?[^\s,]+/gi), rate: form.given("rate"), until: form.given("until") });
    warnOf(idle);
    form.clear();
    watch.refresh();
  };
  return (
    <Ask title="Narrow the scope" verb="Narrow" kind="danger" onSubmit={send}>
      <p>It holds at once and for good, and ends the connections that fall outside it. Nothing widens a scope.</p>
      <Field label="Deny" help="Hosts, networks or URLs, with a method if you like, one on each line."><textarea rows={2} autofocus placeholder="db.shop.example" {...exact} {...form.text("deny")} /></Field>
      <Field label="Lower the rate to"><input placeholder="1/s" {...exact} {...form.text("rate")} /></Field>
      <Field label="End the window" help="now, a length of time, or a date and time."><input placeholder="30m" {...exact} {...form.text("until")} /></Field>
    </Ask>
  );
}

function ScopeCard({ watch }: { watch: Watch }) {
  const { scope, scopeNarrowings: changes, imported, sandbox } = watch.run;
  if (!scope) {
    const unheld = imported ? "Another program did this work, so Remit held it to no scope." : sandbox === "none" && "This run has no scope and no sandbox, so nothing limits or records its commands' connections.";
    return <Card title="Scope"><Nothing>{unheld || "This run has no scope, so its commands have no network."}</Nothing></Card>;
  }
  return (
    <Card title="Scope" aside={changes && "as narrowed"}>
      <Padded><Facts of={scopeFacts(scope)} />{watch.may("narrow") && <Button class="small" icon="narrow" onClick={() => show(<Narrow watch={watch} />)}>Narrow the scope</Button>}</Padded>
      {changes && <ol class="items" aria-label="Narrowings">{changes.map((change) => <li key={change.time}><p>{changeText(change)}</p><p class="sub">Narrowed{by(change)}, {date(change.time)}</p></li>)}</ol>}
    </Card>
  );
}

export function RulesView({ watch }: { watch: Watch }) {
  const { run: { workspace, rules, sandbox, secrets, delegations }, path } = watch;
  return (
    <div class="scroll" tabIndex={0}>
      <div class="page">
        <div class="columns">
          <div class="stack">
            <ScopeCard watch={watch} />
            {rules?.scope && <ConnectionsCard path={path} delegations={delegations} />}
            <ApprovalsCard path={path} all={approvalsOf(delegations)} rules={rules?.approvals} />
          </div>
          <div class="stack">
            <BudgetCard watch={watch} />
            {(workspace || sandbox || secrets) && (
              <Card title="Access">
                <Padded>
                  <Facts of={[
                    ["Workspace", workspace && <><Mono>{workspace.path}</Mono>{rules?.writable ? ", writable" : sandbox !== "none" && ", read-only"}</>],
                    ["Sandbox", sandbox],
                    ["Secrets", tags(secrets)],
                    ["Logins", loginsText(rules?.logins)],
                    ["Tools", tags(rules?.tools)],
                  ]} />
                </Padded>
              </Card>
            )}
          </div>
        </div>
      </div>
    </div>
  );
}
