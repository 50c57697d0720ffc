"""Multipart uploads."""

import hashlib
import os

import pytest

from support.errors import refused
from support.s3 import DIGESTS, MIB, checksum, keys_of, new_bucket, read
from support.server import eventually

PARTS = [os.urandom(5 * MIB), os.urandom(5 * MIB + 1), b"tail"]


@pytest.fixture(scope="module")
def s3(server):
    return server.client("s3")


class Upload:
    def __init__(self, s3, bucket=None, **options):
        self.s3, self.bucket = s3, bucket or new_bucket(s3)
        self.where = {"Bucket": self.bucket, "Key": "big"}
        self.where["UploadId"] = s3.create_multipart_upload(**self.where, **options)["UploadId"]

    def part(self, number, body, **options):
        reply = self.s3.upload_part(**self.where, PartNumber=number, Body=body, **options)
        kept = {
            name: value for name, value in reply.items() if name.startswith(("ETag", "Checksum"))
        }
        return kept | {"PartNumber": number}

    def complete(self, parts, **options):
        return self.s3.complete_multipart_upload(
            **self.where, MultipartUpload={"Parts": parts}, **options
        )


def test_parts_in_any_order_across_a_restart_make_one_object(server, s3):
    upload = Upload(s3, ContentType="text/x-big", Metadata={"a": "1"})
    upload.part(1, b"replaced")
    upload.part(5, b"left out")
    last = upload.part(10000, PARTS[2])
    server.restart()
    upload.s3 = s3 = server.client("s3")
    parts = [upload.part(1, PARTS[0]), upload.part(2, PARTS[1]), last]
    pages = s3.get_paginator("list_parts").paginate(**upload.where, MaxParts=3)
    assert [[p["PartNumber"] for p in page["Parts"]] for page in pages] == [[1, 2, 5], [10000]]
    assert keys_of(s3, upload.bucket) == []

    md5s = b"".join(hashlib.md5(part).digest() for part in PARTS)
    etag = f'"{hashlib.md5(md5s).hexdigest()}-3"'
    assert upload.complete(parts)["ETag"] == etag
    assert upload.complete(parts)["ETag"] == etag
    got = s3.get_object(Bucket=upload.bucket, Key="big")
    assert (got["ETag"], got["ContentType"], got["Metadata"]) == (etag, "text/x-big", {"a": "1"})
    assert got["Body"].read() == b"".join(PARTS)
    assert "Uploads" not in s3.list_multipart_uploads(Bucket=upload.bucket)
    assert server.stored_objects(f"_uploads/{upload.where['UploadId']}") == []


def test_a_refused_completion_leaves_the_upload_open(s3):
    upload = Upload(s3)
    small, big = upload.part(1, b"small"), upload.part(2, PARTS[0])
    s3.put_object(Bucket=upload.bucket, Key="big", Body=b"old")
    for parts, options, code in [
        ([small, big], {}, "EntityTooSmall"),
        ([big, small], {}, "InvalidPartOrder"),
        ([big | {"ETag": small["ETag"]}], {}, "InvalidPart"),
        ([big | {"ChecksumCRC32": small["ChecksumCRC32"]}], {}, "InvalidPart"),
        ([big | {"PartNumber": 3}], {}, "InvalidPart"),
        ([], {}, "InvalidArgument"),
        ([big], {"MpuObjectSize": 1}, "InvalidRequest"),
        ([big], {"IfNoneMatch": "*"}, "PreconditionFailed"),
    ]:
        with refused(code):
            upload.complete(parts, **options)
    with refused("InvalidArgument"):
        upload.part(10001, b"x")
    with refused("NoSuchUpload"):
        s3.upload_part(**upload.where | {"Key": "other"}, PartNumber=1, Body=b"x")
    assert read(s3, upload.bucket, "big") == b"old"
    upload.complete([big])
    assert read(s3, upload.bucket, "big") == PARTS[0]


@pytest.mark.parametrize("algorithm", ["CRC32", "SHA256"])
def test_composite_checksums(s3, algorithm):
    member = f"Checksum{algorithm}"
    upload = Upload(s3, ChecksumAlgorithm=algorithm)
    parts = [upload.part(i + 1, body, ChecksumAlgorithm=algorithm) for i, body in enumerate(PARTS)]
    with refused("InvalidRequest", algorithm):
        upload.part(4, b"x", ChecksumAlgorithm="SHA1")
    with refused("BadDigest"):
        upload.complete(parts, **{member: checksum(algorithm, b"")})
    expected = checksum(algorithm, b"".join(map(DIGESTS[algorithm], PARTS))) + "-3"
    assert upload.complete(parts, **{member: expected})[member] == expected
    head = s3.head_object(Bucket=upload.bucket, Key="big", ChecksumMode="ENABLED")
    assert (head[member], head["ChecksumType"]) == (expected, "COMPOSITE")


def test_a_full_object_checksum(s3):
    upload = Upload(s3, ChecksumAlgorithm="CRC32", ChecksumType="FULL_OBJECT")
    parts = [upload.part(i + 1, body) for i, body in enumerate(PARTS)]
    with refused("BadDigest"):
        upload.complete(parts, ChecksumCRC32=checksum("CRC32", b""))
    expected = checksum("CRC32", b"".join(PARTS))
    assert upload.complete(parts, ChecksumCRC32=expected)["ChecksumCRC32"] == expected
    assert (
        s3.head_object(Bucket=upload.bucket, Key="big", ChecksumMode="ENABLED")["ChecksumCRC32"]
        == expected
    )


def test_parts_copied_from_an_object(s3):
    upload = Upload(s3)
    s3.put_object(Bucket=upload.bucket, Key="source", Body=PARTS[1])

    def copy(number, **options):
        source = f"{upload.bucket}/source"
        reply = s3.upload_part_copy(**upload.where, PartNumber=number, CopySource=source, **options)
        return {"PartNumber": number, "ETag": reply["CopyPartResult"]["ETag"]}

    with refused("InvalidArgument", "within the source"):
        copy(1, CopySourceRange=f"bytes=0-{len(PARTS[1])}")
    upload.complete([copy(1), copy(2, CopySourceRange="bytes=10-19")])
    assert read(s3, upload.bucket, "big") == PARTS[1] + PARTS[1][10:20]


def test_parts_go_with_their_upload_their_bucket_or_their_age(start_server):
    server = start_server()
    s3 = server.client("s3")
    aborted, orphaned, forgotten = uploads = [Upload(s3) for _ in range(3)]
    for upload in uploads:
        upload.part(1, b"x")
    s3.abort_multipart_upload(**aborted.where)
    assert len(server.stored_objects()) == 2
    with refused("NoSuchUpload", status=404):
        aborted.part(2, b"x")
    s3.delete_bucket(Bucket=orphaned.bucket)
    eventually(lambda: len(server.stored_objects()) == 1)
    server.advance_clock(8 * 86400)
    server.restart()
    eventually(lambda: not server.stored_objects())
    with refused("NoSuchUpload"):
        server.client("s3").list_parts(**forgotten.where)
