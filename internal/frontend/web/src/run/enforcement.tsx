// The rows of rules, approvals, connections, findings, secrets and what runs outside the sandbox.

import { Link } from "../lib/address";
import { params } from "../lib/api";
import { bytes, count, date, excerpt, joined, modelName, number } from "../lib/format";
import { Facts, Fold, Mono, Verbatim } from "../ui/parts";
import { readable } from "./arguments";
import { type Kind, line, named, Text } from "./lines";
import { bindingText, commandLine, serverChangeText } from "./outside";
import { Severity, severityTone } from "./severity";
import { budgetText, by, changeText, hostText, ruleFacts, ruleText } from "./terms";

const because = (reason: string | undefined) => reason && `: ${reason}`;

const priceText = ({ input, output, cacheRead, cacheWrite }: Tokens) => joined([`${input} in`, `${output} out`, cacheRead && `${cacheRead} read from cache`, cacheWrite && `${cacheWrite} written to cache`]);

const dotted = (...parts: unknown[]) => parts.map((part) => !!part && ` · ${part}`);

export const enforcementKinds: Record<string, Kind> = {
  "run/rules": (d) => line("shield", "Rules set", undefined, <Facts of={ruleFacts(d)} />),
  "run/prices": (d) => line("info", "Prices for a million tokens", undefined,
    Object.entries<Tokens>(d.models).map(([model, price]) => <p key={model} class="cut"><Mono>{model}</Mono>: {priceText(price)}</p>)),
  "scope/narrowed": (d) => line("narrow", <>Scope narrowed{by(d)}: {changeText(d)}</>, "warn"),
  "budget/changed": (d) => line("gauge", <>Budget changed{by(d)}: {budgetText(d.budget)}</>),
  "model/settings": (d) => line("info", <>Asks <Mono>{modelName(d.model)}</Mono>{dotted(
    d.contextWindow ? `window of ${count(d.contextWindow, "token")}` : "window unknown",
    d.maxOutputTokens && `replies of up to ${number(d.maxOutputTokens)}`,
    d.reasoningEffort && `effort ${d.reasoningEffort}`,
    d.price && `listed at ${priceText(d.price)}`,
  )}</>),
  "model/reserved": (d) => line("gauge", `The budget holds ${number(d.input + (d.output ?? 0))} tokens for the next request`),
  "model/estimated": (d) => line("gauge", `No count came back, so the budget counts ${number(d.input ?? 0)} tokens in and ${number(d.output ?? 0)} out`),
  "delegation/skipped": (d, _, c) => line("off", <>{named(d, c)} skipped{because(d.reason)}</>),

  "approval/requested": (d, { entry }, c) => line("waiting",
    <>Approval asked for <b class="mono">{excerpt(d.held ?? d.name, 200)}</b>, held by <code class="tag">{ruleText(d.rule)}</code> until {date(d.deadline)}</>, "warn", <Text entry={entry} context={c} pick={readable} />),
  "approval/decided": (d, _, c) => line("person", <>Request {d.request} of {named(d, c)} {d.approved ? "approved" : "denied"}{by(d)}{because(d.reason)}</>, d.approved ? "good" : "bad"),
  "approval/settled": (d) => d.abandoned ? line("off", "The request is not sent, since its program has gone", "warn") : d.approved
    ? line("done", <>The call goes ahead, approved{by(d)}{because(d.reason)}</>, "good")
    : line("failed", d.timedOut ? "The call is denied, since nobody answered in time" : <>The call is denied{by(d)}{because(d.reason)}</>, "bad"),
  "net/connection": (d) => line("globe",
    <>Connection {d.allowed ? "allowed" : "refused"} to <b class="mono">{hostText(d)}</b>{dotted(d.address !== d.host && d.address, d.via, d.rule && `rule ${d.rule}`, d.code)}</>, d.allowed ? "good" : "bad"),
  "net/connection-failed": (d) => line("globe", <>{d.reason ? "TLS failed with" : "Nothing answered at"} <b class="mono">{hostText(d)}</b>{because(d.reason)}</>, "warn"),
  "http/request": (d, { entry }, c) => line("globe", <>
    <Link to={`${c.path}/requests${params({ id: `${c.sessions.get(entry.session)?.name}:${entry.seq}` })}`} class="mono">{excerpt(`${d.method} ${d.url}`, 200)}</Link>
    {d.refused && ` refused: ${d.refused.message}`}
  </>, d.refused && "bad"),
  "http/response": (d) => line("globe", joined([`Request ${d.request} ${d.status ? `answered ${d.status}` : "had no answer"}`, d.status && bytes(d.body?.size ?? 0), d.error]), d.error && "warn"),
  "http/message": (d) => line("globe", `WebSocket ${d.request} ${d.received ? "received" : "sent"} ${bytes(d.body.size)}`),

  "finding/reported": (d, { entry }, c) => line("bug", <><Severity name={d.severity} /> <Link to={`${c.path}/findings`}>{d.title}</Link> at <Mono>{d.place}</Mono></>,
    severityTone(d.severity), <Text entry={entry} context={c} pick={(data) => data.quote} />),
  "finding/judged": (d, _, c) => line("bug",
    <><Link to={`${c.path}/findings${params({ id: d.findingId })}`} class="mono">{d.findingId}</Link> {d.status}{by(d)}{because(d.note)}</>, d.status === "confirmed" ? "good" : undefined),

  "secret/bound": ({ secrets }: { secrets: Binding[] }) => ({
    icon: "key",
    tone: secrets.some((binding) => binding.withheld) ? "warn" : undefined,
    body: secrets.map((binding) => <p class="aside-line">Secret <code class="tag">{binding.name}</code> {bindingText(binding)}</p>),
  }),
  "mcp/started": (d) => line("plug", <>MCP server <b>{d.server}</b> runs {d.sandboxed ? "in" : "outside"} the sandbox</>),
  "mcp/changed": (d) => line("plug", <>The tools of MCP server <b>{d.server}</b> are not the frozen ones: {serverChangeText(d)}</>, "warn"),
  "integration/call": (d, { entry }, c) => line("plug", <>Brokered call {d.number} of <b>{d.integration}</b>{d.refused && ` refused: ${d.refused}`}</>,
    d.refused ? "bad" : undefined, <Text entry={entry} context={c} pick={commandLine} />),
  "integration/ended": (d) => line("plug", <>Brokered call {d.number} of <b>{d.integration}</b> ended: {d.code || `exit status ${d.status}`}</>, d.code || d.status ? "warn" : undefined,
    d.input && <Fold summary={<span class="muted">The start of its input, {count(d.input.length, "character")}</span>}>{() => <Verbatim>{d.input}</Verbatim>}</Fold>),
};
