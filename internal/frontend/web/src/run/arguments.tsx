// A call's arguments, which may be anything that a model can type.

import { exactly, indented } from "../lib/json";
import { count, excerpt } from "../lib/format";

export function argumentsOf(raw: string | undefined): Record<string, Data> | undefined {
  try {
    return raw?.trimStart().startsWith("{") ? exactly(raw) : undefined;
  } catch {
    return undefined;
  }
}

/** What a call is about, in a few words. */
export function gist(raw: string) {
  const args = argumentsOf(raw);
  if (!args) return excerpt(raw);
  if (Array.isArray(args.tasks)) return excerpt(`${count(args.tasks.length, "task")}: ${[...new Set(args.tasks.map((task) => task?.agent))].join(", ")}`);
  const about = [args.command, args.pattern, args.path, args.url, args.query, args.delegation, args.title, ...Object.values(args)];
  return excerpt(about.find((value) => typeof value === "string") ?? "");
}

/** Arguments by name, with their line breaks as line breaks. */
export function readable(call: { arguments: string }): Child {
  const args = argumentsOf(call.arguments);
  if (!args) return call.arguments;
  return Object.entries(args).map(([name, value]) => {
    const text = typeof value === "string" ? value : indented(value);
    return [<span key={name} class="muted">{name}:</span>, text.includes("\n") ? "\n" : " ", text, "\n"];
  });
}
