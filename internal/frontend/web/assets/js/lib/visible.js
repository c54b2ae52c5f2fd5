// Shows the characters that would otherwise hide or reorder text.

// Controls and format characters, but for tabs, line ends, and the joiners that emoji and some scripts need.
const hidden = /(?![\t\n]|\r\n|(?<=[^\p{ASCII}\p{Cf}])[\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

// Past this many, marks are plain text, so that binary output cannot make a huge tree.
const mostMarks = 400;

/** @param {string} char */
function label(char) {
  const code = (char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return char === "\x1b" ? "ESC" : `U+${code}`;
}

/** For attributes and titles, which cannot hold elements. @param {string} text */
export const plain = (text) => text.replace(hidden, (char) => `‹${label(char)}›`);

/** @param {string} text @returns {(string | Node)[]} */
export function visible(text) {
  const parts = [];
  let at = 0;
  for (const found of text.matchAll(hidden)) {
    if (parts.length > 2 * mostMarks) break;
    const mark = document.createElement("span");
    mark.className = "unseen";
    mark.textContent = label(found[0]);
    parts.push(text.slice(at, found.index), mark);
    at = found.index + found[0].length;
  }
  parts.push(parts.length > 2 * mostMarks ? plain(text.slice(at)) : text.slice(at));
  return parts;
}
