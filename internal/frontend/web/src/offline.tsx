// The page that remit trace --html writes. It answers the pages' requests from what it carries.

import { render } from "preact";
import { arrive } from "./lib/address";
import { server } from "./lib/api";
import { date } from "./lib/format";
import { markAllText } from "./lib/visible";
import { runRoute } from "./run/page";
import { applyTheme, Shell } from "./ui/shell";

const saved: Saved = JSON.parse(document.getElementById("saved")?.textContent ?? "");

function transcript(query: URLSearchParams): Transcript {
  const session = query.get("session");
  const all = session ? saved.entries.filter((entry) => entry.session === session) : saved.entries;
  const from = Number(query.get("from") ?? 1);
  const entries = all.slice(from - 1, from - 1 + Number(query.get("limit"))).map((entry, i) => ({ ...entry, n: from + i }));
  return { total: all.length, cursor: "", entries };
}

async function answer(address: string) {
  const [escaped = "", query] = address.split("?");
  const path = decodeURIComponent(escaped);
  if (path === `/runs/${saved.run}/transcript`) return Response.json(transcript(new URLSearchParams(query)));
  if (path in saved.answers) return Response.json(saved.answers[path]);
  const content = saved.contents[saved.files[path] ?? ""];
  if (content !== undefined) return new Response(Uint8Array.from(atob(content), (char) => char.charCodeAt(0)));
  return Response.json({ error: { code: "not_saved", message: "This is not part of the saved page.", hint: "The run's export has all of it." } }, { status: 404 });
}

Object.assign(server, { saved, send: answer });
markAllText();
applyTheme();
addEventListener("popstate", arrive);
arrive();
document.body.replaceChildren();
render(
  <Shell routes={[[/^\/$/, (visit) => runRoute[1](visit, saved.run, "")], runRoute]}>
    <span class="saved" title={`Remit ${saved.release}`}>Saved copy, {date(saved.savedAt)}</span>
  </Shell>, document.body);
