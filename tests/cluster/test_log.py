"""Streams on two nodes. The first reaches the store through a proxy that can hold its uploads."""

import itertools
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support import cluster
from support.access import deny, policy
from support.channels import Pipeline, event
from support.errors import refused
from support.faulty_proxy import FaultyProxy
from support.revocation import check_that_changes_hold_at_once
from support.server import Node, eventually
from support.streams import (
    HASH_KEYS,
    data_of,
    drain,
    iterator_of,
    list_shards,
    make_stream,
    next_with_records,
    read_stream,
    register,
    shard_id,
    stream_arn,
    subscribe,
)

HOUR = 3600
WINDOW_MS = 10


class Pair:
    def __init__(self, folder, proxy):
        self.backing = cluster.shared().new_backing()
        self.sql = self.backing.database.sql
        self.proxy = proxy
        self.nodes = [
            Node(folder / name, *flags, "--put-window", WINDOW_MS, env=self.backing.env)
            for name, flags in [
                ("a", self.backing.flags(store_port=proxy.listener.server_port)),
                ("b", self.backing.flags()),
            ]
        ]
        self.a, self.b = self.nodes
        self.b.clock_file = self.a.clock_file

    def requests(self, method):
        """How many the first node has made for the log's objects."""
        return sum(seen[0] == method and "/log/" in seen[1] for seen in self.proxy.requests)

    @contextmanager
    def held(self, call):
        """Starts the call, and holds its upload back until the end of the block."""
        arrived, released = threading.Event(), threading.Event()

        def hold(method, path):
            if method == "PUT" and "/log/" in path and not arrived.is_set():
                arrived.set()
                released.wait(120)

        self.proxy.choose = hold
        with ThreadPoolExecutor() as pool:
            future = pool.submit(call)
            try:
                assert arrived.wait(60), future
                yield future
            finally:
                released.set()

    def chunks(self, name):
        """The object, offset and size of each."""
        rows = self.sql(
            "SELECT object, object_offset, size_bytes FROM record_chunks"
            f" JOIN streams ON id = log_id WHERE name = '{name}' ORDER BY end_position"
        )
        return [(path, int(offset), int(size)) for path, offset, size in rows]

    def key_of(self, path):
        return f"{self.backing.prefix.name}/{path}"

    def state_of(self, path):
        rows = self.sql(f"SELECT state FROM blobs WHERE path = '{path}'")
        return rows[0][0] if rows else None

    def is_stored(self, path):
        return self.key_of(path) in self.backing.prefix.keys("log/")

    def advance_until(self, seconds, probe):
        """In case upkeep has just been, the clock then goes on by a minute with each look."""
        self.a.advance_clock(seconds)
        return eventually(lambda: probe() or self.a.advance_clock(60) or time.sleep(0.3))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with FaultyProxy(cluster.shared().store) as proxy:
        made = Pair(tmp_path_factory.mktemp("log"), proxy)
        with made.a, made.b:
            yield made


@pytest.fixture(scope="module")
def a(pair):
    return pair.a.client("kinesis", max_pool_connections=50)


@pytest.fixture(scope="module")
def b(pair):
    return pair.b.client("kinesis")


def put(kinesis, name, data, key="k"):
    return kinesis.put_record(StreamName=name, PartitionKey=key, Data=data)


