"""CloudWatch's metrics, in each protocol that SDKs speak, and Prometheus's text."""

import base64
import os
from datetime import UTC, datetime, timedelta

import pytest

from support.channels import Pipeline, event
from support.errors import refused
from support.server import KEY_ID, SECRET, eventually, unique

MINUTE = timedelta(minutes=1)
HOUR = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=2)
WINDOW = {"StartTime": HOUR, "EndTime": HOUR + 60 * MINUTE}
FIGURES = ["SampleCount", "Sum", "Minimum", "Maximum", "Average"]
CONTENT_TYPES = {
    "query": "text/xml",
    "json": "application/x-amz-json-1.0",
    "smithy-rpc-v2-cbor": "application/cbor",
}


@pytest.fixture(scope="module", params=CONTENT_TYPES)
def cloudwatch(server, request):
    def chosen(model):
        return request.param if model.service_name == "cloudwatch" else model.protocol

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("botocore.model.ServiceModel.resolved_protocol", property(chosen))
        client = server.client("cloudwatch")
        headers = client.list_metrics()["ResponseMetadata"]["HTTPHeaders"]
        assert headers["content-type"] == CONTENT_TYPES[request.param]
        yield client


def dimensions(**values):
    return [{"Name": name, "Value": value} for name, value in values.items()]


