"""Resharding, lineage and shard filters."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

import pytest

from support.errors import refused
from support.server import eventually
from support.streams import (
    HASH_KEYS,
    data_of,
    hash_range,
    iterator_of,
    list_shards,
    make_stream,
    read_stream,
    shard_id,
)

HALF = str(HASH_KEYS // 2)


@pytest.fixture(scope="module")
def kinesis(server):
    return server.client("kinesis")


def rescale(kinesis, name, target):
    return kinesis.update_shard_count(
        StreamName=name, TargetShardCount=target, ScalingType="UNIFORM_SCALING"
    )


def open_ranges(kinesis, name):
    return sorted(map(hash_range, list_shards(kinesis, name, ShardFilter={"Type": "AT_LATEST"})))


def assert_covers(ranges):
    assert (ranges[0][0], ranges[-1][1]) == (0, HASH_KEYS - 1)
    assert all(lower[1] + 1 == upper[0] for lower, upper in pairwise(ranges))


def test_lineage_of_a_split_and_a_merge(kinesis):
    name = make_stream(kinesis, ShardCount=1)
    put = {"StreamName": name, "PartitionKey": "k", "ExplicitHashKey": HALF}
    first = kinesis.put_record(Data=b"1", **put)
    waiting = iterator_of(kinesis, name, kind="LATEST")
    kinesis.split_shard(StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey=HALF)
    second = kinesis.put_record(Data=b"2", **put)
    kinesis.merge_shards(
        StreamName=name, ShardToMerge=shard_id(2), AdjacentShardToMerge=shard_id(1)
    )
    third = kinesis.put_record(Data=b"3", **put)
    assert [r["ShardId"] for r in (first, second, third)] == [shard_id(i) for i in (0, 2, 3)]
    assert data_of(read_stream(kinesis, name)) == [b"1", b"2", b"3"]

    shards = list_shards(kinesis, name)
    assert [(s.get("ParentShardId"), s.get("AdjacentParentShardId")) for s in shards] == [
        (None, None),
        (shard_id(0), None),
        (shard_id(0), None),
        (shard_id(2), shard_id(1)),
    ]
    numbers = [shard["SequenceNumberRange"] for shard in shards]
    assert "EndingSequenceNumber" not in numbers[3]
    in_order = [
        numbers[0]["StartingSequenceNumber"],
        first["SequenceNumber"],
        numbers[0]["EndingSequenceNumber"],
        numbers[2]["StartingSequenceNumber"],
        second["SequenceNumber"],
        numbers[2]["EndingSequenceNumber"],
        third["SequenceNumber"],
    ]
    assert in_order == sorted(set(in_order))

    end = kinesis.get_records(ShardIterator=waiting)
    assert end["Records"] == []
    assert "NextShardIterator" not in end
    assert [(c["ShardId"], c["ParentShards"], hash_range(c)) for c in end["ChildShards"]] == [
        (shard_id(1), [shard_id(0)], (0, int(HALF) - 1)),
        (shard_id(2), [shard_id(0)], (int(HALF), HASH_KEYS - 1)),
    ]


def test_refusals_change_nothing(kinesis):
    name = make_stream(kinesis, ShardCount=3)
    kinesis.split_shard(StreamName=name, ShardToSplit=shard_id(1), NewStartingHashKey=HALF)
    before = list_shards(kinesis, name)
    for shard, key, code, message in [
        (0, "0", "InvalidArgument", "greater than 0"),
        (0, HALF, "InvalidArgument", "at most"),
        (0, str(HASH_KEYS), "InvalidArgument", "2^128-1"),
        (1, HALF, "InvalidArgument", "already been merged or split"),
        (9, HALF, "ResourceNotFound", "does not exist"),
    ]:
        with refused(code + "Exception", message):
            kinesis.split_shard(
                StreamName=name, ShardToSplit=shard_id(shard), NewStartingHashKey=key
            )
    for other in (0, 2, 4):
        with refused("InvalidArgumentException", "not an adjacent pair"):
            kinesis.merge_shards(
                StreamName=name, ShardToMerge=shard_id(0), AdjacentShardToMerge=shard_id(other)
            )
    for target in (1, 9):
        with refused("LimitExceededException", "double or halve"):
            rescale(kinesis, name, target)
    assert list_shards(kinesis, name) == before
    with refused("ValidationException", "On-Demand"):
        rescale(kinesis, make_stream(kinesis), 5)


def test_rescaling_gives_even_shards_that_descend_from_the_old(server, kinesis):
    name = make_stream(kinesis, ShardCount=3)
    assert rescale(kinesis, name, 6)["CurrentShardCount"] == 3
    assert len(list_shards(kinesis, name)) == 9
    for target in (7, 13, 10, 5, 5, 3, 2, 1):
        rescale(kinesis, name, target)
        ranges = open_ranges(kinesis, name)
        assert_covers(ranges)
        assert len(ranges) == target
        assert all(abs(high - low - HASH_KEYS // target) < 100 for low, high in ranges)

    shards = {shard["ShardId"]: shard for shard in list_shards(kinesis, name)}
    for shard in list(shards.values())[3:]:
        keys = ("ParentShardId", "AdjacentParentShardId")
        parents = sorted(hash_range(shards[shard[key]]) for key in keys if key in shard)
        low, high = hash_range(shard)
        assert parents[0][0] <= low <= high <= parents[-1][1]
    server.restart()
    assert list_shards(server.client("kinesis"), name) == list(shards.values())


def test_shard_filters_and_tokens(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)
    start = time.time()
    server.advance_clock(2000)
    kinesis.split_shard(StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey=HALF)
    server.advance_clock(2000)
    kinesis.merge_shards(
        StreamName=name, ShardToMerge=shard_id(1), AdjacentShardToMerge=shard_id(2)
    )

    def listed(kind, **members):
        shards = list_shards(
            kinesis, name, ShardFilter={"Type": kind, **members}, PaginationConfig={"PageSize": 1}
        )
        return [int(shard["ShardId"][8:]) for shard in shards]

    assert listed("FROM_TRIM_HORIZON") == [0, 1, 2, 3]
    assert listed("AT_TRIM_HORIZON") == listed("AT_TIMESTAMP", Timestamp=0) == [0]
    assert listed("AT_LATEST") == [3]
    assert listed("AT_TIMESTAMP", Timestamp=start + 3000) == [1, 2]
    assert listed("FROM_TIMESTAMP", Timestamp=start + 3000) == [1, 2, 3]
    assert listed("AFTER_SHARD_ID", ShardId=shard_id(1)) == [2, 3]
    for kind in ("AT_TIMESTAMP", "AFTER_SHARD_ID"):
        with refused("InvalidArgumentException", kind):
            listed(kind)
    with refused("ResourceNotFoundException"):
        kinesis.list_shards(StreamName=name, StreamCreationTimestamp=1)

    token = kinesis.list_shards(StreamName=name, MaxResults=3)["NextToken"]
    assert [s["ShardId"] for s in kinesis.list_shards(NextToken=token)["Shards"]] == [shard_id(3)]
    with refused("InvalidArgumentException", "NextToken does not match"):
        kinesis.list_shards(NextToken=token, StreamName="other")
    server.advance_clock(24 * 3600 - 1000)
    with refused("ExpiredNextTokenException"):
        kinesis.list_shards(NextToken=token)
    assert listed("AT_TRIM_HORIZON") == [1, 2]


def test_order_within_a_key_holds_while_resharding_under_load(server):
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, ShardCount=2)
    stop = threading.Event()

    def produce(producer):
        for step in count():
            if stop.is_set():
                return step
            records = [{"Data": str(step), "PartitionKey": f"{producer}-{k}"} for k in range(5)]
            kinesis.put_records(StreamName=name, Records=records)

    with ThreadPoolExecutor() as pool:
        producers = [pool.submit(produce, producer) for producer in range(3)]
        try:
            for target in (4, 3, 5, 3, 2, 4):
                time.sleep(0.1)
                rescale(kinesis, name, target)
        finally:
            stop.set()
    by_key = {}
    for record in read_stream(kinesis, name):
        by_key.setdefault(record["PartitionKey"], []).append(int(record["Data"]))
    assert by_key == {
        f"{producer}-{k}": list(range(future.result()))
        for producer, future in enumerate(producers)
        for k in range(5)
    }


def heat(kinesis, name, two_hash_keys):
    records = [
        {"Data": bytes(2**20), "PartitionKey": "k", "ExplicitHashKey": str(key)}
        for key in two_hash_keys
    ]
    for _ in range(6):
        kinesis.put_records(StreamName=name, Records=records * 4)


def test_a_hot_shard_is_halved_unless_one_key_makes_it_hot(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    one_key, spread = make_stream(kinesis), make_stream(kinesis)
    heat(kinesis, one_key, [0, 0])
    heat(kinesis, spread, [0, HASH_KEYS // 4 - 1])
    server.advance_clock(60)
    eventually(lambda: len(open_ranges(kinesis, spread)) == 5)
    assert open_ranges(kinesis, spread)[0] == (0, HASH_KEYS // 8 - 1)
    assert len(open_ranges(kinesis, one_key)) == 4


def test_hot_shards_are_halved_up_to_64(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, WarmThroughputMiBps=63)
    ranges = open_ranges(kinesis, name)
    assert len(ranges) == 63
    for keys in ranges[:2]:
        heat(kinesis, name, keys)
    server.advance_clock(60)
    eventually(lambda: len(open_ranges(kinesis, name)) > 63)
    assert len(open_ranges(kinesis, name)) == 64
