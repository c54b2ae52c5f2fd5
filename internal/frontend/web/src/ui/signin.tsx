// The page for a browser that has no token, or one that the server refuses.

import { useLayoutEffect, useRef } from "preact/hooks";
import { useTitle } from "../lib/address";
import { ApiError } from "../lib/api";
import { Form } from "./actions";
import { Field } from "./fields";
import { Callout } from "./parts";
import { Brand } from "./shell";

/** enter reports whether the server accepts the token. */
export function SignIn({ expired, enter }: { expired: boolean; enter: (token: string) => Promise<boolean> }) {
  const token = useRef<HTMLInputElement | null>(null);
  useTitle("Sign in");
  useLayoutEffect(() => token.current?.focus(), []);
  const attempt = async () => {
    // The whole printed address will do too.
    if (!(await enter(token.current?.value.trim().replace(/^.*#token=/, "") ?? ""))) throw new ApiError({ code: "unauthorized", message: "The server does not accept this token." });
  };
  return (
    <main class="signin">
      <div class="card padded">
        <div class="brand"><Brand /></div>
        <h1>Sign in</h1>
        <p class="muted">Open the address that <code>remit serve</code> printed, or paste a token.</p>
        {expired && <Callout tone="warn">This browser's token is no longer accepted.</Callout>}
        <Form verb="Sign in" onSubmit={attempt}><Field label="Token"><input ref={token} type="password" name="token" required autocomplete="off" /></Field></Form>
      </div>
    </main>
  );
}
