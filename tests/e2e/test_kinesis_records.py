"""Putting and getting records, in JSON and in CBOR."""

import base64
import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import cbor2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.errors import refused
from support.paths import BUILD
from support.server import eventually
from support.streams import (
    HASH_KEYS,
    data_of,
    drain,
    hash_range,
    iterator_of,
    list_shards,
    make_stream,
    read_stream,
    shard_id,
)

MIB = 2**20
JSON = "application/x-amz-json-1.1"
CBOR = "application/x-amz-cbor-1.1"


@pytest.fixture(scope="module")
def kinesis(server):
    return server.client("kinesis", parameter_validation=False)


@pytest.fixture
def stream(kinesis):
    return make_stream(kinesis, ShardCount=1)


def send(server, operation, body, content_type=JSON):
    headers = {"X-Amz-Target": f"Kinesis_20131202.{operation}", "Content-Type": content_type}
    reply = server.request("POST", "/", body, headers, service="kinesis")
    assert reply.headers["Content-Type"] == content_type
    return reply.status, (cbor2.loads if content_type == CBOR else json.loads)(reply.body)


def entries(*data):
    return [{"Data": item, "PartitionKey": "k"} for item in data]


def test_records_go_to_the_shard_of_their_md5(kinesis):
    name = make_stream(kinesis, ShardCount=7)
    ranges = {shard["ShardId"]: hash_range(shard) for shard in list_shards(kinesis, name)}
    sent = [{"Data": str(i).encode(), "PartitionKey": f"key {i}"} for i in range(486)]
    sent += [
        {"Data": b"", "PartitionKey": "edge", "ExplicitHashKey": str(edge)}
        for edges in ranges.values()
        for edge in edges
    ]
    reply = kinesis.put_records(StreamName=name, Records=sent)
    assert reply["FailedRecordCount"] == 0

    stored = {record["SequenceNumber"]: record for record in read_stream(kinesis, name)}
    assert len(stored) == len(sent)
    for entry, result in zip(sent, reply["Records"], strict=True):
        md5 = hashlib.md5(entry["PartitionKey"].encode()).hexdigest()
        low, high = ranges[result["ShardId"]]
        assert low <= int(entry.get("ExplicitHashKey", int(md5, 16))) <= high
        record = stored[result["SequenceNumber"]]
        assert (record["Data"], record["PartitionKey"]) == (entry["Data"], entry["PartitionKey"])
        assert record["ShardId"] == result["ShardId"]
        assert abs(record["ApproximateArrivalTimestamp"].timestamp() - time.time()) < 600
        # Where KCL's validator looks for the shard.
        assert shard_id(int(result["SequenceNumber"]) >> 4 & 0xFFFFFFFF) == result["ShardId"]
    numbers = [result["SequenceNumber"] for result in reply["Records"]]
    assert numbers == sorted(numbers)
    assert {len(number) for number in numbers} == {56}


KEYS = st.text(st.characters(exclude_characters="\0", codec="utf-8"), min_size=1, max_size=256)
SPELLINGS = st.fixed_dictionaries(
    {
        "ensure_ascii": st.booleans(),
        "indent": st.sampled_from([None, 1]),
        "sort_keys": st.booleans(),
    }
)


@settings(max_examples=60)
@given(st.lists(st.tuples(KEYS, st.binary(max_size=200)), min_size=1, max_size=4), SPELLINGS)
def test_any_spelling_of_a_put_stores_the_same(server, kinesis, records, spelling):
    name = make_stream(kinesis, ShardCount=1)
    as_json = [{"PartitionKey": k, "Data": base64.b64encode(d).decode()} for k, d in records]
    as_cbor = {"StreamName": name, "Records": [{"PartitionKey": k, "Data": d} for k, d in records]}
    text = json.dumps({"StreamName": name, "Records": as_json}, **spelling)
    bodies = [
        (text.encode(), JSON),
        (text.replace('"Data"', '"D\\u0061ta"').encode(), JSON),
        (cbor2.dumps(as_cbor), CBOR),
        (cbor2.dumps(as_cbor, indefinite_containers=True), CBOR),
        (cbor2.dumps(as_cbor | {"DryRun": False}, indefinite_containers=True), CBOR),
    ]
    for body, content_type in bodies:
        status, reply = send(server, "PutRecords", body, content_type)
        assert (status, reply["FailedRecordCount"]) == (200, 0)
        assert len(reply["Records"]) == len(records)
    stored = [(record["PartitionKey"], record["Data"]) for record in read_stream(kinesis, name)]
    assert stored == records * len(bodies)


