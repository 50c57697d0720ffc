"""HTTP/2: curl for what real clients do, and hand-made frames for flow control and misbehaviour."""

import hashlib
import struct
import subprocess
import time

import pytest

from support.network import HttpDriver, counting_bytes, make_certificate
from support.server import eventually

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = (
    0, 1, 3, 4, 6, 7, 8, 9
)  # fmt: skip
END_STREAM, END_HEADERS = 1, 4
WINDOW = 65_535
MIB = 1 << 20


@pytest.fixture(scope="module", params=["plain", "tls"])
def web(request, tmp_path_factory):
    certificate, key = make_certificate(tmp_path_factory.mktemp("tls"))
    settings = {"cert": certificate, "key": key} if request.param == "tls" else {}
    with HttpDriver(**settings) as running:
        yield running


def curl(web, target, *options, body=None):
    """Returns the status and the body. Over TLS, only ALPN can have chosen HTTP/2."""
    command = ["curl", "-sS", "-w", "%{stderr}%{http_version} %{http_code}", web.url + target]
    command += ["--cacert", web.certificate] if web.certificate else ["--http2-prior-knowledge"]
    done = subprocess.run([*command, *options], input=body, capture_output=True, check=True)
    version, status = done.stderr.split()
    assert version == b"2"
    return int(status), done.stdout


class Frames:
    def __init__(self, wire):
        self.wire = wire
        wire.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.send(SETTINGS, 0, 0)

    def send(self, kind, flags, stream, payload=b""):
        length = len(payload).to_bytes(3, "big")
        self.wire.send(length + struct.pack(">BBI", kind, flags, stream) + payload)

    @staticmethod
    def encode(fields):
        return b"".join(b"\0%c%s%c%s" % (len(k), k, len(v), v) for k, v in fields.items())

    def request(self, stream, path, flags=END_STREAM | END_HEADERS):
        fields = {b":method": b"PUT", b":scheme": b"http", b":authority": b"h", b":path": path}
        self.send(HEADERS, flags, stream, self.encode(fields))

    def read(self):
        head = self.wire.input.read(9)
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        return kind, flags, stream, self.wire.input.read(int.from_bytes(head[:3], "big"))

    def until(self, wanted_kind, wanted_stream):
        """The payload of the next such frame."""
        while True:
            kind, _, stream, payload = self.read()
            if (kind, stream) == (wanted_kind, wanted_stream):
                return payload

    def before_pong(self):
        """The frames that arrive before the answer to a PING."""
        self.send(PING, 0, 0, b"12345678")
        return list(iter(self.read, (PING, 1, 0, b"12345678")))


@pytest.mark.parametrize("size", [0, 5, 3 * MIB])
def test_bodies_both_ways(web, size):
    body = counting_bytes(size)
    digest = hashlib.sha256(body).hexdigest().encode()
    assert curl(web, "/echo", "--data-binary", "@-", body=body) == (200, body)
    assert curl(web, "/echo", "-T", "-", "-H", "Expect: 100-continue", body=body) == (200, body)
    assert curl(web, "/sink", "--data-binary", "@-", body=body) == (200, digest)
    assert curl(web, f"/source?bytes={size}") == (200, body)
    assert curl(web, f"/source?bytes={size}&declare={size}") == (200, body)


def test_the_authority_is_the_signed_host(web):
    signing = ["--aws-sigv4", "aws:amz:us-east-1:kinesis", "-d", "{}", "--user"]
    assert curl(web, "/echo", *signing, "id:secret") == (200, b"{}")
    assert curl(web, "/echo", *signing, "id:wrong")[0] == 403


def test_head_and_refusals(web):
    assert b"content-length: 9\r\n" in curl(web, "/source?bytes=9&declare=9", "-I")[1]
    assert curl(web, "/echo", "--data-binary", "@-", body=bytes(17 * MIB))[0] == 413
    assert curl(web, "/sink/full", "--data-binary", "@-", body=bytes(MIB))[0] == 400