def post(node, name, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return node.request("POST", f"/_calve/v1/streams/{name}/records", body, headers)


def test_each_node_sees_at_once_what_the_other_has_acknowledged(a, b):
    name = make_stream(a, ShardCount=1)
    iterator = iterator_of(b, name)
    for number, (writer, reader) in enumerate([(a, b), (b, a)] * 5):
        stored = put(writer, name, b"%d" % number)
        assert drain(reader, iterator_of(reader, name, kind="LATEST")) == []
        page = reader.get_records(ShardIterator=iterator)
        assert [each["SequenceNumber"] for each in page["Records"]] == [stored["SequenceNumber"]]
        iterator = page["NextShardIterator"]


def test_resharding_races_puts_on_both_nodes(pair, a, b):
    name = make_stream(a, ShardCount=2)
    path = f"/_calve/v1/streams/{name}/records"
    acknowledged, followed, ends = {}, [], {}
    is_over = threading.Event()

    def produce(producer):
        """Its keys go through the nodes in turn, so their order has to hold across them."""
        for turn in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
            records = [
                {"PartitionKey": f"{producer}-{key}", "Data": b"%d" % turn} for key in range(8)
            ]
            reply = (a, b)[(producer + turn) % 2].put_records(StreamName=name, Records=records)
            for record, placed in zip(records, reply["Records"], strict=True):
                acknowledged[placed["SequenceNumber"]] = record | placed

    def follow():
        query = "from=oldest"
        for node in itertools.cycle(pair.nodes):
            is_last = all(producer.done() for producer in producers)
            page = node.request("GET", f"{path}?{query}").json()
            followed.extend(record["sequenceNumber"] for record in page["records"])
            query = f"cursor={page['cursor']}"
            if is_last and not page["records"]:
                return

    with ThreadPoolExecutor(5) as pool:
        producers = [pool.submit(produce, number) for number in range(4)]
        follower = pool.submit(follow)
        try:
            for kinesis, count in zip(itertools.cycle([a, b]), [4, 3, 2, 1, 2, 3]):
                goal = len(acknowledged) + 64
                eventually(lambda goal=goal: len(acknowledged) >= goal)
                kinesis.update_shard_count(
                    StreamName=name, TargetShardCount=count, ScalingType="UNIFORM_SCALING"
                )
                for shard in list_shards(kinesis, name):
                    if end := shard["SequenceNumberRange"].get("EndingSequenceNumber"):
                        assert ends.setdefault(shard["ShardId"], end) == end
        finally:
            is_over.set()
        for future in [*producers, follower]:
            future.result()

    stored = read_stream(b, name)
    assert followed == sorted(acknowledged)
    assert sorted(record["SequenceNumber"] for record in stored) == followed
    turns = defaultdict(list)
    for record in stored:
        assert acknowledged[record["SequenceNumber"]].items() <= record.items()
        assert record["SequenceNumber"] < ends.get(record["ShardId"], "9")
        turns[record["PartitionKey"]].append(int(record["Data"]))
    assert all(each == list(range(len(each))) for each in turns.values())


def test_a_put_whose_shard_closes_on_another_node_goes_to_the_child(pair, a, b):
    name = make_stream(a, ShardCount=1)
    record = {"PartitionKey": "k", "Data": b"late", "ExplicitHashKey": str(HASH_KEYS - 1)}
    with pair.held(lambda: a.put_record(StreamName=name, **record)) as late:
        b.split_shard(StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey="5")
    assert late.result()["ShardId"] == shard_id(2)
    assert [(each["ShardId"], each["Data"]) for each in read_stream(b, name)] == [
        (shard_id(2), b"late")
    ]


def test_a_put_follows_deletion_and_settings_on_another_node(pair, a, b):
    name = make_stream(a, ShardCount=1)
    with pair.held(lambda: put(a, name, b"new")) as late:
        b.delete_stream(StreamName=name)
        b.create_stream(StreamName=name, ShardCount=1, MaxRecordSizeInKiB=2048)
    number = late.result()["SequenceNumber"]
    assert [each["SequenceNumber"] for each in read_stream(b, name)] == [number]

    with pair.held(lambda: put(a, name, bytes(2**20 + 1))) as late:
        b.update_max_record_size(StreamARN=stream_arn(name), MaxRecordSizeInKiB=1024)
    with refused("ValidationException", "1048576"):
        late.result()

    with pair.held(lambda: put(a, name, b"lost")) as late:
        b.delete_stream(StreamName=name)
    with refused("ResourceNotFoundException"):
        late.result()


def test_a_change_of_access_holds_at_once_on_a_node_that_takes_puts(pair):
    check_that_changes_hold_at_once(changer=pair.b, taker=pair.a)


def test_a_repeat_that_overtakes_its_first_put_is_stored_once(pair, a, b):
    name = make_stream(a)
    with pair.held(lambda: post(pair.a, name, b'{"n":1}', "key")) as first:
        assert post(pair.b, name, b'{"n":1}', "key").json()["repeated"] is False
    assert first.result().status == 429
    assert post(pair.a, name, b'{"n":1}', "key").json()["repeated"] is True
    assert post(pair.b, name, b'{"n":2}', "key").status == 409

    with pair.held(lambda: post(pair.a, name, b'{"n":3}', "other")) as undisputed:
        b.increase_stream_retention_period(StreamName=name, RetentionPeriodHours=48)
    assert undisputed.result().status == 200
    assert sorted(data_of(read_stream(b, name))) == [b'{"n":1}', b'{"n":3}']


def test_later_windows_upload_at_once_and_commit_in_order(pair, a, b):
    name = make_stream(a, ShardCount=1)
    with ThreadPoolExecutor() as pool:
        with pair.held(lambda: put(a, name, b"first")) as first:
            uploads = pair.requests("PUT")
            second = pool.submit(put, a, name, b"second")
            eventually(lambda: pair.requests("PUT") > uploads)
            put(b, name, b"elsewhere")
            assert data_of(read_stream(a, name)) == [b"elsewhere"]
        assert first.result()["SequenceNumber"] < second.result()["SequenceNumber"]
    assert data_of(read_stream(b, name)) == [b"elsewhere", b"first", b"second"]


def test_a_put_fails_for_now_while_the_store_refuses(pair, a, b):
    name = make_stream(a, ShardCount=1)
    pair.proxy.choose = lambda method, path: "403"
    with pytest.raises(a.exceptions.ClientError) as caught:
        put(a, name, b"refused")
    pair.proxy.choose = lambda method, path: None
    assert caught.value.response["ResponseMetadata"]["HTTPStatusCode"] >= 500
    put(a, name, b"taken")
    assert data_of(read_stream(b, name)) == [b"taken"]


def test_a_window_that_fails_to_commit_leaves_no_trace_of_its_end(pair, tmp_path):
    flags = [*pair.backing.flags(), "--put-window", 1000]
    with Node(tmp_path, *flags, env=pair.backing.env) as node, ThreadPoolExecutor() as pool:
        kinesis = node.client("kinesis")
        name = make_stream(kinesis, ShardCount=1)
        records = [{"PartitionKey": "k", "Data": bytes(600_000)}] * 2

        def fail_two_chunks_together():
            failures = node.log.count("could not be stored")
            with pytest.raises(kinesis.exceptions.ClientError):
                put(kinesis, name, b"opens the window")
            puts = [
                pool.submit(kinesis.put_records, StreamName=name, Records=records) for _ in "ab"
            ]
            assert all(each.exception() for each in puts)
            return node.log.count("could not be stored") == failures + 2

        put(kinesis, name, b"stored")
        pair.sql("ALTER TABLE record_chunks ADD CONSTRAINT refusal CHECK (false) NOT VALID")
        try:
            eventually(fail_two_chunks_together)
        finally:
            pair.sql("ALTER TABLE record_chunks DROP CONSTRAINT refusal")
        assert data_of(read_stream(kinesis, name)) == [b"stored"]


def test_subscriptions_hold_across_nodes(pair, a, b):
    name = make_stream(a, ShardCount=1)
    consumer = register(a, name)
    first = subscribe(a, consumer, "LATEST")
    put(b, name, b"told")
    assert data_of(next_with_records(first)["Records"]) == [b"told"]

    cut = pair.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND state = 'idle'"
    )
    assert len(cut) >= 4
    put(b, name, b"untold")  # Before the first node listens again.
    assert data_of(next_with_records(first)["Records"]) == [b"untold"]

    second = subscribe(b, consumer, "LATEST")
    with refused("ResourceInUseException", "Another active subscription"):
        list(first)
    a.deregister_stream_consumer(ConsumerARN=consumer)
    with refused("ResourceNotFoundException", "Consumer"):
        list(second)


