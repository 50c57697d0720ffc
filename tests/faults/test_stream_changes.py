"""A change to a stream whose commit fails at each call to the disk in turn."""

import errno
import itertools

import pytest
from botocore.exceptions import ClientError

from support.disk import Disk
from support.server import Server
from support.streams import make_stream, read_stream, shard_id

CHANGES = {
    "delete": lambda kinesis, name: kinesis.delete_stream(StreamName=name),
    "split": lambda kinesis, name: kinesis.split_shard(
        StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey="5"
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_put_after_a_change_in_doubt_survives_a_crash(tmp_path, change):
    """A commit whose sync failed does not show, and yet the next start may find it."""
    server = Server(tmp_path)
    disk = Disk(server)
    with server:
        kinesis = server.client("kinesis")
        for calls in itertools.count():
            name = make_stream(kinesis, ShardCount=1)
            kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"before")
            disk.fail(calls, errno.EIO)
            try:
                CHANGES[change](kinesis, name)
                break
            except ClientError:
                pass
            finally:
                disk.heal()
            placed = kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"after")
            server.kill()
            server.start()
            kinesis = server.client("kinesis")
            last = read_stream(kinesis, name)[-1]
            assert last["SequenceNumber"] == placed["SequenceNumber"]
    assert calls > 1
