"""Reading logs through the CloudWatch Logs API."""

import subprocess

import pytest

from support.errors import refused
from support.paths import driver
from support.server import Server, eventually

GROUP = "/aws/kinesis/channel"
LINES = [f"batch {n} {'failed: AccessDenied' if n % 10 == 0 else 'delivered'}" for n in range(250)]
STREAM = {"logGroupName": GROUP, "logStreamName": "first"}


def server_with_logs(folder):
    server = Server(folder).start()
    server.stop()
    for stream, lines in ("first", LINES), ("second", ['café "quoted"']):
        command = [driver("append_log"), server.metadata, GROUP, stream, *lines]
        subprocess.run(command, check=True)
    return server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with server_with_logs(tmp_path_factory.mktemp("logs")) as running:
        yield running


@pytest.fixture(scope="module")
def logs(server):
    return server.client("logs")


def messages(reply):
    return [event["message"] for event in reply["events"]]


def test_groups_and_streams_are_described(server, logs):
    (group,) = logs.describe_log_groups(logGroupNamePrefix="/aws/kin")["logGroups"]
    assert group["logGroupName"] == GROUP
    assert server.client("logs", "eu-west-1").describe_log_groups()["logGroups"] == []
    pages = logs.get_paginator("describe_log_streams").paginate(
        logGroupIdentifier=group["logGroupArn"], orderBy="LastEventTime", descending=True, limit=1
    )
    assert [[s["logStreamName"] for s in page["logStreams"]] for page in pages] == [
        ["second"],
        ["first"],
    ]


@pytest.mark.parametrize(
    ("from_head", "onward"), [(True, "nextForwardToken"), (False, "nextBackwardToken")]
)
def test_events_page_both_ways_until_the_token_repeats(logs, from_head, onward):
    reply = logs.get_log_events(**STREAM, startFromHead=from_head, limit=100)
    pages = []
    while reply["events"]:
        pages.append(messages(reply))
        token = reply[onward]
        reply = logs.get_log_events(**STREAM, nextToken=token, limit=100)
    assert reply[onward] == token
    assert [len(page) for page in pages] == [100, 100, 50]
    assert [line for page in (pages if from_head else pages[::-1]) for line in page] == LINES


def test_events_are_chosen_by_time(logs):
    first = logs.get_log_events(**STREAM)["events"][0]["timestamp"]
    assert messages(logs.get_log_events(**STREAM, startTime=first)) == LINES
    assert messages(logs.get_log_events(**STREAM, endTime=first)) == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"filterPattern": "AccessDenied batch"}, LINES[::10]),
        ({"filterPattern": '"batch 20" -delivered'}, [LINES[20], LINES[200]]),
        ({"filterPattern": "?249 ?café"}, [LINES[249], 'café "quoted"']),
        ({"logStreamNamePrefix": "sec"}, ['café "quoted"']),
        ({"logStreamNames": ["first"]}, LINES),
    ],
)
def test_events_are_filtered(logs, query, expected):
    pages = logs.get_paginator("filter_log_events").paginate(logGroupName=GROUP, limit=20, **query)
    assert [line for page in pages for line in messages(page)] == expected


def test_groups_and_streams_are_made_and_deleted(logs):
    where = {"logGroupName": "own", "logStreamName": "s"}
    with refused("ResourceNotFoundException", "group own"):
        logs.create_log_stream(**where)
    logs.create_log_group(logGroupName="own")
    with refused("ResourceNotFoundException", "stream s"):
        logs.get_log_events(**where)
    logs.create_log_stream(**where)
    with refused("ResourceAlreadyExistsException"):
        logs.create_log_stream(**where)
    assert messages(logs.get_log_events(**where)) == []
    logs.delete_log_group(logGroupName="own")
    logs.create_log_group(logGroupName="own")
    assert logs.describe_log_streams(logGroupName="own")["logStreams"] == []


def test_refusals(logs):
    with refused("UnsupportedOperationException", "words"):
        logs.filter_log_events(logGroupName=GROUP, filterPattern='{ $.a = "b" }')
    with refused("InvalidParameterException"):
        logs.get_log_events(**STREAM, nextToken="f/made-up")


def test_old_events_expire(tmp_path):
    server = server_with_logs(tmp_path)
    server.advance_clock(15 * 86400)
    with server:
        eventually(lambda: not messages(server.client("logs").get_log_events(**STREAM)))
