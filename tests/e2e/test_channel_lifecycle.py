"""Making, changing, listing and deleting channels, and every refusal, in both modes."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from support.channels import EVENT_SCHEMA, NAMESPACE, TABLE, Pipeline, event
from support.errors import refused
from support.server import ACCOUNT, REGION, eventually

SOURCE = "StreamConfigurationList.0"
RECORDS = f"{SOURCE}.RecordConfiguration"
TO_BUCKET = "S3DestinationConfiguration"
STORAGE = f"{TO_BUCKET}.StorageConfiguration"
TEMPLATE = f"{STORAGE}.OutputKeyTemplate"
TO_TABLE = "S3TablesDestinationConfiguration"
TABLES = f"{TO_TABLE}.S3TablesConfigurationList"
FIELDS = f"{TABLES}.0.PartitionSpec.PartitionFields"
FRESHNESS = "DataFreshnessInSeconds"


def changed(request, changes):
    """A copy with dotted paths set to a value, passed through a function, or removed for None."""
    request = json.loads(json.dumps(request))
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        parent = request
        for step in steps:
            parent = parent[step]
        if value is None:
            del parent[last]
        else:
            parent[last] = value(parent[last]) if callable(value) else value
    return request


def paced(operation, **arguments):
    """Calls again while strict mode's rate limit refuses."""
    while True:
        try:
            return operation(**arguments)
        except ClientError as error:
            if "Rate exceeded" not in error.response["Error"]["Message"]:
                raise
            time.sleep(0.1)


def channels_of(pipeline):
    filters = [{"StreamARN": pipeline.stream_arn}]
    return paced(pipeline.kinesis.list_channels, StreamFilter=filters)["ChannelSummaries"]


def request_for(pipeline, kind, changes):
    return changed(getattr(pipeline, f"{kind}_request")(), changes)


@pytest.fixture(scope="module")
def unused(server, strict_server):
    """A pipeline on each server that never gets a channel."""
    return {"default": Pipeline(server), "strict": Pipeline(strict_server)}


def elsewhere(arn):
    return arn.replace(REGION, "eu-west-1")


def twice(items):
    return items * 2


REFUSALS = [
    ("table", {"StreamConfigurationList": twice}, "should contain exactly 1 stream."),
    ("table", {TABLES: twice}, "should contain exactly 1 table configuration."),
    ("table", {f"{TO_TABLE}.{FRESHNESS}": 901}, "and 900."),
    ("bucket", {f"{TO_BUCKET}.{FRESHNESS}": 0}, "DataFreshnessInSeconds must be between"),
    (
        "bucket",
        {"ChannelName": "a b"},
        "1 validation error detected: Value at 'channelName' failed to satisfy constraint: "
        "Member must satisfy regular expression pattern: [a-zA-Z0-9_.-]+",
    ),
    ("bucket", {TO_BUCKET: None}, "exactly one of"),
    ("table", {f"{SOURCE}.StreamARN": elsewhere}, "StreamARN must be in"),
    ("table", {f"{SOURCE}.StreamARN": lambda x: x.replace(ACCOUNT, "1" * 12)}, "account"),
    ("table", {f"{RECORDS}.GSRSchemaARN": elsewhere}, "GSRSchemaARN must be in"),
    ("table", {f"{TABLES}.0.TableBucketARN": elsewhere}, "TableBucketARN must be in"),
    ("table", {f"{RECORDS}.GSRSchemaARN": None}, "needs a GSRSchemaARN"),
    ("table", {f"{RECORDS}.RecordFormatType": "STRING"}, "JSON or GSR_JSON"),
    ("bucket", {f"{RECORDS}.RecordFormatType": "GSR_JSON"}, "only for channels to a table"),
    ("table", {f"{TABLES}.0.Namespace": "Upper"}, "[0-9a-z_]+"),
    ("table", {f"{FIELDS}.0.SourceName": "absent"}, "absent"),
    ("table", {f"{FIELDS}.0.SourceName": "note"}, "artition"),
    ("table", {f"{FIELDS}.0.Transform": "BUCKET_0"}, "TIME_HOUR"),
    ("table", {FIELDS: twice}, "PartitionSpec"),
    ("bucket", {TEMPLATE: "a/../b"}, "must not contain consecutive periods"),
    ("bucket", {TEMPLATE: "a/./b"}, "period-only path segments"),
    ("bucket", {TEMPLATE: "/a"}, "or start with /"),
    ("bucket", {TEMPLATE: "a//b"}, "must not contain consecutive slashes (//)"),
    ("bucket", {TEMPLATE: "a/!{yyyy/!{MM}"}, "contains an unclosed variable placeholder"),
    ("bucket", {TEMPLATE: "!{partition-id}"}, "contains invalid variable: !{partition-id}"),
    ("bucket", {TEMPLATE: "a!{extension:gz}"}, "invalid variable"),
    ("bucket", {TEMPLATE: "a:b"}, "only letters, digits"),
    ("bucket", {TEMPLATE: "a!{extension}b"}, "one extension placeholder"),
    ("bucket", {TEMPLATE: "a", f"{STORAGE}.CompressionType": "GZIP"}, "!{extension}"),
    ("bucket", {TEMPLATE: "a" * 970 + "!{channel-id}"}, "986"),
    ("bucket", {"Tags": {"calve:colour": "red"}}, "calve:colour is unknown"),
    ("bucket", {"Tags": {"calve:delimiter": "tab"}}, "newline or none"),
    ("table", {"Tags": {"calve:delimiter": "none"}}, "destination type S3"),
]


