"""Pipelines from a Kinesis stream: kinesalite's, and a second Calve's for what that cannot do."""

import itertools
import json
import signal
import time
from datetime import UTC, datetime

import pytest
from botocore.config import Config

from support.cluster import freeze
from support.limits import MIB, slow
from support.network import Peer, forward
from support.server import KEY_ID, REGION, SECRET, SESSION, Server, eventually
from support.sources import Fed, kinesalite, refusal
from support.streams import HASH_KEYS, make_stream, shard_id

HOUR = 3600


def reaching(url, secret=SECRET):
    keys = ["--from-access-key-id", KEY_ID, "--from-secret-access-key", secret]
    return ["--from-endpoint", url, *keys]


class Stream:
    def __init__(self, kinesis, shards=1):
        self.kinesis = kinesis
        self.name = make_stream(kinesis, ShardCount=shards)
        self.arn = self.once_active()["StreamARN"]
        self.flags = reaching(kinesis.meta.endpoint_url)

    def once_active(self):
        def probe():
            found = self.kinesis.describe_stream_summary(StreamName=self.name)
            summary = found["StreamDescriptionSummary"]
            return summary["StreamStatus"] == "ACTIVE" and summary

        return eventually(probe)

    def send(self, ids, **more):
        self.send_raw([(f"key{i % 10}", json.dumps({"id": i, **more})) for i in ids])

    def send_raw(self, records):
        for start in range(0, len(records), 500):
            batch = [{"PartitionKey": key, "Data": data} for key, data in records[start:][:500]]
            reply = self.kinesis.put_records(StreamName=self.name, Records=batch)
            assert reply["FailedRecordCount"] == 0

    def split_then_merge(self, batches):
        """Sends one batch to the first shard, one to its children, and one to theirs."""
        self.send(batches[0])
        self.kinesis.split_shard(
            StreamName=self.name, ShardToSplit=shard_id(0), NewStartingHashKey=str(HASH_KEYS // 2)
        )
        self.once_active()
        self.send(batches[1])
        self.kinesis.merge_shards(
            StreamName=self.name, ShardToMerge=shard_id(1), AdjacentShardToMerge=shard_id(2)
        )
        self.once_active()
        self.send(batches[2])


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    with kinesalite(tmp_path_factory.mktemp("kinesalite")) as (url, _):
        yield SESSION.client(
            "kinesis",
            REGION,
            endpoint_url=url,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=Config(retries={"total_max_attempts": 1}),
        )


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("upstream")) as running:
        yield running


def operation_of(seen):
    return seen.headers["x-amz-target"].split(".")[1]


def test_kinesalite_is_read_exactly_once_across_a_kill(start_server, lite):
    stream = Stream(lite, shards=3)
    stream.send(range(900))
    stream.send_raw([("broken", "{")])
    fed = Fed(start_server(), stream.arn, *stream.flags)
    eventually(lambda: fed.listed()["deliveredRows"] == 900)
    stream.send(range(900, 1000))
    eventually(lambda: fed.listed()["deliveredRows"] == 1000)
    stream.send(range(1000, 2000))
    fed.server.kill()
    fed.server.start()
    assert fed.flushed_ids() == list(range(2000))
    eventually(lambda: fed.listed()["lagMs"] == 0)

    [letter] = fed.letters()
    iterator = lite.get_shard_iterator(
        StreamName=stream.name,
        ShardId=letter["shardId"],
        ShardIteratorType="AT_SEQUENCE_NUMBER",
        StartingSequenceNumber=letter["sequenceNumber"],
    )["ShardIterator"]
    assert lite.get_records(ShardIterator=iterator, Limit=1)["Records"][0]["Data"] == b"{"


