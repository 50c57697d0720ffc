"""Channels to another server, through a network that fails: nothing is lost or doubled."""

import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.channels import Pipeline, event
from support.faulty_proxy import COMMIT_FAULTS, FaultyProxy, at_random, is_commit
from support.iceberg import Warehouse
from support.readers import rest_catalog
from support.server import KEY_ID, SECRET, eventually, unique

KEYS = ["--access-key-id", KEY_ID, "--secret-access-key", SECRET]


class Gateway:
    """A small server with a pipeline to a table bucket of another, behind a proxy."""

    def __init__(self, server, far, proxy):
        self.server, self.far, self.proxy = server, far, proxy
        place = ["--table-bucket-arn", far.arn, "--remote-endpoint", proxy.url]
        server.calve("destination", "add", "far", *place, *KEYS)

    def create(self):
        flags = ["--destination", "far", "--table", "plant.readings", "--partition", "hour(at)"]
        return self.server.calve("pipeline", "create", "readings", *flags).stdout

    def put(self, rows):
        body = "\n".join(map(json.dumps, rows)).encode()
        assert (
            self.server.request("POST", "/_calve/v1/streams/readings/records", body).status == 200
        )

    def try_flush(self):
        return self.server.request("POST", "/_calve/v1/flush", {}).status == 200

    def letters(self):
        lines = self.server.calve("dlq", "show", "readings").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def correct(self, letters):
        """Asks for a replay, with "at" mended. Returns whether the answer was a success."""
        fixes = [
            {"id": each["id"], "data": json.dumps(event(json.loads(each["data"])["id"]))}
            for each in letters
        ]
        path = "/_calve/v1/channels/readings/dead-letters/replay"
        return self.server.request("POST", path, {"letters": fixes}).status == 200

    def table(self):
        return rest_catalog(self.far.server, self.far.arn).load_table("plant.readings")

    def ids(self):
        return sorted(self.table().scan().to_arrow()["id"].to_pylist())


@pytest.fixture
def gateway(start_server, strict_server):
    with FaultyProxy(strict_server) as proxy:
        yield Gateway(start_server(), Warehouse(strict_server), proxy)


def rows(first, count=10):
    """The last is a dead letter, and every other batch brings a new key."""
    good = [event(first + index, **{f"k{first // 20}": 1}) for index in range(count - 1)]
    return [*good, {"id": first + count - 1, "at": "soon"}]


def test_spoiled_commits_lose_and_double_nothing(gateway):
    gateway.create()
    gateway.proxy.choose = at_random(seed=3, others=0.02)
    for first in range(0, 200, 10):
        gateway.put(rows(first))
        eventually(gateway.try_flush)
    letters = gateway.letters()
    assert len(letters) == 20
    for start in range(0, 20, 5):
        eventually(lambda: gateway.correct(letters[start : start + 5]))  # noqa: B023
    assert set(gateway.proxy.commit_faults) == set(COMMIT_FAULTS)
    assert (gateway.ids(), gateway.letters()) == (list(range(200)), [])
    assert [path for method, path, _ in gateway.proxy.requests if method == "DELETE"] == []
    assert not any("?delete" in path for _, path, _ in gateway.proxy.requests)


@pytest.mark.parametrize("fault", ["drop before", "drop after"])
def test_a_commit_left_in_doubt_is_settled_after_a_crash(gateway, fault):
    def fail_from_the_commit_on(method, path):
        gateway.proxy.is_down = bool(is_commit(method, path))
        return fault if gateway.proxy.is_down else None

    def in_doubt(attempt):
        gateway.proxy.choose = fail_from_the_commit_on
        with ThreadPoolExecutor() as pool:
            pool.submit(attempt)
            eventually(lambda: gateway.proxy.is_down)
            seen = len(gateway.proxy.requests)
            eventually(lambda: len(gateway.proxy.requests) > seen)
            gateway.server.kill()
        gateway.proxy.choose, gateway.proxy.is_down = lambda method, path: None, False
        gateway.server.start()

    gateway.create()
    gateway.put(rows(0))
    in_doubt(gateway.try_flush)
    eventually(gateway.try_flush)
    letters = gateway.letters()
    assert (gateway.ids(), len(letters)) == (list(range(9)), 1)

    in_doubt(lambda: gateway.correct(letters))
    assert gateway.correct(letters)
    assert (gateway.ids(), gateway.letters()) == (list(range(10)), [])


