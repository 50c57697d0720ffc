"""Buckets and single objects, through boto3 and raw HTTP."""

import hashlib
import hmac
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from support.errors import refused
from support.s3 import DIGESTS, checksum, keys_of, new_bucket, object_files, read
from support.server import ACCOUNT, KEY_ID, REGION, SECRET, eventually, unique


@pytest.fixture(scope="module")
def s3(server):
    return server.client("s3", signature_version="s3v4")


@pytest.fixture
def bucket(s3):
    return new_bucket(s3)


def code_of(reply):
    return reply.status, reply.body.split(b"<Code>")[1].split(b"<")[0].decode()


def test_a_bucket_lives_in_its_region_and_goes_only_when_empty(server):
    s3, name = server.client("s3", region="eu-west-1"), unique()
    where = {"LocationConstraint": "eu-west-1", "Tags": [{"Key": "team", "Value": "a"}]}
    s3.create_bucket(Bucket=name, CreateBucketConfiguration=where)
    assert s3.get_bucket_location(Bucket=name)["LocationConstraint"] == "eu-west-1"
    assert s3.head_bucket(Bucket=name)["BucketRegion"] == "eu-west-1"
    assert s3.get_bucket_tagging(Bucket=name)["TagSet"] == where["Tags"]
    with refused("BucketAlreadyOwnedByYou", status=409):
        s3.create_bucket(Bucket=name)
    s3.put_object(Bucket=name, Key="a/b/c", Body=b"x")
    with refused("BucketNotEmpty", status=409):
        s3.delete_bucket(Bucket=name)
    s3.delete_object(Bucket=name, Key="a/b/c")
    s3.delete_bucket(Bucket=name)
    assert server.stored_objects(name) == []
    with refused("NoSuchBucket", name, 404):
        s3.put_object(Bucket=name, Key="a", Body=b"x")
    s3.create_bucket(Bucket=name)
    with refused("NoSuchTagSet"):
        s3.get_bucket_tagging(Bucket=name)


def test_buckets_are_listed_in_pages(s3):
    prefix = unique()
    names = [f"{prefix}-{i}" for i in range(5)]
    for name in names + names:  # In us-east-1, making a bucket twice is no error.
        s3.create_bucket(Bucket=name)
    pages = list(s3.get_paginator("list_buckets").paginate(Prefix=prefix, MaxBuckets=2))
    assert [[b["Name"] for b in page["Buckets"]] for page in pages] == [
        names[:2],
        names[2:4],
        names[4:],
    ]
    assert s3.get_bucket_location(Bucket=names[0])["LocationConstraint"] is None


@pytest.mark.parametrize(
    "name",
    [
        "ab",
        "a" * 64,
        "Upper",
        "a_b",
        "-ab",
        "a..b",
        "10.0.0.1",
        "x--table-s3",
        "_uploads",
        ".staging",
    ],
)
def test_bad_bucket_names_are_refused(server, name):
    assert code_of(server.request("PUT", f"/{name}", service="s3")) == (400, "InvalidBucketName")
    assert code_of(server.request("GET", f"/{name}", service="s3")) == (404, "NoSuchBucket")


def test_strict_mode_wants_the_location_that_aws_wants(strict_server):
    with refused("IllegalLocationConstraintException"):
        strict_server.client("s3", region="eu-west-1").create_bucket(Bucket=unique())


def test_the_bucket_quota_holds(start_server):
    s3 = start_server("--quota", "buckets=1").client("s3")
    new_bucket(s3)
    with refused("TooManyBuckets"):
        new_bucket(s3)
    assert len(s3.list_buckets()["Buckets"]) == 1


@pytest.mark.parametrize("size", [0, 1, 128 * 1024, 128 * 1024 + 1, 3_000_000])
def test_an_object_comes_back_with_its_headers(server, s3, bucket, size):
    body = os.urandom(size)
    headers = {
        "ContentType": "text/x-test",
        "ContentEncoding": "identity",
        "CacheControl": "no-cache",
        "Metadata": {"colour": "<red> & green"},
        "StorageClass": "STANDARD_IA",
    }
    put = s3.put_object(Bucket=bucket, Key="data/x=1/a.bin", Body=body, Tagging="a=1&b=", **headers)
    assert put["ETag"] == f'"{hashlib.md5(body).hexdigest()}"'
    got = s3.get_object(Bucket=bucket, Key="data/x=1/a.bin")
    assert got["Body"].read() == body
    expected = headers | {"ETag": put["ETag"], "ContentLength": size, "TagCount": 2}
    for reply in got, s3.head_object(Bucket=bucket, Key="data/x=1/a.bin"):
        assert {name: reply[name] for name in expected} == expected
    assert server.stored_objects(bucket) == [f"{bucket}/data/x=1/a.bin"]


