"""Loopback servers for the fleet's tests. Each prints its port, then a line for each event.

    servers.py proxy PORT CERTIFICATE   https in front of ClickHouse; loses every third reply to
                                        an insert of samples
    servers.py interrupt PORT           http in front of ClickHouse; loses the reply to each
                                        statement that changes it, the first time
    servers.py pyroscope FOLDER         enforces the push contract, throttles the first request,
                                        and saves each profile as NAME-SERVICE-ID.pb.gz
"""

import base64
import gzip
import http.client
import itertools
import json
import re
import ssl
import sys
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RETRY_AFTER = 2


def say(text: object) -> None:
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


class Handler(BaseHTTPRequestHandler):
    def body(self) -> bytes:
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", str(RETRY_AFTER))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Proxy(Handler):
    inserts = itertools.count()

    def loses_reply(self, body: bytes) -> bool:
        return "profd.samples" in self.path and next(self.inserts) % 3 == 0

    def do_POST(self) -> None:
        body = self.body()
        server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]))
        server.request("POST", self.path, body, dict(self.headers))
        reply = server.getresponse()
        if reply.status == 200 and self.loses_reply(body):
            say("lost a reply")
        else:
            self.answer(reply.status, reply.read())


class Interrupter(Proxy):
    seen: set[tuple[str, bytes]] = set()

    def loses_reply(self, body: bytes) -> bool:
        if body.startswith((b"SELECT", b"EXISTS")) or (self.path, body) in self.seen:
            return False
        self.seen.add((self.path, body))
        return True


def varint(data: Iterator[int], byte: int) -> int:
    return byte if byte < 128 else (byte & 127) | varint(data, next(data)) << 7


def fields(message: bytes, wanted: int) -> list[bytes]:
    """The fields of that number, in a message of only length-delimited ones and varints."""
    found, data = [], iter(message)
    for byte in data:
        key, value = varint(data, byte), varint(data, next(data))
        content = bytes(itertools.islice(data, value)) if key & 7 == 2 else value.to_bytes(8, "big")
        if key >> 3 == wanted:
            found.append(content)
    return found


def check_profile(packed: bytes) -> None:
    profile = gzip.decompress(packed)
    samples = fields(profile, 2)
    assert len(profile) <= 4 << 20, "too large"
    assert len(samples) <= 16_000, "too many samples"
    for sample in samples:
        assert sum(byte < 128 for byte in b"".join(fields(sample, 1))) <= 1000, "too deep"


def profile_types(name: str, packed: bytes) -> list[str]:
    """The IDs under which Pyroscope files a profile, one for each sample type."""
    profile = gzip.decompress(packed)
    strings = fields(profile, 6)

    def spell(value_type: bytes) -> str:
        indexes = (int.from_bytes(fields(value_type, field)[0], "big") for field in (1, 2))
        return ":".join(strings[index].decode() for index in indexes)

    periods = fields(profile, 11)
    assert len(periods) == 1, "no period type"
    return [f"{name}:{spell(sample)}:{spell(periods[0])}" for sample in fields(profile, 1)]


class Pyroscope(Handler):
    not_before: float | None = None
    moments: set[tuple[str, int]] = set()

    def accept(self, body: bytes) -> None:
        assert self.path == "/push.v1.PusherService/Push", "wrong path"
        assert self.headers["Content-Type"] == "application/json", "wrong type"
        assert self.headers["X-Scope-OrgID"] == "team", "wrong tenant"
        for series in json.loads(body)["series"]:
            labels = {label["name"]: label["value"] for label in series["labels"]}
            assert len(labels) == len(series["labels"]) <= 30, "too many labels"
            assert all(re.fullmatch(r"[a-zA-Z_]\w*", name) for name in labels), "bad label"
            assert labels["__name__"] in ("process_cpu", "memory", "wall"), "unknown type"
            assert labels["__name__"] != "memory" or labels["__delta__"] == "false", "no __delta__"
            for sample in series["samples"]:
                packed = base64.b64decode(sample["rawProfile"], validate=True)
                check_profile(packed)
                for profile_type in profile_types(labels["__name__"], packed):
                    say(f"type {profile_type}")
                # The real server would silently keep only one of the two.
                start_ns = int.from_bytes(fields(gzip.decompress(packed), 9)[0], "big")
                moment = (repr(sorted(labels.items())), start_ns // 1_000_000)
                assert moment not in Pyroscope.moments, "two profiles of a series at one time"
                Pyroscope.moments.add(moment)
                name = f"{labels['__name__']}-{labels['service_name']}-{uuid.UUID(sample['ID'])}"
                with (Path(sys.argv[2]) / f"{name}.pb.gz").open("xb") as file:
                    file.write(packed)

    def do_POST(self) -> None:
        body = self.body()
        if Pyroscope.not_before is None:
            Pyroscope.not_before = time.monotonic() + RETRY_AFTER
            say("throttled")
            return self.answer(429, b"slow down")
        try:
            assert time.monotonic() >= Pyroscope.not_before, "too soon"
            self.accept(body)
        except (AssertionError, KeyError, OSError, ValueError) as error:
            say(f"breach: {error!r}")
            return self.answer(400, repr(error).encode())
        self.answer(200, b"{}")


def main() -> None:
    handlers: dict[str, type[Handler]] = {
        "proxy": Proxy, "interrupt": Interrupter, "pyroscope": Pyroscope}
    server = ThreadingHTTPServer(("127.0.0.1", 0), handlers[sys.argv[1]])
    if sys.argv[1] == "proxy":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[3])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    say(server.server_port)
    server.serve_forever()


if __name__ == "__main__":
    main()
