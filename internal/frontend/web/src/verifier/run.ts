// What must hold of a run's events: steps 3 to 8 of docs/format.md.

import { type Bytes, decode, digest, encode, need, parse, signed, unhex } from "./bytes";
import { checkStamp, type Stamp } from "./stamp";

export interface Logged { session: string; seq: number; time: string; type: string; data: Data }
interface Head { seq: number; hash: string }

const uuid = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const ends = ["run/completed", "run/failed", "run/cancelled"];
const amendments = ["finding/judged", "finding/edited", "finding/added", "finding/merged", "report/edited", "scope/narrowed", "run/stamped"];
const endings = ["delegation/completed", "delegation/failed", "delegation/cancelled"];

/** The members that are objects. */
const objectsOf = (type: string, d: Data): (string | undefined)[] => {
  if (type === "run/started" || type === "run/resumed") return [d.rootProfile, d.workspace?.files, ...Object.values<string>(d.fork?.deliveries ?? {})];
  if (type === "delegation/frozen" || type === "agent/created") return [d.manifest, d.profile, d.legacy?.files];
  if (type === "http/request" || type === "http/response" || type === "http/message") return [d.body?.digest, d.tls?.chain];
  if (type === "tool/result" || endings.includes(type)) return [d.output];
  return type === "output/saved" ? [d.bundle] : type === "turn/ended" ? [d.output?.bundle] : [];
};

const same = (a?: Head, b?: Head) => !!a && a.seq === b?.seq && a.hash === b.hash;

export class Run {
  events: Logged[] = [];
  stamps: Stamp[] = [];
  withheld = new Set<string>();
  /** Those of the withheld that are paths and credentials. */
  privates = new Set<string>();
  /** The pieces of evidence that lie in what is withheld. */
  unchecked = 0;
  sealers = new Set<string>();
  /** The id of each session's delegation. */
  names = new Map<string, string>();
  private heads = new Map<string, Head>();
  private bySeq = new Map<string, Logged[]>();
  private sessions = new Map<string, string>();
  private frozen = new Map<string, { snapshot: string; skills?: Map<string, string> }>();
  private seals = new Map<number, string>();
  private quoted = new Map<string, string[]>();
  private reported = new Set<string>();
  private unnamed: Set<string>;
  private signer = "";
  private last = "";
  private finished = false;

  constructor(public id: string, private objects: Set<string>, private absent: Set<string>, private read: (digest: string) => Promise<Bytes>) {
    this.unnamed = new Set(objects);
    this.names.set(id, "control");
  }

  get sealed() { return this.last === "run/sealed"; }

  event(session = "", seq = 0) { return this.bySeq.get(session)?.[seq - 1]; }

  /** Returns the http/request that an id such as D-001:17 names. */
  request(id: string) {
    const [delegation = "", seq] = id.split(":");
    const found = this.event(this.sessions.get(delegation), Number(seq));
    return found?.type === "http/request" ? found : undefined;
  }

  text = async (name: string) => (this.withheld.has(name) ? `[withheld:${name}]` : decode(await this.read(name)));

  private lacks = (text = "") => text.startsWith("[withheld:") && this.withheld.has(text.slice(10, -1));

  private name(object: string) {
    need(this.objects.has(object) || this.absent.has(object), `object ${object} is missing`);
    if (!this.unnamed.delete(object) && !this.objects.has(object)) this.withheld.add(object);
  }

  private async restored(value: Data, listed: string[]): Promise<Data> {
    if (typeof value !== "object" || value === null) return value;
    if (Object.keys(value).join() === "$text") {
      need(listed.includes(value.$text), "a text's object is not listed");
      return this.text(value.$text);
    }
    for (const key of Object.keys(value)) value[key] = await this.restored(value[key], listed);
    return value;
  }

  async take(e: Data) {
    const head = this.heads.get(e.session) ?? { seq: 0, hash: "" };
    const listed: string[] = e.objects ?? [];
    need(e.v === 1 && e.run === this.id && uuid.test(e.session), "it is of another version or run");
    need(e.seq === head.seq + 1 && e.prev === head.hash, "it does not continue its session");
    need((e.type === "run/started") === (this.events.length === 0), "run/started must be first, and only first");
    need(this.names.has(e.session), "its session was never reserved");
    for (const object of [...listed, ...Object.keys(e.private ?? {})]) this.name(object);
    for (const object of Object.keys(e.private ?? {})) if (this.withheld.has(object)) this.privates.add(object);
    let { data } = e;
    if (Object.keys(data).join() === "$data") {
      need(listed.includes(data.$data), "its data's object is not listed");
      data = parse(await this.read(data.$data));
    }
    if (listed.length) data = await this.restored(data, listed);
    need(objectsOf(e.type, data).every((object) => !object || listed.includes(object)), "it names an object without listing it");
    await (e.session === this.id ? this.control(e.type, data) : this.agent(e.session, e.type, data));
    if (e.type === "run/sealed" && e.session === this.id) this.seals.set(e.seq, e.hash);
    const logged = { session: e.session, seq: e.seq, time: e.time, type: e.type, data };
    this.heads.set(e.session, { seq: e.seq, hash: e.hash });
    this.events.push(logged);
    if (e.seq === 1) this.bySeq.set(e.session, []);
    this.bySeq.get(e.session)?.push(logged);
  }