HOSTILE_KEYS = [
    "..", ".", "../escape", "../../../../escape", "a/../../../escape", "/escape", "//", "a", "a/",
    "a/b", "a/b/c", "A", "a//b", "./a", ".generated/x", "../.staging/x", "..\\escape",
    "../metadata.db", "../../metadata.db", "with space+plus&amp=?#", "line\nbreak\r\t\x01", "é😀/ü",
    "x" * 1024, "d/" * 500 + "e", "y" * 300 + "/z", "<b>'\"", "\U0010ffff/\U0010ffff",
    "%2e%2e/escape", "x=1/a.bin",
]  # fmt: skip


def test_no_key_leaves_its_bucket_or_meets_another(server, s3, bucket):
    for key in HOSTILE_KEYS:
        s3.put_object(Bucket=bucket, Key=key, Body=key.encode())
    assert [read(s3, bucket, key).decode() for key in HOSTILE_KEYS] == HOSTILE_KEYS
    assert keys_of(s3, bucket, MaxKeys=5) == sorted(HOSTILE_KEYS, key=str.encode)
    assert len(server.stored_objects(bucket)) == len(HOSTILE_KEYS)


def test_each_object_is_a_file_in_its_buckets_folder(server, s3, bucket):
    for key in HOSTILE_KEYS:
        s3.put_object(Bucket=bucket, Key=key, Body=key.encode())
    assert (server.data / "objects" / bucket / "x=1/a.bin").read_text() == "x=1/a.bin"
    stored = sorted(path.read_bytes() for path in object_files(server, bucket))
    assert stored == sorted(key.encode() for key in HOSTILE_KEYS)
    for key in HOSTILE_KEYS:
        s3.delete_object(Bucket=bucket, Key=key)
    assert not (server.data / "objects" / bucket).exists()


@pytest.mark.parametrize(
    ("key", "code"),
    [("a%00b", "InvalidURI"), ("%FF", "InvalidURI"), ("x" * 1025, "KeyTooLongError")],
)
def test_impossible_keys_are_refused(server, s3, bucket, key, code):
    assert code_of(server.request("PUT", f"/{bucket}/{key}", b"x", service="s3")) == (400, code)
    assert keys_of(s3, bucket) == []


@pytest.mark.parametrize(
    ("header", "status", "body", "content_range"),
    [
        ("bytes=2-4", 206, b"234", "bytes 2-4/10"),
        ("bytes=7-", 206, b"789", "bytes 7-9/10"),
        ("bytes=-3", 206, b"789", "bytes 7-9/10"),
        ("bytes=-30", 206, b"0123456789", "bytes 0-9/10"),
        ("bytes=8-18446744073709551615", 206, b"89", "bytes 8-9/10"),
        ("bytes=10-", 416, None, "bytes */10"),
        ("bytes=-0", 416, None, "bytes */10"),
        ("bytes=5-2", 200, b"0123456789", None),
        ("bytes=0-1,3-4", 200, b"0123456789", None),
        ("bytes=-", 200, b"0123456789", None),
    ],
)
def test_ranges(server, s3, bucket, header, status, body, content_range):
    s3.put_object(Bucket=bucket, Key="k", Body=b"0123456789")
    reply = server.request("GET", f"/{bucket}/k", headers={"Range": header}, service="s3")
    assert (reply.status, reply.headers["Content-Range"]) == (status, content_range)
    assert body in (None, reply.body)


def test_conditional_reads(s3, bucket):
    etag = s3.put_object(Bucket=bucket, Key="k", Body=b"x")["ETag"]
    at = s3.head_object(Bucket=bucket, Key="k")["LastModified"]
    before = at - timedelta(seconds=1)
    for holds in (
        {"IfMatch": f'"other", {etag}'},
        {"IfMatch": etag, "IfUnmodifiedSince": before},
        {"IfNoneMatch": '"other"', "IfModifiedSince": at},
        {"IfModifiedSince": before},
        {"IfUnmodifiedSince": at},
    ):
        assert read(s3, bucket, "k", **holds) == b"x"
    for broken in {"IfMatch": '"other"'}, {"IfUnmodifiedSince": before}:
        with refused("PreconditionFailed", status=412):
            read(s3, bucket, "k", **broken)
    for unchanged in {"IfNoneMatch": etag}, {"IfModifiedSince": at}:
        with refused("304"):
            read(s3, bucket, "k", **unchanged)


