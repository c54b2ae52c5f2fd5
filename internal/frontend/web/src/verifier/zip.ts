// Reads the members of a ZIP file one at a time. The browser inflates them, so the page goes on answering meanwhile.

import { type Bytes, decode, need } from "./bytes";

export interface Member { name: string; size: number; read: () => Promise<Bytes> }

const viewOf = async (part: Blob) => new DataView(await part.arrayBuffer());
const huge = 0xffffffff;

export async function members(file: Blob): Promise<Member[]> {
  const tail = await viewOf(file.slice(-66_000));
  let end = tail.byteLength - 22;
  while (end >= 0 && tail.getUint32(end, true) !== 0x06054b50) end--;
  need(end >= 0, "it is cut short, or is not a ZIP file");
  let [size, start] = [tail.getUint32(end + 12, true), tail.getUint32(end + 16, true)];
  if (end >= 20 && tail.getUint32(end - 20, true) === 0x07064b50) {
    const at = Number(tail.getBigUint64(end - 12, true));
    const large = await viewOf(file.slice(at, at + 56));
    [size, start] = [Number(large.getBigUint64(40, true)), Number(large.getBigUint64(48, true))];
  }
  const list = await viewOf(file.slice(start, start + size));
  const all: Member[] = [];
  for (let at = 0; at < list.byteLength; at += 46 + list.getUint16(at + 28, true) + list.getUint16(at + 30, true) + list.getUint16(at + 32, true)) {
    need(list.getUint32(at, true) === 0x02014b50, "its list of members is damaged");
    const [method, nameEnd] = [list.getUint16(at + 10, true), at + 46 + list.getUint16(at + 28, true)];
    let extra = nameEnd;
    while (extra < nameEnd + list.getUint16(at + 30, true) && list.getUint16(extra, true) !== 1) extra += 4 + list.getUint16(extra + 2, true);
    extra -= 4;
    const [whole = 0, packed = 0, offset = 0] = [24, 20, 42].map((field) => list.getUint32(at + field, true)).map((n) => {
      if (n === huge) extra += 8;
      return n === huge ? Number(list.getBigUint64(extra, true)) : n;
    });
    all.push({ name: decode(new Uint8Array(list.buffer.slice(at + 46, nameEnd))), size: whole, read: () => read(file, method, offset, packed, whole) });
  }
  return all;
}

async function read(file: Blob, method: number, offset: number, packed: number, size: number) {
  const header = await viewOf(file.slice(offset, offset + 30));
  const start = offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
  need(method === 0 || method === 8, "a member is packed in an unknown way");
  const stream = file.slice(start, start + packed).stream();
  const reader = (method ? stream.pipeThrough(new DecompressionStream("deflate-raw")) : stream).getReader();
  const content = new Uint8Array(size);
  let filled = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    need(filled + part.value.length <= size, "a member is larger than it says");
    content.set(part.value, filled);
    filled += part.value.length;
  }
  need(filled === size, "a member is cut short");
  return content;
}
