// The state of a run or a delegation, and how long it has been worked on.

import { server } from "../lib/api";
import { capital, duration } from "../lib/format";
import { useNow } from "../lib/hooks";
import { Icon, type IconName } from "./icons";

const looks: Record<string, [Tone, IconName]> = {
  running: ["busy", "working"],
  starting: ["plain", "waiting"],
  active: ["busy", "working"],
  waiting: ["warn", "waiting"],
  interrupted: ["warn", "paused"],
  completed: ["good", "done"],
  failed: ["bad", "failed"],
  cancelled: ["plain", "off"],
  skipped: ["plain", "off"],
};

export const lookOf = (status: string): [Tone, IconName] => looks[status] ?? ["plain", "dot"];

export const isWorking = (work: Work) => ["running", "starting", "active", "waiting"].includes(work.status);

export function Status({ of }: { of: Work }) {
  const warnings = of.status === "completed" && "warnings" in of ? of.warnings : undefined;
  const [tone, icon] = warnings ? (["warn", "warning"] as const) : lookOf(of.status);
  const title = warnings?.map((warning) => warning.message).join("; ") ?? of.reason;
  return <span class={`status ${tone}`} data-status={of.status} title={title}><Icon name={icon} />{capital(of.status)}{warnings && " in part"}</span>;
}

/** The status as an icon alone. */
export function StatusMark({ of }: { of: string }) {
  const [tone, icon] = lookOf(of);
  return <span class={`mark ${tone}`} role="img" aria-label={of} title={capital(of)}><Icon name={icon} /></span>;
}

/** The server counts up to the run's last event, which was at asOf. From there the page counts on, while the work does. */
export function Worked({ on, asOf }: { on: Work; asOf?: string }) {
  const counting = !!asOf && !server.saved && isWorking(on) && (!!on.workedMs || on.status === "running" || on.status === "active");
  const now = useNow(counting && 1000);
  const ms = on.workedMs ?? 0;
  if (counting) return <span class="worked">{duration(Math.max(1000, ms + now - Date.parse(asOf))).replace(/\.\d s$/, " s")}</span>;
  return ms > 0 && <span class="worked">{duration(ms)}</span>;
}
