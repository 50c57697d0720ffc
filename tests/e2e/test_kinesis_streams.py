"""Streams, their settings, tags and quotas."""

import pytest

from support.channels import Pipeline, event
from support.errors import refused
from support.server import ACCOUNT, eventually, unique
from support.streams import (
    HASH_KEYS,
    data_of,
    hash_range,
    list_shards,
    make_stream,
    read_stream,
    stream_arn,
)

ON_DEMAND = {"StreamMode": "ON_DEMAND"}
PROVISIONED = {"StreamMode": "PROVISIONED"}


@pytest.fixture(scope="module")
def kinesis(server):
    return server.client("kinesis", parameter_validation=False)


def summary(kinesis, name):
    return kinesis.describe_stream_summary(StreamName=name)["StreamDescriptionSummary"]


def test_a_stream_is_on_demand_by_default(kinesis):
    name = make_stream(kinesis)
    kinesis.get_waiter("stream_exists").wait(StreamName=name)
    found = summary(kinesis, name)
    del found["StreamCreationTimestamp"]
    assert found == {
        "StreamName": name,
        "StreamARN": stream_arn(name),
        "StreamStatus": "ACTIVE",
        "StreamModeDetails": ON_DEMAND,
        "RetentionPeriodHours": 24,
        "EnhancedMonitoring": [{"ShardLevelMetrics": []}],
        "EncryptionType": "NONE",
        "OpenShardCount": 4,
        "ConsumerCount": 0,
        "ChannelCount": 0,
        "QueueCount": 0,
        "MaxRecordSizeInKiB": 1024,
        "RecordDistributionStrategy": "USER_PARTITION_KEY",
    }


@pytest.mark.parametrize("count", [1, 2, 3, 7, 150])
def test_shards_divide_the_hash_keys_evenly(kinesis, count):
    name = make_stream(kinesis, ShardCount=count)
    width = HASH_KEYS // count
    expected = [(i * width, (i + 1) * width - 1) for i in range(count)]
    expected[-1] = (expected[-1][0], HASH_KEYS - 1)
    assert [hash_range(shard) for shard in list_shards(kinesis, name)] == expected
    described = kinesis.get_paginator("describe_stream").paginate(StreamARN=stream_arn(name))
    shards = described.build_full_result()["StreamDescription"]["Shards"]
    assert [hash_range(shard) for shard in shards] == expected


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"ShardCount": 2, "StreamModeDetails": ON_DEMAND}, "InvalidArgument", "On-Demand"),
        ({"StreamModeDetails": PROVISIONED}, "InvalidArgument", "ShardCount is required"),
        ({"ShardCount": 0}, "Validation", "'shardCount'"),
        ({"ShardCount": 10001}, "LimitExceeded", "10000"),
        ({"ShardCount": "two"}, "Serialization", ""),
        ({"ShardCount": 1, "RecordDistributionStrategy": "AUTO"}, "InvalidArgument", "on-demand"),
        ({"ShardCount": 1, "WarmThroughputMiBps": 5}, "Validation", "on-demand"),
        ({"MaxRecordSizeInKiB": 10241}, "Validation", "10240"),
        ({"Tags": {"aws:x": "y"}}, "InvalidArgument", "aws:"),
    ],
)
def test_a_refused_create_leaves_nothing(kinesis, options, code, message):
    name = unique()
    with refused(code + "Exception", message, 400):
        kinesis.create_stream(StreamName=name, **options)
    with refused("ResourceNotFoundException", f"Stream {name} under account {ACCOUNT} not found."):
        summary(kinesis, name)


def test_names_arns_and_regions(server, kinesis):
    name = make_stream(kinesis)
    with refused("ResourceInUseException", "already exists", 400):
        kinesis.create_stream(StreamName=name)
    with refused("ValidationException", "[a-zA-Z0-9_.-]+"):
        kinesis.create_stream(StreamName="a/b")
    with refused("InvalidArgumentException", "doesn't match the inferred name"):
        kinesis.describe_stream(StreamName="other", StreamARN=stream_arn(name))
    with refused("InvalidArgumentException", "StreamName or StreamARN"):
        kinesis.describe_stream()
    with refused("ResourceNotFoundException", "account 999999999999"):
        kinesis.describe_stream(StreamARN=stream_arn(name).replace(ACCOUNT, "9" * 12))
    elsewhere = server.client("kinesis", region="eu-west-3")
    with refused("ResourceNotFoundException"):
        elsewhere.describe_stream(StreamName=name)
    with refused("InvalidArgumentException", "region"):
        elsewhere.describe_stream(StreamARN=stream_arn(name))


def test_listing_pages_and_limits(server):
    kinesis = server.client("kinesis", region="ap-south-1")
    names = sorted([make_stream(kinesis, ShardCount=2) for _ in range(4)] + [make_stream(kinesis)])
    pages = list(kinesis.get_paginator("list_streams").paginate(PaginationConfig={"PageSize": 2}))
    assert [page["StreamNames"] for page in pages] == [names[:2], names[2:4], names[4:]]
    assert [page["HasMoreStreams"] for page in pages] == [True, True, False]
    after = kinesis.list_streams(ExclusiveStartStreamName=names[2])
    assert [stream["StreamName"] for stream in after["StreamSummaries"]] == names[3:]
    with refused("InvalidArgumentException", "Invalid NextToken."):
        kinesis.list_streams(NextToken="garbage")
    limits = kinesis.describe_limits()
    assert (limits["OpenShardCount"], limits["OnDemandStreamCount"]) == (8, 1)


