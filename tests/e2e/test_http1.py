"""HTTP/1.1, plain and over TLS, as well-behaved and as broken clients speak it."""

import contextlib
import hashlib
import http.client
import re
import resource
import select
import socket
import struct
from pathlib import Path

import pytest

from support.network import HttpDriver, counting_bytes, make_certificate
from support.server import eventually

MIB = 1 << 20
IDLE_RESERVATION = 16 * 1024  # More than the request for /stats itself holds.


@pytest.fixture(scope="module", params=["plain", "tls"])
def web(request, tmp_path_factory):
    certificate, key = make_certificate(tmp_path_factory.mktemp("tls"))
    settings = {"cert": certificate, "key": key} if request.param == "tls" else {}
    with HttpDriver(**settings) as running:
        yield running


def is_at_rest(web):
    stats = web.stats()
    return stats["reserved"] < IDLE_RESERVATION and not stats["sinks"] and not stats["ticking"]


def has_input(wire, timeout):
    watcher = select.poll()
    watcher.register(wire.socket, select.POLLIN)
    return bool(watcher.poll(timeout * 1000))


@pytest.mark.parametrize("size", [0, 1, 16_300, 70_000, 16 * MIB])
def test_bodies_arrive_whole_with_a_length_or_chunked(web, size):
    body = counting_bytes(size)
    assert web.request("POST", "/echo", body).body == body
    pieces = [body[at : at + 50_000] for at in range(0, size, 50_000)]
    assert web.request("POST", "/echo", iter(pieces)).body == body


def test_pipelined_requests_are_answered_in_order(web):
    with web.wire() as wire:
        wire.send("GET /park HTTP/1.1\r\nHost: h\r\n\r\n")
        request = "POST /{0} HTTP/1.1\r\nHost: h\r\nContent-Length: 4\r\n\r\n{0:04}"
        wire.send("".join(request.format(number) for number in range(600)))
        eventually(lambda: web.stats()["parked"])
        assert web.request("POST", "/release").status == 204
        assert wire.reply().headers["x-target"] == "GET /park?"
        assert [int(wire.reply().body) for _ in range(600)] == list(range(600))


def test_a_request_may_come_a_byte_at_a_time(web):
    head = "POST http://h/a%20b?c=d HTTP/1.1\r\nHost: h\r\nX-Empty:\r\nX-NOTE:  two words \r\n"
    body = "Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nab\r\n1\r\nc\r\n0\r\nX-Late: 1\r\n\r\n"
    with web.wire() as wire:
        for character in head + body:
            wire.send(character)
            has_input(wire, 0.001)
        reply = wire.reply()
    assert (reply.body, reply.headers["x-note"]) == (b"abc", "two words")
    assert reply.headers["x-target"] == "POST /a%20b?c=d"


def test_parked_requests_hold_no_workers(web):
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(web.wire()) for _ in range(20)]
        for wire in wires:
            wire.send_head("/park")
        eventually(lambda: web.stats()["parked"] == 20)
        wires.pop().close()
        web.request("POST", "/release")
        assert {wire.reply().status for wire in wires} == {200}
    eventually(lambda: is_at_rest(web))


@pytest.mark.parametrize("target", ["/echo", "/sink"])
@pytest.mark.parametrize("body", ["", "abc"])
def test_100_continue(web, target, body):
    with web.wire() as wire:
        wire.send_head(target, "Expect: 100-continue", f"Content-Length: {len(body)}")
        assert wire.reply().status == 100
        wire.send(body)
        assert wire.reply().status == 200


def test_an_unwanted_body_is_never_asked_for(web):
    with web.wire() as wire:
        wire.send_head("/sink/unread", "Expect: 100-continue", "Content-Length: 5")
        reply = wire.reply()
        assert (reply.status, reply.headers["Connection"], wire.rest()) == (400, "close", b"")


@pytest.mark.parametrize(
    ("target", "status", "message"),
    [
        ("/sink/unread", 400, b"not wanted"),
        ("/sink/full", 400, b"sink is full"),
        ("/echo", 413, b"limit of 16 MiB"),
    ],
)
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_refusal_reaches_a_client_that_is_still_sending(web, target, status, message, is_chunked):
    body = bytes(16 * MIB + 1)
    reply = web.request("PUT", target, iter([body]) if is_chunked else body)
    assert reply.status == status
    assert message in reply.body
    eventually(lambda: is_at_rest(web))


def test_streamed_bodies_may_exceed_the_memory():
    body = counting_bytes(40 * MIB)
    with HttpDriver(memory=8 * MIB) as web:
        assert web.request("PUT", "/sink", body).body.decode() == hashlib.sha256(body).hexdigest()
        assert web.request("GET", f"/source?bytes={len(body)}").body == body


