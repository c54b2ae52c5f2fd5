// Fields for named secrets. A value is only ever in its field and in the body of a request.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action } from "./actions.js";
import { icon } from "./icons.js";

/** @param {boolean} offered whether it shows before any secret is asked for */
export function makeSecrets(offered) {
  /** @type {Set<{name: HTMLInputElement, value: HTMLInputElement}>} */
  const pairs = new Set();
  const list = h("div", "secret-list");
  const node = h("div", { class: "field secrets", role: "group", "aria-label": "Secrets", hidden: !offered },
    h("div", "line", h("b", "grow", "Secrets"), action("small quiet", [icon("plus"), "Add a secret"], () => add("").name.focus())),
    list, h("small", "", "The server keeps the values in memory until the run finishes, and records only the names."));

  /** @param {string} known */
  const add = (known) => {
    const pair = {
      name: h("input", { class: "mono", placeholder: "NAME", "aria-label": "Secret's name", required: true, spellcheck: "false", autocomplete: "off", autocapitalize: "characters", value: known }),
      value: h("input", { type: "password", placeholder: "Value", "aria-label": `Value of ${known || "the secret"}`, required: true, autocomplete: "off" }),
    };
    /** @type {HTMLElement} */
    const row = h("div", "line", pair.name, pair.value, action({ class: "quiet square", "aria-label": "Remove the secret" }, icon("close"), () => {
      pairs.delete(pair);
      row.remove();
    }));
    pairs.add(pair);
    list.append(row);
    node.hidden = false;
    return pair;
  };

  /** Adds a field for each name that has none, and returns the first. @param {string[]} names */
  const need = (names) => names.filter((name) => ![...pairs].some((pair) => pair.name.value.trim() === name)).map(add)[0];

  return {
    node,
    need,
    /** Makes a request with the secrets, and asks for those that it is refused without. @template T @param {(secrets: Record<string, string> | undefined) => Promise<T>} send */
    async supply(send) {
      try {
        return await send(pairs.size ? Object.fromEntries([...pairs].map(({ name, value }) => [name.value.trim(), value.value])) : undefined);
      } catch (error) {
        if (!(error instanceof ApiError) || error.code !== "secret_required") throw error;
        node.hidden = false;
        need(error.option?.values ?? [])?.value.focus();
        throw new ApiError({ code: error.code, message: error.cause, hint: "No value is ever stored. Enter each above, and send this again." }, error.status);
      }
    },
    clear() {
      pairs.clear();
      list.replaceChildren();
      node.hidden = !offered;
    },
  };
}