def test_conditional_writes_and_deletes(s3, bucket):
    where = {"Bucket": bucket, "Key": "k"}
    with refused("NoSuchKey"):
        s3.put_object(**where, Body=b"0", IfMatch='"x"')
    first = s3.put_object(**where, Body=b"1", IfNoneMatch="*")["ETag"]
    second = s3.put_object(**where, Body=b"2", IfMatch=first)["ETag"]
    for condition in {"IfNoneMatch": "*"}, {"IfMatch": first}:
        with refused("PreconditionFailed", status=412):
            s3.put_object(**where, Body=b"3", **condition)
    with refused("PreconditionFailed"):
        s3.delete_object(**where, IfMatch=first)
    assert read(s3, bucket, "k") == b"2"
    s3.delete_object(**where, IfMatch=second)
    assert keys_of(s3, bucket) == []


def test_racing_compare_and_swaps_lose_no_update(s3, bucket):
    s3.put_object(Bucket=bucket, Key="n", Body=b"0")

    def increment(_):
        while True:
            got = s3.get_object(Bucket=bucket, Key="n")
            following = str(int(got["Body"].read()) + 1)
            try:
                return s3.put_object(Bucket=bucket, Key="n", Body=following, IfMatch=got["ETag"])
            except ClientError as error:
                if error.response["Error"]["Code"] != "PreconditionFailed":
                    raise

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(increment, range(30)))
    assert read(s3, bucket, "n") == b"30"


def test_a_download_outlives_the_replacement_of_its_key(s3, bucket):
    body = os.urandom(20_000_000)
    s3.put_object(Bucket=bucket, Key="k", Body=body)
    stream = s3.get_object(Bucket=bucket, Key="k")["Body"]
    s3.put_object(Bucket=bucket, Key="k", Body=b"new")
    s3.delete_object(Bucket=bucket, Key="k")
    assert stream.read() == body


@pytest.mark.parametrize("algorithm", DIGESTS)
def test_checksums_are_checked_and_kept(s3, bucket, algorithm):
    body, member = os.urandom(3000), f"Checksum{algorithm}"
    right = checksum(algorithm, body)
    assert s3.put_object(Bucket=bucket, Key="k", Body=body, **{member: right})[member] == right
    with refused("BadDigest", algorithm):
        s3.put_object(Bucket=bucket, Key="k", Body=b"other", **{member: right})
    head = s3.head_object(Bucket=bucket, Key="k", ChecksumMode="ENABLED")
    assert (head[member], head["ChecksumType"], head["ContentLength"]) == (
        right,
        "FULL_OBJECT",
        3000,
    )


def test_a_body_that_is_not_as_declared_is_not_stored(server, s3, bucket):
    with refused("BadDigest"):
        s3.put_object(Bucket=bucket, Key="k", Body=b"a", ContentMD5=checksum("MD5", b"b"))
    with refused("InvalidDigest"):
        s3.put_object(Bucket=bucket, Key="k", Body=b"a", ContentMD5="short")
    signed = server.sign("PUT", f"/{bucket}/k", b"a", {}, "s3")
    reply = server.request("PUT", f"/{bucket}/k", b"b", signed, service=None)
    assert code_of(reply) == (400, "XAmzContentSHA256Mismatch")
    assert keys_of(s3, bucket) == server.stored_objects(".staging") == []


