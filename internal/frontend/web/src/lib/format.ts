// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (n: number) => whole.format(n);

export const count = (n: number, noun: string, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;

/** It is "" where nothing was counted, which is not the same as none. */
export function tokens(usage: Tokens & { unmetered?: number }, unit = " tokens") {
  const sum = usage.input + usage.output + (usage.cacheRead ?? 0) + (usage.cacheWrite ?? 0);
  return sum ? `${compact.format(sum)}${usage.unmetered ? "+" : ""}${unit}` : "";
}

export function usageDetail(usage: Usage) {
  if (!tokens(usage)) return count(usage.requests, "request") + (usage.requests ? ", tokens not counted" : "");
  const parts = [count(usage.requests, "request"), `${number(usage.input)} in`, `${number(usage.output)} out`];
  if (usage.cacheRead) parts.push(`${number(usage.cacheRead)} read from cache`);
  if (usage.cacheWrite) parts.push(`${number(usage.cacheWrite)} written to cache`);
  if (usage.unmetered) parts.push(`${count(usage.unmetered, "request")} with no count`);
  return parts.join(", ");
}

export function bytes(n: number) {
  if (n < 1024) return `${n} B`;
  return n < 1 << 20 ? `${(n / 1024).toFixed(1)} KiB` : `${(n / (1 << 20)).toFixed(1)} MiB`;
}

export function duration(ms: number) {
  const s = Math.floor(ms / 1000);
  if (s < 1) return `${Math.max(0, Math.round(ms))} ms`;
  if (s < 60) return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
}

/** The time since a run began, as on a stopwatch. */
export function offset(time: string, start: string | undefined) {
  const ms = Math.max(0, Date.parse(time) - Date.parse(start ?? time));
  if (ms >= 3600_000) return duration(ms);
  return `${Math.floor(ms / 60_000)}:${(Math.floor((ms % 60_000) / 10) / 100).toFixed(2).padStart(5, "0")}`;
}

export const date = (time: string) => calendar.format(new Date(time));

export function ago(time: string) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : date(time);
}

export const short = (digest: string | undefined) => (digest ?? "").slice(0, 12);

/** The start of a text, on one line. */
export function excerpt(text: string, most = 200) {
  const line = text.slice(0, 4 * most).trim().replace(/[ \t\n]+|\r\n/g, " ");
  return line.length > most ? `${line.slice(0, most)}…` : line;
}

/** A script's name is a path, of which only the end says anything. */
export const modelName = (model: string) => model.replace(/^script\/.*\//, "script/");

export const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

/** Joins the parts that there are. */
export const joined = (parts: unknown[], between = ", ") => parts.filter(Boolean).join(between);