def test_a_cut_or_malformed_body_stores_nothing(server, kinesis, stream):
    record = '{"Data":"eA==","PartitionKey":"k"}'
    whole = f'{{"StreamName":"{stream}","Records":[{record}]}}'
    bad = [whole[:length] for length in range(1, len(whole))]
    bad += [whole + "x", whole.replace("}]", "},]"), whole.replace("eA==", "e*==")]
    bad += [whole.replace('"eA=="', "12"), whole.replace('"k"', '"\n"')]
    bodies = [(text.encode(), JSON) for text in bad]
    bodies.append((whole.encode().replace(b'"k"', b'"\xff"'), JSON))
    packed = cbor2.dumps({"StreamName": stream, "Records": entries(b"x")})
    bodies += [(packed[:length], CBOR) for length in range(1, len(packed))]
    bodies += [(packed + b"\0", CBOR), (b"\x81" * 10_000, CBOR), (b"\xbb" + b"\xff" * 8, CBOR)]
    for body, content_type in bodies:
        status, reply = send(server, "PutRecords", body, content_type)
        assert (status, reply["__type"]) == (400, "SerializationException"), body[:100]
    assert read_stream(kinesis, stream) == []


@pytest.mark.parametrize(
    ("record", "code", "message"),
    [
        ({"Data": b"x"}, "Validation", "Value null at 'records.2.member.partitionKey'"),
        ({"PartitionKey": "k"}, "Validation", "Value null at 'records.2.member.data'"),
        ({"Data": b"x", "PartitionKey": ""}, "Validation", "greater than or equal to 1"),
        ({"Data": b"x", "PartitionKey": "k" * 257}, "Validation", "less than or equal to 256"),
        (entries(bytes(MIB + 1))[0], "Validation", "less than or equal to 1048576"),
        (entries(b"x")[0] | {"ExplicitHashKey": "01"}, "Validation", "explicitHashKey"),
        (entries(b"x")[0] | {"ExplicitHashKey": str(HASH_KEYS)}, "InvalidArgument", "2^128-1"),
    ],
)
def test_one_bad_record_fails_the_whole_put(kinesis, stream, record, code, message):
    with refused(code + "Exception", message, 400):
        kinesis.put_records(StreamName=stream, Records=[*entries(b"good"), record])
    assert read_stream(kinesis, stream) == []


def test_size_limits(kinesis):
    name = make_stream(kinesis, ShardCount=1)
    for records in ([], entries(b"x") * 501):
        with refused("ValidationException", "'records'"):
            kinesis.put_records(StreamName=name, Records=records)
    with refused("InvalidArgumentException", "10 MiB"):
        kinesis.put_records(StreamName=name, Records=entries(bytes(MIB)) * 10)
    kinesis.put_record(StreamName=name, PartitionKey="é" * 256, Data=bytes(MIB))
    kinesis.put_records(StreamName=name, Records=entries(bytes(MIB - 1)) * 10)
    assert len(read_stream(kinesis, name)) == 11

    large = make_stream(kinesis, ShardCount=1, MaxRecordSizeInKiB=10240)
    kinesis.put_record(StreamName=large, PartitionKey="k", Data=b"y" * (10 * MIB))
    assert data_of(read_stream(kinesis, large)) == [b"y" * (10 * MIB)]


def test_auto_distribution_needs_no_key_and_spreads_one(kinesis):
    name = make_stream(kinesis, RecordDistributionStrategy="AUTO")
    kinesis.put_records(StreamName=name, Records=[{"Data": b"x"}] * 200 + entries(b"y") * 200)
    records = read_stream(kinesis, name)
    for key in (None, "k"):
        shards = [record["ShardId"] for record in records if record.get("PartitionKey") == key]
        assert all(45 <= shards.count(shard_id(i)) <= 55 for i in range(4))