def chunked_put(server, path, chunks, mode, trailer):
    """Encodes and signs an aws-chunked request, from AWS's description of it."""

    class Signer(S3SigV4Auth):
        def payload(self, _):
            return mode

    headers = {
        "Content-Encoding": "aws-chunked",
        "x-amz-decoded-content-length": str(sum(map(len, chunks))),
    }
    if trailer:
        headers["x-amz-trailer"] = trailer.split(":")[0]
    request = AWSRequest("PUT", server.url + path, headers=headers)
    Signer(Credentials(KEY_ID, SECRET), "s3", REGION).add_auth(request)
    stamp, previous = request.headers["X-Amz-Date"], request.headers["Authorization"][-64:]
    scope, key = [stamp[:8], REGION, "s3", "aws4_request"], f"AWS4{SECRET}".encode()
    for part in scope:
        key = hmac.digest(key, part.encode(), "sha256")

    def sign(kind, *contents):
        nonlocal previous
        hashes = [hashlib.sha256(content).hexdigest() for content in contents]
        text = "\n".join([f"AWS4-HMAC-SHA256-{kind}", stamp, "/".join(scope), previous, *hashes])
        previous = hmac.new(key, text.encode(), "sha256").hexdigest()
        return previous

    body, is_signed = b"", "HMAC" in mode
    for chunk in [*chunks, b""]:
        extension = f";chunk-signature={sign('PAYLOAD', b'', chunk)}" if is_signed else ""
        body += f"{len(chunk):x}{extension}\r\n".encode() + chunk + (b"\r\n" if chunk else b"")
    if trailer:
        body += f"{trailer}\r\n".encode()
    if trailer and is_signed:
        signature = sign("TRAILER", f"{trailer}\n".encode())
        body += f"x-amz-trailer-signature:{signature}\r\n".encode()
    return body + b"\r\n", dict(request.headers)


@pytest.mark.parametrize(
    ("mode", "algorithm", "refusal"),
    [
        ("STREAMING-AWS4-HMAC-SHA256-PAYLOAD", None, "SignatureDoesNotMatch"),
        ("STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER", "CRC32", "SignatureDoesNotMatch"),
        *[("STREAMING-UNSIGNED-PAYLOAD-TRAILER", name, "BadDigest") for name in DIGESTS],
    ],
)
def test_aws_chunked_bodies(server, s3, bucket, mode, algorithm, refusal):
    chunks = [os.urandom(8192), b"the end"]
    whole = b"".join(chunks)
    trailer = algorithm and f"x-amz-checksum-{algorithm.lower()}:{checksum(algorithm, whole)}"
    body, headers = chunked_put(server, f"/{bucket}/k", chunks, mode, trailer)

    def send(sent):
        return server.request("PUT", f"/{bucket}/k", sent, headers, service=None)

    assert code_of(send(body.replace(b"the end", b"The End")))[1] == refusal
    assert send(body[: body.index(b"the end")]).status == 400
    assert keys_of(s3, bucket) == []
    assert send(body).status == 200
    assert read(s3, bucket, "k") == whole
    assert "ContentEncoding" not in s3.head_object(Bucket=bucket, Key="k")


