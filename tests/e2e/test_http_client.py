"""The outbound HTTP client: what it repeats, what it never repeats, and whom it trusts."""

import socket
import threading

import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.network import HANG_UP, HttpDriver, Peer, RemoteClient, make_certificate

KEYS = {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": "secret"}
FINE = (200, "fine")
SLOW_DOWN = (503, "<Error><Code>SlowDown</Code><Message>Easy.</Message></Error>")


@pytest.fixture(scope="module")
def client():
    with RemoteClient(KEYS) as running:
        yield running


@pytest.mark.parametrize("fault", [HANG_UP, (500, ""), (503, ""), (429, ""), SLOW_DOWN])
def test_repeatable_requests_are_retried(client, fault):
    with Peer.scripted(fault, fault, FINE) as peer:
        assert client.send_request(method="PUT", url=peer.url, body="x", repeatable=True)
    assert [seen.body for seen in peer.seen] == [b"x"] * 3


@pytest.mark.parametrize(
    ("fault", "status", "sent"),
    [
        (HANG_UP, "UNKNOWN_OUTCOME", 1),
        ((500, ""), "UNAVAILABLE", 1),
        ((429, ""), "THROTTLED", 3),
        (SLOW_DOWN, "THROTTLED", 3),
    ],
)
def test_other_requests_are_retried_only_when_throttled(client, fault, status, sent):
    with Peer.scripted(FINE, fault) as peer:
        client.send_request(url=peer.url)  # Leaves a connection to be reused.
        client.send_request(status, method="POST", url=peer.url, body="x")
    assert len(peer.seen) == 1 + sent


def test_a_request_that_never_left_changed_nothing(client):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        failure = client.send_request("UNAVAILABLE", method="POST", url=f"http://{host}")
    assert f"cannot reach {host}" in failure["message"]


def test_silence_and_long_answers_are_bounded(client):
    done = threading.Event()
    with Peer(lambda _: done.wait() and HANG_UP) as peer:
        client.send_request("UNAVAILABLE", url=peer.url, patience_ms=1000, attempts=1)
        done.set()
    with Peer.scripted((200, "x" * 11)) as peer:
        client.send_request("LIMIT", url=peer.url, max_bytes=10)


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        ((400, {"__type": "a#ResourceNotFoundException", "message": "M"}), "NOT_FOUND", "M (HTTP"),
        ((409, {"error": {"type": "CommitFailedException", "message": "M"}}), "CONFLICT", "Commit"),
        ((403, {"message": "M"}, {"x-amzn-ErrorType": "Forbidden:x"}), "DENIED", "Forbidden)"),
        ((401, {"error": "invalid_client"}), "UNAUTHENTICATED", "invalid_client"),
        ((400, "plain words"), "INVALID", "plain words"),
        ((400, b"\xff<html"), "INVALID", "HTTP 400"),
        ((302, "", {"Location": "/elsewhere"}), "INVALID", "HTTP 302"),
    ],
)
def test_refusals_keep_the_servers_words(client, reply, status, words):
    with Peer.scripted(reply) as peer:
        assert words in client.send_request(status, url=peer.url)["message"]
    assert len(peer.seen) == 1


def test_malformed_addresses_are_refused(client):
    with Peer.scripted(FINE) as peer:
        host = peer.url.removeprefix("http://")
        for url in (host, f"ftp://{host}", f"http://me:hidden@{host}", f"{peer.url}/a b"):
            assert "hidden" not in client.send_request("INVALID", url=url)["message"]
    assert not peer.seen


@pytest.mark.parametrize("service", ["s3", "s3tables"])
def test_its_signatures_are_those_of_botocore(client, service):
    with Peer.scripted(FINE) as peer:
        url = f"{peer.url}/a%3Ab/%E2%82%AC?z=%2F&a="
        client.send_request(method="POST", url=url, body="{}", service=service)
    headers = peer.seen[0].headers
    signed = {name: value for name, value in headers.items() if name.startswith("x-amz-")}
    request = AWSRequest("POST", url, data=b"{}", headers=signed)
    request.context["timestamp"] = headers["x-amz-date"]
    kind = S3SigV4Auth if service == "s3" else SigV4Auth
    signer = kind(Credentials(*KEYS.values()), service, "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert headers["authorization"].endswith("Signature=" + signer.signature(text, request))


def test_a_private_ca(client, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with HttpDriver(cert=certificate, key=key) as web:
        assert "AWS_CA_BUNDLE" in client.send_request("UNAVAILABLE", url=web.url)["message"]
        with RemoteClient({"AWS_CA_BUNDLE": certificate}) as trusting:
            assert trusting.send_request(method="PUT", url=web.url, body="hi")["body"] == "hi"


def test_a_proxy_is_used_for_all_but_loopback():
    with Peer.scripted((200, "proxied")) as proxy, Peer.scripted(FINE) as peer:
        named = peer.url.replace("127.0.0.1", "peer.localhost")
        with RemoteClient({"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}) as client:
            assert client.send_request(url=named)["body"] == "proxied"
            assert client.send_request(url=peer.url)["body"] == "fine"
