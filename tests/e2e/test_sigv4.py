"""Signatures and streamed payloads, held to botocore's signer."""

import base64
import datetime
import hashlib
import io
from unittest import mock

import pytest
from botocore.auth import S3SigV4Auth, S3SigV4QueryAuth, SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.httpchecksum import AwsChunkedWrapper, Crc32Checksum

from support.network import HttpDriver, counting_bytes

KEYS = Credentials("AKID", "secret", "a/token+=")
BODY = counting_bytes(700_000)
SIGNED_CHUNKS = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture(scope="module")
def web():
    with HttpDriver() as running:
        yield running


def signer_for(service, **overrides):
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(KEYS, service, "eu-west-1")
    vars(signer).update(overrides)
    return signer


def signed(web, signer, target="/", body=b"{}", headers=None, minutes_ago=0):
    request = AWSRequest("PUT", web.url + target, data=body, headers=headers)
    now = datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=minutes_ago)
    with mock.patch("botocore.auth.get_current_datetime", return_value=now):
        signer.add_auth(request)
    return request


def send(web, request, body=None):
    """Returns "ok", or the kind of the failure."""
    target = request.url.removeprefix(web.url)
    body = request.data if body is None else body
    reply = web.request(request.method, target, body, dict(request.headers))
    if reply.status != 200:
        return reply.headers["x-kind"]
    assert (reply.headers["x-signer"], reply.headers["x-token"]) == (KEYS.access_key, KEYS.token)
    return "ok"


@pytest.mark.parametrize("service", ["s3", "s3tables"])
@pytest.mark.parametrize(
    "target",
    ["/", "/a%20b/%E2%82%AC~/", "/arn%3Aaws%2Fname/x", "/?b=2&a-b=3&a=1&a=0&flag&c=%2B%20%2F"],
)
def test_what_botocore_signs_is_accepted(web, service, target):
    request = signed(web, signer_for(service), target, headers={"X-Note": "two   spaces"})
    assert send(web, request) == "ok"


def test_s3_paths_are_not_normalised(web):
    assert send(web, signed(web, signer_for("s3"), "/b//./x/../y")) == "ok"


def test_duckdb_leaves_colons_bare_and_the_query_unsorted(web):
    signer = signer_for("s3tables", canonical_query_string=lambda _: "z=1&a=2")
    assert send(web, signed(web, signer, "/arn:aws:s3tables%2Fname?z=1&a=2")) == "ok"


def test_java_declares_the_hash_in_base64_and_signs_it_in_hex(web):
    class JavaSigner(SigV4Auth):
        def canonical_request(self, request):
            return super().canonical_request(request).rpartition("\n")[0] + "\n" + sha256(b"{}")

    headers = {"X-Amz-Content-SHA256": base64.b64encode(hashlib.sha256(b"{}").digest()).decode()}
    assert send(web, signed(web, JavaSigner(KEYS, "s3tables", "r"), headers=headers)) == "ok"


def test_any_change_breaks_the_signature(web):
    def original(service="kinesis"):
        return signed(web, signer_for(service), "/a?b=%2B", headers={"X-Note": "1"})

    assert send(web, original(), body=b"[]") == "SignatureMismatch"
    assert send(web, original("s3"), body=b"[]") == "PayloadMismatch"
    for old, new in [("/a?", "/b?"), ("%2B", "+"), ("%2B", "%2B&c")]:
        request = original()
        request.url = request.url.replace(old, new)
        assert send(web, request) == "SignatureMismatch"
    request = original()
    request.headers.replace_header("X-Note", "2")
    assert send(web, request) == "SignatureMismatch"
    stranger = SigV4Auth(Credentials("AKID", "wrong"), "kinesis", "r")
    assert send(web, signed(web, stranger)) == "SignatureMismatch"


def test_only_s3_may_leave_the_body_unsigned(web):
    for service, outcome in [("s3", "ok"), ("kinesis", "SignatureMismatch")]:
        headers = {"X-Amz-Content-SHA256": "UNSIGNED-PAYLOAD"}
        request = signed(web, SigV4Auth(KEYS, service, "r"), headers=headers)
        assert send(web, request) == outcome


@pytest.mark.parametrize(
    ("service", "header"), [("kinesis", "X-Amz-Target"), ("s3", "X-Amz-Copy-Source")]
)
def test_headers_that_change_the_meaning_must_be_signed(web, service, header):
    request = signed(web, signer_for(service))
    request.headers[header] = "other"
    assert send(web, request) == "MalformedAuthorization"


@pytest.mark.parametrize(("service", "allowed"), [("kinesis", 5), ("s3", 15)])
def test_clock_skew(web, service, allowed):
    for minutes in (allowed - 2, 2 - allowed, allowed + 2, -allowed - 2):
        request = signed(web, signer_for(service), minutes_ago=minutes)
        assert send(web, request) == ("ok" if abs(minutes) < allowed else "RequestExpired")