def test_a_slow_consumer_holds_its_client_back():
    with HttpDriver() as web, web.wire() as wire:
        wire.send_head("/sink?pause=500", f"Content-Length: {200 * MIB}")
        wire.socket.settimeout(0.5)
        with pytest.raises(TimeoutError):
            wire.send(bytes(100 * MIB))
        assert web.stats()["reserved"] < MIB


def test_a_slow_client_holds_its_producer_back(web):
    before = web.stats()["produced"]
    with web.wire() as wire:
        wire.send_head(f"/source?bytes={1 << 40}", method="GET")
        assert wire.reply().headers["Transfer-Encoding"] == "chunked"
        eventually(lambda: web.stats()["produced"] == web.stats()["produced"])
        assert web.stats()["produced"] - before < 64 * MIB
    eventually(lambda: is_at_rest(web))


def test_streamed_responses_keep_their_declared_length(web):
    assert web.request("GET", "/source?bytes=3000000&declare=3000000").body == counting_bytes(
        3_000_000
    )
    for declared in (200_001, 400_000):
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            web.request("GET", f"/source?bytes=300000&declare={declared}")


def test_head_gets_the_length_and_no_body(web):
    with web.wire() as wire:
        wire.send_head("/source?bytes=9&declare=9", method="HEAD")
        wire.send_head("/source?bytes=9", "Connection: close", method="HEAD")
        first, second, body = wire.rest().split(b"\r\n\r\n")
    assert b"Content-Length: 9" in first
    assert second.startswith(b"HTTP/1.1 200")
    assert body == b""


@pytest.mark.parametrize("target", ["/ticks", "/ticks?idle=5"])
def test_a_waiting_stream_is_woken_and_notices_when_its_client_goes(web, target):
    with web.wire() as wire:
        wire.send_head(target, method="GET")
        wire.reply()
        for _ in range(3):
            assert wire.input.read(10) == b"5\r\ntick\n\r\n"
            if target == "/ticks":
                web.request("POST", "/release")
    eventually(lambda: is_at_rest(web))


def test_old_clients_and_offers_to_upgrade(web):
    with web.wire() as wire:
        wire.send_head("/echo", "Connection: Upgrade", "Upgrade: h2c", "Content-Length: 2")
        wire.send("hiGET /source?bytes=5 HTTP/1.0\r\n\r\n")
        assert wire.reply().body == b"hi"
        assert (wire.reply().status, wire.rest()) == (200, counting_bytes(5))


def test_a_client_that_closes_its_half_is_still_answered():
    with HttpDriver() as web, web.wire() as wire:
        wire.send("GET /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n")
        wire.socket.shutdown(socket.SHUT_WR)
        assert (wire.reply().status, wire.reply().status, wire.rest()) == (200, 200, b"")


@pytest.mark.parametrize(
    ("request_text", "status"),
    [
        ("\x16\x03\x01\x02\x00", 400),
        ("GET /a b HTTP/1.1\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nBad Name: 1\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nA: b\x00c\r\n\r\n", 400),
        ("PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        ("PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400),
        ("PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        ("PUT / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n", 501),
        ("PUT /sink HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\nzz\r\n", 400),
        (f"PUT / HTTP/1.1\r\nContent-Length: {2**64 - 1}\r\n\r\n", 413),
        pytest.param(f"GET /{'a' * 70_000} HTTP/1.1\r\n\r\n", 431, id="long target"),
        pytest.param("GET / HTTP/1.1\r\n" + "A:\r\n" * 20_000 + "\r\n", 431, id="many headers"),
    ],
)
def test_malformed_requests_are_refused_and_end_the_connection(web, request_text, status):
    with web.wire() as wire:
        wire.send(request_text)
        assert (wire.reply().status, wire.rest()) == (status, b"")
    eventually(lambda: is_at_rest(web))


@pytest.mark.parametrize("target", ["/echo", "/sink", "/source?bytes=99999999"])
@pytest.mark.parametrize("resets", [False, True])
def test_vanishing_clients_leave_nothing_behind(web, target, resets):
    for sent in (0, 1000, 400_000):
        with web.wire() as wire:
            wire.send_head(target, "Content-Length: 400000")
            wire.send(bytes(sent))
            wire.socket.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0)
            )
    eventually(lambda: is_at_rest(web))


