// The command-line tools that agents use without their credentials, and the login of each.

import { useState } from "preact/hooks";
import { Link } from "../lib/address";
import { url } from "../lib/api";
import { useEvery, useGet } from "../lib/hooks";
import { Button } from "../ui/actions";
import { Badge, Callout, Card, Empty, Facts, Padded, Verbatim } from "../ui/parts";
import { useSecrets } from "../ui/secrets";
import { Pending } from "../ui/shell";
import { Library, Stale } from "./frame";

const Login = ({ running, exit, output }: API.BrokerLoginState) => (
  <div class="stack" role="status">
    {running ? <Callout tone="busy">The tool waits for you. Do as it says.</Callout> : <Callout tone={exit === 0 ? "good" : "bad"}>{exit === 0 ? "The login has succeeded." : "The login has failed."}</Callout>}
    {output && <Verbatim>{output}</Verbatim>}
  </div>
);

function Integration({ of, changed }: { of: API.Integration; changed: () => unknown }) {
  const { name, available, login } = of;
  const [status, setStatus] = useState<API.BrokerStatus | undefined>(undefined);
  const secrets = useSecrets(false);
  const logIn = () => secrets.post(url`/integrations/${name}/login`, {}).then(() => setStatus(undefined)).then(changed);
  return (
    <Card title={name} aside={<Badge tone={available ? "good" : "bad"}>{available ? "installed" : "missing"}</Badge>}>
      <Padded>
        {of.description && <p class="prose">{of.description}</p>}
        {of.problem && <Callout tone="bad">{of.problem}</Callout>}
        <Facts of={[["Pack", of.pack], ["Granted to", of.agents?.length ? of.agents.map((id, i) => [i > 0 && ", ", <Link key={id} to={url`/library/agents/${id}`}>{id}</Link>]) : "no agent"]]} />
        {secrets.fields}
        <div class="buttons">
          {available && of.canCheck && <Button icon="shield" onClick={() => secrets.post<API.BrokerStatus>(url`/integrations/${name}/status`, {}).then(setStatus)}>Check its status</Button>}
          {available && of.canLogIn && !login?.running && <Button icon="key" onClick={logIn}>Log in</Button>}
        </div>
        {status && <div class="stack" role="status"><Callout tone={status.ok ? "good" : "warn"}>{status.ok ? "It is ready." : "It is not ready."}</Callout>{status.output && <Verbatim>{status.output}</Verbatim>}</div>}
        {login && !status && <Login {...login} />}
      </Padded>
    </Card>
  );
}

export function IntegrationsPage() {
  const list = useGet<API.IntegrationList>("/integrations");
  useEvery(list.data?.integrations.some(({ login }) => login?.running) ? 500 : 5000, list.reload);
  if (!list.data) return <Pending of={list} />;
  const { integrations, warnings } = list.data;
  return (
    <Library view="Integrations">
      <Stale error={list.error} warnings={warnings} />
      {integrations.map((each) => <Integration key={each.name} of={each} changed={list.reload} />)}
      {integrations.length === 0 && (
        <div class="card"><Empty icon="plug" title="No integrations"><p>An integration gives an agent a command-line tool, but not the tool's credentials. An admin declares it in the server's <code>config.yaml</code>.</p></Empty></div>
      )}
    </Library>
  );
}