def test_a_response_that_falls_short_is_reset(web):
    with web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/source?bytes=5&declare=9")
        assert frames.until(RST_STREAM, 1) == struct.pack(">I", 2)


def test_streams_do_not_wait_for_each_other_and_a_reset_ends_one(web):
    with web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/ticks")
        assert frames.until(DATA, 1) == b"tick\n"
        frames.request(3, b"/release")
        assert frames.until(DATA, 1) == b"tick\n"
        frames.send(RST_STREAM, 0, 1, struct.pack(">I", 8))
        eventually(lambda: not web.stats()["ticking"])
        frames.request(5, b"/source?bytes=3")
        assert frames.until(DATA, 5) == counting_bytes(3)


def test_the_clients_window_holds_the_producer_back(web):
    before = web.stats()["produced"]
    with web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/source?bytes=2000000")
        body = b""
        while len(body) < WINDOW:
            body += frames.until(DATA, 1)
        assert frames.before_pong() == []
        assert web.stats()["produced"] - before <= 200_000
        for stream in (0, 1):
            frames.send(WINDOW_UPDATE, 0, stream, struct.pack(">I", 2_000_000))
        while len(body) < 2_000_000:
            body += frames.until(DATA, 1)
    assert body == counting_bytes(2_000_000)


def test_a_request_that_waits_for_memory_gets_no_more_window():
    with HttpDriver(memory=2 * MIB) as web, web.wire() as holder, web.wire() as wire:
        holder.send_head("/park", "Content-Length: 200000")
        holder.send(bytes(200_000))
        eventually(lambda: web.stats()["parked"])
        frames = Frames(wire)
        frames.request(1, b"/sink", END_HEADERS)
        for _ in range(3):
            frames.send(DATA, 0, 1, bytes(16_000))
        assert not [frame for frame in frames.before_pong() + frames.before_pong() if frame[2]]
        web.request("POST", "/release")
        assert frames.until(WINDOW_UPDATE, 1)
        frames.send(DATA, END_STREAM, 1)
        assert frames.until(DATA, 1) == hashlib.sha256(bytes(48_000)).hexdigest().encode()


def test_oversized_headers_refuse_only_their_stream(web):
    with web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/source?bytes=1", END_STREAM)
        for flags in (0, 0, 0, 0, END_HEADERS):
            time.sleep(0.02)  # Each frame in a read of its own, as over a real network.
            frames.send(CONTINUATION, flags, 1, frames.encode({b"a": b"b" * 126}) * 120)
        assert b"431" in frames.until(HEADERS, 1)
        frames.request(3, b"/source?bytes=1")
        assert frames.until(DATA, 3) == b"\0"


def test_a_protocol_error_ends_the_connection_and_frees_its_streams(web):
    with web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/sink", END_HEADERS)
        frames.request(3, b"/ticks")
        frames.until(DATA, 3)
        frames.send(PING, 0, 0, b"short")
        assert frames.until(GOAWAY, 0)[4:8] == struct.pack(">I", 6)
        assert wire.rest() == b""
    eventually(lambda: not web.stats()["sinks"] and not web.stats()["ticking"])


def test_stalled_streams_are_reset_and_an_idle_connection_is_ended():
    with HttpDriver(stall_ms=300, idle_ms=300) as web, web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/sink", END_HEADERS)
        frames.request(3, b"/source?bytes=999999")
        assert frames.until(RST_STREAM, 1) == frames.until(RST_STREAM, 3) == struct.pack(">I", 8)
        assert frames.until(GOAWAY, 0)[4:8] == bytes(4)


def test_shutdown_lets_open_requests_finish():
    with HttpDriver() as web, web.wire() as wire:
        frames = Frames(wire)
        frames.request(1, b"/echo", END_HEADERS)
        frames.request(3, b"/ticks")
        frames.until(DATA, 3)
        web.process.stdin.close()
        assert frames.until(GOAWAY, 0) == struct.pack(">II", 3, 0)
        frames.send(DATA, END_STREAM, 1, b"late")
        assert frames.until(DATA, 1) == b"late"
