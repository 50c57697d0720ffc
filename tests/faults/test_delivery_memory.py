"""Delivery stays within --memory, however many the channels and however large the backlog."""

import gzip
import os

import pytest

from support.channels import Pipeline, encode, event
from support.paths import BUILD

MIB = 1 << 20

pytestmark = pytest.mark.skipif("san" in BUILD.name, reason="sanitizers add memory of their own")


def test_200_channels(start_server):
    server = start_server("--quota", "table-channels-per-stream=200")
    pipeline = Pipeline(server)
    for number in range(200):
        name = f"t{number}"
        pipeline.create(pipeline.table_request(table={"TableName": name}, ChannelName=name))
    pipeline.put([event(number, note=os.urandom(500).hex()) for number in range(2000)])
    server.calve("flush")

    channels = server.request("GET", "/_calve/v1/channels").json()["channels"]
    assert [each["deliveredRows"] for each in channels] == [2000] * 200
    assert len(os.listdir(f"/proc/{server.process.pid}/task")) < 100
    assert server.peak_memory_bytes() < 256 * MIB


def test_a_backlog_many_times_the_memory(start_server):
    server = start_server("--memory", "96MiB")
    pipeline = Pipeline(server)
    pipeline.to_bucket(freshness=900, storage={"CompressionType": "ZSTD"})
    pipeline.to_table([("BUCKET_64", "id")], freshness=900)
    for batch in range(100):
        noise = [os.urandom(4000).hex() for _ in range(500)]
        pipeline.put([event(batch * 500 + index, note=text) for index, text in enumerate(noise)])
    server.calve("flush")

    assert pipeline.ids() == list(range(50_000))
    assert len(pipeline.table().snapshots()) > 1, "a backlog goes in several commits"
    assert server.peak_memory_bytes() < 96 * MIB


def test_records_that_unpack_to_the_limit(start_server):
    server = start_server("--quota", "table-channels-per-stream=4")
    pipeline = Pipeline(server)
    for number in range(4):
        name = f"t{number}"
        pipeline.create(pipeline.table_request(table={"TableName": name}, ChannelName=name))
    many_rows = (encode(event(1, note="x" * 1000)) + b"\n") * 60_000
    longest_row, too_long = (encode(event(1, note="x" * size * MIB)) + b"\n" for size in (9, 60))
    payloads = [many_rows, longest_row * 7, too_long, b" " * (65 * MIB)]
    pipeline.put([gzip.compress(payload, 6) for payload in payloads])
    server.calve("flush")

    progress = pipeline.progress()
    assert (progress["deliveredRows"], progress["deadLetters"]) == (60_007, 2)
    assert server.peak_memory_bytes() < 256 * MIB


def test_a_partition_for_every_row_is_spread_over_commits(start_server):
    pipeline = Pipeline(start_server()).to_table([("IDENTITY", "id")], freshness=900)
    pipeline.put([event(number) for number in range(3000)])
    pipeline.flush()
    added = [int(snapshot.summary["added-data-files"]) for snapshot in pipeline.table().snapshots()]
    assert sum(added) == 3000
    assert len(added) > 1


def test_large_records_wait_for_memory_without_failing(start_server):
    """Channels that find their columns read each record twice, and the first time only look."""
    server = start_server("--quota", "table-channels-per-stream=3")
    pipeline = Pipeline(server)
    tags = {"calve:schema": "evolve"}
    for name in ("a", "b", "c"):
        request = pipeline.table_request((), 900, table={"TableName": name}, Tags=tags)
        del request["StreamConfigurationList"][0]["RecordConfiguration"]["GSRSchemaARN"]
        pipeline.create(request | {"ChannelName": name})
    pipeline.to_bucket(freshness=900, storage={"CompressionType": "ZSTD"})
    large = gzip.compress(b'{"id":2}'.ljust(60 * MIB), 1)
    pipeline.put([{"id": 1}, b"bad", large, {"id": 3}], key="k")
    server.calve("flush")

    channels = server.request("GET", "/_calve/v1/channels").json()["channels"]
    assert [(each["deliveredRows"], each["deadLetters"]) for each in channels] == [(3, 1)] * 4
    assert len(pipeline.dead_letters()) == 4
    assert "paused" not in server.log
    assert server.peak_memory_bytes() < 128 * MIB
