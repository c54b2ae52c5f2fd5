#!/usr/bin/env python3
"""Verify a Remit export: verify_export.py FILE [FINGERPRINT]

Written from docs/format.md alone, as a test of that page. "Step N" refers to
its list under "Verifying one".

Prints "ok RUN sealed|open EVENTS FINGERPRINT" and exits 0, or prints
"invalid: REASON" and exits 1. Wrong usage exits 2. The fingerprint is that of
the key that signed the export.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import sys
import zipfile
from typing import Any, Dict, NamedTuple, Tuple

Json = Dict[str, Any]
Point = Tuple[int, int]

MAX_EXPORT, MAX_OBJECT, MAX_EVENT = 16 << 30, 512 << 20, 1 << 20
DIGEST = "[0-9a-f]{64}"
ID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
FILES = ("events.jsonl", "export.json", "export.sig")
ENDS = ("run/completed", "run/failed", "run/cancelled")
AMENDMENTS = {"finding/judged", "finding/edited", "finding/added", "finding/merged", "report/edited", "scope/narrowed", "run/stamped"}

# The members marked with a dagger under "Types", as paths into an event's data.
OBJECT_MEMBERS = {
    "run/started": ["rootProfile", "workspace.files"],
    "run/resumed": ["workspace.files"],
    "delegation/frozen": ["manifest", "profile", "legacy.files"],
    "delegation/completed": ["output"],
    "delegation/failed": ["output"],
    "delegation/cancelled": ["output"],
    "agent/created": ["manifest", "profile"],
    "tool/result": ["output"],
    "http/request": ["body.digest", "tls.chain"],
    "http/response": ["body.digest"],
    "http/message": ["body.digest"],
    "output/saved": ["bundle"],
    "turn/ended": ["output.bundle"],
}


class Invalid(Exception):
    """The export fails a check."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Invalid(reason)


