"""Registered consumers and SubscribeToShard."""

import pytest

from support.errors import refused
from support.streams import (
    data_of,
    make_stream,
    next_with_records,
    register,
    shard_id,
    stream_arn,
    subscribe,
)


@pytest.fixture(scope="module")
def kinesis(server):
    return server.client("kinesis")


def put(kinesis, name, data):
    return kinesis.put_record(StreamName=name, PartitionKey="k", Data=data)


def test_the_life_of_consumers(kinesis):
    name = make_stream(kinesis)
    arn = stream_arn(name)
    arns = [register(kinesis, name, f"c{i:02}", Tags={"n": str(i)}) for i in range(20)]
    with refused("ResourceInUseException", "already exists"):
        register(kinesis, name, "c00")
    with refused("LimitExceededException", "20"):
        register(kinesis, name, "too-many")
    pages = kinesis.get_paginator("list_stream_consumers").paginate(
        StreamARN=arn, PaginationConfig={"PageSize": 7}
    )
    assert [c["ConsumerARN"] for page in pages for c in page["Consumers"]] == arns
    assert kinesis.list_tags_for_resource(ResourceARN=arns[3])["Tags"][0]["Value"] == "3"

    by_arn = kinesis.describe_stream_consumer(ConsumerARN=arns[1])["ConsumerDescription"]
    by_name = kinesis.describe_stream_consumer(StreamARN=arn, ConsumerName="c01")
    assert by_arn == by_name["ConsumerDescription"]
    assert (by_arn["ConsumerStatus"], by_arn["StreamARN"]) == ("ACTIVE", arn)
    with refused("InvalidArgumentException", "does not match"):
        kinesis.deregister_stream_consumer(ConsumerARN=arns[1], ConsumerName="c02")
    kinesis.deregister_stream_consumer(StreamARN=arn, ConsumerName="c01")
    with refused("ResourceNotFoundException"):
        kinesis.describe_stream_consumer(ConsumerARN=arns[1])
    summary = kinesis.describe_stream_summary(StreamName=name)["StreamDescriptionSummary"]
    assert summary["ConsumerCount"] == 19

    with refused("ResourceInUseException", "EnforceConsumerDeletion"):
        kinesis.delete_stream(StreamName=name)
    put(kinesis, name, b"still works")
    kinesis.delete_stream(StreamName=name, EnforceConsumerDeletion=True)
    kinesis.create_stream(StreamName=name)
    assert kinesis.list_stream_consumers(StreamARN=arn)["Consumers"] == []


def test_a_subscription_follows_its_shard_to_the_end(kinesis):
    name = make_stream(kinesis, ShardCount=1)
    consumer = register(kinesis, name)
    old = put(kinesis, name, b"old")
    events = subscribe(kinesis, consumer)
    first = next(events)
    assert data_of(first["Records"]) == [b"old"]
    continuation = first["ContinuationSequenceNumber"]
    assert continuation > old["SequenceNumber"]
    assert next(events) == first | {"Records": []}  # A heartbeat.
    put(kinesis, name, b"new")
    assert data_of(next_with_records(events)["Records"]) == [b"new"]

    kinesis.split_shard(StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey="9")
    last = list(events)[-1]
    assert "ContinuationSequenceNumber" not in last
    assert [child["ShardId"] for child in last["ChildShards"]] == [shard_id(1), shard_id(2)]
    for kind in ("AT_SEQUENCE_NUMBER", "AFTER_SEQUENCE_NUMBER"):
        (resumed,) = subscribe(kinesis, consumer, kind, SequenceNumber=continuation)
        assert data_of(resumed["Records"]) == [b"new"]


def test_a_backlog_arrives_whole(kinesis):
    name = make_stream(kinesis, ShardCount=1)
    sent = [bytes([i]) * 900_000 for i in range(12)]
    for data in sent:
        put(kinesis, name, data)
    kinesis.split_shard(StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey="9")
    events = list(subscribe(kinesis, register(kinesis, name)))
    assert [data for event in events for data in data_of(event["Records"])] == sent
    assert events[0]["MillisBehindLatest"] > 0 == events[-1]["MillisBehindLatest"]


def test_what_ends_a_subscription(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)
    consumer = register(kinesis, name)
    with refused("ResourceNotFoundException", "does not exist"):
        subscribe(kinesis, consumer, shard=1)
    with refused("DryRunOperationException"):
        kinesis.subscribe_to_shard(
            ConsumerARN=consumer,
            ShardId=shard_id(0),
            StartingPosition={"Type": "LATEST"},
            DryRun=True,
        )

    first, second = subscribe(kinesis, consumer), subscribe(kinesis, consumer)
    with refused("ResourceInUseException", "Another active subscription"):
        list(first)
    server.advance_clock(300)
    assert all(event["Records"] == [] for event in second)

    third = subscribe(kinesis, consumer)
    kinesis.deregister_stream_consumer(ConsumerARN=consumer)
    with refused("ResourceNotFoundException", "Consumer"):
        list(third)
    fourth = subscribe(kinesis, register(kinesis, name, "other"))
    kinesis.delete_stream(StreamName=name, EnforceConsumerDeletion=True)
    with refused("ResourceNotFoundException", f"Shard {shard_id(0)}"):
        list(fourth)

    open_at_the_stop = subscribe(kinesis, register(kinesis, make_stream(kinesis)))
    next(open_at_the_stop)
    server.stop()


def test_strict_subscriptions_take_over_only_after_five_seconds(strict_server):
    kinesis = strict_server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)
    consumer = register(kinesis, name)
    first = subscribe(kinesis, consumer)
    strict_server.advance_clock(6)
    second = subscribe(kinesis, consumer)
    assert next(second)["Records"] == []
    strict_server.advance_clock(-60)  # However slow this machine, the next one is early.
    third = subscribe(kinesis, consumer)
    for events in (first, second, third):
        with refused("ResourceInUseException", "Another active subscription"):
            list(events)
