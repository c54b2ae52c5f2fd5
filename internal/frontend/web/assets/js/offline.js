// The page that remit trace --html writes. It answers the pages' requests from what it carries.

import { here } from "./lib/address.js";
import { server } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { date } from "./lib/format.js";
import { runRoutes } from "./run/routes.js";
import { tracePage } from "./run/trace.js";
import { applyTheme, showShell } from "./ui/shell.js";

/** @type {Saved} */
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "");

/** @param {URLSearchParams} query @returns {Transcript} */
function transcript(query) {
  const session = query.get("session");
  const all = session ? saved.entries.filter((entry) => entry.session === session) : saved.entries;
  const from = Number(query.get("from") ?? 1);
  const entries = all.slice(from - 1, from - 1 + Number(query.get("limit"))).map((entry, i) => ({ ...entry, n: from + i }));
  return { total: all.length, cursor: "", entries };
}

/** @param {string} address */
async function answer(address) {
  const [escaped = "", query] = address.split("?");
  const path = decodeURIComponent(escaped);
  if (path === `/runs/${saved.run}/transcript`) return Response.json(transcript(new URLSearchParams(query)));
  if (path in saved.answers) return Response.json(saved.answers[path]);
  const content = saved.contents[saved.files[path] ?? ""];
  if (content !== undefined) return new Response(Uint8Array.from(atob(content), (char) => char.charCodeAt(0)));
  return Response.json({ error: { code: "not_saved", message: "This is not part of the saved page.", hint: "The run's export has all of it." } }, { status: 404 });
}

server.saved = saved;
server.send = answer;
applyTheme();
if (here().path === "/") history.replaceState(null, "", `#/runs/${saved.run}`);
showShell(
  [[/^\/$/, (visit) => tracePage({ ...visit, params: [saved.run] })], ...runRoutes],
  [],
  h("span", { class: "saved", title: `Remit ${saved.release}` }, `Saved copy, ${date(saved.savedAt)}`),
);
