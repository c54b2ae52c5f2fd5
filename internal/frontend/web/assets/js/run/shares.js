// Who has a run besides its owner.

/** @import { Watch } from "./watch.js" */
import { get, post, request, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { action, form, submit } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { badge, field, later, problem, select } from "../ui/parts.js";

/** @param {Watch} watch */
export function askToShare(watch) {
  const path = `${watch.path}/shares`;
  const people = h("ul", { class: "people", "aria-label": "Who has the run" });
  /** @type {(access: Access) => void} */
  const show = ({ owner, shares, warning }) => fill(people,
    h("li", "line", icon("person"), h("b", "grow clip", owner ?? "Admins"), badge("plain", "owner")),
    shares.map(({ user, steer }) => h("li", "line", icon("person"), h("b", "grow clip", user), badge(steer ? "warn" : "plain", steer ? "reads and steers" : "reads"),
      action({ class: "quiet square", "aria-label": `Take the run from ${user}` }, icon("close"), async () =>
        show(await (await request(path + url`/${user}`, { method: "DELETE" })).json())))),
    warning && h("li", "", problem(warning, "warn")));
  const user = h("input", { name: "user", required: true, autofocus: true, spellcheck: "false", autocomplete: "off", autocapitalize: "none" });
  const right = select("May", [["", "Read"], ["steer", "Read and steer"]], "");
  const fields = [field("User", user), field("May", right, "Whoever steers a run works with its owner's skills and credentials. Admins see every run.")];
  openDialog("Share the run", h("div", "stack",
    later(async () => {
      show(await get(path));
      return people;
    }),
    form(fields, submit("Share"), async () => {
      show(await post(path, { user: user.value.trim(), steer: right.value === "steer" }));
      user.value = "";
    })));
}

/** Tells a reader that the run is another's. @param {Access | undefined} access */
export const sharedNote = (access) =>
  access && access.right !== "share" && badge("plain", `Shared${access.owner ? ` by ${access.owner}` : ""}${access.right === "read" ? ", to read" : ""}`);