def test_iterator_types_and_limits(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)
    first = kinesis.put_records(StreamName=name, Records=entries(b"a", b"b", b"c"))["Records"]
    latest = iterator_of(kinesis, name, kind="LATEST")
    server.advance_clock(100)
    number = first[1]["SequenceNumber"]
    kinesis.put_record(
        StreamName=name, PartitionKey="k", Data=b"d", SequenceNumberForOrdering=number
    )
    arrival = read_stream(kinesis, name)[3]["ApproximateArrivalTimestamp"]

    def read(kind, **options):
        return b"".join(data_of(drain(kinesis, iterator_of(kinesis, name, kind=kind, **options))))

    start = list_shards(kinesis, name)[0]["SequenceNumberRange"]["StartingSequenceNumber"]
    assert read("AT_SEQUENCE_NUMBER", StartingSequenceNumber=start) == b"abcd"
    assert read("AT_SEQUENCE_NUMBER", StartingSequenceNumber=number) == b"bcd"
    assert read("AFTER_SEQUENCE_NUMBER", StartingSequenceNumber=number) == b"cd"
    assert read("AT_TIMESTAMP", Timestamp=0) == b"abcd"
    assert read("AT_TIMESTAMP", Timestamp=arrival.timestamp() - 1) == b"d"
    assert read("AT_TIMESTAMP", Timestamp=arrival.timestamp() + 1) == b""

    page = kinesis.get_records(ShardIterator=iterator_of(kinesis, name), Limit=2)
    assert data_of(page["Records"]) == [b"a", b"b"]
    assert page["MillisBehindLatest"] >= 100_000
    server.restart()
    kinesis = server.client("kinesis")
    assert data_of(drain(kinesis, page["NextShardIterator"])) == [b"c", b"d"]
    assert data_of(drain(kinesis, latest)) == [b"d"]
    server.advance_clock(301)
    with refused("ExpiredIteratorException", "300000 milliseconds"):
        kinesis.get_records(ShardIterator=latest)


def test_a_clock_set_back_loses_nothing(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)
    before = kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"before")
    waiting = iterator_of(kinesis, name, kind="LATEST")
    server.advance_clock(-7 * 86400)
    after = kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"after")
    assert after["SequenceNumber"] > before["SequenceNumber"]
    assert data_of(drain(kinesis, waiting)) == [b"after"]


def test_bad_iterators(kinesis):
    name = make_stream(kinesis, ShardCount=2)
    number = kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"x", ExplicitHashKey="0")[
        "SequenceNumber"
    ]
    at = {"kind": "AT_SEQUENCE_NUMBER", "StartingSequenceNumber": number}
    with refused("InvalidArgumentException", "did not come from this stream"):
        iterator_of(kinesis, name, shard_id(1), **at)
    with refused("InvalidArgumentException", "and no StartingSequenceNumber."):
        iterator_of(kinesis, name, kind="AT_SEQUENCE_NUMBER")
    with refused("InvalidArgumentException", "Timestamp"):
        iterator_of(kinesis, name, kind="AT_TIMESTAMP")
    with refused("ResourceNotFoundException", f"Shard {shard_id(2)} in stream {name}"):
        iterator_of(kinesis, name, shard_id(2))
    old = iterator_of(kinesis, name)
    with refused("InvalidArgumentException", "Invalid ShardIterator"):
        kinesis.get_records(ShardIterator=old[:30] + ("B" if old[30] == "A" else "A") + old[31:])

    kinesis.delete_stream(StreamName=name)
    with refused("ResourceNotFoundException", f"Shard {shard_id(0)} in stream {name}"):
        kinesis.get_records(ShardIterator=old)
    kinesis.create_stream(StreamName=name, ShardCount=2)
    with refused("InvalidArgumentException", "did not come from this stream"):
        kinesis.get_records(ShardIterator=old)
    with refused("InvalidArgumentException", "did not come from this stream"):
        iterator_of(kinesis, name, **at)


def test_a_dry_run_checks_and_does_nothing(kinesis, stream):
    with refused("DryRunOperationException", "PutRecords operation", 400):
        kinesis.put_records(StreamName=stream, Records=entries(b"x"), DryRun=True)
    with refused("DryRunOperationException"):
        kinesis.put_record(StreamName=stream, PartitionKey="k", Data=b"x", DryRun=True)
    with refused("ValidationException", "partitionKey"):
        kinesis.put_record(StreamName=stream, Data=b"x", DryRun=True)
    with refused("DryRunOperationException"):
        iterator_of(kinesis, stream, DryRun=True)
    with refused("DryRunOperationException"):
        kinesis.get_records(ShardIterator=iterator_of(kinesis, stream), DryRun=True)
    assert read_stream(kinesis, stream) == []


