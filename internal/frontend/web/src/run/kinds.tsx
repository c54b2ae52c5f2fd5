// How each type of event looks in a transcript. To show a new one, add it here, or to enforcement.tsx if it is about the rules.

import { count, duration, excerpt, joined, short, tokens } from "../lib/format";
import { Markdown } from "../ui/markdown";
import { Fold, Mono, Problem } from "../ui/parts";
import { isSkillCall, skillRow, toolRow } from "./calls";
import { enforcementKinds } from "./enforcement";
import { forkHere, type Kind, line, named, seen, Text, text } from "./lines";
import { loadDetail } from "./loads";
import { by } from "./terms";

const Speech = ({ speaker, aside, children }: Parent & { speaker: string; aside?: Child }) => <div class="speech"><div class="speaker"><b>{speaker}</b>{aside}</div>{children}</div>;

const folded = (title: string, content: () => Child) => <Fold summary={<span class="muted">{title}</span>}>{content}</Fold>;

const sources: Record<string, string> = { task: "Task", user: "Message", notice: "Notice from Remit" };

const staleCauses: Record<string, string> = {
  compaction: "the conversation was compacted", narrowing: "the tools were narrowed", withdrawal: "a skill was withdrawn",
  model: "another model wrote it", rejected: "the provider refused it",
};

