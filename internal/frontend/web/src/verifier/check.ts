// Verifies an export, by the steps of docs/format.md.

import { type Bytes, decode, digest, encode, need, parse, signed, unhex } from "./bytes";
import { Run } from "./run";
import { type Member, members } from "./zip";

const files = ["events.jsonl", "export.json", "export.sig"];
const hashTail = 75;
const batch = 500;

function listed(all: Member[]) {
  const byName = new Map(all.map((member) => [member.name, member]));
  need(byName.size === all.length, "a member appears twice");
  need(all.reduce((sum, { size }) => sum + size, 0) <= 2 ** 34, "it is above 16 GiB");
  for (const { name, size } of all) {
    need(files.includes(name) || (name === "objects/" && !size) || (/^objects\/[0-9a-f]{64}$/.test(name) && size <= 2 ** 29), `it holds ${name}, which is no part of an export`);
  }
  return (name: string) => {
    const member = byName.get(name);
    need(member, `${name} is missing`);
    return member.read();
  };
}

function* lines(text: Bytes) {
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf(10, start);
    need(end >= 0 && end - start <= 2 ** 20, "an event is cut short, or is above 1 MiB");
    yield text.subarray(start, end);
    start = end + 1;
  }
}

export interface Verified { run: Run; signer: string; withheld: number }

export async function verify(file: Blob, progress: (share: number) => void): Promise<Verified> {
  const all = await members(file);
  const read = listed(all);
  const [raw, signature] = [await read("export.json"), decode(await read("export.sig"))];
  const index = parse(raw);
  need(index.format === 1 || index.format === 2, `it has the format ${index.format}, which needs a later verifier`);
  need(signature.endsWith("\n") && (await signed(index.key, signature.slice(0, -1), new Uint8Array(await new Blob([encode("remit-export-v1\n"), raw]).arrayBuffer()))), "its signature is wrong");

  const text = await read("events.jsonl");
  need((await digest(text)) === index.events, "events.jsonl is not the one that was signed");
  const objects = all.map(({ name }) => name.slice("objects/".length)).filter((name) => name.length === 64);
  for (let i = 0; i < objects.length; i += 16) {
    await Promise.all(objects.slice(i, i + 16).map(async (name) => need((await digest(await read(`objects/${name}`))) === name, `object ${name} does not match its digest`)));
  }

  const run = new Run(index.run, new Set(objects), new Set(index.withheld), (name) => read(`objects/${name}`));
  const next = lines(text);
  for (let some = take(next); some.length; some = take(next)) {
    const hashes = await Promise.all(some.map((line) => digest(line.subarray(0, -hashTail))));
    for (const [i, line] of some.entries()) {
      try {
        need(decode(line.subarray(-hashTail)) === `,"hash":"${hashes[i]}"}`, "its hash is wrong");
        await run.take(parse(line));
      } catch (error) {
        throw new Error(`event ${run.events.length + 1}: ${(error as Error).message}`);
      }
    }
    progress((some.at(-1)?.byteOffset ?? 0) / text.length);
    await new Promise((resolve) => setTimeout(resolve)); // for the page to be drawn
  }
  run.end(index.heads);
  need(JSON.stringify([...run.withheld].sort()) === JSON.stringify(index.withheld ?? []), "what it says is withheld is not what it lacks");
  return { run, signer: await digest(unhex(index.key)), withheld: run.withheld.size - run.privates.size };
}

function take(from: Iterator<Bytes>) {
  const some: Bytes[] = [];
  for (let next = from.next(); !next.done; next = from.next()) if (some.push(next.value) === batch) break;
  return some;
}
