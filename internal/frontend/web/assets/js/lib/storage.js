// What the browser remembers. Where it refuses to store, values last as long as the page.

/** @type {Map<string, string>} */
const unsaved = new Map();

/** @param {string} key */
export function recall(key) {
  try {
    return unsaved.get(key) ?? localStorage.getItem(`remit.${key}`) ?? "";
  } catch {
    return "";
  }
}

/** @param {string} key @param {string} value "" forgets it */
export function remember(key, value) {
  try {
    if (value) localStorage.setItem(`remit.${key}`, value);
    else localStorage.removeItem(`remit.${key}`);
  } catch {
    unsaved.set(key, value);
  }
}