  private open(session: string, name: string) {
    need(!this.names.has(session) && !this.sessions.has(name), `${name} is reserved twice`);
    this.names.set(session, name);
    this.sessions.set(name, session);
  }

  private async control(type: string, d: Data) {
    need((type === "run/sealed") === this.finished, "a seal must follow the end of the run or an amendment after it, and nothing else may");
    this.finished = ends.includes(type) || (amendments.includes(type) && this.sealed);
    this.last = type;
    if (type === "run/started" || type === "run/resumed") this.signer = d.signer ?? "";
    else if (amendments.includes(type) && this.finished) this.signer = d.signer ?? this.signer;
    const session = this.sessions.get(d.delegationId) ?? "";
    if (type === "run/started" && d.rootSession) {
      this.open(d.rootSession, "root");
      this.frozen.set(d.rootSession, { snapshot: `,${d.rootProfile ?? ""}` });
    } else if (type === "delegation/reserved") {
      this.open(d.sessionId, d.delegationId);
    } else if (type === "delegation/frozen") {
      need(session && !this.frozen.has(session) && !this.heads.has(session), "the delegation is frozen twice, or too late");
      need(!d.manifest || this.objects.has(d.profile), "its profile is missing");
      const skills: Data[] | undefined = d.manifest ? (parse(await this.read(d.manifest)).skills ?? []) : undefined;
      for (const skill of skills ?? []) this.name(skill.revision);
      this.frozen.set(session, { snapshot: [d.manifest, d.profile].join(), skills: skills && new Map(skills.map((skill) => [skill.name, skill.revision])) });
    } else if (endings.includes(type) && d.head) {
      need(same(d.head, this.heads.get(session)), "its head is not that of the delegation's session");
    } else if (["finding/judged", "finding/edited", "finding/merged"].includes(type)) {
      need(this.reported.has(`${d.title}\n${d.place}`), "the finding was not reported");
    } else if (type === "finding/added" || type === "finding/carried") {
      for (const one of d.findings ?? [d]) this.reported.add(`${one.title}\n${one.place}`);
    } else if (type === "run/stamped") {
      this.stamps.push(await checkStamp(d.token, this.seals.get(d.seal)));
    } else if (type === "run/sealed") {
      need(this.hasHeads(d.heads), "the seal's heads are not those at that point");
      const lines = [...this.heads].sort(([a], [b]) => (a < b ? -1 : 1)).map(([id, { seq, hash }]) => `${id} ${seq} ${hash}\n`);
      need(await signed(d.key, d.signature, encode(`remit-seal-v1 ${this.id}\n${lines.join("")}`)), "the seal's signature is wrong");
      need((await digest(unhex(d.key))) === this.signer, "the seal's key is not the run's signer");
      this.sealers.add(this.signer);
    }
  }

  private async agent(session: string, type: string, d: Data) {
    const frozen = this.frozen.get(session);
    if (type === "agent/created") {
      need([d.manifest, d.profile].join() === (frozen?.snapshot ?? ","), "it mounts a snapshot other than the frozen one");
    } else if (type === "skill/loaded" && frozen?.skills) {
      need(d.revision && frozen.skills.get(d.name) === d.revision, "it loads a revision that was not granted");
    } else if (type === "tool/result") {
      for (const quote of this.quoted.get(`${session} ${d.call}`) ?? []) {
        if (this.lacks(d.text)) this.unchecked++;
        else need(d.isError || d.text.includes(quote), "a file's evidence is not what Remit read");
      }
    } else if (type === "finding/reported" || type === "finding/assessed") {
      for (const one of d.evidence?.length ? d.evidence : type === "finding/reported" ? [d] : []) await this.evidence(session, d.call, one);
      if (type === "finding/reported") this.reported.add(`${d.title}\n${d.place}`);
    }
  }

  private async evidence(session: string, call: number, one: Data) {
    if (one.kind === "file") {
      this.quoted.set(`${session} ${call}`, [...(this.quoted.get(`${session} ${call}`) ?? []), one.quote]);
    } else if (one.kind === "request") {
      const sent = this.request(one.request)?.data;
      need(sent && !sent.refused && one.quote === `${sent.method} ${sent.url}`, "its evidence is no request that was sent");
    } else {
      const result = this.event(session, one.result);
      const asked = this.event(session, result?.data.call);
      need(one.quote && result?.type === "tool/result" && asked?.type === "tool/call", "its evidence names no result of its session");
      need(asked.data.name === one.tool && asked.data.arguments === one.arguments, "its evidence's call is not that of its result");
      const { text, output } = result.data;
      if (text.includes(one.quote) || (output && (await this.text(output)).includes(one.quote))) return;
      need(this.lacks(text) || this.withheld.has(output), "its evidence is not in its result");
      this.unchecked++;
    }
  }

  private hasHeads = (stated: Record<string, Head>) => Object.keys(stated).length === this.heads.size && [...this.heads].every(([id, head]) => same(stated[id], head));

  end(heads: Record<string, Head>) {
    need(this.events.length && this.hasHeads(heads), "its sessions do not end where export.json says");
    need(this.unnamed.size === 0, "it holds an object that no event names");
    need(!this.sealed || this.events.at(-1)?.session === this.id, "an event follows the seal");
    need(!this.finished, "the run has finished but is not sealed");
  }
}