@pytest.mark.parametrize("mode", ["default", "strict"])
@pytest.mark.parametrize(("kind", "changes", "message"), REFUSALS)
def test_invalid_requests(unused, mode, kind, changes, message):
    with refused("ValidationException", message, 400):
        paced(unused[mode].kinesis.create_channel, **request_for(unused[mode], kind, changes))


@pytest.mark.parametrize("mode", ["default", "strict"])
def test_other_refusals_and_that_none_leaves_anything(unused, mode):
    pipeline = unused[mode]

    def create(kind, changes):
        paced(pipeline.kinesis.create_channel, **request_for(pipeline, kind, changes))

    with refused("ValidationException", "exactly one of"):
        create("table", {TO_BUCKET: pipeline.bucket_request()[TO_BUCKET]})
    with pytest.raises(ClientError, match="KMS"):
        create("table", {"EncryptionConfiguration": {"EncryptionType": "KMS", "KeyId": "key"}})
    with pytest.raises(ClientError, match="aws:"):
        create("table", {"Tags": {"aws:owner": "me"}})
    with refused("ResourceNotFoundException", f"Stream {pipeline.name}x under account"):
        create("table", {f"{SOURCE}.StreamARN": pipeline.stream_arn + "x"})
    pipeline.kinesis.create_stream(StreamName=pipeline.name + "p", ShardCount=1)
    with refused("ValidationException", "is in Provisioned mode. Please enable On-demand mode"):
        create("table", {f"{SOURCE}.StreamARN": pipeline.stream_arn + "p"})
    with refused("ValidationException", "Invalid NextToken."):
        paced(pipeline.kinesis.list_channels, NextToken="garbage")
    assert channels_of(pipeline) == []
    assert pipeline.catalog.list_namespaces() == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({f"{TO_TABLE}.{FRESHNESS}": 299}, "DataFreshnessInSeconds must be between 300 and 900."),
        ({f"{TABLES}.0.PartitionSpec": None}, "PartitionSpec is required."),
        ({f"{FIELDS}.0.Transform": "TIME_DAY"}, "TIME_HOUR"),
        ({"Tags": {"calve:format-version": "3"}}, "--strict-aws"),
    ],
)
def test_what_only_strict_mode_refuses(server, unused, changes, message):
    strict = unused["strict"]
    with refused("ValidationException", message):
        paced(strict.kinesis.create_channel, **request_for(strict, "table", changes))
    lenient = Pipeline(server)
    lenient.create(request_for(lenient, "table", changes))
    assert lenient.describe()["ChannelStatus"] == "ACTIVE"


