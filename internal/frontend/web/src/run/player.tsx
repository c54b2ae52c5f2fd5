// The slider that replays a run, one event at a time.

import { useState } from "preact/hooks";
import { number } from "../lib/format";
import { useEvery } from "../lib/hooks";
import { Button } from "../ui/actions";

const stepTime = 220;

export function Player({ at, total, seek }: { at: number; total: number; seek: (n: number) => void }) {
  const [playing, setPlaying] = useState(false);
  const move = (n: number, goOn = false) => {
    setPlaying(goOn && n < total);
    seek(Math.max(1, Math.min(n, total)));
  };
  useEvery(playing && stepTime, () => move(at + 1, true));
  const [position, verb] = [`${number(at)} of ${number(total)}`, playing ? "Pause" : "Replay"];
  return (
    <fieldset class="player" aria-label="Replay controls">
      <Button class="square" icon={playing ? "pause" : "play"} aria-label={verb} title={verb} onClick={() => move(at === total && !playing ? 1 : at, !playing)} />
      <Button class="quiet square" icon="back" aria-label="Previous event" onClick={() => move(at - 1)} />
      <Button class="quiet square" icon="forward" aria-label="Next event" onClick={() => move(at + 1)} />
      <input type="range" min={1} max={total} value={at} disabled={total < 2} aria-label="Replay position" aria-valuetext={`Event ${position}`} onInput={(event) => move(event.currentTarget.valueAsNumber)} />
      <span class="position" style={{ minWidth: `${2 * number(total).length + 3}ch` }}>{position}</span>
    </fieldset>
  );
}