def test_starts_and_resuming(server, lite):
    stream = Stream(lite, shards=2)
    stream.send(range(10))
    time.sleep(0.01)
    between = datetime.now(UTC).isoformat()
    stream.send(range(10, 20))
    timed = Fed(server, stream.arn, *stream.flags, "--start", between)
    latest = Fed(server, stream.arn, *stream.flags, "--start", "latest")
    stream.send(range(20, 30))
    assert timed.flushed_ids() == list(range(10, 30))
    timed.run("pipeline", "delete")
    latest.run("pipeline", "delete")
    stream.send(range(30, 40))
    latest.flags = ["--from", stream.arn, *stream.flags]
    latest.create()
    assert latest.flushed_ids() == list(range(20, 40))
    latest.run("pipeline", "delete")


def test_kinesalite_is_followed_through_resharding(server, lite):
    stream = Stream(lite)
    fed = Fed(server, stream.arn, *stream.flags)
    stream.split_then_merge([range(20), range(20, 40), range(40, 60)])
    eventually(lambda: fed.listed()["deliveredRows"] == 60)
    assert fed.flushed_ids() == list(range(60))
    fed.run("pipeline", "delete")


def test_children_follow_their_parents(server, upstream):
    stream = Stream(upstream.client("kinesis"))
    stream.split_then_merge([range(500), range(500, 600), range(600, 700)])
    fed = Fed(server, stream.arn, *stream.flags)
    assert fed.flushed_ids() == list(range(700))
    table, in_order = fed.table(), {}
    for snapshot in table.snapshots():
        ids = table.scan(snapshot_id=snapshot.snapshot_id).to_arrow()["id"].to_pylist()
        in_order |= dict.fromkeys(ids)
    for key in range(10):
        assert [i for i in in_order if i % 10 == key] == list(range(key, 700, 10))
    kinds = [text.split()[0] for shard, text in fed.place().items() if shard != "log"]
    assert kinds == ["ended", "ended", "ended", "after"]
    fed.run("pipeline", "delete")


def test_empty_pages_expired_iterators_and_throttling_lose_nothing(server, upstream):
    stream = Stream(upstream.client("kinesis"))
    stream.send(range(300))
    expired = set()
    faults = ["empty", "empty", None, "expire", "throttle", "throttle", "empty"]

    def answer(seen):
        if operation_of(seen) != "GetRecords":
            status, body, _ = forward(seen, upstream)
            expired.discard(json.loads(body).get("ShardIterator"))
            return status, body
        iterator = json.loads(seen.body)["ShardIterator"]
        fault = faults.pop(0) if faults else None
        if fault == "expire" or iterator in expired:
            expired.add(iterator)
            return 400, {"__type": "ExpiredIteratorException", "message": "Expired."}
        if fault == "throttle":
            return 400, {"__type": "ProvisionedThroughputExceededException", "message": "Rate."}
        if fault == "empty":
            return 200, {"Records": [], "NextShardIterator": iterator, "MillisBehindLatest": 9000}
        return forward(seen, upstream)

    with Peer(answer) as proxy:
        fed = Fed(server, stream.arn, *reaching(proxy.url))
        assert fed.flushed_ids() == list(range(300))
        assert not faults
        assert f"channel {fed.name} is paused" not in server.log
        fed.run("pipeline", "delete")


def test_a_shard_is_read_at_most_five_times_a_second(server, upstream):
    stream = Stream(upstream.client("kinesis"))
    stream.send(range(40), padding="x" * 1000)
    times = []

    def answer(seen):
        status, body, _ = forward(seen, upstream)
        if operation_of(seen) != "GetRecords":
            return status, body
        times.append(time.monotonic())
        page = {"Records": [], "MillisBehindLatest": 1000}
        page["NextShardIterator"] = json.loads(seen.body)["ShardIterator"]
        return status, page if len(times) < 6 else body

    with Peer(answer) as proxy:
        fed = Fed(server, stream.arn, *reaching(proxy.url))
        assert fed.flushed_ids() == list(range(40))
        fed.run("pipeline", "delete")
    assert min(b - a for a, b in itertools.pairwise(times)) > 0.19


