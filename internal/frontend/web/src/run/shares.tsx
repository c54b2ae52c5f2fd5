// Who has a run besides its owner.

import { useState } from "preact/hooks";
import { post, remove, url } from "../lib/api";
import { useGet } from "../lib/hooks";
import { Button, Form } from "../ui/actions";
import { Dialog } from "../ui/dialog";
import { exact, Field, Select, useFields } from "../ui/fields";
import { Icon } from "../ui/icons";
import { Badge, Fetched, Problem } from "../ui/parts";

export function Shares({ path }: { path: string }) {
  const access = useGet<Access>(path);
  const form = useFields(path, { user: "", right: "" });
  const [warning, setWarning] = useState<Failure | undefined>(undefined);
  const changed = (now: Access) => {
    setWarning(now.warning);
    return access.reload();
  };
  const share = async () => {
    await changed(await post(path, { user: form.given("user"), steer: form.values.right === "steer" }));
    form.clear();
  };
  return (
    <Dialog title="Share the run">
      <div class="stack">
        <Fetched of={access}>
          {({ owner, shares }) => (
            <ul class="people" aria-label="Who has the run">
              <li class="line"><Icon name="person" /><b class="grow clip">{owner ?? "Admins"}</b><Badge>owner</Badge></li>
              {shares.map(({ user, steer }) => (
                <li key={user} class="line">
                  <Icon name="person" /><b class="grow clip">{user}</b><Badge tone={steer ? "warn" : "plain"}>{steer ? "reads and steers" : "reads"}</Badge>
                  <Button class="quiet square" icon="close" aria-label={`Take the run from ${user}`} onClick={() => remove<Access>(path + url`/${user}`).then(changed)} />
                </li>
              ))}
              {warning && <li><Problem of={warning} tone="warn" /></li>}
            </ul>
          )}
        </Fetched>
        <Form verb="Share" onSubmit={share}>
          <Field label="User"><input required autofocus {...exact} {...form.text("user")} /></Field>
          <Field label="May" help="Whoever steers a run works with its owner's skills and credentials. Admins see every run.">
            <Select label="May" options={[["", "Read"], ["steer", "Read and steer"]]} {...form.text("right")} />
          </Field>
        </Form>
      </div>
    </Dialog>
  );
}