def test_deleting_frees_the_disk_and_the_name(server, kinesis):
    name = make_stream(kinesis, Tags={"a": "b"})
    before = server.log_bytes()
    kinesis.put_record(StreamName=name, PartitionKey="k", Data=bytes(100_000))
    assert server.log_bytes() > before + 100_000
    kinesis.delete_stream(StreamName=name)
    assert server.log_bytes() == before
    with refused("ResourceNotFoundException"):
        kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"x")
    kinesis.create_stream(StreamName=name)
    assert read_stream(kinesis, name) == []
    assert kinesis.list_tags_for_stream(StreamName=name)["Tags"] == []


def test_settings_change_and_survive_a_restart(server, kinesis):
    name = make_stream(kinesis, ShardCount=2)
    arn = stream_arn(name)
    kinesis.update_stream_mode(StreamARN=arn, StreamModeDetails=ON_DEMAND)
    assert summary(kinesis, name)["OpenShardCount"] == 2
    kinesis.update_max_record_size(StreamARN=arn, MaxRecordSizeInKiB=2048)
    kinesis.update_stream_record_distribution_strategy(
        StreamARN=arn, RecordDistributionStrategy="AUTO"
    )
    warmed = kinesis.update_stream_warm_throughput(StreamARN=arn, WarmThroughputMiBps=7)
    assert warmed["WarmThroughput"] == {"TargetMiBps": 7, "CurrentMiBps": 7}
    kinesis.increase_stream_retention_period(StreamName=name, RetentionPeriodHours=100)
    kinesis.decrease_stream_retention_period(StreamName=name, RetentionPeriodHours=48)
    kinesis.enable_enhanced_monitoring(StreamName=name, ShardLevelMetrics=["ALL"])
    changed = kinesis.disable_enhanced_monitoring(
        StreamName=name, ShardLevelMetrics=["IncomingBytes"]
    )
    assert len(changed["CurrentShardLevelMetrics"]) == 7
    assert changed["DesiredShardLevelMetrics"] == changed["CurrentShardLevelMetrics"][1:]

    with refused("InvalidArgumentException", "shorter"):
        kinesis.increase_stream_retention_period(StreamName=name, RetentionPeriodHours=47)
    with refused("InvalidArgumentException", "24 to 8760"):
        kinesis.decrease_stream_retention_period(StreamName=name, RetentionPeriodHours=23)
    with refused("InvalidArgumentException", "AUTO"):
        kinesis.update_stream_mode(StreamARN=arn, StreamModeDetails=PROVISIONED)

    before = summary(kinesis, name)
    assert before["RetentionPeriodHours"] == 48
    assert before["MaxRecordSizeInKiB"] == 2048
    assert before["RecordDistributionStrategy"] == "AUTO"
    server.restart()
    assert summary(server.client("kinesis"), name) == before


def test_tags(kinesis):
    name = make_stream(kinesis, Tags={"b": "2"})
    kinesis.add_tags_to_stream(StreamName=name, Tags={"a": "1", "c": ""})
    kinesis.tag_resource(ResourceARN=stream_arn(name), Tags={"d": "4", "a": "one"})
    page = kinesis.list_tags_for_stream(StreamName=name, ExclusiveStartTagKey="a", Limit=2)
    assert page["Tags"] == [{"Key": "b", "Value": "2"}, {"Key": "c", "Value": ""}]
    assert page["HasMoreTags"]
    kinesis.remove_tags_from_stream(StreamName=name, TagKeys=["b"])
    kinesis.untag_resource(ResourceARN=stream_arn(name), TagKeys=["c", "d", "absent"])
    with refused("LimitExceededException"):
        kinesis.add_tags_to_stream(StreamName=name, Tags={str(i): "" for i in range(50)})
    tags = kinesis.list_tags_for_resource(ResourceARN=stream_arn(name))["Tags"]
    assert tags == [{"Key": "a", "Value": "one"}]
    for missing in (stream_arn("absent"), stream_arn("x").replace(":stream/", ":channel/")):
        with refused("ResourceNotFoundException"):
            kinesis.tag_resource(ResourceARN=missing, Tags={"a": "b"})


def test_every_operation_of_the_model_is_served_or_refused_by_name(server, kinesis):
    for operation in kinesis.meta.service_model.operation_names:
        headers = {"X-Amz-Target": f"Kinesis_20131202.{operation}"}
        answer = server.request("POST", "/", {}, headers, service="kinesis").json()
        assert answer.get("__type") != "UnknownOperationException", operation
        if "Queue" in operation or "Encryption" in operation:
            assert f"{operation} is not supported" in answer["message"]


