// What a model wrote, as it meant it. The library only parses: no text ever becomes markup, and nothing is fetched.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { useMemo, useState } from "preact/hooks";
import { Verbatim } from "./parts";

// The parser is slow on some long texts.
const mostParsed = 100_000;

/** Only the address itself can be followed, so no words can stand in for it. */
function link(words: Child, { href, text }: Tokens.Link | Tokens.Image) {
  const address = /^https?:\/\//i.test(href) ? <a href={href} target="_blank" rel="noreferrer">{href}</a> : <code>{href}</code>;
  return text === href ? address : <>{words} ({address})</>;
}

function cells(row: Tokens.TableCell[], Cell: "th" | "td") {
  return <tr>{row.map((cell) => <Cell key={cell} class={cell.align ?? undefined}>{all(cell.tokens)}</Cell>)}</tr>;
}

function one(token: MarkedToken): Child {
  switch (token.type) {
    case "space": return null;
    case "paragraph": return <p>{all(token.tokens)}</p>;
    case "heading": return <p class={token.depth < 3 ? "h large" : "h"}>{all(token.tokens)}</p>;
    case "text": return token.tokens ? all(token.tokens) : token.text;
    case "escape": return token.text;
    case "strong": return <b>{all(token.tokens)}</b>;
    case "em": return <em>{all(token.tokens)}</em>;
    case "del": return <del>{all(token.tokens)}</del>;
    case "codespan": return <code>{token.text}</code>;
    case "code": return <Verbatim>{token.text}</Verbatim>;
    case "br": return <br />;
    case "hr": return <hr />;
    case "blockquote": return <blockquote>{all(token.tokens)}</blockquote>;
    case "link": return link(all(token.tokens), token);
    case "image": return link(`[image: ${token.text}]`, token);
    case "list_item": return <li>{all(token.tokens)}</li>;
    case "list": return token.ordered ? <ol start={token.start || 1}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "table": return <div class="sideways" tabIndex={0}><table><thead>{cells(token.header, "th")}</thead><tbody>{token.rows.map((row) => cells(row, "td"))}</tbody></table></div>;
    default: return token.raw; // HTML, too, is shown as it was typed
  }
}

const all = (tokens: Token[]): Child => tokens.map((token) => one(token as MarkedToken));

const isPlain = (token: Token): boolean => ["space", "text"].includes(token.type) || (token.type === "paragraph" && !!token.tokens?.every(isPlain));

function render(text: string) {
  try {
    const tokens = text.length > mostParsed ? [] : Lexer.lex(text);
    return tokens.every(isPlain) ? undefined : all(tokens);
  } catch {
    return undefined; // nested too deep
  }
}

export function Markdown({ text }: { text: string }) {
  const [exact, setExact] = useState(false);
  const rendered = useMemo(() => render(text), [text]);
  if (!rendered) return <p class="prose">{text}</p>;
  return (
    <div class="written">
      {exact ? <Verbatim>{text}</Verbatim> : <div class="markdown">{rendered}</div>}
      <button class="button small quiet exact" type="button" aria-pressed={exact} onClick={() => setExact(!exact)}>Exact text</button>
    </div>
  );
}
