"""Helpers for tests of the S3 API."""

import base64
import hashlib
import zlib

from support.server import unique

MIB = 1 << 20


def new_bucket(s3):
    name = unique("bucket")
    s3.create_bucket(Bucket=name)
    return name


def keys_of(s3, bucket, **query):
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, **query)
    return [entry["Key"] for page in pages for entry in page.get("Contents", [])]


def read(s3, bucket, key, **options):
    return s3.get_object(Bucket=bucket, Key=key, **options)["Body"].read()


def object_files(server, under=""):
    """Every file that the object store keeps on disk."""
    return sorted(path for path in (server.data / "objects" / under).rglob("*") if path.is_file())


def _reflected_crc(data, polynomial, bits):
    value = mask = (1 << bits) - 1
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (polynomial if value & 1 else 0)
    return (value ^ mask).to_bytes(bits // 8, "big")


DIGESTS = {
    "CRC32": lambda data: zlib.crc32(data).to_bytes(4, "big"),
    "CRC32C": lambda data: _reflected_crc(data, 0x82F63B78, 32),
    "CRC64NVME": lambda data: _reflected_crc(data, 0x9A6C9329AC4BC9B5, 64),
    "SHA1": lambda data: hashlib.sha1(data).digest(),
    "SHA256": lambda data: hashlib.sha256(data).digest(),
    "SHA512": lambda data: hashlib.sha512(data).digest(),
    "MD5": lambda data: hashlib.md5(data).digest(),
}


def checksum(algorithm, data):
    return base64.b64encode(DIGESTS[algorithm](data)).decode()
