"""Queries and metrics belong to the cluster, whichever node took them in."""

import signal
from datetime import UTC, datetime, timedelta

import pytest

from support.athena import Lake, values
from support.server import Cluster, Node, unique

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


def test_a_node_reads_the_metrics_that_the_others_have_just_recorded(pair):
    stream = unique()
    pair.client("kinesis").create_stream(StreamName=stream, ShardCount=1)
    for count, node in zip((2, 3), pair.nodes, strict=True):
        records = [{"Data": b"{}", "PartitionKey": "k"}] * count
        Node.client(node, "kinesis").put_records(StreamName=stream, Records=records)
    now = datetime.now(UTC)
    points = Node.client(pair, "cloudwatch").get_metric_statistics(
        Namespace="AWS/Kinesis",
        MetricName="IncomingRecords",
        Dimensions=[{"Name": "StreamName", "Value": stream}],
        StartTime=now - timedelta(hours=1),
        EndTime=now + timedelta(minutes=2),
        Period=60,
        Statistics=["Sum"],
    )["Datapoints"]
    assert sum(point["Sum"] for point in points) == 5
