// Bytes, their digests, and the way in which a check fails.

export type Bytes = Uint8Array<ArrayBuffer>;

export function need(holds: unknown, reason: string): asserts holds {
  if (!holds) throw new Error(reason);
}

export const encode = (text: string) => new TextEncoder().encode(text);
const [lenient, strict] = [new TextDecoder("utf-8", { ignoreBOM: true }), new TextDecoder("utf-8", { ignoreBOM: true, fatal: true })];
export const decode = (raw: Bytes) => lenient.decode(raw);
export const parse = (raw: Bytes): Data => JSON.parse(strict.decode(raw));

const digits = Array.from({ length: 256 }, (_, n) => n.toString(16).padStart(2, "0"));
export const hex = (raw: Bytes) => raw.reduce((text, n) => text + digits[n], "");
export const unhex = (text: string) => Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));

export const digest = async (raw: Bytes, hash = "SHA-256") => hex(new Uint8Array(await crypto.subtle.digest(hash, raw)));

export async function signed(key: string, signature: string, message: Bytes) {
  if (!/^[0-9a-f]{64}$/.test(key) || !/^[0-9a-f]{128}$/.test(signature)) return false;
  return crypto.subtle.verify("Ed25519", await crypto.subtle.importKey("raw", unhex(key), "Ed25519", false, ["verify"]), unhex(signature), message);
}
