"""Channels to general purpose buckets, and the metrics and logs of both kinds of channel."""

import gzip
import json
import random
import re
import zlib
from datetime import UTC, datetime, timedelta

import pytest

from support.channels import Pipeline, encode, event, kpl_aggregate
from support.server import eventually

UUID = "[0-9a-f-]{36}"


@pytest.mark.parametrize(
    ("compression", "extension"), [("NONE", ""), ("GZIP", ".gz"), ("ZSTD", ".zst")]
)
def test_json_records_become_json_lines(server, compression, extension):
    pipeline = Pipeline(server).to_bucket(storage={"CompressionType": compression})
    noise = random.Random(1).randbytes(300_000).hex()
    records = [encode(event(1)), encode(event(2, note=noise)) + b"\n", b"[3]", b"{broken"]
    pipeline.put(records, key="one")
    pipeline.flush()

    ((key, body),) = pipeline.objects().items()
    assert re.fullmatch(f"data/part-{UUID}{extension}", key)
    assert body == records[0] + b"\n" + records[1] + b"[3]\n"
    assert [(x["errorCode"], x["rawData"]) for x in pipeline.dead_letters()] == [
        ("S3.InvalidPayload", b"{broken")
    ]
    if compression == "GZIP":
        stored = pipeline.s3.get_object(Bucket=pipeline.name, Key=key)["Body"].read()
        assert zlib.decompress(stored, wbits=31) == body, "a reader of one member sees it all"


@pytest.mark.parametrize(
    ("records", "tags", "expected", "bad_count"),
    [
        ("STRING", {"a": "b"}, "é\nline\n".encode(), 1),
        ("STRING", {"calve:delimiter": "none"}, "éline\n".encode(), 1),
        ("BYTE_ARRAY", {"a": "b"}, "é".encode() + b"\xffline\n", 0),
    ],
)
def test_formats_and_delimiters(server, records, tags, expected, bad_count):
    pipeline = Pipeline(server).to_bucket(records=records, Tags=tags)
    pipeline.put(["é".encode(), b"\xff", b"line\n"], key="one")
    pipeline.flush()
    assert list(pipeline.objects().values()) == [expected]
    assert len(pipeline.dead_letters()) == bad_count


def test_packed_records_are_unpacked_unless_they_are_bytes(server):
    packed = [kpl_aggregate([event(1), b"bad", event(2)]), gzip.compress(encode(event(3)))]
    as_json, as_bytes = Pipeline(server).to_bucket(), Pipeline(server)
    as_bytes.to_bucket(records="BYTE_ARRAY")
    for pipeline in (as_json, as_bytes):
        pipeline.put(packed, key="one")
        pipeline.flush()
    assert as_json.lines() == [event(1), event(2), event(3)]
    assert [(x["rowIndex"], x["rawData"]) for x in as_json.dead_letters()] == [(1, b"bad")]
    assert list(as_bytes.objects().values()) == [b"".join(packed)]


def test_key_templates_use_the_oldest_records_arrival(start_server):
    server = start_server()
    wanted = datetime(2031, 2, 3, 4, 5, 1, tzinfo=UTC)
    server.advance_clock((wanted - datetime.now(UTC)).total_seconds())
    templates = {
        None: "kinesis-channel/{name}/{id}/2031/02/03/04/{name}-{id}-2031-02-03-04-05-{uuid}.gz",
        "s=!{stream-name}/!{yy}!{mm}!{extension:.json.gz}": "s={stream}/3105-{uuid}.json.gz",
        "a!b/(it's)/!{extension}": r"a!b/\(it's\)/{uuid}.gz",
    }
    pipelines = {template: Pipeline(server) for template in templates}
    for template, pipeline in pipelines.items():
        storage = {"CompressionType": "GZIP", "OutputKeyTemplate": template}
        request = pipeline.bucket_request(900, storage=storage | {"StorageClass": "GLACIER_IR"})
        if not template:
            del request["S3DestinationConfiguration"]["StorageConfiguration"]["OutputKeyTemplate"]
        pipeline.create(request).put([event(1)])
    server.advance_clock(120)
    server.calve("flush")

    for template, pipeline in pipelines.items():
        channel = pipeline.channel
        pattern = templates[template].format(
            name=channel["ChannelName"], id=channel["ChannelId"], stream=pipeline.name, uuid=UUID
        )
        (item,) = pipeline.listing("")
        assert re.fullmatch(pattern, item["Key"])
        assert item["StorageClass"] == "GLACIER_IR"