def test_slow_clients_are_timed_out():
    limits = {"head_ms": 300, "stall_ms": 300, "idle_ms": 300}
    with HttpDriver(**limits) as web, contextlib.ExitStack() as stack:
        silent, idle, whole, streamed, deaf, parked, dribbling = (
            stack.enter_context(web.wire()) for _ in range(7)
        )
        idle.send_head("/echo")
        whole.send_head("/echo", "Content-Length: 9")
        streamed.send_head("/sink", "Content-Length: 9")
        deaf.send_head(f"/source?bytes={1 << 40}&declare={1 << 40}")
        parked.send_head("/park")
        dribbling.send("GET / HTTP/1.1\r\nA: ")
        while not has_input(dribbling, 0.05):
            dribbling.send("a")
        assert [wire.reply().status for wire in (dribbling, whole, streamed)] == [408] * 3
        assert (silent.rest(), idle.reply().status, idle.rest()) == (b"", 200, b"")
        eventually(lambda: web.stats()["reserved"] < 2 * IDLE_RESERVATION)
        web.request("POST", "/release")
        assert parked.reply().status == 200


def test_requests_wait_for_memory_and_then_are_throttled():
    body = bytes(MIB)
    with HttpDriver(memory=12 * MIB, memory_wait_ms=1500) as web, web.wire() as holder:
        holder.send_head("/park", f"Content-Length: {MIB}")
        holder.send(body)
        eventually(lambda: web.stats()["parked"])
        refusal = web.request("PUT", "/echo", body)
        assert (refusal.status, b"--memory" in refusal.body) == (429, True)
        with web.wire() as waiter:
            waiter.send_head("/echo", f"Content-Length: {MIB}", "Expect: 100-continue")
            assert not has_input(waiter, 0.1)
            web.request("POST", "/release")
            assert (holder.reply().body, waiter.reply().status) == (body, 100)
            waiter.send(body)
            assert waiter.reply().body == body


def test_a_dribbling_body_gives_way_to_requests_that_wait_for_memory():
    with HttpDriver(memory=12 * MIB, memory_wait_ms=60_000) as web, web.wire() as dribbling:
        dribbling.send_head("/echo", f"Content-Length: {MIB}", "Expect: 100-continue")
        assert dribbling.reply().status == 100
        assert web.request("PUT", "/echo", bytes(MIB)).status == 200
        assert dribbling.reply().status == 408


def test_a_body_larger_than_the_budget_is_taken_beside_a_subscription():
    with HttpDriver(memory=12 * MIB) as web, web.wire() as subscriber:
        subscriber.send_head("/ticks")
        assert (
            subscriber.reply().status == web.request("PUT", "/echo", bytes(4 * MIB)).status == 200
        )


def test_unfinished_headers_are_bounded_and_do_not_shut_others_out():
    with HttpDriver(head_ms=600_000) as web, contextlib.ExitStack() as stack:
        wires = [stack.enter_context(web.wire()) for _ in range(300)]
        for wire in wires:
            wire.send("GET / HTTP/1.1\r\nA: " + "a" * 60_000)
        refused = eventually(lambda: [wire for wire in wires if has_input(wire, 0)])
        assert refused[0].reply().status in (408, 503)
        assert web.request("GET", "/echo").status == 200


def test_the_limit_on_connections():
    with HttpDriver(connections=2) as web, web.wire() as first, web.wire(), web.wire() as third:
        refusal = third.reply()
        assert (refusal.status, b"limit of 2 connections" in refusal.body) == (503, True)
        first.send_head("/echo")
        assert first.reply().status == 200


def test_idle_connections_hold_no_buffers():
    def resident_bytes():
        return 1024 * int(re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1])

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    count = min(9_999, most_files // 2)
    with HttpDriver() as web, contextlib.ExitStack() as stack:
        process = Path(f"/proc/{web.process.pid}")
        is_sanitized = re.search(r"lib[at]san", (process / "maps").read_text())
        before = resident_bytes()
        for _ in range(count):
            wire = stack.enter_context(web.wire())
            wire.send_head("/echo", "Content-Length: 5000")
            wire.send(bytes(5000))
            assert wire.reply().status == 200
        assert is_at_rest(web)
        assert is_sanitized or resident_bytes() - before < MIB + 1024 * count


def test_shutdown_answers_requests_in_progress_and_ends_the_rest():
    with HttpDriver() as web, contextlib.ExitStack() as stack:
        idle, parked, ticking, uploading = (stack.enter_context(web.wire()) for _ in range(4))
        parked.send_head("/park")
        ticking.send_head("/ticks")
        uploading.send_head("/sink", "Content-Length: 2")
        eventually(lambda: all(web.stats()[name] for name in ("parked", "ticking", "sinks")))
        web.process.stdin.close()
        assert (idle.rest(), parked.reply().status) == (b"", 200)
        assert not ticking.rest().endswith(b"0\r\n\r\n")
        uploading.send("ab")
        reply = uploading.reply()
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
