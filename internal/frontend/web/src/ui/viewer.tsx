// Shows a stored file as text, whatever its name says that it is.

import { request } from "../lib/api";
import { bytes } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { Button, save } from "./actions";
import { Dialog } from "./dialog";
import { Callout, Fetched, Mono, Nothing, Verbatim } from "./parts";

const mostShown = 512 << 10;

export interface Content { blob: () => Blob; size: number; text: string; binary: boolean; whole: boolean }

export const useContent = (path: string, ...deps: unknown[]) => useLoad(async (signal): Promise<Content> => {
  const blob = await (await request(path, { signal })).blob();
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await blob.slice(0, mostShown).arrayBuffer());
  return { blob: () => blob, size: blob.size, text, binary: text.slice(0, 8000).includes("\0"), whole: blob.size <= mostShown };
}, [path, ...deps]);

/** children stand in for the plain text. */
export const Contents = ({ name, of: { blob, size, text, binary, whole }, origin, buttons, children }: Parent & { name: string; of: Content; origin: Child; buttons?: Child }) => (
  <div class="stack">
    <div class="bar">
      <span class="muted grow">{origin} · {bytes(size)}</span>
      {buttons}
      <Button class="small" icon="download" onClick={() => save(blob(), name.split("/").pop() ?? name)}>Download</Button>
    </div>
    {!binary && !whole && <Callout>Only the first {bytes(mostShown)} are shown. The download has all of it.</Callout>}
    {binary ? <Nothing>This file is not text.</Nothing> : text ? (children || <Verbatim>{text}</Verbatim>) : <Nothing>This file is empty.</Nothing>}
  </div>
);

/** path is the file's route in the API. */
export const Viewer = ({ name, path, origin, onClose }: { name: string; path: string; origin: Child; onClose?: () => void }) => (
  <Dialog drawer title={<Mono>{name}</Mono>} onClose={onClose}>
    <Fetched of={useContent(path)}>{(content) => <Contents name={name} of={content} origin={origin} />}</Fetched>
  </Dialog>
);
