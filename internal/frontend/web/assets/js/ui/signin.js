// The page for a browser that has no token, or one that the server refuses.

import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { form, submit } from "./actions.js";
import { callout, field } from "./parts.js";
import { brand } from "./shell.js";

/** @param {boolean} expired @param {(token: string) => Promise<void>} enter */
export function showSignIn(expired, enter) {
  const token = h("input", { type: "password", name: "token", required: true, autocomplete: "off" });
  const attempt = async () => {
    // The whole printed address will do too.
    const text = token.value.trim().replace(/^.*#token=/, "");
    const refusal = new ApiError({ code: "unauthorized", message: "The server does not accept this token." });
    if (!/^[!-~]+$/.test(text)) throw refusal;
    await enter(text).catch((error) => Promise.reject(error instanceof ApiError && error.status === 401 ? refusal : error));
  };
  document.title = "Sign in · Remit";
  fill(document.body, h("main", "signin", h("div", "card padded",
    h("div", "brand", brand()),
    h("h1", "", "Sign in"),
    h("p", "muted", "Open the address that ", h("code", "", "remit serve"), " printed, or paste a token."),
    expired && callout("warn", "This browser's token is no longer accepted."),
    form(field("Token", token), submit("Sign in"), attempt))));
  token.focus();
}
