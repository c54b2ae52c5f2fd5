// The turns of a run or of a delegation, each with its own question and answer.

import { duration } from "../lib/format";
import { Markdown } from "../ui/markdown";
import { Problem } from "../ui/parts";

/** asked is the question of the first, if that is to be shown, and unended stands in for the answer of the last. */
export function Turns({ of, asked, unended }: { of: Work; asked?: string; unended: string }) {
  const turns = of.turns ?? [{ ...of, question: asked ?? "", workedMs: 0 }];
  return (
    <ol class="stack turns">
      {turns.map((turn, i) => (
        <li key={turn.startedAt} class="stack">
          {turn.question && <div class="given"><Markdown text={turn.question} /></div>}
          {turn.error ? <Problem of={turn.error} /> : turn.result ? <Markdown text={turn.result} /> : <p class="muted">{i === turns.length - 1 ? unended : `This turn was ${turn.status}.`}</p>}
          {!!turn.workedMs && <p class="sub">Worked for {duration(turn.workedMs)}</p>}
        </li>
      ))}
    </ol>
  );
}
