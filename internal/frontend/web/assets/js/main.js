// The pages that remit serve shows.

import { ApiError, failureOf, get, server } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { recall, remember } from "./lib/storage.js";
import { agentPage } from "./library/agent.js";
import { agentsPage } from "./library/agents.js";
import { modelsPage } from "./library/models.js";
import { packsPage } from "./library/packs.js";
import { skillPage } from "./library/skill.js";
import { skillsPage } from "./library/skills.js";
import { runRoutes } from "./run/routes.js";
import { runsPage } from "./runs/list.js";
import { action } from "./ui/actions.js";
import { icon } from "./ui/icons.js";
import { empty, problem } from "./ui/parts.js";
import { applyTheme, showShell } from "./ui/shell.js";
import { showSignIn } from "./ui/signin.js";
import { workersPage } from "./workers.js";

/** @type {Route[]} */
const routes = [
  [/^\/(?:runs)?$/, runsPage],
  ...runRoutes,
  [/^\/library(?:\/skills)?$/, skillsPage],
  [/^\/library\/skills\/([^/]+)$/, skillPage],
  [/^\/library\/agents$/, agentsPage],
  [/^\/library\/agents\/([^/]+)$/, agentPage],
  [/^\/library\/packs$/, packsPage],
  [/^\/library\/models$/, modelsPage],
  [/^\/workers$/, workersPage],
];

let signedIn = new AbortController();

/** @param {boolean} expired */
function leave(expired) {
  signedIn.abort();
  server.refused = () => {};
  showSignIn(expired, enter);
}

/** @param {string} token */
async function enter(token) {
  remember("token", token);
  server.user = await get("/whoami");
  server.refused = () => leave(true);
  signedIn.abort();
  signedIn = new AbortController();
  const { name, user, role, release } = server.user;
  const signOut = () => {
    remember("token", "");
    leave(false);
  };
  showShell(routes, [["/", "Runs", /^\/(runs|$)/], ["/library", "Library", /^\/library/], ["/workers", "Workers", /^\/workers/]], [
    h("span", { class: "who", title: `${user ? `User ${user}, ` : ""}Remit ${release}` }, name, name !== role && h("span", "muted", role)),
    action({ class: "quiet square", "aria-label": "Sign out", title: "Sign out" }, icon("leave"), signOut),
  ], signedIn.signal);
}

async function start() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given !== null) history.replaceState(null, "", location.pathname + location.search);
  // An address from an earlier server must not cost the browser a token that still works.
  const tokens = [given ?? "", recall("token")].filter((token) => /^[!-~]+$/.test(token));
  server.refused = () => {};
  for (const token of tokens) {
    try {
      return await enter(token);
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) continue;
      return fill(document.body, h("main", "", empty("warning", "Remit could not be opened", problem(failureOf(error)), action("", "Try again", start))));
    }
  }
  leave(tokens.length > 0);
}

applyTheme();
addEventListener("storage", applyTheme);
// A printed address that is pasted over the same page changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#token=") && start());
start();
