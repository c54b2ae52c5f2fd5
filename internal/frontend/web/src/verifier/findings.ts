// The findings of a run, folded from its events as "Findings" in docs/format.md says.

import { severities } from "../run/severity";
import type { Logged } from "./run";

export interface Flaw { id: string; words: Data; first: Data; status: string; evidence: Data[]; verdicts: Data[]; into?: Flaw; raised?: string; judged?: string; carried?: boolean }

const fields = ["title", "severity", "place", "cwe", "remedy", "detail", "impact", "steps", "cvss", "owasp"];
const wordsOf = (d: Data) => JSON.stringify(fields.map((name) => d[name] ?? ""));
const rank = (severity: string) => Math.max(0, severities.indexOf(severity));
const letters = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{Nd}]/gu, "");

export const severityOf = (f: Flaw): string => f.raised ?? f.words.severity;
export const stands = (f: Flaw) => f.status === "open" || f.status === "confirmed";

function lineOf(place: string) {
  const [, file = place, line = "0"] = (!place.includes("://") && /^(.+?)(?::|#L|,? \(?lines? )(\d{1,9})(?:[-–:,] ?L?\d+)*\)?(?: \(.*\))?$/i.exec(place)) || [];
  return `${file.replace(/\/+$/, "")}:${Number(line)}`;
}

export function findingsOf(events: Logged[]) {
  const all = new Map<string, Flaw>();
  const byWords = new Map<string, Flaw>();
  let last = 0;
  const add = (d: Data, id = `F-${String(++last).padStart(3, "0")}`) => {
    const flaw: Flaw = { id, words: d, first: d, status: "open", evidence: [], verdicts: [] };
    all.set(id, flaw);
    return flaw;
  };
  const under = (f: Flaw) => [...all.values()].filter(({ into }) => into === f);
  const raise = (f?: Flaw) => {
    if (!f) return;
    const before = rank(severityOf(f));
    const top = Math.min(...under(f).filter(({ status }) => status !== "dismissed").map(({ words }) => rank(words.severity)));
    f.raised = top < rank(f.words.severity) ? severities[top] : undefined;
    if (rank(severityOf(f)) < before && !stands(f)) f.status = "open";
  };
  const merge = (f: Flaw, into?: Flaw) => {
    const former = f.into;
    for (const one of into ? [f, ...under(f)] : [f]) one.into = into;
    for (const one of [former, f, into]) raise(one);
  };
  const report = (d: Data) => {
    const cited = d.evidence?.length ? d.evidence : [{ ...d, kind: "output" }];
    const at = lineOf(d.place);
    const alike = ({ into, words }: Flaw) => !into && lineOf(words.place) === at && (letters(words.title) === letters(d.title) || (!at.endsWith(":0") && d.cwe && d.cwe === words.cwe));
    const first = d.fingerprint ? byWords.get(wordsOf(d)) : [...all.values()].find(alike);
    const flaw = !first ? add(d) : wordsOf(first.first) === wordsOf(d) ? first : add(d, `${first.id}.${under(first).length + 2}`);
    if (first && first !== flaw) merge(flaw, first);
    byWords.set(wordsOf(d), flaw);
    flaw.evidence.push(...cited);
  };
  for (const { type, data: d } of events) {
    const f = type.startsWith("finding/") ? all.get(d.findingId) : undefined;
    if (type === "finding/reported") report(d);
    else if (type === "finding/added") add(d).status = "confirmed";
    else if (type === "finding/carried") {
      last = d.last;
      for (const one of d.findings) Object.assign(add(one, one.id), { status: one.status, carried: !d.known });
    } else if (f && type === "finding/judged") f.status = d.status;
    else if (f && type === "finding/edited") {
      if (d.now.severity !== f.raised) f.raised = undefined;
      f.words = f.raised ? { ...d.now, severity: f.words.severity } : d.now;
      raise(f.into);
    } else if (f && type === "finding/merged") {
      const into = all.get(d.into);
      if ((into?.into ?? into) !== f) merge(f, into?.into ?? into);
    } else if (f && type === "finding/assessed" && f.verdicts.push(d) && f.carried && d.evidence?.length) {
      if (d.verdict === "fixed" && f.status !== "fixed") [f.judged, f.status] = [f.status, "fixed"];
      else if (d.verdict === "holds" && f.status === "fixed") f.status = f.judged ?? "open";
    }
  }
  return [...all.values()].sort((a, b) => rank(severityOf(a)) - rank(severityOf(b)) || a.id.localeCompare(b.id, "en", { numeric: true }));
}
