"""`calve status`, and the route behind it."""

import json

import pytest

from support.access import User, allow
from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.server import KEY_ID, SECRET, unique


def pipelines(server, query="", **signing):
    reply = server.request("GET", f"/_calve/v1/status{query}", **signing)
    assert reply.status == 200, reply.body
    return {each["name"]: each for each in reply.json()["pipelines"]}


@pytest.fixture(scope="module")
def lake(server):
    made = Pipeline(server).to_table()
    made.put([event(1), event(2), event(3), b"bad"], key="k")
    made.flush()
    return made


def test_a_pipeline_shows_its_stream_channel_and_table(server, lake):
    shown = pipelines(server, "?minutes=20")[f"{lake.name}-table"]
    stream, channel, table = shown["stream"], shown["channel"], shown["table"]
    assert (shown["state"], stream["arn"]) == ("flowing", lake.stream_arn)
    assert (len(stream["series"]["records"]), sum(stream["series"]["records"])) == (20, 4)
    assert sum(stream["series"]["bytes"]) == 3 * len(json.dumps(event(1))) + len("bad") + 4
    assert 0 < stream["recordsPerSecond"] <= 4
    assert (sum(channel["series"]["rows"]), channel["failedRows"], channel["lagMs"]) == (3, 1, 0)
    files = [task.file for task in lake.table().scan().plan_files()]
    assert (table["name"], table["rows"]) == (f"{lake.name}.{NAMESPACE}.{TABLE}", 3)
    assert (table["files"], table["bytes"]) == (3, sum(each.file_size_in_bytes for each in files))

    [line] = [each for each in server.calve("status").stdout.splitlines() if lake.name in each]
    assert line.split()[:2] == ["flowing", lake.name]
    assert table["name"] in line


def test_streams_and_tables_without_a_channel_are_listed_once(server, lake):
    stream, table = Pipeline(server).name, f"{lake.name}.{NAMESPACE}.{unique()}"
    server.calve("write", table, input='{"id": 1}')
    shown = pipelines(server)
    assert (shown[stream]["state"], shown[table]["table"]["rows"]) == ("unattached", 1)
    assert not {lake.name, f"{lake.name}.{NAMESPACE}.{TABLE}"} & shown.keys()
    assert pipelines(server, "?region=eu-west-1") == {}
    assert "nothing in eu-west-1" in server.calve("status", region="eu-west-1").stdout


def test_a_channel_from_outside_shows_its_source(server):
    source, name = Pipeline(server).stream_arn, unique()
    keys = ("--from-access-key-id", KEY_ID, "--from-secret-access-key", SECRET)
    server.calve("pipeline", "create", name, "--from", source, "--from-endpoint", server.url, *keys)
    assert "stream" not in pipelines(server)[name]
    [line] = [each for each in server.calve("status").stdout.splitlines() if name in each]
    assert line.split()[1] == source


def test_a_caller_sees_only_what_it_may(server, lake):
    name = f"{lake.name}-table"
    user = User(server)
    assert pipelines(server, keys=user.keys) == {}

    rights = [allow("kinesis:DescribeStreamSummary", lake.stream_arn)]
    user.set_policy(*rights)
    [only] = pipelines(server, keys=user.keys).values()
    assert only.keys() == {"name", "state", "stream"}
    assert only["stream"] == {"name": lake.name, "arn": lake.stream_arn}

    rights += [allow("kinesis:DescribeChannel", lake.channel["ChannelARN"])]
    rights += [allow("s3tables:GetTable", f"{lake.warehouse}/*"), allow("cloudwatch:GetMetricData")]
    user.set_policy(*rights)
    shown = pipelines(server, keys=user.keys)[name]
    assert shown["channel"]["failedRows"] == 1
    assert "rows" not in shown["table"]


def test_a_stuck_pipeline_says_why_and_fails_the_check(start_server):
    server = start_server()
    lake = Pipeline(server).to_bucket()
    name = f"{lake.name}-bucket"
    assert pipelines(server)[name]["state"] == "idle"
    lake.role.set_policy(allow("s3:GetObject"))
    lake.put([event(1)])
    assert lake.try_flush().status != 200
    shown = pipelines(server)[name]
    assert (shown["state"], shown["channel"]["target"]) == ("stuck", f"s3://{lake.name}")
    assert shown["channel"]["failedDeliveries"] >= 1
    done = server.calve("status", "--check", check=False)
    assert (done.returncode, done.stderr) == (1, f"calve status: {name} is stuck\n")
    assert "s3:PutObject" in done.stdout

    lake.role.set_policy(allow("s3:*"))
    lake.flush()
    server.restart()
    [after] = json.loads(server.calve("status", "--check", "--json").stdout)["pipelines"]
    assert sum(after["channel"]["series"]["rows"]) == 1


def test_trouble_comes_first_so_that_the_limit_cannot_hide_it(start_server):
    server = start_server()
    first, last = sorted((Pipeline(server).to_bucket() for _ in range(2)), key=lambda p: p.name)
    last.role.set_policy(allow("s3:GetObject"))
    last.put([event(1)])
    assert last.try_flush().status != 200
    assert list(pipelines(server)) == [f"{last.name}-bucket", f"{first.name}-bucket"]
