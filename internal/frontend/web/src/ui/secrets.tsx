// Fields for named secrets. A value is only ever in its form and in the body of a request.

import { useState } from "preact/hooks";
import { ApiError, post } from "../lib/api";
import { Button } from "./actions";
import { exact } from "./fields";

interface Pair { id: number; name: string; value: string }

let pairsMade = 0;

/** With offered, the fields show before any secret is asked for. */
export function useSecrets(offered: boolean) {
  const [pairs, setPairs] = useState<Pair[]>([]);
  const add = (name: string) => setPairs((all) => (name && all.some((pair) => pair.name.trim() === name) ? all : [...all, { id: pairsMade++, name, value: "" }]));
  const change = (id: number, to: Partial<Pair>) => setPairs((all) => all.map((pair) => (pair.id === id ? { ...pair, ...to } : pair)));
  const need = (names: string[] = []) => names.map(add);
  return {
    need,
    /** Posts with the secrets, and asks for those that it is refused without. */
    async post<T>(path: string, body: object) {
      try {
        return await post<T>(path, body, pairs.length ? Object.fromEntries(pairs.map(({ name, value }) => [name.trim(), value])) : undefined);
      } catch (error) {
        if (!(error instanceof ApiError) || error.failure.code !== "secret_required") throw error;
        const { code, cause, message, option } = error.failure;
        need(option?.values);
        throw new ApiError({ code, message: cause ?? message, hint: "No value is ever stored. Enter each above, and send this again." }, error.status);
      }
    },
    clear: () => setPairs([]),
    fields: (offered || pairs.length > 0) && (
      <fieldset class="field secrets" aria-label="Secrets">
        <div class="line"><b class="grow">Secrets</b><Button class="small quiet" icon="plus" onClick={() => add("")}>Add a secret</Button></div>
        <div class="secret-list">
          {pairs.map(({ id, name, value }) => (
            <div key={id} class="line">
              <input class="mono" placeholder="NAME" aria-label="Secret's name" required {...exact} value={name} onInput={(event) => change(id, { name: event.currentTarget.value })} />
              <input type="password" placeholder="Value" aria-label={`Value of ${name || "the secret"}`} required autocomplete="off" value={value} onInput={(event) => change(id, { value: event.currentTarget.value })} />
              <Button class="quiet square" icon="close" aria-label="Remove the secret" onClick={() => setPairs((all) => all.filter((pair) => pair.id !== id))} />
            </div>
          ))}
        </div>
        <small>The server keeps the values in memory until the run finishes, and records only the names.</small>
      </fieldset>
    ),
  };
}