def test_a_commit_that_arrives_late_is_not_doubled(gateway):
    gateway.create()
    gateway.put(rows(0))
    commits = []

    def hold_the_first_commit(method, path):
        if is_commit(method, path):
            commits.append(path)
            if len(commits) == 1:
                eventually(lambda: len(commits) > 1)

    gateway.proxy.choose = hold_the_first_commit
    with ThreadPoolExecutor() as pool:
        pool.submit(gateway.try_flush)
        eventually(lambda: commits)
        gateway.server.kill()
    gateway.server.start()
    eventually(gateway.try_flush)
    assert (gateway.ids(), len(gateway.letters())) == (list(range(9)), 1)


def test_everything_arrives_once_after_an_outage_longer_than_retention(gateway):
    gateway.create()
    gateway.put([event(0)])
    assert gateway.try_flush()
    gateway.proxy.is_down = True
    for hour in range(1, 27):
        gateway.put([event(hour)])
        gateway.server.advance_clock(3600)
    assert not gateway.try_flush()
    assert "PAUSED" in gateway.server.calve("pipeline", "list").stdout
    gateway.server.kill()
    gateway.server.start()
    gateway.server.advance_clock(3600)
    time.sleep(1.5)  # For retention to have its turn.
    gateway.proxy.is_down = False
    eventually(gateway.try_flush)
    assert gateway.ids() == list(range(27))


def test_a_pipeline_can_be_made_while_its_destination_is_down(gateway):
    gateway.proxy.is_down = True
    assert "cannot be reached yet" in gateway.create()
    gateway.put([event(1)])
    gateway.proxy.is_down = False
    eventually(gateway.try_flush)
    assert gateway.ids() == [1]


def test_a_silent_destination_holds_up_neither_other_channels_nor_a_stop(gateway):
    server, released = gateway.server, threading.Event()
    names = [f"remote{number}" for number in range(min(os.cpu_count() + 1, 12))]
    for name in names:
        server.calve("pipeline", "create", name, "--destination", "far", "--freshness", 1)
    local = Pipeline(server).to_table()
    gateway.proxy.choose = lambda *_: released.wait() and "drop before"
    try:
        for name in names:
            server.calve("put", name, input='{"id":1}')
        time.sleep(1.5)
        local.put([event(1)])
        server.calve("flush", local.channel["ChannelName"], timeout=45)
        server.stop()
    finally:
        released.set()


def test_a_remote_bucket_gets_each_record_once(start_server, strict_server):
    far, bucket = strict_server.client("s3"), unique()
    far.create_bucket(Bucket=bucket)
    pipe = Pipeline(start_server())
    pipe.server.client("iam").put_role_policy(
        RoleName=pipe.role.name,
        PolicyName="far",
        PolicyDocument=json.dumps(
            {"Statement": {"Effect": "Allow", "Action": "calve:UseDestination", "Resource": "*"}}
        ),
    )
    dice = random.Random(1)
    with FaultyProxy(strict_server, lambda *_: dice.choice(["drop after", "503", None])) as proxy:
        place = ["--bucket", bucket, "--remote-endpoint", proxy.url, "--region", "us-east-1"]
        pipe.server.calve("destination", "add", "far", *place, *KEYS)
        storage = {"BucketARN": f"arn:aws:s3:::{bucket}"}
        pipe.to_bucket(storage=storage, Tags={"calve:destination": "far"})
        for number in range(5):
            pipe.put([event(number), b"bad"])
            eventually(lambda: pipe.try_flush().status == 200)
    keys = [each["Key"] for each in far.list_objects_v2(Bucket=bucket)["Contents"]]
    bodies = [far.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys]
    assert sorted(json.loads(body)["id"] for body in bodies) == list(range(5))
    assert len(pipe.dead_letters()) == 5


def test_a_role_needs_the_right_to_use_a_destination(gateway):
    pipe = Pipeline(gateway.server)
    pipe.to_table(table={"TableBucketARN": gateway.far.arn}, Tags={"calve:destination": "far"})
    assert "calve:UseDestination" in pipe.describe()["ChannelStatusReason"]
    assert gateway.proxy.requests == []
