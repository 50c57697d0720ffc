"""Objects when the server is killed, and when they dwarf its memory."""

import hashlib
import http.client
import io
import random
import threading
import time
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

from boto3.s3.transfer import TransferConfig
from botocore.exceptions import BotoCoreError

from support.s3 import MIB, keys_of, new_bucket, object_files, read


def churn(s3, bucket, key, seed, allowed):
    """Replaces and deletes one key until the server dies; `allowed` is what it may then hold."""
    chance = random.Random(seed)
    try:
        while True:
            body = None if chance.random() < 0.3 else chance.randbytes(chance.choice([9, 300_000]))
            allowed.append(body)
            if body is None:
                s3.delete_object(Bucket=bucket, Key=key)
            else:
                s3.put_object(Bucket=bucket, Key=key, Body=body)
            allowed[:] = [body]
    except BotoCoreError:
        pass


def test_kills_leave_each_key_old_or_new_and_no_stray_file(start_server):
    server = start_server()
    bucket = new_bucket(server.client("s3"))
    allowed = {key: [None] for key in ["a", "a/b", "plain/file.parquet", "../odd"]}
    held = 0
    for turn in range(8):
        s3 = server.client("s3")
        writers = [
            threading.Thread(target=churn, args=(s3, bucket, key, f"{turn}{key}", bodies))
            for key, bodies in allowed.items()
        ]
        for writer in writers:
            writer.start()
        time.sleep(random.Random(turn).uniform(0.1, 0.4))
        server.kill()
        for writer in writers:
            writer.join()

        s3 = server.start().client("s3")
        found = {key: read(s3, bucket, key) for key in keys_of(s3, bucket)}
        for key, bodies in allowed.items():
            assert found.get(key) in bodies
            bodies[:] = [found.get(key)]
        assert sorted(path.read_bytes() for path in object_files(server)) == sorted(found.values())
        held += len(found)
    assert held


class Generated(io.RawIOBase):
    """A large file that takes up no room. Its period divides no power of two."""

    BLOCK = random.Random(0).randbytes(8 * MIB + 7)

    def __init__(self, size):
        self.size, self.at = size, 0

    def readable(self):
        return True

    def seekable(self):
        return True

    def seek(self, offset, whence=io.SEEK_SET):
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def readinto(self, into):
        start = self.at % len(self.BLOCK)
        piece = memoryview(self.BLOCK)[start : start + min(len(into), self.size - self.at)]
        into[: len(piece)] = piece
        self.at += len(piece)
        return len(piece)


def generated(size):
    return io.BufferedReader(Generated(size), MIB)


def crc_of(stream):
    crc = 0
    while piece := stream.read(MIB):
        crc = zlib.crc32(piece, crc)
    return crc


def test_two_gibibytes_go_up_and_down_within_the_memory_limit(start_server):
    size, limit = 2048 * MIB, 64 * MIB
    server = start_server("--memory", limit)
    s3 = server.client("s3", read_timeout=600, s3={"payload_signing_enabled": False})
    bucket = new_bucket(s3)
    s3.put_object(Bucket=bucket, Key="big", Body=generated(size))
    got = s3.get_object(Bucket=bucket, Key="big")
    assert got["ContentLength"] == size
    assert crc_of(got["Body"]) == crc_of(generated(size))
    s3.delete_object(Bucket=bucket, Key="big")
    is_sanitized = "san.so" in Path(f"/proc/{server.process.pid}/maps").read_text()
    assert is_sanitized or server.peak_memory_bytes() < limit


def test_a_long_completion_and_a_long_copy_answer_as_they_go(start_server):
    size = 300 * MIB
    s3 = start_server().client("s3", read_timeout=600, s3={"payload_signing_enabled": False})
    bucket = new_bucket(s3)
    s3.upload_fileobj(generated(size), bucket, "big", Config=TransferConfig(max_concurrency=4))
    copied = s3.copy_object(Bucket=bucket, Key="copy", CopySource=f"{bucket}/big")
    assert copied["ResponseMetadata"]["HTTPHeaders"]["transfer-encoding"] == "chunked"
    md5 = hashlib.file_digest(generated(size), "md5").hexdigest()
    assert copied["CopyObjectResult"]["ETag"] == f'"{md5}"'
    assert crc_of(s3.get_object(Bucket=bucket, Key="copy")["Body"]) == crc_of(generated(size))
    s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": "big"}, {"Key": "copy"}]})


def test_stalled_downloads_leave_room_for_other_requests(start_server):
    server = start_server("--memory", 64 * MIB)
    s3 = server.client("s3")
    bucket = new_bucket(s3)
    s3.put_object(Bucket=bucket, Key="big", Body=generated(40 * MIB))
    path = f"/{bucket}/big"
    headers = server.sign("GET", path, b"", {}, "s3")
    with ExitStack() as stalled:
        connections = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(200)]
        for connection in connections:
            stalled.enter_context(closing(connection))
            connection.request("GET", path, headers=headers)
        responses = [stalled.enter_context(each.getresponse()) for each in connections]
        assert {response.status for response in responses} == {200, 503}
        kinesis = server.client("kinesis")
        kinesis.create_stream(StreamName="s", ShardCount=1)
        assert kinesis.put_record(StreamName="s", Data=bytes(500_000), PartitionKey="k")["ShardId"]