def nested(depth):
    return {"type": "object", "properties": {"a": nested(depth - 1)}} if depth else EVENT_SCHEMA


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (nested(17), "16"),
        ({"type": "object", "properties": {"Id": {}, "id": {}}}, "Id"),
        ({"type": "object", "properties": {"a.id": {}, "a": EVENT_SCHEMA}}, 'full name "a.id"'),
        ({"type": "string"}, "object"),
    ],
)
def test_a_schema_that_no_table_can_have(server, schema, message):
    pipeline = Pipeline(server, schema)
    with refused("ValidationException", message):
        pipeline.to_table(partition=())
    assert channels_of(pipeline) == []


@pytest.mark.parametrize("mode", ["server", "strict_server"])
def test_conflicts(request, mode):
    pipeline = Pipeline(request.getfixturevalue(mode))
    kinesis = pipeline.kinesis
    for kind, label in (("table", "S3_TABLES"), ("bucket", "S3")):
        first = request_for(pipeline, kind, {})
        paced(kinesis.create_channel, **first)
        taken = f"Channel {first['ChannelName']} under account {ACCOUNT} already exists."
        with refused("ResourceInUseException", taken):
            paced(kinesis.create_channel, **first)
        limit = f"destination type {label} that can be associated with stream {pipeline.stream_arn}"
        with refused("LimitExceededException", f"{limit}. Limit: 1."):
            paced(kinesis.create_channel, **first | {"ChannelName": "second"})

    other = Pipeline(pipeline.server)
    with refused("ResourceInUseException", f"{NAMESPACE}.{TABLE} already exists"):
        changes = {f"{TABLES}.0.TableBucketARN": pipeline.warehouse}
        paced(kinesis.create_channel, **request_for(other, "table", changes))
    with refused("ResourceInUseException", "Delete all associated channels before deleting"):
        kinesis.delete_stream(StreamName=pipeline.name, EnforceConsumerDeletion=True)
    with pytest.raises(ClientError, match="channel"):
        kinesis.update_stream_mode(
            StreamARN=pipeline.stream_arn, StreamModeDetails={"StreamMode": "PROVISIONED"}
        )


def test_strict_mode_limits_the_rate_of_calls(strict_server):
    kinesis = strict_server.client("kinesis", "eu-north-1")
    with refused("LimitExceededException", "Rate exceeded"):
        for _ in range(1000):
            kinesis.list_channels()


@pytest.mark.parametrize(
    ("kind", "changes", "reason"),
    [
        ("bucket", {f"{STORAGE}.BucketARN": "arn:aws:s3:::absent"}, "absent does not exist"),
        ("bucket", {f"{STORAGE}.ExpectedBucketOwner": "1" * 12}, "ExpectedBucketOwner"),
        ("bucket", {f"{STORAGE}.BucketARN": lambda x: x + "-far"}, "is in eu-west-1"),
        ("table", {f"{RECORDS}.GSRSchemaARN": lambda x: x + "x"}, "Schema is not found"),
        ("table", {f"{TABLES}.0.TableBucketARN": lambda x: x + "x"}, "bucket"),
        ("table", {f"{TO_TABLE}.DeadLetterQueueS3Configuration.BucketARN": lambda x: x + "x"}, "x"),
    ],
)
def test_a_channel_without_its_destination_fails(server, kind, changes, reason):
    pipeline = Pipeline(server)
    server.client("s3", "eu-west-1").create_bucket(
        Bucket=f"{pipeline.name}-far", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"}
    )
    pipeline.create(request_for(pipeline, kind, changes))
    assert pipeline.channel["ChannelStatus"] == "CREATING"
    assert pipeline.describe()["ChannelStatus"] == "FAILED"
    assert reason in channels_of(pipeline)[0]["ChannelStatusReason"]
    assert reason in pipeline.try_flush().json()["message"]
    assert pipeline.catalog.list_namespaces() == []
    arn = pipeline.channel["ChannelARN"]
    with refused("ResourceInUseException", "FAILED"):
        pipeline.kinesis.update_channel(
            ChannelARN=arn, LoggingConfiguration={"CloudWatchLogs": {"Enabled": True}}
        )
    pipeline.kinesis.delete_channel(ChannelARN=arn)
    pipeline.kinesis.delete_stream(StreamName=pipeline.name)