export const kinds: Record<string, Kind> = {
  ...enforcementKinds,

  "run/started": (d) => line("play", <>Run started{by(d)}{d.workspace?.path && <> in <Mono>{d.workspace.path}</Mono></>}</>),
  "run/resumed": (d) => line("play", <>Run resumed{by(d)}</>),
  "run/interrupted": () => line("paused", "Run interrupted", "warn"),
  "run/stop-requested": (d) => line("stop", <>Stop requested{by(d)}</>, "warn"),
  "run/cancelled": (d) => line("off", <>Run cancelled{by(d)}</>),
  "run/completed": () => line("done", "Run completed", "good"),
  "run/failed": (d) => line("failed", "Run failed", "bad", <Problem of={d} />),
  "run/sealed": (d) => line("shield", `Sealed: ${count(Object.keys(d.heads ?? {}).length, "session")} signed`),
  "run/stamped": () => line("shield", "The seal got a time stamp"),
  "run/waiting": (d) => line("waiting", `No server can go on with the run: ${d.message}`),

  "workspace/changed": () => line("file", "The workspace changed while the run was at work", "warn"),
  "finding/carried": (d) => line("bug", `${count(d.findings?.length ?? 0, "finding")} taken over from run ${short(d.from)}`),
  "finding/added": (d) => line("bug", <>Finding added{by(d)}: {d.title}</>),
  "finding/edited": (d) => line("bug", <>{d.findingId} edited{by(d)}</>),
  "finding/merged": (d) => line("bug", <>{d.findingId} {d.into ? `merged into ${d.into}` : "split off"}{by(d)}</>),
  "finding/assessed": (d) => line("bug", `Verdict on ${d.findingId}: ${d.verdict}`),
  "coverage/noted": (d) => line("dot", `Noted as ${d.status}: ${d.what}`),
  "report/drafted": () => line("file", "The report's summary was written"),
  "report/edited": (d) => line("file", <>The report's first page was edited{by(d)}</>),

  "delegation/reserved": (d, _, c) => line("root", <>{named(d, c)} delegated to <b>{d.agentId}</b>{d.step && ` as step ${d.step.id}`}{by(d)}</>),
  "delegation/frozen": (d, _, c) => line("shield", <>{named(d, c)} frozen with {count(d.skills ?? 0, "skill")}{d.legacy && " (legacy)"}</>),
  "delegation/active": (d, _, c) => line("dot", <>{named(d, c)} is active</>),
  "delegation/resumed": (d, _, c) => line("play", <>{named(d, c)} resumed{by(d)}{d.model && ` with ${d.model}`}</>),
  "delegation/message": (d, { entry }, c) => line("person", <>Message for {named(d, c)}{d.actor && ` from ${d.actor}`}</>, undefined, <Text entry={entry} context={c} />),
  "delegation/cancel-requested": (d, _, c) => line("stop", <>Cancellation of {named(d, c)} requested{by(d)}</>, "warn"),
  "delegation/cancelled": (d, _, c) => line("off", <>{named(d, c)} cancelled</>),
  "delegation/completed": (d, _, c) => line("done", <>{named(d, c)} completed</>, "good"),
  "delegation/failed": (d, _, c) => line("failed", <>{named(d, c)} failed</>, "bad", <Problem of={d} />),
  "delegation/waiting": (d) => line("waiting", d.reason ? `${d.delegationId} waits, since ${d.reason}` : `A worker can now take ${d.delegationId}`),

  "agent/created": (d) => line("dot", <>Session opened for {d.agentId}{d.manifest && <>, manifest <Mono>{short(d.manifest)}</Mono></>}</>),
  "agent/mounted": (d) => line("dot", `Mounted ${count(d.skills ?? 0, "skill")} and the tools ${(d.tools ?? []).join(", ")}`),
  "session/claimed": (d) => line("dot", <>Claimed by <Mono>{d.worker ?? d.owner}</Mono>{d.sandbox && `, sandbox ${d.sandbox}`}</>),
  "session/released": (d) => line("paused", `Left for another worker: ${d.message}`),
  "output/saved": (d) => line("file", joined(["Stored /output", d.changed && `changed ${excerpt(d.changed.join(", "))}`, d.removed && `removed ${excerpt(d.removed.join(", "))}`], "; ")),

  "user/message": (d, { entry }, c) => {
    const kind = d.source?.kind;
    const title = kind === "skill-catalog" ? `Catalog of ${count(d.source.entries?.length ?? 0, "granted skill")}` : kind === "skill" && "Instructions of the activated skills";
    if (title) return { icon: "skill", body: folded(title, () => <Text entry={entry} context={c} pick={text} />) };
    return { icon: kind === "notice" ? "info" : "person", body: <div class="given"><Speech speaker={sources[kind] ?? kind ?? "Message"}><Text entry={entry} context={c} /></Speech></div> };
  },
  "assistant/message": (d, { entry }, c) => {
    const thoughts = (d.reasoning ?? []).map(text).join("\n\n").trim();
    const facts = joined([d.calls?.length && count(d.calls.length, "call"), d.usage && tokens(d.usage), d.stop && d.stop !== "done" && `stopped: ${d.stop}`], " · ");
    return {
      icon: "agent",
      tone: "busy",
      body: (
        <Speech speaker={c.sessions.get(entry.session)?.agent ?? "Model"} aside={<><span class="muted grow clip">{facts}</span>{forkHere(entry, c)}{seen(entry)}</>}>
          {thoughts && folded("Reasoning", () => <div class="muted"><Markdown text={thoughts} /></div>)}
          {d.text && <Text entry={entry} context={c} />}
        </Speech>
      ),
    };
  },
  "model/retry": (d, { entry }) => line("repeat", <>Request {d.attempt} failed, and is sent again after {duration(d.waitMs ?? 0)}{seen(entry)}</>, "warn", <Problem of={d} tone="warn" />),
  "turn/ended": (d, { entry }) => d.error
    ? line("failed", <>Turn failed{seen(entry)}</>, "bad", <Problem of={d.error} />)
    : line("result", <>Turn ended{d.output?.files?.length > 0 && `, leaving ${excerpt(d.output.files.join(", "))}`}</>),

  "tool/call": (d, row, c, awaited) => (isSkillCall(d) ? skillRow : toolRow)(row, c, awaited),
  "tool/result": (_, row, c) => toolRow({ ...row, result: row.entry }, c, false),
  "tool/code-dispatch-start": (d) => line("terminal", <>Call from within a program: <Mono>{d.name}</Mono></>),
  "tool/code-dispatch": (_, row, c) => toolRow({ ...row, result: row.entry }, c, false),
  "tools/narrowed": (d) => line("shield", <>{d.skills?.length ? `Tools narrowed by ${d.skills.join(", ")} to ` : "Tools are now "}<Mono>{(d.tools ?? []).join(", ") || "none"}</Mono></>),
  "skill/loaded": (_, row, c) => skillRow({ ...row, load: row.entry }, c, false),
  "skill/load-failed": (_, row, c) => skillRow({ ...row, load: row.entry }, c, false),
  "skill/read": (d) => line("file", <>Skill <b>{d.name}</b> read: {loadDetail(d)}</>),
  "skill/withdrawn": (d) => line("off", <>Skill <b>{d.name}</b> withdrawn{by(d)}{d.reason && `: ${d.reason}`}</>, "warn"),
  "skill/reinstated": (d) => line("repeat", <>Skill <b>{d.name}</b> reinstated</>),

  "context/compacting": (d, { entry }) =>
    line("repeat", <>Compacting: {d.reason === "context-full" ? "the model refused the request for its length" : "the conversation is near the model's window"}{seen(entry)}</>, "warn"),
  "context/reasoning-dropped": (d) => line("narrow", `Earlier reasoning is no longer sent, since ${staleCauses[d.reason] ?? d.reason}`),
  "context/compacted": (d, { entry }, c) => ({
    icon: "file",
    body: folded(d.outline ? `Earlier steps replaced by a list of their calls (${d.outline})` : "Earlier steps replaced by a summary",
      () => <><Text entry={entry} context={c} pick={(data) => data.summary} /><p>{seen(entry)}</p></>),
  }),
};
