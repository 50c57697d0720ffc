"""Resharding, deletion and shutdown, each while puts, reads, subscriptions and flushes are open."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError
from urllib3.exceptions import HTTPError

from support.channels import Pipeline, event
from support.server import eventually, unique
from support.streams import hash_range, iterator_of, list_shards, shard_id, stream_arn

GONE = ("ResourceNotFoundException", "resourceNotFoundException")
CUT_OFF = (BotoCoreError, HTTPError, OSError)


@contextmanager
def repeating(*steps, codes=(), errors=()):
    """Runs each step over and over on its own thread. Only the given failures may happen."""
    stop = threading.Event()

    def repeat(step):
        while not stop.is_set():
            try:
                step()
            except ClientError as error:
                assert error.response["Error"]["Code"] in codes, (step, error.response["Error"])
            except errors:
                stop.wait(0.05)

    with ThreadPoolExecutor(len(steps)) as pool:
        running = [pool.submit(repeat, step) for step in steps]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


def split_and_merge(kinesis, name):
    def open_shards():
        shards = list_shards(kinesis, name, ShardFilter={"Type": "AT_LATEST"})
        return sorted(shards, key=hash_range)

    first = open_shards()[0]
    middle = str(sum(hash_range(first)) // 2)
    kinesis.split_shard(StreamName=name, ShardToSplit=first["ShardId"], NewStartingHashKey=middle)
    lower, upper = (shard["ShardId"] for shard in open_shards()[:2])
    kinesis.merge_shards(StreamName=name, ShardToMerge=lower, AdjacentShardToMerge=upper)


def subscribe(kinesis, name, shard):
    consumer = kinesis.register_stream_consumer(StreamARN=stream_arn(name), ConsumerName=unique())
    reply = kinesis.subscribe_to_shard(
        ConsumerARN=consumer["Consumer"]["ConsumerARN"],
        ShardId=shard,
        StartingPosition={"Type": "TRIM_HORIZON"},
    )
    for _ in reply["EventStream"]:
        pass


def test_a_stream_is_deleted_and_made_again_while_it_is_used(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    name = unique()
    stored = []

    def put():
        stored.append(kinesis.put_record(StreamName=name, PartitionKey=unique(), Data=b"x" * 9000))

    def read():
        kinesis.get_records(ShardIterator=iterator_of(kinesis, name, shard_id(3)))

    def reshard():
        split_and_merge(kinesis, name)

    def listen():
        subscribe(kinesis, name, shard_id(3))

    # An iterator or a shard of the stream's earlier life is an invalid argument in the next.
    with repeating(put, put, read, reshard, listen, codes=(*GONE, "InvalidArgumentException")):
        for _ in range(15):
            kinesis.create_stream(StreamName=name, ShardCount=4)
            server.advance_clock(61)  # Upkeep joins in.
            goal = len(stored) + 10
            eventually(lambda goal=goal: len(stored) >= goal)
            kinesis.delete_stream(StreamName=name, EnforceConsumerDeletion=True)
    assert list(server.data.rglob("*.log")) == []
    assert " error " not in server.log


def test_a_stop_with_parked_requests_is_clean_and_keeps_what_it_acknowledged(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_bucket().to_table()
    kinesis = pipeline.kinesis
    numbers = itertools.count()
    acknowledged = []

    def put():
        number = next(numbers)
        pipeline.put([event(number)], key=str(number))
        acknowledged.append(number)

    def flush():
        assert server.request("POST", "/_calve/v1/flush", {}).status in (200, 503)

    def reshard():
        split_and_merge(kinesis, pipeline.name)

    def listen():
        subscribe(kinesis, pipeline.name, shard_id(3))

    for _ in range(4):
        with repeating(
            put, put, flush, reshard, listen, codes=["ServiceUnavailable"], errors=CUT_OFF
        ):
            goal = len(acknowledged) + 40
            eventually(lambda goal=goal: len(acknowledged) >= goal)
            server.stop()
        server.start()

    server.calve("flush")
    delivered = pipeline.ids()
    assert len(delivered) == len(set(delivered))
    assert set(acknowledged) <= set(delivered)
    assert sorted(line["id"] for line in pipeline.lines()) == delivered