def statistics(cloudwatch, space, period, **query):
    query = {"MetricName": "m", "Statistics": FIGURES} | WINDOW | query
    points = cloudwatch.get_metric_statistics(Namespace=space, Period=period, **query)["Datapoints"]
    return {(p["Timestamp"] - HOUR) // MINUTE: [p[name] for name in FIGURES] for p in points}


def test_figures_add_up_by_period(server, cloudwatch):
    space, both = unique(), dimensions(a="<1> & é", b="2")
    summary = {"SampleCount": 2, "Sum": 30, "Minimum": 10, "Maximum": 20}
    data = [
        {"Timestamp": HOUR, "Value": 1.5},
        {"Timestamp": HOUR + timedelta(seconds=59), "Values": [-1, 2], "Counts": [2, 1]},
        {"Timestamp": HOUR + 3 * MINUTE, "StatisticValues": summary},
        {"Timestamp": HOUR + 60 * MINUTE, "Value": 99},
    ]
    shared = {"MetricName": "m", "Dimensions": both, "Unit": "Bytes"}
    cloudwatch.put_metric_data(Namespace=space, MetricData=[datum | shared for datum in data])

    by_minute = {0: [4, 1.5, -1, 2, 0.375], 3: [2, 30, 10, 20, 15]}
    assert statistics(cloudwatch, space, 60, Dimensions=both[::-1]) == by_minute
    assert statistics(cloudwatch, space, 300, Dimensions=both) == {0: [6, 31.5, -1, 20, 5.25]}
    assert statistics(cloudwatch, space, 60, Dimensions=both[:1]) == {}
    assert statistics(cloudwatch, space, 60, Dimensions=both, Unit="Count") == {}
    assert statistics(server.client("cloudwatch", "eu-west-1"), space, 60, Dimensions=both) == {}


def test_metrics_are_listed_by_filter_and_in_pages(cloudwatch):
    space = unique()
    data = [
        {"MetricName": "m", "Dimensions": dimensions(n=str(n), odd=str(n % 2)), "Value": n}
        for n in range(600)
    ]
    data += [
        {"MetricName": "bare", "Dimensions": [], "Value": 1, "Unit": u} for u in ("Count", "Bits")
    ]
    cloudwatch.put_metric_data(Namespace=space, MetricData=data)  # Large enough to be gzipped.

    def listed(**query):
        pages = cloudwatch.get_paginator("list_metrics").paginate(Namespace=space, **query)
        return [page["Metrics"] for page in pages]

    assert [len(page) for page in listed()] == [500, 101]
    assert listed(MetricName="bare") == [
        [{"Namespace": space, "MetricName": "bare", "Dimensions": []}]
    ]
    assert len(listed(Dimensions=[{"Name": "n"}, {"Name": "odd", "Value": "1"}])[0]) == 300


def test_metric_data_comes_in_pages(cloudwatch):
    space = unique()
    data = [{"MetricName": "m", "Timestamp": HOUR + n * MINUTE, "Value": n} for n in range(4)]
    cloudwatch.put_metric_data(Namespace=space, MetricData=data)
    metric = {"Namespace": space, "MetricName": "m"}
    queries = [
        {"Id": "each", "MetricStat": {"Metric": metric, "Period": 60, "Stat": "Maximum"}},
        {"Id": "pairs", "MetricStat": {"Metric": metric, "Period": 120, "Stat": "Sum"}},
    ]
    paginator = cloudwatch.get_paginator("get_metric_data")
    pages = [
        p["MetricDataResults"]
        for p in paginator.paginate(MetricDataQueries=queries, MaxDatapoints=5, **WINDOW)
    ]
    assert [[(r["Values"], r["StatusCode"]) for r in page] for page in pages] == [
        [([3, 2, 1, 0], "Complete"), ([5], "PartialData")],
        [([], "Complete"), ([1], "Complete")],
    ]
    rising = cloudwatch.get_metric_data(
        MetricDataQueries=queries, ScanBy="TimestampAscending", **WINDOW
    )
    assert rising["MetricDataResults"][1]["Timestamps"] == [HOUR, HOUR + 2 * MINUTE]


def test_refusals_name_the_cause_and_store_nothing(cloudwatch):
    space, good = unique(), {"MetricName": "m", "Value": 1}
    for bad, code, cause in [
        ({"Values": [1]}, "InvalidParameterCombination", "exactly one"),
        ({"Value": 1e200}, "InvalidParameterValue", "MetricData.member.2"),
        ({"Timestamp": HOUR - timedelta(days=15)}, "InvalidParameterValue", "two weeks"),
        ({"Dimensions": dimensions(a="1") * 2}, "InvalidParameterValue", "twice"),
        ({"Unit": "Furlongs"}, "ValidationError", "Furlongs"),
        ({"StorageResolution": 1}, "UnsupportedOperationException", "StorageResolution"),
    ]:
        with refused(code, cause, 400):
            cloudwatch.put_metric_data(Namespace=space, MetricData=[good, good | bad])
    assert cloudwatch.list_metrics(Namespace=space)["Metrics"] == []
    with pytest.raises(cloudwatch.exceptions.InvalidParameterValueException):
        cloudwatch.put_metric_data(Namespace="AWS/Kinesis", MetricData=[good])
    with refused("InvalidParameterValue", "multiple of 60"):
        statistics(cloudwatch, space, 90)
    with refused("InvalidParameterCombination", "1440"):
        statistics(cloudwatch, space, 1)
    with refused("UnsupportedOperationException", "metric math"):
        cloudwatch.get_metric_data(MetricDataQueries=[{"Id": "e", "Expression": "1"}], **WINDOW)
    with refused("InvalidAction", "DescribeAlarms"):
        cloudwatch.describe_alarms()


@pytest.mark.parametrize(
    "form",
    [
        "Dimensions.member.2.Name=a",
        "Namespace=a&Namespace.b=c",
        "Dimensions=x",
        "a" + ".a" * 99 + "=1",
        "Namespace=%FF",
    ],
)
def test_malformed_forms_are_refused(server, form):
    reply = server.request("POST", "/", f"Action=ListMetrics&{form}".encode(), service="monitoring")
    assert (reply.status, b"<Code>MalformedInput</Code>" in reply.body) == (400, True)


def test_history_survives_a_kill_then_folds_into_hours_and_expires(start_server):
    server = start_server()
    data = [{"MetricName": "m", "Timestamp": HOUR + n * MINUTE, "Value": n} for n in (0, 1, 59)]
    server.client("cloudwatch").put_metric_data(Namespace="app", MetricData=data)
    server.kill()

    def history():
        return statistics(server.client("cloudwatch"), "app", 60)

    server.start()
    assert list(history()) == [0, 1, 59]
    for days, expected in (4, {0: [3, 60, 0, 59, 20]}), (60, {}):
        server.advance_clock(days * 86400)
        server.restart()
        eventually(lambda: history() == expected)  # noqa: B023


def test_metrics_that_differ_only_in_the_last_of_the_longest_dimensions(server):
    cloudwatch, now = server.client("cloudwatch"), datetime.now(UTC)
    shared = [{"Name": f"d{n:02}", "Value": os.urandom(512).hex()} for n in range(29)]
    space, span = unique(), timedelta(minutes=10)
    for value in (1, 2):
        last = {"Name": "last", "Value": str(value)}
        metric = {"MetricName": "m", "Dimensions": [*shared, last]}
        cloudwatch.put_metric_data(Namespace=space, MetricData=[metric | {"Value": value}])
        window = {"StartTime": now - span, "EndTime": now + span, "Period": 1200}
        got = cloudwatch.get_metric_statistics(
            Namespace=space, Statistics=["Sum"], **metric, **window
        )
        assert [point["Sum"] for point in got["Datapoints"]] == [value]


def scrape(server, secret=SECRET):
    basic = base64.b64encode(f"{KEY_ID}:{secret}".encode()).decode()
    return server.request(
        "GET", "/_calve/metrics", headers={"Authorization": f"Basic {basic}"}, service=None
    )


def samples(server):
    lines = scrape(server).body.decode().splitlines()
    return {
        name: float(value)
        for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")
    }


def test_prometheus_needs_a_key_and_shows_free_disk(server):
    assert server.request("GET", "/_calve/metrics", service=None).status in (401, 403)
    assert scrape(server, "wrong").status in (401, 403)
    assert scrape(server).headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert samples(server)["calve_disk_free_bytes"] > 0


def test_a_stream_s_metrics_reach_both_and_survive_a_restart(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    kinesis.create_stream(StreamName="s", ShardCount=1)
    kinesis.get_waiter("stream_exists").wait(StreamName="s")
    kinesis.put_records(StreamName="s", Records=[{"Data": b"x", "PartitionKey": "k"}] * 3)
    name = 'calve_kinesis_incoming_records_total{region="us-east-1",stream_name="s"}'
    assert samples(server)[name] == 3
    points = statistics(
        server.restart().client("cloudwatch"),
        "AWS/Kinesis",
        86400,
        MetricName="IncomingRecords",
        Dimensions=dimensions(StreamName="s"),
        EndTime=HOUR + timedelta(days=1),
    )
    assert points[0][FIGURES.index("Sum")] == 3


def test_a_channel_s_lag_and_last_commit_show_while_it_exists(server):
    pipeline = Pipeline(server).to_table()
    pipeline.put([event(1)])
    pipeline.flush()

    def shown():
        channel_id = pipeline.channel["ChannelId"]
        return {name.split("{")[0] for name in samples(server) if channel_id in name}

    prefix = "calve_kinesis_delivery_to_iceberg_"
    wanted = {"data_freshness_seconds", "last_commit_age_seconds", "successful_row_count_total"}
    eventually(lambda: shown() >= {prefix + name for name in wanted})
    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    eventually(lambda: not shown())