def test_presigned_urls(web):
    def presigned(expires, target="/sink?a=b%20c"):
        signer = S3SigV4QueryAuth(KEYS, "s3", "r", expires)
        return send(web, signed(web, signer, target, body=b"", minutes_ago=60), body=b"any")

    assert presigned(4000) == presigned(4000, "/whole") == "ok"
    assert presigned(3000) == "RequestExpired"
    assert presigned(604_801) == "MalformedAuthorization"
    assert send(web, signed(web, SigV4QueryAuth(KEYS, "sts", "r"), body=b"")) == "ok"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("AWS4-HMAC-SHA256", "AWS"),
        ("AWS4-HMAC-SHA256", "AWS4-ECDSA-P256-SHA256"),
        ("Credential=", "Other="),
        ("AKID/2", "AKID/1"),
        ("eu-west-1", ".."),
        ("aws4_request", "aws4_request/more"),
        ("host;", ""),
        ("host;", "host;host;"),
        ("Signature=", ""),
    ],
)
def test_malformed_authorization(web, old, new):
    request = signed(web, signer_for("kinesis"))
    changed = request.headers["Authorization"].replace(old, new)
    request.headers.replace_header("Authorization", changed)
    assert send(web, request) == "MalformedAuthorization"


class Upload:
    """A streamed request whose payload is declared in the given form."""

    def __init__(self, web, form, trailer=None, length=None):
        self.web = web
        self.signer = SigV4Auth(KEYS, "s3", "r")
        headers = {
            "X-Amz-Content-SHA256": form,
            "X-Amz-Decoded-Content-Length": str(length or len(BODY)),
        }
        headers |= {"X-Amz-Trailer": trailer} if trailer else {}
        self.request = signed(web, self.signer, "/sink", b"", headers)
        self.previous = self.request.headers["Authorization"].rpartition("=")[2]

    def sign(self, kind, *hashes):
        scope = [self.request.context["timestamp"], self.signer.credential_scope(self.request)]
        text = "\n".join([f"AWS4-HMAC-SHA256-{kind}", *scope, self.previous, *hashes])
        self.previous = self.signer.signature(text, self.request)
        return self.previous.encode()

    def chunks(self, size=65_536):
        pieces = [BODY[at : at + size] for at in range(0, len(BODY), size)]
        return [
            b"%x;chunk-signature=%s\r\n%s"
            % (len(piece), self.sign("PAYLOAD", sha256(b""), sha256(piece)), piece)
            for piece in [*pieces, b""]
        ]

    def send(self, body):
        self.reply = self.web.request("PUT", "/sink", body, dict(self.request.headers))
        if self.reply.status != 200:
            return self.reply.headers["x-kind"]
        assert self.reply.body.decode() == sha256(BODY)
        return "ok"


def test_plain_streamed_payloads(web):
    assert Upload(web, sha256(BODY)).send(BODY) == "ok"
    assert Upload(web, "UNSIGNED-PAYLOAD").send(BODY) == "ok"
    assert Upload(web, sha256(BODY)).send(BODY + b"!") == "PayloadMismatch"
    assert Upload(web, "STREAMING-OTHER").send(BODY) == "MalformedPayload"


def test_unsigned_chunks_with_a_trailer_as_botocore_sends_them(web):
    name = "x-amz-checksum-crc32"
    encoded = AwsChunkedWrapper(io.BytesIO(BODY), Crc32Checksum, name, chunk_size=333).read()

    def upload(trailer=name, **options):
        return Upload(web, "STREAMING-UNSIGNED-PAYLOAD-TRAILER", trailer, **options)

    good = upload()
    assert good.send(iter([encoded])) == "ok"
    assert good.reply.headers[name] == Crc32Checksum().handle(BODY)
    assert upload().send(encoded[:-100]) == "IncompleteBody"
    assert upload(length=len(BODY) + 1).send(encoded) == "IncompleteBody"
    assert upload(length=5).send(encoded) == "IncompleteBody"
    assert upload("x-amz-checksum-sha1").send(encoded) == "MalformedPayload"
    assert upload().send(encoded[: encoded.rindex(name.encode())]) == "MalformedPayload"
    assert upload().send(BODY) == upload().send(b"f" * 5000) == "MalformedPayload"
    assert upload().send(b"1\r\nab\r\n") == "MalformedPayload"


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (lambda chunks: chunks, "ok"),
        (lambda chunks: [chunks[1], chunks[0], *chunks[2:]], "SignatureMismatch"),
        (lambda chunks: [chunks[0][:-1] + b"!", *chunks[1:]], "SignatureMismatch"),
        (lambda chunks: [*chunks[:-2], chunks[-1]], "SignatureMismatch"),
        (lambda chunks: chunks[:-1], "IncompleteBody"),
        (lambda chunks: [*chunks, b"1\r\na"], "MalformedPayload"),
        (lambda _: [b"1\r\na", b"0\r\n"], "MalformedPayload"),
    ],
)
def test_signed_chunks(web, change, outcome):
    upload = Upload(web, SIGNED_CHUNKS)
    assert upload.send(b"\r\n".join(change(upload.chunks())) + b"\r\n") == outcome


def test_signed_trailers(web):
    def attempt(value=b"AAAAAA==", is_signed=True):
        upload = Upload(web, SIGNED_CHUNKS + "-TRAILER", "x-amz-checksum-crc32")
        body = b"\r\n".join(upload.chunks()) + b"x-amz-checksum-crc32:%s\r\n" % value
        signature = upload.sign("TRAILER", sha256(b"x-amz-checksum-crc32:AAAAAA==\n"))
        body += b"x-amz-trailer-signature:%s\r\n" % signature if is_signed else b""
        return upload.send(body + b"\r\n")

    assert attempt() == "ok"
    assert attempt(value=b"BBBBBB==") == "SignatureMismatch"
    assert attempt(is_signed=False) == "MalformedPayload"