def test_the_tail_comes_from_the_cache(pair, a, b):
    name = make_stream(a, ShardCount=1)
    put(b, name, b"fetched")
    fetches = pair.requests("GET")
    assert data_of(read_stream(a, name)) == [b"fetched"]
    put(a, name, b"kept")
    assert data_of(read_stream(a, name)) == [b"fetched", b"kept"]
    assert pair.requests("GET") == fetches + 1


def test_damage_is_named_and_never_skipped(pair, a, b):
    name = make_stream(b, ShardCount=1)
    for data in (b"before", b"damaged", b"after"):
        put(b, name, data)
    path = pair.chunks(name)[1][0]
    store, place = cluster.shared().store.client, {"Bucket": cluster.BUCKET}
    place["Key"] = pair.key_of(path)
    sound = store.get_object(**place)["Body"].read()
    store.put_object(**place, Body=sound.replace(b"damaged", b"damagex"))

    page = a.get_records(ShardIterator=iterator_of(a, name))
    assert data_of(page["Records"]) == [b"before"]
    with refused("InternalFailureException", path):
        a.get_records(ShardIterator=page["NextShardIterator"])
    store.put_object(**place, Body=sound)
    assert data_of(drain(a, page["NextShardIterator"])) == [b"damaged", b"after"]


