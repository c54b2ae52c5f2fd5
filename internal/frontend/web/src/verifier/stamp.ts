// Checks a token of RFC 3161.

import { type Bytes, decode, digest, hex, need } from "./bytes";

interface Der { body: Bytes; whole: Bytes }

function values(raw: Bytes) {
  const all: Der[] = [];
  for (let rest = raw; rest.length; ) {
    const first = rest[1] ?? 0;
    const start = first > 127 ? first - 126 : 2;
    const end = start + (first > 127 ? rest.subarray(2, start).reduce((size, n) => size * 256 + n, 0) : first);
    need(end <= rest.length, "the stamp is cut short");
    all.push({ body: rest.subarray(start, end), whole: rest.subarray(0, end) });
    rest = rest.subarray(end);
  }
  return all;
}

/** Goes down by the index of each part. */
const at = (from: Pick<Der, "body">, ...path: number[]) => path.reduce((value, index) => {
  const part = values(value.body).at(index);
  need(part, "the stamp lacks a part");
  return part;
}, from as Der);

// The bytes of object identifiers.
const hashes: Record<string, string> = { "608648016503040201": "SHA-256", "608648016503040202": "SHA-384", "608648016503040203": "SHA-512" };
const curves: Record<string, number> = { "2a8648ce3d030107": 256, "2b81040022": 384 };
const [messageDigest, timeStamping] = ["2a864886f70d010904", "06082b06010505070308"];

async function certified(certificate: Der, hash: string, message: Bytes, signature: Bytes) {
  const key = at(certificate, 0, 6);
  const bits = curves[hex(at(key, 0, -1).body)];
  const algorithm = bits ? { name: "ECDSA", namedCurve: `P-${bits}`, hash } : { name: "RSASSA-PKCS1-v1_5", hash };
  if (!hex(at(certificate, 0, -1).body).includes(timeStamping)) return false;
  const padded = (number: Der) => [...new Uint8Array(48), ...number.body].slice(-(bits ?? 0) / 8);
  const plain = bits ? Uint8Array.from(values(at({ body: signature }, 0).body).flatMap(padded)) : signature;
  return crypto.subtle.verify(algorithm, await crypto.subtle.importKey("spki", key.whole, algorithm, false, ["verify"]), plain, message);
}

export interface Stamp { time: string; authority: string; certificate: string }

export async function checkStamp(token: string, seal: string | undefined): Promise<Stamp> {
  const data = at({ body: Uint8Array.from(atob(token), (c) => c.charCodeAt(0)) }, 0, 1, 0);
  const [statement, signer] = [at(data, 2, 1, 0), at(data, -1, 0)];
  need(hashes[hex(at(statement, 0, 2, 0, 0).body)] === "SHA-256" && hex(at(statement, 0, 2, 1).body) === seal, "the stamp is not for the seal that it names");
  const [hash, attributes] = [hashes[hex(at(signer, 2, 0).body)], at(signer, 3)];
  const stated = values(attributes.body).find((one) => hex(at(one, 0).body) === messageDigest);
  need(hash && stated && hex(at(stated, 1, 0).body) === (await digest(statement.body, hash)), "the stamp is not what was signed");
  for (const certificate of values(at(data, 3).body)) {
    if (!(await certified(certificate, hash, Uint8Array.of(0x31, ...attributes.whole.subarray(1)), at(signer, 5).body))) continue;
    return {
      time: decode(at(statement, 0, 4).body).replace(/^(....)(..)(..)(..)(..)(..).*/, "$1-$2-$3 $4:$5:$6 UTC"),
      authority: values(at(certificate, 0, 5).body).map((name) => decode(at(name, 0, 1).body)).join(", "),
      certificate: await digest(certificate.whole),
    };
  }
  throw new Error("the stamp's signature is wrong");
}