def test_a_channels_life(start_server):
    server = start_server()
    pipeline = Pipeline(server)
    kinesis = pipeline.kinesis
    omitted = [f"{TO_BUCKET}.{FRESHNESS}", f"{TO_BUCKET}.DeadLetterQueueS3Configuration", TEMPLATE]
    pipeline.create(request_for(pipeline, "bucket", dict.fromkeys(omitted) | {"Tags": {"a": "b"}}))
    made = pipeline.channel
    arn, channel_id = made["ChannelARN"], made["ChannelId"]
    assert re.fullmatch(f"arn:aws:kinesis:{REGION}:{ACCOUNT}:channel/[a-z0-9]{{17}}", arn)
    target = made[TO_BUCKET]
    assert (target[FRESHNESS], target["StorageConfiguration"]["StorageClass"]) == (300, "STANDARD")
    assert target["DeadLetterQueueS3Configuration"] == pipeline.bucket | {
        "ErrorOutputPrefix": f"kinesis-channel/errors/{made['ChannelName']}/{channel_id}/"
    }
    assert made["LoggingConfiguration"] == {"CloudWatchLogs": {"Enabled": False}}
    assert kinesis.list_tags_for_resource(ResourceARN=arn)["Tags"] == [{"Key": "a", "Value": "b"}]
    server.restart()
    assert pipeline.describe() == made | {"ChannelStatus": "ACTIVE"}

    for change in ({}, {TO_TABLE: {FRESHNESS: 300}}, {TO_BUCKET: {FRESHNESS: 901}}):
        with refused("ValidationException"):
            kinesis.update_channel(ChannelARN=arn, **change)
    pipeline.put([event(1)])
    updated = kinesis.update_channel(ChannelARN=arn, **{TO_BUCKET: {FRESHNESS: 1}})
    expected = changed(json.loads(json.dumps(made[TO_BUCKET])), {FRESHNESS: 1})
    assert updated["ChannelDescription"] == made | {
        "ChannelStatus": "UPDATING",
        TO_BUCKET: expected,
    }
    assert eventually(lambda: pipeline.lines("")) == [event(1)]

    kinesis.delete_channel(ChannelARN=arn)
    for operation in (kinesis.describe_channel, kinesis.delete_channel):
        with refused("ResourceNotFoundException", f"Channel {channel_id} under account {ACCOUNT}"):
            operation(ChannelARN=arn)
    assert pipeline.lines("") == [event(1)]
    kinesis.delete_stream(StreamName=pipeline.name)


def test_of_racing_updates_one_wins_whole(server):
    pipeline = Pipeline(server).to_bucket()

    def update(seconds):
        pipeline.kinesis.update_channel(
            ChannelARN=pipeline.channel["ChannelARN"],
            LoggingConfiguration={
                "CloudWatchLogs": {"Enabled": True, "LogGroupName": f"{seconds}"}
            },
            **{TO_BUCKET: {FRESHNESS: seconds}},
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(400, 412)))
    found = pipeline.describe()
    group = found["LoggingConfiguration"]["CloudWatchLogs"]["LogGroupName"]
    assert found[TO_BUCKET][FRESHNESS] == int(group)


def test_many_channels_come_in_pages_of_100_and_all_deliver(start_server):
    server = start_server("--quota", "s3-channels-per-stream=120")
    pipeline = Pipeline(server)
    names = [f"c{number:03}" for number in range(120)]
    for name in names:
        pipeline.create(pipeline.bucket_request(ChannelName=name))
    pages = list(pipeline.kinesis.get_paginator("list_channels").paginate(MaxResults=5000))
    assert [len(page["ChannelSummaries"]) for page in pages] == [100, 20]
    assert [x["ChannelName"] for page in pages for x in page["ChannelSummaries"]] == names
    assert server.client("kinesis", "eu-west-1").list_channels()["ChannelSummaries"] == []

    pipeline.put([event(1)])
    server.calve("flush")
    assert len(pipeline.listing("data/")) == 120
