// The fields of forms, and what has been typed into them.

import type { SelectHTMLAttributes } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icons";

/** What was typed outlasts its form, until it has been sent. */
export const drafts = new Map<string, object>();

type Typed = { currentTarget: { value: string } };

export function useFields<T extends Record<string, string | boolean>>(key: string, empty: T) {
  const [values, setValues] = useState(() => (drafts.get(key) as T | undefined) ?? empty);
  const set = (change: Partial<T>) => setValues((was) => {
    drafts.set(key, { ...was, ...change });
    return { ...was, ...change };
  });
  return {
    values,
    set,
    /** The attributes of a field. */
    text: (name: keyof T & string) => ({ name, value: String(values[name]), onInput: (event: Typed) => set({ [name]: event.currentTarget.value } as Partial<T>) }),
    check: (name: keyof T & string) => ({ name, checked: !!values[name], onChange: (checked: boolean) => set({ [name]: checked } as Partial<T>) }),
    /** A field's text as a request takes it. */
    given: (name: keyof T & string) => String(values[name]).trim() || undefined,
    clear() {
      drafts.delete(key);
      setValues(empty);
    },
  };
}

/** For a name or a code, which a browser must not correct. */
export const exact = { spellcheck: false, autocomplete: "off", autocapitalize: "none" } as const;

// biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
export const Field = ({ label, help, children }: Parent & { label: string; help?: Child }) => <label class="field"><span>{label}</span>{children}{help && <small>{help}</small>}</label>;

export const Check = ({ name, checked, onChange, children }: Parent & { name?: string; checked: boolean; onChange: (checked: boolean) => void }) =>
  <label class="check"><input type="checkbox" name={name} checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />{children}</label>;

export type Options = (readonly [value: string, text: string])[];

export const Select = ({ label, options, ...rest }: { label: string; options: Options } & Pick<SelectHTMLAttributes<HTMLSelectElement>, "name" | "value" | "onInput">) =>
  <select aria-label={label} {...rest}>{options.map(([value, text]) => <option key={value} value={value}>{text}</option>)}</select>;

/** The levels of how hard a model thinks. */
export const efforts = (unset: string): Options => [["", unset], ...["none", "minimal", "low", "medium", "high", "xhigh", "max"].map((level) => [level, level] as const)];

/** The key "/" leads to it. */
export function Search({ label, value, onSearch }: { label: string; value: string; onSearch: (words: string) => void }) {
  const [first] = useState(value);
  return (
    <label class="search">
      <Icon name="search" />
      <input type="search" placeholder={label} aria-label={label} defaultValue={first} onInput={(event) => onSearch(event.currentTarget.value.trim())} />
      <kbd>/</kbd>
    </label>
  );
}
