// What the browser remembers. Where it refuses to store, values last as long as the page.

const unsaved = new Map<string, string>();

export function recall(key: string) {
  try {
    return unsaved.get(key) ?? localStorage.getItem(`remit.${key}`) ?? "";
  } catch {
    return "";
  }
}

/** An empty value forgets it. */
export function remember(key: string, value: string) {
  try {
    if (value) localStorage.setItem(`remit.${key}`, value);
    else localStorage.removeItem(`remit.${key}`);
  } catch {
    unsaved.set(key, value);
  }
}
