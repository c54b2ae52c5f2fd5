// Modal dialogs. The browser holds the focus in them, and closes them on Escape.

import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useSignal } from "../lib/hooks";
import { Store } from "../lib/store";
import { Button, Form, type FormProps } from "./actions";

/** The one that a button has opened. A new visit closes it. */
export const dialog = new Store<Child>(null);
export const show = (content: Child) => dialog.set(content);
const hide = () => show(null);

export function Dialog({ title, drawer, onClose = hide, children }: Parent & { title: Child; drawer?: boolean; onClose?: () => void }) {
  const element = useRef<HTMLDialogElement | null>(null);
  const id = useId();
  const left = useSignal();
  useLayoutEffect(() => {
    const shown = element.current;
    shown?.showModal();
    return () => shown?.close(); // which gives the focus back
  }, []);
  // A stray click must not hide what was typed, so only a drawer closes on one.
  const outside = (event: Event) => drawer && event.target === event.currentTarget && !element.current?.querySelector("form") && onClose();
  return (
    <dialog ref={element} class={drawer ? "drawer" : undefined} aria-labelledby={id} onClose={() => left.aborted || onClose()} onMouseDown={outside}>
      <header><h2 id={id}>{title}</h2><Button class="quiet square" icon="close" aria-label="Close" onClick={onClose} /></header>
      <div class="dialog-body">{children}</div>
    </dialog>
  );
}

/** A form in a dialog, which closes once the work has succeeded. */
export function Ask({ title, onSubmit, ...form }: FormProps & { title: string }) {
  const left = useSignal();
  const send = async () => {
    await onSubmit();
    if (!left.aborted) hide();
  };
  return <Dialog title={title}><Form {...form} buttons={<Button onClick={hide}>Not now</Button>} onSubmit={send} /></Dialog>;
}
