// The severities of findings, and their counts.

/** From the most severe. */
const tones = new Map<string, Tone>([["critical", "bad"], ["high", "bad"], ["medium", "warn"], ["low", "busy"], ["info", "plain"]]);

export const severities = [...tones.keys()];

export const severityTone = (name: string) => tones.get(name) ?? "plain";

export const Severity = ({ name, children = name }: Parent & { name: string }) => <span class={`badge ${severityTone(name)}`} data-severity={name}>{children}</span>;

/** The findings that count. */
export const standing = (run: Run) => run.findings.filter((finding) => finding.status === "open" || finding.status === "confirmed");

export const severityCounts = (findings: RunFinding[]) => severities.map((name) => {
  const n = findings.filter((finding) => finding.severity === name).length;
  return n > 0 && <Severity key={name} name={name}>{n} {name}</Severity>;
});