def test_retention_hides_old_records_and_frees_their_disk(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    short, long = make_stream(kinesis), make_stream(kinesis)
    kinesis.increase_stream_retention_period(StreamName=long, RetentionPeriodHours=72)
    kinesis.put_record(StreamName=short, PartitionKey="k", Data=bytes(500_000))
    kinesis.put_record(StreamName=long, PartitionKey="k", Data=b"kept")
    kinesis.split_shard(
        StreamName=short, ShardToSplit="shardId-000000000000", NewStartingHashKey="5"
    )
    server.advance_clock(23 * 3600)
    kinesis.put_record(StreamName=short, PartitionKey="k", Data=b"newer")
    assert len(read_stream(kinesis, short)) == 2
    assert len(list_shards(kinesis, short)) == 6

    server.restart()
    kinesis = server.client("kinesis")
    server.advance_clock(2 * 3600)
    assert data_of(read_stream(kinesis, short)) == [b"newer"]
    assert len(list_shards(kinesis, short)) == 5
    eventually(lambda: server.log_bytes() < 1000)
    assert data_of(read_stream(kinesis, long)) == [b"kept"]
    assert data_of(read_stream(kinesis, short)) == [b"newer"]


def test_retention_waits_for_a_channel_even_after_a_restart(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_bucket(freshness=1)
    pipeline.s3.delete_bucket(Bucket=pipeline.name)
    pipeline.put([event(1)])
    eventually(lambda: pipeline.describe().get("ChannelStatusReason"))
    pipeline.put([event(2, note="x" * 100_000)])
    # Retention goes through the streams in order, so this one's trimming shows that it has passed.
    kinesis = server.client("kinesis")
    kinesis.put_record(StreamName=make_stream(kinesis), PartitionKey="k", Data=bytes(500_000))
    with refused("ResourceInUseException", "channels"):
        kinesis.update_stream_mode(StreamARN=pipeline.stream_arn, StreamModeDetails=PROVISIONED)
    with refused("InvalidArgumentException", "fixed"):
        kinesis.tag_resource(ResourceARN=pipeline.channel["ChannelARN"], Tags={"calve:x": "y"})

    server.restart()
    server.advance_clock(3 * 86400)
    eventually(lambda: server.log_bytes() < 500_000)
    assert server.log_bytes() > 100_000
    assert read_stream(server.client("kinesis"), pipeline.name) == []
    server.client("s3").create_bucket(Bucket=pipeline.name)
    eventually(lambda: pipeline.try_flush().status == 200)
    assert sorted(line["id"] for line in pipeline.lines()) == [1, 2]
    server.advance_clock(120)
    eventually(lambda: server.log_bytes() < 1000)


def test_quotas(start_server):
    kinesis = start_server("--quota", "streams=1", "--quota", "shards=3").client("kinesis")
    make_stream(kinesis)
    name = make_stream(kinesis, ShardCount=2)
    with refused("LimitExceededException", "streams"):
        make_stream(kinesis)
    with refused("LimitExceededException", "streams"):
        kinesis.update_stream_mode(StreamARN=stream_arn(name), StreamModeDetails=ON_DEMAND)
    with refused("LimitExceededException", "shards"):
        kinesis.update_shard_count(
            StreamName=name, TargetShardCount=4, ScalingType="UNIFORM_SCALING"
        )
    assert len(list_shards(kinesis, name)) == 2


def test_strict_mode_switches_and_warm_throughput(start_server):
    server = start_server("--strict-aws")
    kinesis = server.client("kinesis")
    arn = stream_arn(make_stream(kinesis))
    with refused("ValidationException", "On-Demand"):
        kinesis.split_shard(
            StreamARN=arn, ShardToSplit="shardId-000000000000", NewStartingHashKey="5"
        )
    kinesis.update_stream_mode(StreamARN=arn, StreamModeDetails=PROVISIONED)
    kinesis.update_stream_mode(StreamARN=arn, StreamModeDetails=ON_DEMAND)
    with refused("LimitExceededException", "2 times in 24 hours"):
        kinesis.update_stream_mode(StreamARN=arn, StreamModeDetails=PROVISIONED)

    def commit(status):
        key = "MinimumThroughputBillingCommitment"
        return kinesis.update_account_settings(**{key: {"Status": status}})[key]["Status"]

    with refused("ValidationException", "commitment"):
        kinesis.update_stream_warm_throughput(StreamARN=arn, WarmThroughputMiBps=8)
    assert commit("ENABLED") == "ENABLED"
    kinesis.update_stream_warm_throughput(StreamARN=arn, WarmThroughputMiBps=8)
    assert commit("DISABLED") == "ENABLED_UNTIL_EARLIEST_ALLOWED_END"

    server.advance_clock(25 * 3600)
    settings = kinesis.describe_account_settings()["MinimumThroughputBillingCommitment"]
    assert settings["Status"] == "DISABLED"
    kinesis.update_stream_mode(StreamARN=arn, StreamModeDetails=PROVISIONED)


def test_strict_control_calls_are_paced(strict_server, kinesis):
    def call_often(client):
        for _ in range(50):
            client.describe_limits()

    call_often(kinesis)
    with refused("LimitExceededException", "Rate exceeded"):
        call_often(strict_server.client("kinesis"))