def test_cbor_carries_bytes_milliseconds_and_errors(server, kinesis, stream):
    def call(operation, **members):
        return send(server, operation, cbor2.dumps(members), CBOR)[1]

    put = call("PutRecord", StreamName=stream, PartitionKey="k", Data=b"\0\xff")
    arrival = read_stream(kinesis, stream)[0]["ApproximateArrivalTimestamp"]
    arrival_ms = round(arrival.timestamp() * 1000)

    def read_from(timestamp):
        where = {"ShardId": shard_id(0), "ShardIteratorType": "AT_TIMESTAMP"}
        found = call("GetShardIterator", StreamName=stream, Timestamp=timestamp, **where)
        return call("GetRecords", **found)["Records"]

    assert read_from(cbor2.CBORTag(1, arrival_ms)) == [
        {
            "SequenceNumber": put["SequenceNumber"],
            "ApproximateArrivalTimestamp": arrival_ms,
            "Data": b"\0\xff",
            "PartitionKey": "k",
        }
    ]
    assert read_from(float(arrival_ms + 1)) == []
    summary = call("DescribeStreamSummary", StreamName=stream)["StreamDescriptionSummary"]
    assert 0 <= arrival_ms - summary["StreamCreationTimestamp"] < 600_000
    assert call("DescribeStream", StreamName="absent")["__type"] == "ResourceNotFoundException"


def test_large_and_wasteful_requests_stay_within_memory(start_server):
    server = start_server()
    name = make_stream(server.client("kinesis"), ShardCount=1)
    status, reply = send(server, "PutRecords", b"\x9f" + b"\xa0" * (15 * MIB), CBOR)
    assert (status, reply["__type"]) == (413, "RequestEntityTooLargeException")
    body = cbor2.dumps({"StreamName": name, "Records": entries(bytes(MIB - 1)) * 10})

    def is_stored():
        """How long a request waits for memory depends on the speed of the disk or the store."""
        status, reply = send(server, "PutRecords", body, CBOR)
        assert status == 200 or "short of memory" in reply["message"], reply
        return status == 200

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(lambda _: eventually(is_stored), range(24)))
    if BUILD.name in ("dev", "release"):  # Sanitizers have memory of their own.
        assert server.peak_memory_bytes() < 160 * MIB


def test_strict_shards_throttle_and_store_only_what_they_accept(strict_server):
    kinesis = strict_server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)
    sent = [bytes([i]) * (200_000 if i % 2 else 10) for i in range(20)]
    reply = kinesis.put_records(StreamName=name, Records=entries(*sent))
    codes = [result.get("ErrorCode") for result in reply["Records"]]
    assert 0 < reply["FailedRecordCount"] == codes.count("ProvisionedThroughputExceededException")
    accepted = [
        (data, result["SequenceNumber"])
        for data, result in zip(sent, reply["Records"], strict=True)
        if "ErrorCode" not in result
    ]
    stored = read_stream(kinesis, name)
    assert [(record["Data"], record["SequenceNumber"]) for record in stored] == accepted

    latest = iterator_of(kinesis, name, kind="LATEST")
    with refused("ProvisionedThroughputExceededException", "Rate exceeded for shard", 400):
        for _ in range(200):
            kinesis.get_records(ShardIterator=latest)


def test_metrics(server, kinesis, stream):
    kinesis.enable_enhanced_monitoring(StreamName=stream, ShardLevelMetrics=["OutgoingRecords"])
    kinesis.put_records(StreamName=stream, Records=entries(b"abc", b"de"))
    kinesis.put_record(StreamName=stream, PartitionKey="k", Data=b"f")
    read_stream(kinesis, stream)
    cloudwatch = server.client("cloudwatch")

    def total(metric, **dimensions):
        points = cloudwatch.get_metric_statistics(
            Namespace="AWS/Kinesis",
            MetricName=metric,
            Dimensions=[
                {"Name": name, "Value": value}
                for name, value in {"StreamName": stream, **dimensions}.items()
            ],
            StartTime=datetime.fromtimestamp(time.time() - 3600, UTC),
            EndTime=datetime.fromtimestamp(time.time() + 3600, UTC),
            Period=3600,
            Statistics=["Sum"],
        )["Datapoints"]
        return sum(point["Sum"] for point in points)

    eventually(lambda: total("OutgoingRecords", ShardId=shard_id(0)) == 3)
    assert total("IncomingRecords") == total("GetRecords.Records") == 3
    assert total("IncomingBytes") == 9
    assert total("PutRecords.SuccessfulRecords") == 2
    assert total("PutRecord.Success") == 1
    assert total("IncomingRecords", ShardId=shard_id(0)) == 0
