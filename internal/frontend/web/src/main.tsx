// The pages that remit serve shows.

import { render } from "preact";
import { arrive } from "./lib/address";
import { ApiError, failureOf, server } from "./lib/api";
import { recall, remember } from "./lib/storage";
import { markAllText } from "./lib/visible";
import { libraryRoutes } from "./library/routes";
import { runRoute } from "./run/page";
import { RunsPage } from "./runs/list";
import { Button } from "./ui/actions";
import { drafts } from "./ui/fields";
import { Empty, Problem } from "./ui/parts";
import { applyTheme, type Route, Shell } from "./ui/shell";
import { SignIn } from "./ui/signin";
import { WorkersPage } from "./workers";

const routes: Route[] = [[/^\/(?:runs)?$/, (visit) => <RunsPage key={visit} />], runRoute, ...libraryRoutes, [/^\/workers$/, () => <WorkersPage />]];

const sections: [string, string, RegExp][] = [["/", "Runs", /^\/(runs|$)/], ["/library", "Library", /^\/library/], ["/workers", "Workers", /^\/workers/]];

function leave(expired: boolean) {
  server.token = "";
  render(<SignIn expired={expired} enter={enter} />, document.body);
}

function signOut() {
  remember("token", "");
  drafts.clear();
  leave(false);
}

async function enter(token: string) {
  if (!/^[!-~]+$/.test(token)) return false;
  const answer = await server.send("/whoami", { headers: { Authorization: `Bearer ${token}` }, cache: "no-store" });
  if (answer.status === 401) return false;
  const body = await answer.json();
  if (!answer.ok) throw new ApiError(body.error, answer.status);
  if (body.name !== server.user.name) drafts.clear();
  Object.assign(server, { token, user: body });
  remember("token", token);
  const { name, user, role, release } = server.user;
  arrive();
  render(
    <Shell key={token} routes={routes} sections={sections}>
      <span class="who" title={`${user ? `User ${user}, ` : ""}Remit ${release}`}>{name}{name !== role && <span class="muted">{role}</span>}</span>
      <Button class="quiet square" icon="leave" aria-label="Sign out" title="Sign out" onClick={signOut} />
    </Shell>, document.body);
  return true;
}

async function start() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given !== null) history.replaceState(null, "", location.pathname + location.search);
  try {
    // An address from an earlier server must not cost the browser a token that still works.
    if (!(await enter(given ?? "")) && !(await enter(recall("token")))) leave(!!(given || recall("token")));
  } catch (error) {
    render(<main><Empty icon="warning" title="Remit could not be opened"><Problem of={failureOf(error)} /><Button onClick={start}>Try again</Button></Empty></main>, document.body);
  }
}

markAllText();
applyTheme();
document.body.replaceChildren();
server.refused = () => leave(true);
addEventListener("popstate", arrive);
// Another tab has switched the theme, or the user.
addEventListener("storage", () => {
  applyTheme();
  if (recall("token") !== server.token) start();
});
// A printed address that is pasted over the same page changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#token=") && start());
start();