def matches(pattern: str, value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(key: str) -> str:
    return digest(bytes.fromhex(key))


def parse(raw: bytes, what: str) -> Json:
    try:
        value = json.loads(raw.decode("utf-8"))
    except ValueError:
        raise Invalid(f"{what} is not JSON in UTF-8") from None
    require(isinstance(value, dict), f"{what} is not a JSON object")
    return value


# Ed25519 (RFC 8032, section 5.1): the curve -x^2 + y^2 = 1 + D x^2 y^2 modulo
# P, whose base point has the order L. All inputs are public, so nothing here
# needs to run in constant time.

P = 2**255 - 19
L = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P


def add(a: Point, b: Point) -> Point:
    (x1, y1), (x2, y2) = a, b
    t = D * x1 * x2 * y1 * y2 % P
    x = (x1 * y2 + x2 * y1) * pow(1 + t, -1, P)
    y = (y1 * y2 + x1 * x2) * pow(1 - t, -1, P)
    return x % P, y % P


def multiply(n: int, point: Point) -> Point:
    result = (0, 1)
    while n:
        if n & 1:
            result = add(result, point)
        point, n = add(point, point), n >> 1
    return result


def decode_point(raw: bytes) -> Point | None:
    """The low 255 bits are y, and the top bit is the parity of x."""
    odd, y = divmod(int.from_bytes(raw, "little"), 1 << 255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * pow(2, (P - 1) // 4, P) % P
    if y >= P or x * x % P != square or (x == 0 and odd):
        return None
    return (x if x % 2 == odd else P - x), y


BASE = decode_point((4 * pow(5, -1, P) % P).to_bytes(32, "little"))


def signed(key: str, signature: str, message: bytes) -> bool:
    """Whether [S]B = R + [k]A, for a key and a signature in hex."""
    if not (matches("[0-9a-f]{64}", key) and matches("[0-9a-f]{128}", signature)):
        return False
    public, raw = bytes.fromhex(key), bytes.fromhex(signature)
    a, r = decode_point(public), decode_point(raw[:32])
    s = int.from_bytes(raw[32:], "little")
    if a is None or r is None or s >= L:
        return False
    k = int.from_bytes(hashlib.sha512(raw[:32] + public + message).digest(), "little")
    return multiply(s, BASE) == add(r, multiply(k % L, a))


# Time stamps (RFC 3161, on RFC 5652). The keys below are the bytes of object identifiers.

SHA256, MESSAGE_DIGEST, TIME_STAMPING = "608648016503040201", "2a864886f70d010904", "06082b06010505070308"
HASHES = {SHA256: "sha256", "608648016503040202": "sha384", "608648016503040203": "sha512"}
RSA = "2a864886f70d010101"
# The curves y^2 = x^3 - 3x + b of FIPS 186: the prime, the base point and its order.
CURVES = {
    "2a8648ce3d030107": (
        2**256 - 2**224 + 2**192 + 2**96 - 1,
        (
            0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
            0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
        ),
        0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    ),
    "2b81040022": (
        2**384 - 2**128 - 2**96 + 2**32 - 1,
        (
            0xAA87CA22BE8B05378EB1C71EF320AD746E1D3B628BA79B9859F741E082542A385502F25DBF55296C3A545E3872760AB7,
            0x3617DE4A96262C6F5D9E98BF9292DC29F8F41DBD289A147CE9DA3113B5F0B8C00A60B1CE1D7E819D7A431D7C90EA0E5F,
        ),
        0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFC7634D81F4372DDF581A0DB248B0A77AECEC196ACCC52973,
    ),
}


class Der(NamedTuple):
    tag: int
    body: bytes
    whole: bytes

    def parts(self) -> list[Der]:
        return read_der(self.body)

    def number(self) -> int:
        return int.from_bytes(self.body, "big")


def read_der(raw: bytes) -> list[Der]:
    values = []
    while raw:
        start, size = 2, raw[1]
        if size > 127:
            start += size - 128
            size = int.from_bytes(raw[2:start], "big")
        require(start + size <= len(raw), "the token is cut short")
        values.append(Der(raw[0], raw[start : start + size], raw[: start + size]))
        raw = raw[start + size :]
    return values


def curve_add(a: Point | None, b: Point | None, p: int) -> Point | None:
    if a is None or b is None:
        return a or b
    if a[0] == b[0] and (a[1] + b[1]) % p == 0:
        return None
    slope = (3 * a[0] * a[0] - 3) * pow(2 * a[1], -1, p) if a == b else (b[1] - a[1]) * pow(b[0] - a[0], -1, p)
    x = (slope * slope - a[0] - b[0]) % p
    return x, (slope * (a[0] - x) - a[1]) % p


def certified(certificate: Der, algorithm: Der, message: bytes, signature: bytes) -> bool:
    """Whether the key of a certificate for time stamps made a signature."""
    fields = certificate.parts()[0].parts()
    kind, key = fields[6].parts()
    hashed = hashlib.new(HASHES[algorithm.body.hex()], message).digest()
    if bytes.fromhex(TIME_STAMPING) not in fields[-1].body:
        return False
    if kind.parts()[0].body.hex() == RSA:
        n, e = (part.number() for part in read_der(key.body[1:])[0].parts())
        size = (n.bit_length() + 7) // 8
        info = bytes([0x30, len(hashed) + 17, 0x30, 13]) + algorithm.whole + bytes([5, 0, 4, len(hashed)]) + hashed
        return pow(int.from_bytes(signature, "big"), e, n).to_bytes(size, "big") == b"\0\1".ljust(size - len(info) - 1, b"\xff") + b"\0" + info
    p, base, order = CURVES[kind.parts()[1].body.hex()]
    half = len(key.body) // 2 - 1
    public = int.from_bytes(key.body[2 : 2 + half], "big"), int.from_bytes(key.body[2 + half :], "big")
    r, s = (part.number() for part in read_der(signature)[0].parts())
    if not (0 < r < order and 0 < s < order):
        return False
    u, v, total = int.from_bytes(hashed[:half], "big") * pow(s, -1, order) % order, r * pow(s, -1, order) % order, None
    for bit in reversed(range(order.bit_length())):
        total = curve_add(total, total, p)
        total = curve_add(curve_add(total, base if u >> bit & 1 else None, p), public if v >> bit & 1 else None, p)
    return total is not None and total[0] % order == r


def check_stamp(token: bytes, seal: str) -> None:
    _, _, content, certificates, *_, signers = read_der(token)[0].parts()[1].parts()[0].parts()
    statement = content.parts()[1].parts()[0].body
    kind, imprint = read_der(statement)[0].parts()[2].parts()
    require(kind.parts()[0].body.hex() == SHA256 and imprint.body.hex() == seal, "the stamp is not for the seal that it names")
    (signer,) = signers.parts()
    _, _, algorithms, attributes, _, signature, *_ = signer.parts()
    algorithm = algorithms.parts()[0]
    stated = {one.parts()[0].body.hex(): one.parts()[1].parts()[0].body for one in attributes.parts()}
    require(stated[MESSAGE_DIGEST] == hashlib.new(HASHES[algorithm.body.hex()], statement).digest(), "the stamp is not what was signed")
    message = b"\x31" + attributes.whole[1:]
    require(any(certified(one, algorithm, message, signature.body) for one in certificates.parts()), "the stamp's signature is wrong")


def same_head(stated: Any, actual: Json | None) -> bool:
    return {"seq": stated["seq"], "hash": stated["hash"]} == actual


class Run:
    """What is known of a run after the events read so far."""

    def __init__(self, run: str, archive: zipfile.ZipFile, objects: set[str], absent: set[str]) -> None:
        self.id = run
        self.absent = absent  # what export.json says is withheld
        self.seals: dict[int, str] = {}  # seq -> hash
        self.archive = archive
        self.objects = objects
        self.unnamed = set(objects)
        self.withheld: set[str] = set()  # the objects that were named and are not members
        self.heads: dict[str, Json] = {}
        self.sessions = {run}  # those that have been named
        self.delegations: dict[str, str] = {}  # delegation id -> session
        self.frozen: dict[str, tuple[str, str]] = {}  # session -> manifest, profile
        self.skills: dict[str, dict[str, str]] = {}  # session -> name -> revision
        self.calls: dict[tuple[str, int], tuple[str, str]] = {}  # session, seq -> name, arguments
        self.results: dict[tuple[str, int], Json] = {}  # session, seq -> data
        self.requests: dict[tuple[str, int], str] = {}  # session, seq -> method and URL, of those that were sent
        self.quoted: dict[tuple[str, int], list[str]] = {}  # session, call -> the lines of files that it cites
        self.reported: set[tuple[str, str]] = set()  # the title and place of each finding
        self.signer = ""
        self.finished = False  # whether a seal must come next
        self.last = ""  # the type of the control session's latest event

    def name_object(self, name: str) -> None:
        if name not in self.objects:
            require(name in self.absent, f"object {name} is missing")
            self.withheld.add(name)
        self.unnamed.discard(name)

    def lacks(self, text: str) -> bool:
        return text.startswith("[withheld:") and text[10:-1] in self.withheld

    def name_session(self, session: str) -> None:
        require(session not in self.sessions, f"session {session} is named twice")
        self.sessions.add(session)

    def read(self, name: str, listed: list[str]) -> bytes:
        require(name in listed, f"object {name} is not listed in the event's objects")
        require(name in self.objects, f"object {name} cannot be withheld")
        return self.archive.read("objects/" + name)

    def restore_text(self, value: Any, listed: list[str]) -> Any:
        if isinstance(value, list):
            return [self.restore_text(item, listed) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) == ["$text"] and value["$text"] in self.withheld and value["$text"] in listed:
            return f"[withheld:{value['$text']}]"
        if list(value) == ["$text"]:
            return self.read(value["$text"], listed).decode("utf-8", "replace")
        return {name: self.restore_text(item, listed) for name, item in value.items()}

    def data_of(self, event: Json) -> Json:
        """Check the objects that an event names, and undo "Large fields"."""
        data, listed = event["data"], event.get("objects", [])
        require(isinstance(data, dict), "data is not an object")
        require(listed == sorted(listed), "objects is not a sorted list")
        for name in [*listed, *event.get("private", {})]:
            self.name_object(name)
        if list(data) == ["$data"]:
            data = parse(self.read(data["$data"], listed), "the $data object")
        data = self.restore_text(data, listed)
        for path in OBJECT_MEMBERS.get(event["type"], []):
            value: Any = data
            for member in path.split("."):
                value = value and value.get(member)
            require(not value or value in listed, f"{path} is not listed in objects")
        if event["type"] == "run/started":
            for value in ((data.get("fork") or {}).get("deliveries") or {}).values():
                require(value in listed, "a delivery is not listed in objects")
        return data

    def check_line(self, line: bytes) -> None:
        # Step 3.
        require(len(line) <= MAX_EVENT + 1, "the event is above 1 MiB")
        require(line.endswith(b"\n"), "the line does not end in LF")
        line = line[:-1]
        own = digest(line[:-75])
        require(line[-75:] == f',"hash":"{own}"}}'.encode(), "the hash is wrong")
        event = parse(line, "the event")
        session, kind = event["session"], event["type"]
        require(event["v"] == 1, "v is not 1")
        require(event["run"] == self.id, "the event is of another run")
        require(matches(ID, session), "session is not an id")
        head = self.heads.get(session, {"seq": 0, "hash": ""})
        require(event["seq"] == head["seq"] + 1, "seq does not continue its session")
        require(event["prev"] == head["hash"], "prev does not continue its session")
        data = self.data_of(event)

        # Step 4.
        first = not self.heads
        require((kind == "run/started") == first, "run/started must be first, and only first")
        require(session in self.sessions, f"session {session} was not named before")

        if session == self.id:
            self.check_control(kind, data, event.get("objects", []))
        else:
            self.check_agent(session, kind, data)
            self.check_evidence(session, event["seq"], kind, data)
        self.heads[session] = {"seq": event["seq"], "hash": own}
        if kind == "run/sealed" and session == self.id:
            self.seals[event["seq"]] = own

    def check_control(self, kind: str, data: Json, listed: list[str]) -> None:
        require(
            (kind == "run/sealed") == self.finished,
            "run/sealed must directly follow the end of the run or an amendment after it, and nothing else may",
        )
        self.finished = kind in ENDS or (kind in AMENDMENTS and self.last == "run/sealed")
        self.last = kind
        if kind in ("run/started", "run/resumed"):
            self.signer = data.get("signer", "")
        elif kind in AMENDMENTS and self.finished:
            self.signer = data.get("signer", self.signer)
        if kind == "run/started" and data.get("rootSession"):
            self.name_session(data["rootSession"])
            self.frozen[data["rootSession"]] = ("", data.get("rootProfile", ""))
        elif kind == "delegation/reserved":
            require(data["delegationId"] not in self.delegations, "the delegation is reserved twice")
            self.name_session(data["sessionId"])
            self.delegations[data["delegationId"]] = data["sessionId"]
        elif kind == "delegation/frozen":
            self.check_frozen(data, listed)
        elif kind in ("delegation/completed", "delegation/failed", "delegation/cancelled") and data.get("head"):
            # Step 6.
            head = self.heads.get(self.session_of(data))
            require(same_head(data["head"], head), "head is not that of the delegation's session")
        elif kind in ("finding/judged", "finding/edited", "finding/merged"):
            require((data["title"], data["place"]) in self.reported, "the finding was not reported")
        elif kind in ("finding/added", "finding/carried"):
            self.reported.update((one["title"], one["place"]) for one in data.get("findings", [data]))
        elif kind == "run/sealed":
            self.check_seal(data)
        elif kind == "run/stamped":
            check_stamp(base64.b64decode(data["token"], validate=True), self.seals.get(data["seal"], ""))

    def session_of(self, data: Json) -> str:
        require(data["delegationId"] in self.delegations, "the delegation was not reserved")
        return self.delegations[data["delegationId"]]

    def check_frozen(self, data: Json, listed: list[str]) -> None:
        """Step 5, in the control session."""
        session, manifest = self.session_of(data), data.get("manifest", "")
        require(session not in self.frozen, "the delegation is frozen twice")
        require(session not in self.heads, "the delegation is frozen after its session began")
        self.frozen[session] = (manifest, data.get("profile", ""))
        if manifest:
            self.read(data["profile"], listed)
            skills = parse(self.read(manifest, listed), "the manifest").get("skills") or []
            for skill in skills:
                self.name_object(skill["revision"])
            self.skills[session] = {skill["name"]: skill["revision"] for skill in skills}

    def check_agent(self, session: str, kind: str, data: Json) -> None:
        """Step 5, in an agent's session."""
        if kind == "agent/created":
            stated = (data.get("manifest", ""), data.get("profile", ""))
            require(stated == self.frozen.get(session, ("", "")), "manifest or profile is not the frozen one")
        elif kind == "skill/loaded" and session in self.skills:
            revision = self.skills[session].get(data["name"])
            require(revision and revision == data["revision"], "the skill's revision is not the manifest's")

    def check_evidence(self, session: str, seq: int, kind: str, data: Json) -> None:
        """Step 5, for findings."""
        if kind == "tool/call":
            self.calls[session, seq] = (data.get("name", ""), data.get("arguments", ""))
        elif kind == "tool/result":
            self.results[session, seq] = data
            for quote in self.quoted.pop((session, data["call"]), []):
                text = data.get("text", "")
                require(data.get("isError") or self.lacks(text) or quote in text, "a file's evidence is not what Remit read")
        elif kind == "http/request" and not data.get("refused"):
            self.requests[session, seq] = f"{data['method']} {data['url']}"
        elif kind in ("finding/reported", "finding/assessed"):
            for one in data.get("evidence") or ([data] if kind == "finding/reported" else []):
                if one.get("kind") == "file":
                    self.quoted.setdefault((session, data.get("call", 0)), []).append(one["quote"])
                elif one.get("kind") == "request":
                    delegation, _, number = one["request"].partition(":")
                    sent = self.requests.get((self.delegations.get(delegation, ""), int(number)))
                    require(sent == one["quote"], "the evidence is no request that was sent")
                else:
                    self.check_output(session, one)
            if kind == "finding/reported":
                self.reported.add((data["title"], data["place"]))

    def check_output(self, session: str, cited: Json) -> None:
        result, quote = self.results.get((session, cited["result"]), {}), cited["quote"]
        require(result and quote, "the evidence has no quote, or names no earlier result of its session")
        call = self.calls.get((session, result["call"]))
        require(call == (cited["tool"], cited["arguments"]), "the evidence's call is not that of its result")
        text, output = result.get("text", ""), result.get("output")
        require(
            self.lacks(text) or output in self.withheld or quote in text or (output and quote.encode() in self.archive.read("objects/" + output)),
            "the evidence's quote is not in its result",
        )

    def has_heads(self, stated: Json) -> bool:
        return stated.keys() == self.heads.keys() and all(
            same_head(stated[session], head) for session, head in self.heads.items()
        )

    def check_seal(self, data: Json) -> None:
        """Step 7."""
        require(self.has_heads(data["heads"]), "the seal's heads are not the heads at that point")
        text = f"remit-seal-v1 {self.id}\n"
        for session, head in sorted(self.heads.items()):
            text += f"{session} {head['seq']} {head['hash']}\n"
        require(signed(data["key"], data["signature"], text.encode()), "the seal's signature is wrong")
        require(fingerprint(data["key"]) == self.signer, "the seal's key is not the run's signer")


def check_members(archive: zipfile.ZipFile) -> set[str]:
    """Check the members' names and sizes, and return the objects' digests."""
    names = archive.namelist()
    require(len(names) == len(set(names)), "a member appears twice")
    for name in FILES:
        require(name in names, f"{name} is missing")
    require(sum(m.file_size for m in archive.infolist()) <= MAX_EXPORT, "the export is above 16 GiB")
    objects = set()
    for member in archive.infolist():
        name = member.filename
        if matches("objects/" + DIGEST, name):
            require(member.file_size <= MAX_OBJECT, f"{name} is above 512 MiB")
            objects.add(name[len("objects/"):])
        else:
            require(name in FILES or (name == "objects/" and not member.file_size), f"unexpected member {name!r}")
    return objects


def member_digest(archive: zipfile.ZipFile, name: str) -> str:
    state = hashlib.sha256()
    with archive.open(name) as member:
        while chunk := member.read(1 << 20):
            state.update(chunk)
    return state.hexdigest()


def verify(archive: zipfile.ZipFile, expected: str | None) -> str:
    # Step 1.
    objects = check_members(archive)
    raw, signature = archive.read("export.json"), archive.read("export.sig").decode("latin-1")
    export = parse(raw, "export.json")
    require(export["format"] in (1, 2), "format is neither 1 nor 2")
    require(signature.endswith("\n"), "export.sig does not end in LF")
    require(signed(export["key"], signature[:-1], b"remit-export-v1\n" + raw), "the export's signature is wrong")
    signer = fingerprint(export["key"])
    require(expected in (None, signer), f"signed by {signer}, not by {expected}")
    require(matches(ID, export["run"]), "run is not an id")

    # Step 2.
    require(member_digest(archive, "events.jsonl") == export["events"], "events.jsonl does not match its digest")
    for name in sorted(objects):
        require(member_digest(archive, "objects/" + name) == name, f"object {name} does not match its digest")

    # Steps 3 to 7.
    run = Run(export["run"], archive, objects, set(export.get("withheld", [])))
    count = last_control = 0
    with archive.open("events.jsonl") as events:
        while line := events.readline(MAX_EVENT + 2):
            count += 1
            before = run.heads.get(run.id)
            try:
                run.check_line(line)
            except Exception as error:
                raise Invalid(f"line {count}: {describe(error)}") from None
            if run.heads[run.id] != before:
                last_control = count

    # Step 8.
    sealed = run.last == "run/sealed"
    require(count, "there are no events")
    require(run.has_heads(export["heads"]), "the heads are not those in export.json")
    require(not run.unnamed, f"nothing names object {min(run.unnamed, default='')}")
    require(sorted(run.withheld) == export.get("withheld", []), "what is withheld is not what export.json says")
    require(not sealed or last_control == count, "an event follows the seal")
    require(not run.finished, "the run has finished but is not sealed")
    return f"ok {run.id} {'sealed' if sealed else 'open'} {count} {signer}"


def describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"member {error} is missing"
    if isinstance(error, (TypeError, AttributeError)):
        return f"a member has the wrong type ({error})"
    return str(error) or type(error).__name__


def main(args: list[str]) -> int:
    if len(args) not in (1, 2) or args[0].startswith("-"):
        print("usage: verify_export.py FILE [FINGERPRINT]", file=sys.stderr)
        return 2
    try:
        with zipfile.ZipFile(args[0]) as archive:
            print(verify(archive, args[1] if len(args) == 2 else None))
    except Exception as error:  # Whatever cannot be read is invalid too.
        print(f"invalid: {describe(error)}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
