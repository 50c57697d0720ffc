"""Objects that several nodes write at once."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from support import cluster
from support.faulty_proxy import FaultyProxy
from support.s3 import keys_of, new_bucket, read
from support.server import Cluster, Node


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("nodes")) as running:
        yield running


def outcome(call, **arguments):
    try:
        call(**arguments)
    except ClientError as error:
        return error.response["Error"]["Code"]
    return "done"


def at_once(*jobs):
    with ThreadPoolExecutor(len(jobs)) as threads:
        return [future.result() for future in [threads.submit(job) for job in jobs]]


def test_of_racing_conditional_writes_one_wins(nodes):
    s3 = nodes.client("s3")
    bucket = new_bucket(s3)

    def race(key, tag, **condition):
        def writer(body):
            return lambda: outcome(s3.put_object, Bucket=bucket, Key=key, Body=body, **condition)

        bodies = [f"{tag} {number}".encode() for number in range(6)]
        outcomes = at_once(*map(writer, bodies))
        assert sorted(outcomes) == ["PreconditionFailed"] * 5 + ["done"]
        assert read(s3, bucket, key) == bodies[outcomes.index("done")]

    for key in map(str, range(5)):
        race(key, "first", IfNoneMatch="*")
        race(key, "second", IfMatch=s3.head_object(Bucket=bucket, Key=key)["ETag"])
    kept = nodes.sql(f"SELECT path FROM blobs WHERE state = 'kept' AND path LIKE '%/{bucket}/%'")
    assert len(kept) == 5


def test_a_put_and_the_deletion_of_its_bucket_never_both_succeed(nodes):
    """The put commits on one node while the deletion waits for it on the other."""
    writer, deleter = (Node.client(node, "s3") for node in nodes.nodes)
    bucket = new_bucket(writer)
    nodes.sql(
        "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(1); RETURN NEW; END';"
        "CREATE TRIGGER linger AFTER INSERT ON objects FOR EACH ROW"
        " WHEN (NEW.object_key = 'slow') EXECUTE FUNCTION linger()"
    )
    sleepers = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
    sleepers += " AND wait_event = 'PgSleep'"
    with ThreadPoolExecutor(1) as threads:
        put = threads.submit(writer.put_object, Bucket=bucket, Key="slow", Body=b"contents")
        while not put.done() and not nodes.sql(sleepers):
            pass
        assert outcome(deleter.delete_bucket, Bucket=bucket) == "BucketNotEmpty"
        put.result()
    assert keys_of(deleter, bucket) == ["slow"]


def test_of_two_deployments_that_start_together_on_a_prefix_at_most_one_runs(tmp_path):
    prefix = cluster.Prefix(cluster.shared().store)
    both_found_it_unused = threading.Barrier(2, timeout=60)
    puts = itertools.count()

    def hold_markers(method, _):
        if method == "PUT" and next(puts) < 2:
            both_found_it_unused.wait()

    with FaultyProxy(prefix.store, hold_markers) as proxy:
        flags = prefix.flags(proxy.listener.server_port)
        servers = [Node(tmp_path / name, *flags, env=prefix.env) for name in "ab"]
        for server in servers:
            server.launch()
        for server in servers:
            server.process.stdout.readline()
            server.process.stdout.close()
            server.kill()
    assert any("another Calve deployment" in server.log for server in servers)
    assert len(prefix.keys("deployments/")) == 2