def start_put(server, path, length):
    headers = server.sign("PUT", path, b"", {"Content-Length": str(length)}, "s3")
    lines = [f"PUT {path} HTTP/1.1", f"Host: 127.0.0.1:{server.port}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    connection = socket.create_connection(("127.0.0.1", server.port))
    connection.sendall("\r\n".join([*lines, "", "some"]).encode())
    return connection


def test_a_put_that_is_cut_off_leaves_nothing(server, s3, bucket):
    with start_put(server, f"/{bucket}/k", 1000):
        eventually(lambda: object_files(server, ".staging"))
    eventually(lambda: not object_files(server, ".staging"))
    assert keys_of(s3, bucket) == []


def test_a_put_over_the_limit_is_refused_before_its_body(server, bucket):
    with start_put(server, f"/{bucket}/k", 5 * 2**30 + 1) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_presigned_urls(server, s3, bucket):
    def path_for(operation, client=s3, **params):
        params |= {"Bucket": bucket, "Key": "a b+c"}
        url = urlsplit(client.generate_presigned_url(operation, params))
        return f"{url.path}?{url.query}"

    assert server.request("PUT", path_for("put_object"), b"hello", service=None).status == 200
    path = path_for("get_object", ResponseContentType="text/plain")
    reply = server.request("GET", path, service=None)
    assert (reply.body, reply.headers["Content-Type"]) == (b"hello", "text/plain")
    assert code_of(server.request("DELETE", path.split("?")[0], service=None)) == (
        403,
        "AccessDenied",
    )
    forged = server.request("GET", path.replace("text", "html"), service=None)
    assert code_of(forged) == (403, "SignatureDoesNotMatch")
    old = server.request(
        "GET", path_for("get_object", server.client("s3", signature_version="s3")), service=None
    )
    assert (old.status, b"s3v4" in old.body) == (400, True)


def test_the_holder_of_a_presigned_put_cannot_turn_it_into_a_copy(server, s3, bucket):
    s3.put_object(Bucket=bucket, Key="private", Body=b"secret")
    url = urlsplit(s3.generate_presigned_url("put_object", {"Bucket": bucket, "Key": "k"}))
    path, source = f"{url.path}?{url.query}", f"{bucket}/private"
    in_header = server.request("PUT", path, headers={"x-amz-copy-source": source}, service=None)
    in_query = server.request("PUT", f"{path}&x-amz-copy-source={source}", service=None)
    assert {in_header.status, in_query.status} <= {400, 403}
    assert keys_of(s3, bucket) == ["private"]


def test_a_bucket_can_be_named_in_the_host(server, s3, bucket):
    host = {"Host": f"{bucket}.localhost:{server.port}"}
    assert server.request("PUT", "/dir/k", b"x", host, service="s3").status == 200
    assert read(s3, bucket, "dir/k") == b"x"
    assert b"<Key>dir/k</Key>" in server.request("GET", "/", headers=host, service="s3").body


def test_copies(s3, bucket):
    source = {"Bucket": new_bucket(s3), "Key": "from/é +?"}
    etag = s3.put_object(**source, Body=b"abc", Metadata={"a": "1"}, Tagging="t=1")["ETag"]
    result = s3.copy_object(Bucket=bucket, Key="kept", CopySource=source, CopySourceIfMatch=etag)
    assert result["CopyObjectResult"]["ETag"] == etag
    got = s3.get_object(Bucket=bucket, Key="kept")
    assert (got["Body"].read(), got["Metadata"], got["TagCount"]) == (b"abc", {"a": "1"}, 1)

    with refused("InvalidRequest", "onto itself"):
        s3.copy_object(**source, CopySource=source)
    replace = {"MetadataDirective": "REPLACE", "TaggingDirective": "REPLACE"}
    s3.copy_object(
        **source, CopySource=source, Metadata={"b": "2"}, ChecksumAlgorithm="SHA1", **replace
    )
    got = s3.get_object(**source, ChecksumMode="ENABLED")
    assert (got["Body"].read(), got["Metadata"], got.get("TagCount")) == (b"abc", {"b": "2"}, None)
    assert got["ChecksumSHA1"] == checksum("SHA1", b"abc")

    with refused("PreconditionFailed"):
        s3.copy_object(Bucket=bucket, Key="no", CopySource=source, CopySourceIfNoneMatch=etag)
    with refused("NoSuchKey"):
        s3.copy_object(Bucket=bucket, Key="no", CopySource=f"{bucket}/absent")
    with refused("NoSuchBucket"):
        s3.copy_object(Bucket=bucket, Key="no", CopySource="_uploads/x")
    assert keys_of(s3, bucket) == ["kept"]


def test_object_tags(s3, bucket):
    where = {"Bucket": bucket, "Key": "k"}
    s3.put_object(**where, Body=b"x")
    for tags in (
        [{"Key": "a&b=", "Value": "é +<"}],
        [{"Key": "a", "Value": ""}, {"Key": "b", "Value": "2"}],
        [],
    ):
        s3.put_object_tagging(**where, Tagging={"TagSet": tags})
        assert s3.get_object_tagging(**where)["TagSet"] == tags
    with refused("InvalidTag", "at most 10"):
        s3.put_object(**where, Body=b"y", Tagging="&".join(f"k{i}=v" for i in range(11)))
    assert read(s3, bucket, "k") == b"x"


def test_batch_delete(s3, bucket):
    for key in "a", " b ", "c<&>", "d":
        s3.put_object(Bucket=bucket, Key=key, Body=b"x")
    listed = [{"Key": key} for key in ("a", " b ", "c<&>", "absent")] + [
        {"Key": "d", "ETag": '"no"'}
    ]
    result = s3.delete_objects(Bucket=bucket, Delete={"Objects": listed})
    assert result["Deleted"] == listed[:4]
    assert [(e["Key"], e["Code"]) for e in result["Errors"]] == [("d", "PreconditionFailed")]
    with refused("InvalidArgument", "1000"):
        s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": "d"}] * 1001})
    assert keys_of(s3, bucket) == ["d"]
    quiet = s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": "d"}], "Quiet": True})
    assert ("Deleted" in quiet, keys_of(s3, bucket)) == (False, [])


@pytest.mark.parametrize(
    "body",
    [
        b"<Delete><Object>",
        b'<!DOCTYPE d [<!ENTITY e "k">]><Delete><Object><Key>&e;</Key></Object></Delete>',
        b"<a>" * 100 + b"</a>" * 100,
        b"<Delete>" + b"<a/>" * 100_000 + b"</Delete>",
    ],
    ids=["cut", "entity", "deep", "wide"],
)
def test_bad_xml_is_refused(server, bucket, body):
    reply = server.request("POST", f"/{bucket}?delete", body, service="s3")
    assert code_of(reply) == (400, "MalformedXML")


def test_every_other_subresource_says_so_and_changes_nothing(server, s3, bucket):
    s3.put_object(Bucket=bucket, Key="k", Body=b"x")
    served = {"tagging", "uploads", "delete", "location", "list-type=2", "policy"}
    model, tried = s3.meta.service_model, 0
    for operation in map(model.operation_model, model.operation_names):
        path, _, query = operation.http["requestUri"].partition("?")
        if query and query not in served:
            target = f"/{bucket}/k" if "Key" in path else f"/{bucket}"
            reply = server.request(operation.http["method"], f"{target}?{query}", service="s3")
            assert code_of(reply) == (501, "NotImplemented"), operation.name
            tried += 1
    assert tried > 70
    assert server.request("PUT", f"/{bucket}/k?partNumber=1", b"y", service="s3").status == 501
    assert read(s3, bucket, "k") == b"x"


@pytest.mark.parametrize(
    ("setting", "code"),
    [
        ({"ACL": "public-read"}, "NotImplemented"),
        ({"ServerSideEncryption": "aws:kms"}, "NotImplemented"),
        ({"ObjectLockLegalHoldStatus": "ON"}, "NotImplemented"),
        ({"StorageClass": "DEEP_ARCHIVE"}, "NotImplemented"),
        ({"ChecksumXXHASH64": "AAAA"}, "NotImplemented"),
        ({"StorageClass": "FAST"}, "InvalidStorageClass"),
        ({"Metadata": {"a": "x" * 1024, "b": "x" * 1024}}, "MetadataTooLarge"),
        ({"ExpectedBucketOwner": "999999999999"}, "AccessDenied"),
    ],
)
def test_settings_that_would_have_no_effect_are_refused(s3, bucket, setting, code):
    with refused(code):
        s3.put_object(Bucket=bucket, Key="k", Body=b"x", **setting)
    assert keys_of(s3, bucket, ExpectedBucketOwner=ACCOUNT) == []


def test_wrong_keys_get_the_codes_of_s3(server, bucket):
    for keys, code in (
        ((KEY_ID, "wrong"), "SignatureDoesNotMatch"),
        (("AKIANOBODY", SECRET), "InvalidAccessKeyId"),
    ):
        with refused(code, status=403):
            server.client("s3", keys=keys).put_object(Bucket=bucket, Key="k", Body=b"x")


def test_a_damaged_file_is_an_error_and_not_wrong_bytes(server, s3, bucket):
    s3.put_object(Bucket=bucket, Key="k", Body=b"whole")
    (server.data / "objects" / bucket / "k").write_bytes(b"who")
    with refused("InternalError", f"s3://{bucket}/k should hold 5 bytes"):
        read(s3, bucket, "k")


def test_readers_never_see_a_mix_while_a_key_churns(s3, bucket):
    def write(turn):
        s3.put_object(Bucket=bucket, Key="k", Body=bytes([turn]) * (1000 + turn))
        if turn % 3 == 0:
            s3.delete_object(Bucket=bucket, Key="k")

    def check(_):
        try:
            got = s3.get_object(Bucket=bucket, Key="k")
        except s3.exceptions.NoSuchKey:
            return False
        body = got["Body"].read()
        assert got["ETag"] == f'"{hashlib.md5(body).hexdigest()}"'
        return True

    with ThreadPoolExecutor(3) as writers, ThreadPoolExecutor(3) as readers:
        written = writers.map(write, range(150))
        assert any(list(readers.map(check, range(300))))
        list(written)


def test_a_bucket_is_never_deleted_from_under_an_acknowledged_put(s3):
    def succeeds(call, **parameters):
        try:
            return bool(call(**parameters))
        except ClientError as error:
            if error.response["Error"]["Code"] in ("NoSuchBucket", "BucketNotEmpty"):
                return False
            raise

    with ThreadPoolExecutor(2) as pool:
        for _ in range(30):
            name = new_bucket(s3)
            put = pool.submit(succeeds, s3.put_object, Bucket=name, Key="k", Body=b"x")
            deleted = pool.submit(succeeds, s3.delete_bucket, Bucket=name)
            assert put.result() != deleted.result()
