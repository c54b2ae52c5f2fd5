// Shows the characters that would otherwise hide or reorder text, wherever a page has any.

import { Fragment, options } from "preact";

// Controls and format characters, but for tabs, line ends, and the joiners that emoji and some scripts need.
const hidden = /(?![\t\n]|\r\n|(?<=[^\p{ASCII}\p{Cf}])[\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const unusual = /[^\t\n -~]/;

// Past this many, marks are plain text, so that binary output cannot make a huge tree.
const mostMarks = 400;

const label = (char: string) => (char === "\x1b" ? "ESC" : `U+${(char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`);

/** For attributes and titles, which cannot hold elements. */
export const plain = (text: string) => text.replace(hidden, (char) => `‹${label(char)}›`);

function marked(text: string) {
  const parts: Child[] = [];
  let at = 0;
  for (const found of text.matchAll(hidden)) {
    if (parts.length > 2 * mostMarks) break;
    parts.push(text.slice(at, found.index), <span class="unseen">{label(found[0])}</span>);
    at = found.index + found[0].length;
  }
  return at ? [...parts, plain(text.slice(at))] : text;
}

const eachText = (child: Child, change: (text: string) => Child): Child =>
  Array.isArray(child) ? child.map((each) => eachText(each, change)) : typeof child === "string" && unusual.test(child) ? change(child) : child;

export function markAllText() {
  options.vnode = ({ type, props }) => {
    if (typeof type !== "string" && type !== Fragment) return;
    const all = props as Record<string, Child>;
    if (all.children) all.children = eachText(all.children, type === "option" ? plain : marked);
    for (const name of ["title", "aria-label", "placeholder"]) if (all[name]) all[name] = eachText(all[name], plain);
  };
}