def test_a_bucket_that_is_down_delays_delivery_and_loses_nothing(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_bucket(freshness=1)
    pipeline.s3.delete_bucket(Bucket=pipeline.name)
    pipeline.put([event(1)])
    reason = eventually(lambda: pipeline.describe().get("ChannelStatusReason"))
    assert f"{pipeline.name} does not exist" in reason
    assert pipeline.describe()["ChannelStatus"] == "ACTIVE"
    assert pipeline.progress()["deliveredRows"] == 0
    assert "lastCommit" not in pipeline.progress()
    pipeline.put([event(2)])
    assert "does not exist" in server.calve("flush", check=False).stderr

    server.advance_clock(3 * 86400)  # Past the stream's retention.
    server.restart()
    eventually(lambda: pipeline.progress()["paused"])
    assert pipeline.progress()["lagMs"] >= 3 * 86400 * 1000
    assert len(server.stored_objects("calve_outbox")) == 1
    pipeline.s3.create_bucket(Bucket=pipeline.name)
    eventually(lambda: len(pipeline.lines()) == 2)
    pipeline.flush()
    assert server.stored_objects("calve_outbox") == []
    assert sorted(line["id"] for line in pipeline.lines()) == [1, 2]
    assert "ChannelStatusReason" not in pipeline.describe()


def metric_sum(pipeline, channel, name):
    now = datetime.now(UTC)
    points = pipeline.server.client("cloudwatch").get_metric_statistics(
        Namespace="AWS/Kinesis",
        MetricName=name,
        Dimensions=[
            {"Name": "ChannelName", "Value": channel["ChannelName"]},
            {"Name": "ChannelId", "Value": channel["ChannelId"]},
            {"Name": "StreamName", "Value": pipeline.name},
        ],
        StartTime=now - timedelta(hours=1),
        EndTime=now + timedelta(hours=1),
        Period=60,
        Statistics=["Sum"],
    )["Datapoints"]
    assert points, name
    return sum(point["Sum"] for point in points)


def test_metrics_add_up(server):
    pipeline = Pipeline(server)
    table = pipeline.to_table().channel
    bucket = pipeline.to_bucket(storage={"CompressionType": "GZIP"}).channel
    records = [encode(event(1)), encode(event(2)), b"{}", b"bad"]
    pipeline.put(records)
    for pipeline.channel in (table, bucket):
        pipeline.flush()

    size = sum(map(len, records))
    files = [task.file for task in pipeline.table().scan().plan_files()]
    expected_of_table = {
        "BytesIn": size,
        "BytesProcessed": size,
        "BytesOut": sum(file.file_size_in_bytes for file in files),
        "TotalRowCount": 4,
        "SuccessfulRowCount": 2,
        "FailedRowCount": 2,
        "CommitSuccess": 1,
        "DLQDeliverySuccess": 2,
    }
    expected_of_bucket = {
        "BytesIn": size,
        "BytesProcessed": size,
        "BytesOut": sum(item["Size"] for item in pipeline.listing("data/")),
        "RecordCount": 4,
        "SuccessfulRecordCount": 3,
        "FailedRecordCount": 1,
        "DeliverySuccess": 1,
        "DLQDeliverySuccess": 1,
    }
    for channel, prefix, expected in (
        (table, "DeliveryToIceberg", expected_of_table),
        (bucket, "DeliveryToS3", expected_of_bucket),
    ):
        assert {x: metric_sum(pipeline, channel, f"{prefix}.{x}") for x in expected} == expected
        for age in ("DataFreshness", "LastCommitAge"):
            assert metric_sum(pipeline, channel, f"{prefix}.{age}") >= 0


def test_logs_tell_of_deliveries_and_faults(server):
    pipeline = Pipeline(server)
    pipeline.to_bucket(LoggingConfiguration={"CloudWatchLogs": {"Enabled": True}})
    pipeline.s3.delete_bucket(Bucket=pipeline.name)
    pipeline.put([event(1), b"bad"])
    assert pipeline.try_flush().status == 409

    channel = pipeline.channel
    group = f"/aws/kinesis/{channel['ChannelName']}/{channel['ChannelId']}"
    logs = server.client("logs")
    found = logs.get_log_events(logGroupName=group, logStreamName="DestinationDelivery")["events"]
    delivered, paused = (json.loads(each["message"]) for each in found[:2])
    assert (delivered["successfulCount"], delivered["failedCount"]) == (1, 1)
    assert (paused["event"], paused["errorCode"]) == ("Paused", "ResourceNotFound")
