// The connections that were tried, by host and by who tried them.

import { link } from "../lib/address.js";
import { params } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { date, number } from "../lib/format.js";
import { action } from "../ui/actions.js";
import { badge, card, nothing, table } from "../ui/parts.js";
import { hostText } from "./terms.js";

// A scan can try thousands.
const mostShown = 100;

/** @param {Activity[]} activities */
export function attemptsOf(activities) {
  const sum = { allowed: 0, refused: 0 };
  for (const contact of activities.flatMap((activity) => activity.connections ?? [])) sum[contact.allowed ? "allowed" : "refused"] += contact.attempts;
  return sum;
}

/** @param {string} path the run's @param {{d: Delegation, contact: Contact}} tried */
const row = (path, { d, contact }) =>
  h("tr", "",
    h("td", "lead", link(`${path}/transcript${params({ session: d.id, n: contact.seq })}`, "cover mono", hostText(contact))),
    h("td", "fit", contact.failed ? badge("warn", `${number(contact.failed)} not answered`) : contact.allowed ? badge("good", "allowed") : badge("bad", contact.code ?? "refused")),
    h("td", "fit muted", h("span", "mono", d.id), ` ${d.agentId}`),
    h("td", { class: "num", title: `Last at ${date(contact.lastAt)}`, "data-unit": contact.attempts === 1 ? "attempt" : "attempts" }, number(contact.attempts)));

/** @param {string} path the run's @param {Delegation[]} delegations @param {{all: boolean}} shown outlasts the card, which a live run builds again */
export function connectionsCard(path, delegations, shown) {
  const tried = delegations.flatMap((d) => (d.connections ?? []).map((contact) => ({ d, contact })))
    .sort(({ contact: a }, { contact: b }) => Number(a.allowed) - Number(b.allowed) || a.host.localeCompare(b.host) || a.port - b.port);
  if (tried.length === 0) return card("Connections", undefined, nothing("No connection was tried."));
  const { allowed, refused } = attemptsOf(delegations);
  const rest = shown.all ? [] : tried.splice(mostShown);
  const rows = h("tbody", "", tried.map((each) => row(path, each)));
  /** @type {HTMLElement} */
  const more = h("div", "foot", rest.length > 0 && action("small", `Show ${number(rest.length)} more`, () => {
    shown.all = true;
    for (const each of rest) rows.append(row(path, each));
    more.remove();
  }));
  return card("Connections", `${number(allowed)} allowed, ${number(refused)} refused`,
    table("Connections", [["Host"], ["Outcome"], ["Delegation"], ["Attempts", "num"]], rows), more);
}
