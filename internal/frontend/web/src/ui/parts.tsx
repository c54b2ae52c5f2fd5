// The small parts that every page is made of.

import type { HTMLAttributes } from "preact";
import { useState } from "preact/hooks";
import { Link } from "../lib/address";
import { failureOf } from "../lib/api";
import { number } from "../lib/format";
import type { Loaded } from "../lib/hooks";
import { Icon, type IconName } from "./icons";

export const Badge = ({ tone = "plain", title, children }: Parent & { tone?: Tone; title?: string }) => <span class={`badge ${tone}`} title={title}>{children}</span>;

export const Mono = ({ title, children }: Parent & { title?: string }) => <span class="mono" title={title}>{children}</span>;

export const Callout = ({ tone = "plain", children }: Parent & { tone?: Tone }) =>
  <div class={`callout ${tone}`}><Icon name={tone === "good" ? "done" : tone === "bad" || tone === "warn" ? "warning" : "info"} /><div class="grow">{children}</div></div>;

/** The labels of the controls that stand for a request's options. */
export type Controls = Record<string, string>;

const usualControls: Controls = { agent: "Agent", budget: "Budget", effort: "Effort", message: "Message", model: "Model", workspace: "Workspace" };

/** A failure that the log holds is only text, written for a terminal. */
const withControls = (text: string) => text.replace(/ --(budget|model|workspace)\b( [\w.]+=TOTAL| PROVIDER\/NAME)?/g, (_, name) => ` “${usualControls[name]}”`);

export function Problem({ of, tone = "bad", controls }: { of: Failure; tone?: Tone; controls?: Controls }) {
  const { code, message, cause, option } = of;
  const control = option && (controls?.[option.name] ?? usualControls[option.name]);
  const hint = option ? control && option.advice.replace("{}", () => `“${control}”`) : (of.hint ?? (cause && message.slice(cause.length + 2)));
  return (
    <Callout tone={tone}>
      <p class="prose">{withControls(cause ?? message)} <code class="code">{code}</code></p>
      {hint && <p class="prose hint">{withControls(hint)}</p>}
    </Callout>
  );
}

export const Empty = ({ icon, title, children }: Parent & { icon: IconName; title: string }) =>
  <div class="empty"><span class="empty-icon"><Icon name={icon} /></span><h2>{title}</h2>{children}</div>;

export const Loading = () => <div class="loading" role="status" aria-label="Loading"><i /><i /><i /></div>;

export const Card = ({ title, aside, children }: Parent & { title: string; aside?: Child }) =>
  <section class="card" aria-label={title}><header><h2>{title}</h2><div class="aside">{aside}</div></header>{children}</section>;

export const Padded = ({ children }: Parent) => <div class="padded">{children}</div>;

export const Nothing = ({ children }: Parent) => <p class="nothing">{children}</p>;

export type Pairs = [name: string, value: Child][];

/** A list of names and values, without those that have none. */
export const Facts = ({ of }: { of: Pairs }) =>
  <dl class="facts">{of.map(([name, value]) => (value || value === 0) && <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}</dl>;

/** Text kept exactly as it is. It may scroll, so the keyboard can reach it. */
export const Verbatim = ({ children }: Parent) => <pre class="verbatim" tabIndex={0}>{children}</pre>;

export const tags = (names: string[] | undefined) => !!names?.length && <span class="words">{names.map((name) => <code key={name} class="tag">{name}</code>)}</span>;

type FoldProps = { summary: Child; children: () => Child; open?: boolean } & Omit<HTMLAttributes<HTMLDetailsElement>, "children" | "role">;

/** Content that is built only when it is first opened. */
export function Fold({ summary, children, open: atFirst = false, ...rest }: FoldProps) {
  const [start] = useState(atFirst);
  const [built, build] = useState(start);
  return <details {...rest} open={start} onToggle={() => build(true)}><summary><Icon name="forward" />{summary}</summary><div class="disclosed">{built && children()}</div></details>;
}

/** Shows what has been fetched, or why it could not be. */
export function Fetched<T>({ of: { data, error, reload }, children }: { of: Loaded<T>; children: (data: T) => Child }) {
  if (error) return <Padded><Problem of={failureOf(error)} /><button class="button small" type="button" onClick={reload}>Try again</button></Padded>;
  // biome-ignore lint/complexity/noUselessFragments: hidden characters are marked in the children of a fragment
  return data === undefined ? <Loading /> : <>{children(data)}</>;
}

/** Why what a page shows may be out of date. */
export const Trouble = ({ of }: { of: unknown }) => <div class="slot" role="alert">{!!of && <Problem of={failureOf(of)} />}</div>;

/** The first items of a long list, and a button for the rest. */
export function useFirst<T>(items: T[], most: number): [T[], Child] {
  const [all, showAll] = useState(false);
  if (all || items.length <= most) return [items, null];
  return [items.slice(0, most), <div key="more" class="foot"><button class="button small" type="button" onClick={() => showAll(true)}>Show {number(items.length - most)} more</button></div>];
}

export const Tabs = ({ label, items }: { label: string; items: [path: string, text: Child, current: boolean][] }) =>
  <nav class="tabs" aria-label={label}>{items.map(([path, text, current]) => <Link key={path} to={path} aria-current={current ? "page" : undefined}>{text}</Link>)}</nav>;

export const Table = ({ name, columns, children }: Parent & { name: string; columns: [heading: string, style?: string][] }) => (
  <table class="table" aria-label={name}>
    <thead><tr>{columns.map(([heading, style]) => <th key={heading} class={style} scope="col">{heading}</th>)}</tr></thead>
    <tbody>{children}</tbody>
  </table>
);