def test_small_chunks_are_merged_under_a_reader(pair, a, b):
    name = make_stream(b, ShardCount=2)
    for number in range(40):
        put(b, name, b"%d" % number, key=f"key{number % 5}")
    stored = read_stream(b, name)
    shard = stored[0]["ShardId"]
    page = b.get_records(ShardIterator=iterator_of(b, name, shard), Limit=3)

    pair.a.advance_clock(10)
    eventually(lambda: len(pair.chunks(name)) < 10)
    fetches = pair.requests("GET")
    assert read_stream(a, name) == stored
    assert pair.requests("GET") - fetches < 10
    rest = drain(a, page["NextShardIterator"])
    assert data_of(page["Records"] + rest) == [
        each["Data"] for each in stored if each["ShardId"] == shard
    ]


def test_an_object_that_was_swept_cannot_commit(pair, a, b):
    name = make_stream(a, ShardCount=1)
    with pair.held(lambda: put(a, name, b"swept")) as late:
        path = next(seen[1] for seen in reversed(pair.proxy.requests) if seen[0] == "PUT")
        path = path[path.index("log/") :]
        assert pair.state_of(path) == "uploading"
        pair.advance_until(HOUR, lambda: pair.state_of(path) != "uploading")
    with pytest.raises(a.exceptions.ClientError):
        late.result()
    put(a, name, b"again")
    assert data_of(read_stream(b, name)) == [b"again"]


def test_streams_share_an_object_which_goes_when_none_needs_it(pair, a, b):
    short, long = make_stream(a, ShardCount=1), make_stream(a, ShardCount=1)
    b.increase_stream_retention_period(StreamName=long, RetentionPeriodHours=48)

    def put_together():
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: put(a, name, b"x"), [short, long] * 4))
        objects = [{chunk[0] for chunk in pair.chunks(name)} for name in (short, long)]
        return set.intersection(*objects)

    started, uploads = time.monotonic(), pair.requests("PUT")
    eventually(put_together)
    assert pair.requests("PUT") - uploads <= 1 + (time.monotonic() - started) * 1000 / WINDOW_MS
    stored = read_stream(b, long)
    objects = [chunk[0] for chunk in pair.chunks(long)]

    pair.advance_until(25 * HOUR, lambda: not pair.chunks(short))
    assert {pair.state_of(path) for path in objects} == {"kept"}
    assert read_stream(a, long) == stored
    pair.advance_until(24 * HOUR, lambda: not pair.chunks(long))
    pair.advance_until(HOUR, lambda: not any(map(pair.is_stored, objects)))


def test_retention_follows_channels_on_either_node(pair, b):
    """There are several, so that some run on the node that does not do retention."""
    pipelines = [Pipeline(pair.a).to_bucket(freshness=1) for _ in range(4)]
    for pipeline in pipelines:
        pipeline.put([event(1)])
        pipeline.flush()
        no_writes = deny("s3:PutObject", f"arn:aws:s3:::{pipeline.name}/*", Principal="*")
        pipeline.s3.put_bucket_policy(Bucket=pipeline.name, Policy=policy(no_writes))
        pipeline.put([event(2)])

    def counts():
        return [len(pair.chunks(pipeline.name)) for pipeline in pipelines]

    pair.advance_until(25 * HOUR, lambda: max(counts()) < 2)
    assert counts() == [1] * 4
    for pipeline in pipelines:
        pipeline.s3.delete_bucket_policy(Bucket=pipeline.name)
        eventually(lambda pipeline=pipeline: pipeline.try_flush().status == 200)
        assert sorted(line["id"] for line in pipeline.lines()) == [1, 2]
    pair.advance_until(60, lambda: counts() == [0] * 4)


def test_a_stopping_node_answers_its_puts(pair, a, b):
    name = make_stream(a, ShardCount=1)
    with ThreadPoolExecutor() as pool:
        with pair.held(lambda: put(a, name, b"last")) as late:
            b.split_shard(StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey="5")
            stopped = pool.submit(pair.a.stop)
            eventually(lambda: "topping" in pair.a.log)
        stopped.result()
    assert late.result()["ShardId"] == shard_id(2)
    assert data_of(read_stream(b, name)) == [b"last"]
    pair.a.start()
