// Buttons and forms that ask the server for something, and say what came of it.

import type { ButtonHTMLAttributes } from "preact";
import { useRef, useState } from "preact/hooks";
import { failureOf, request } from "../lib/api";
import { useSignal } from "../lib/hooks";
import { Store, useStore } from "../lib/store";
import { Icon, type IconName } from "./icons";
import { Callout, type Controls, Problem } from "./parts";

interface Toast { news: string | Failure; tone?: Tone }

const toasts = new Store<Toast[]>([]);
const dismiss = (one: Toast) => toasts.set(toasts.value.filter((other) => other !== one));

/** Good news goes away by itself; a failure waits to be read. */
export function toast(news: Toast["news"], tone?: Tone) {
  const one = { news, tone };
  toasts.set([...toasts.value.slice(-2), one]);
  if (typeof news === "string") setTimeout(() => dismiss(one), 5000);
}

export function warnOf(warnings: Failure[] | undefined) {
  for (const warning of warnings ?? []) toast(warning, "warn");
}

export const Toasts = () => (
  <div class="toasts" aria-live="polite">
    {useStore(toasts).map((one) => (
      <div key={one} class="toast">
        {typeof one.news === "string" ? <Callout tone={one.tone ?? "good"}>{one.news}</Callout> : <Problem of={one.news} tone={one.tone} />}
        <Button class="quiet square" icon="close" aria-label="Dismiss" onClick={() => dismiss(one)} />
      </div>
    ))}
  </div>
);

/** Runs work unless it is already running. The control is not disabled, which would take its focus. */
function useOnce(failed: (failure: Failure) => void) {
  const running = useRef(false);
  const [busy, setBusy] = useState(false);
  const run = async (work: () => unknown) => {
    if (running.current) return;
    try {
      const outcome = work();
      if (!(outcome instanceof Promise)) return;
      running.current = true;
      setBusy(true);
      await outcome;
    } catch (error) {
      failed(failureOf(error));
    } finally {
      running.current = false;
      setBusy(false);
    }
  };
  return [busy || undefined, run] as const;
}

type ButtonProps = { icon?: IconName; onClick: () => unknown } & Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "icon">;

export function Button({ class: style = "", icon, onClick, children, ...rest }: ButtonProps) {
  const [busy, run] = useOnce(toast);
  return <button {...(rest as object)} type="button" class={`button ${style}`} aria-busy={busy} onClick={() => rest["aria-disabled"] || run(onClick)}>{icon && <Icon name={icon} />}{children}</button>;
}

export interface FormProps extends Parent {
  verb: string;
  kind?: "primary" | "danger";
  /** Stand before the one that sends. */
  buttons?: Child;
  controls?: Controls;
  onSubmit: () => unknown;
  /** Is told of each failure, and may show the control that mends it. */
  onRefusal?: (failure: Failure) => void;
}

/** A form shows its own failure or, if it has gone by then, a toast does. Ctrl+Enter sends it from a text area. */
export function Form({ verb, kind = "primary", buttons, controls, onSubmit, onRefusal, children }: FormProps) {
  const [failure, setFailure] = useState<Failure | undefined>(undefined);
  const left = useSignal();
  const [busy, run] = useOnce((failure) => {
    if (left.aborted) return toast(failure);
    setFailure(failure);
    onRefusal?.(failure);
  });
  const send = (event: Event) => {
    event.preventDefault();
    setFailure(undefined);
    run(onSubmit);
  };
  return (
    <form class="form" aria-busy={busy} onSubmit={send} onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()}>
      {children}
      <div role="alert">{failure && <Problem of={failure} controls={controls} />}</div>
      <div class="buttons">{buttons}<button class={`button ${kind}`} type="submit">{verb}</button></div>
    </form>
  );
}

/** Saves bytes under a type that no browser would run. */
export function save(content: BlobPart, name: string) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const download = async (path: string, name: string) => save(await (await request(path)).blob(), name);