@pytest.mark.parametrize(
    "page",
    [
        "[",
        {"Records": 1},
        {"Records": [{"SequenceNumber": "1" * 200, "Data": ""}]},
        {"Records": [{"SequenceNumber": "1", "Data": "?"}]},
    ],
    ids=["body", "records", "sequence", "data"],
)
def test_a_malformed_answer_pauses_the_channel(server, upstream, page):
    stream = Stream(upstream.client("kinesis"))

    def answer(seen):
        return (200, page) if operation_of(seen) == "GetRecords" else forward(seen, upstream)

    with Peer(answer) as proxy:
        fed = Fed(server, stream.arn, *reaching(proxy.url))
        fed.pause_reason("malformed")
        fed.run("pipeline", "delete", "--no-flush")


def test_silence_pauses_the_channel(start_server):
    upstream = start_server()
    stream = Stream(upstream.client("kinesis"))
    fed = Fed(start_server(), stream.arn, *stream.flags)
    freeze(upstream.process)
    try:
        fed.pause_reason("no whole answer came")
    finally:
        upstream.process.send_signal(signal.SIGCONT)
    stream.send(range(10))
    assert fed.ids_once_recovered() == list(range(10))


@slow
def test_a_stream_may_list_10000_shards(start_server):
    stream = Stream(start_server().client("kinesis"), shards=10_000)
    stream.send(range(10))
    server = start_server()
    fed = Fed(server, stream.arn, *stream.flags)
    assert fed.flushed_ids() == list(range(10))
    assert server.peak_memory_bytes() < 256 * MIB
    stream.kinesis.merge_shards(
        StreamName=stream.name, ShardToMerge=shard_id(0), AdjacentShardToMerge=shard_id(1)
    )
    assert "more than 10000 shards" in refusal(server, stream.arn, *stream.flags)


def test_an_outage_past_the_retention_stops_the_channel_and_idleness_does_not(start_server):
    upstream, server = start_server(), start_server()
    stream = Stream(upstream.client("kinesis"))
    stream.send(range(3))
    fed = Fed(server, stream.arn, *stream.flags)

    def pass_time(hours):
        for each in upstream, server:
            each.advance_clock(hours * HOUR)

    for _ in range(2):
        fed.flushed_ids()
        place = fed.place()
        pass_time(13)
        eventually(lambda: fed.place() != place)  # noqa: B023
    server.restart()
    stream.send([3])
    assert fed.flushed_ids() == [0, 1, 2, 3]

    server.stop()
    stream.send([4])
    pass_time(25)
    stream.send([5])
    server.start()
    fed.pause_reason("older than the stream's retention of 24 hours")
    assert fed.ids() == [0, 1, 2, 3]
    fed.run("pipeline", "delete", "--no-flush")
    fed.create("--start", "resume-with-gap")
    assert fed.flushed_ids() == [0, 1, 2, 3, 5]


def test_a_stream_that_is_made_again_stops_the_channel(server, upstream):
    stream = Stream(upstream.client("kinesis"))
    stream.send([1])
    fed = Fed(server, stream.arn, *stream.flags)
    fed.flushed_ids()
    stream.kinesis.delete_stream(StreamName=stream.name)
    fed.pause_reason("ResourceNotFound")
    stream.kinesis.create_stream(StreamName=stream.name, ShardCount=1)
    stream.send([2])
    eventually(lambda: "deleted and made again" in fed.try_flush().stderr)
    fed.run("pipeline", "delete", "--no-flush")
    fed.create()
    assert fed.flushed_ids() == [1, 2]
    fed.run("pipeline", "delete")


def test_keys_come_from_the_settings_or_else_from_the_servers_chain(start_server, upstream):
    stream = Stream(upstream.client("kinesis"))
    stream.send([1])
    server = start_server(env=upstream.env())
    said = refusal(server, stream.arn, *reaching(upstream.url, secret="not-the-secret"))
    assert "InvalidSignature" in said
    assert "not-the-secret" not in said + server.log
    assert Fed(server, stream.arn).flushed_ids() == [1]
