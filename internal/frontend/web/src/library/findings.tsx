// What a scan has found, and an admin's word that a critical finding may stand.

import { useState } from "preact/hooks";
import { mayAdminister } from "../lib/api";
import { Check } from "../ui/fields";
import { Badge, Verbatim } from "../ui/parts";

const tones: Record<string, Tone> = { critical: "bad", high: "bad", medium: "warn" };

export const ScanFindings = ({ of, open }: { of: (API.ScanFinding & { skill?: string })[]; open?: (finding: API.ScanFinding) => void }) => (
  <ul class="items">
    {of.map((finding) => {
      const place = `${finding.skill ? `${finding.skill}/` : ""}${finding.file}${finding.line > 0 ? `:${finding.line}` : ""}`;
      return (
        <li key={place + finding.rule} class="finding">
          <div class="line"><Badge tone={tones[finding.severity]}>{finding.severity}</Badge><b>{finding.message}</b></div>
          <p class="mono muted">{open ? <button type="button" class="link" onClick={() => open(finding)}>{place}</button> : place} · {finding.rule}</p>
          {finding.evidence && <Verbatim>{finding.evidence}</Verbatim>}
          <p class="muted">{finding.remedy}</p>
        </li>
      );
    })}
  </ul>
);

const label = "I accept these findings";

/** A waiver covers the very bytes that were refused, so it is dropped as soon as subject is another. */
export function useWaiver(subject: unknown) {
  const [refused, setRefused] = useState<{ subject: unknown; failure: Failure; accepted: boolean } | undefined>(undefined);
  const blocked = refused?.subject === subject ? refused : undefined;
  return {
    controls: mayAdminister() ? { waive: label } : ({} as Record<string, string>),
    revisions: blocked?.accepted ? blocked.failure.option?.values : undefined,
    onRefusal: (failure: Failure) => failure.findings && setRefused({ subject, failure, accepted: false }),
    fields: blocked && (
      <>
        <div class="card"><ScanFindings of={blocked.failure.findings ?? []} /></div>
        {mayAdminister() && <Check name="waive" checked={blocked.accepted} onChange={(accepted) => setRefused({ ...blocked, accepted })}>{label}</Check>}
      </>
    ),
  };
}
