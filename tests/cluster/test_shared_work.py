"""Queries and metrics belong to the cluster, whichever node took them in."""

import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from support.athena import Lake, values
from support.server import Cluster, Node, eventually, unique

WRITE_LOCK = int.from_bytes(b"calve")
ENDLESS = "SELECT sum(a.n * b.n % c.n) FROM " + ", ".join(
    f"UNNEST(sequence(1, 9999)) AS {name}(n)" for name in "abc"
)


@pytest.fixture
def pair(tmp_path):
    with Cluster(tmp_path, "--query-concurrency", 1) as running:
        yield running


def lake_on_each_node(pair):
    lakes = [Lake(pair) for _ in pair.nodes]
    for lake, node in zip(lakes, pair.nodes, strict=True):
        lake.athena = Node.client(node, "athena")
    return lakes


def test_a_busy_node_leaves_queries_to_an_idle_one(pair):
    first, second = lake_on_each_node(pair)
    endless = first.start(ENDLESS)
    second.wait(endless, ["RUNNING"])
    assert first.rows("SELECT 1") == [["1"]]
    first.wait(endless, ["RUNNING"])
    second.athena.stop_query_execution(QueryExecutionId=endless)
    assert second.wait(endless)["Status"]["State"] == "CANCELLED"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "kill"])
def test_a_node_that_ends_fails_what_it_ran_and_hands_over_what_it_queued(pair, ending):
    first, second = lake_on_each_node(pair)
    blocking, interrupted = first.start(ENDLESS), second.start(ENDLESS)
    queued = second.start("SELECT 2")
    first.wait(queued, ["QUEUED"])
    pair.others[0].process.send_signal(ending)
    assert "server stopped" in first.wait(interrupted)["Status"]["StateChangeReason"]
    pair.others[0].kill()
    first.athena.stop_query_execution(QueryExecutionId=blocking)
    assert values(first.results(first.wait(queued)))[1] == ["2"]


def test_a_query_that_the_cluster_has_given_up_on_stops(pair):
    first, second = lake_on_each_node(pair)
    first.start(ENDLESS)
    second.start(ENDLESS)
    # As the others do to the queries of a node that has been frozen for a while.
    pair.sql("UPDATE query_executions SET state = 'FAILED'")
    assert first.rows("SELECT 1") == [["1"]]


def test_a_draining_node_starts_no_query_and_still_reads_the_others_metrics(tmp_path):
    with Cluster(tmp_path, size=1) as cluster:
        lake, stream = Lake(cluster), new_stream(cluster)
        (staying,) = cluster.sql("SELECT id FROM nodes")
        flags = [*cluster.flags, "--drain-seconds", 600]
        leaving = Node(tmp_path / "leaving", *flags, env=cluster.extra_env).start()
        try:
            leaving.process.send_signal(signal.SIGTERM)
            eventually(
                lambda: cluster.sql("SELECT id FROM nodes WHERE is_leaving = 0") == [staying]
            )
            lake.athena = leaving.client("athena")
            assert lake.rows("SELECT 1") == [["1"]]
            assert cluster.sql("SELECT node FROM query_executions ORDER BY number")[-1] == staying
            for total in (1, 2, 3):
                put(cluster, stream, 1)
                assert incoming_records(leaving, stream) == total
        finally:
            leaving.kill()


def new_stream(node):
    stream = unique()
    node.client("kinesis").create_stream(StreamName=stream, ShardCount=1)
    return stream


def put(node, stream, count):
    records = [{"Data": b"{}", "PartitionKey": "k"}] * count
    Node.client(node, "kinesis").put_records(StreamName=stream, Records=records)


def incoming_records(node, stream):
    now = datetime.now(UTC)
    points = Node.client(node, "cloudwatch").get_metric_statistics(
        Namespace="AWS/Kinesis",
        MetricName="IncomingRecords",
        Dimensions=[{"Name": "StreamName", "Value": stream}],
        StartTime=now - timedelta(hours=1),
        EndTime=now + timedelta(minutes=2),
        Period=60,
        Statistics=["Sum"],
    )["Datapoints"]
    return sum(point["Sum"] for point in points)


def test_a_node_reads_the_metrics_that_the_others_have_just_recorded(pair):
    stream = new_stream(pair)
    for count, node in zip((2, 3), pair.nodes, strict=True):
        put(node, stream, count)
    assert incoming_records(pair, stream) == 5


def test_routine_metrics_do_not_need_the_clusters_write_lock(pair):
    stream = new_stream(pair)
    put(pair, stream, 1)
    assert incoming_records(pair, stream) == 1
    sleeper = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    with ThreadPoolExecutor(1) as pool:
        pool.submit(pair.sql, f"SELECT pg_advisory_lock({WRITE_LOCK}), pg_sleep(300)")
        try:
            eventually(lambda: pair.sql(f"SELECT 1 {sleeper}"))
            put(pair, stream, 2)
            assert incoming_records(pair, stream) == 3
        finally:
            pair.sql(f"SELECT pg_terminate_backend(pid) {sleeper}")
