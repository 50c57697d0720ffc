"""Input just under each costly limit and far over it, from many clients at once."""

import base64
import gzip
import json
import re
import resource
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.athena import Lake, QueryError
from support.channels import Pipeline, encode, event
from support.errors import refused
from support.limits import GIB, MIB, slow
from support.maintenance import DAY
from support.paths import BUILD, driver
from support.server import Server, eventually

MEMORY_BYTES = 128 * MIB  # The least that holds a record of the largest unpacked size.
CLIENTS = 8

pytestmark = pytest.mark.skipif("san" in BUILD.name, reason="sanitizers add memory of their own")


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped"), "--memory", MEMORY_BYTES) as server:
        server.client("s3").create_bucket(Bucket="limits")
        kinesis = server.client("kinesis")
        kinesis.create_stream(StreamName="limits", ShardCount=1, MaxRecordSizeInKiB=10240)
        yield server


@pytest.fixture
def server(capped):
    """Its peak is taken afresh for each test, and must be within --memory afterwards."""
    with open(f"/proc/{capped.process.pid}/clear_refs", "w") as marks:
        marks.write("5")
    yield capped
    assert capped.peak_memory_bytes() < MEMORY_BYTES
    assert capped.client("kinesis").list_streams()["StreamNames"]


def target(operation, content_type="application/x-amz-json-1.1"):
    headers = {"X-Amz-Target": f"Kinesis_20131202.{operation}", "Content-Type": content_type}
    return {"path": "/", "headers": headers, "service": "kinesis"}


JSON = target("ListStreams")
CBOR = target("ListStreams", "application/x-amz-cbor-1.1")
FORM = {
    "path": "/",
    "headers": {"Content-Type": "application/x-www-form-urlencoded"},
    "service": "monitoring",
}
XML = {"path": "/limits?delete", "service": "s3"}
TOKEN = FORM | {"path": "/iceberg/v1/oauth/tokens", "service": None}


def send_from_many(server, route, body):
    """Sends the same request from many clients at once."""
    headers = route.get("headers", {})
    if route["service"]:
        headers = server.sign("POST", route["path"], body, headers, route["service"])

    def send(_):
        return server.request("POST", route["path"], body, headers, service=None)

    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(send, range(CLIENTS)))


def json_of(item, count):
    return b'{"padding":[' + (item + b",") * count + b"0]}"


def dotted_form(count):
    names = (f"n{number}" + ".a" * 15 + "=" for number in range(count))
    return ("Action=ListMetrics&" + "&".join(names)).encode()


FAR_OVER = {
    "JSON objects": (JSON, lambda: json_of(b"{}", 5_000_000)),
    "JSON numbers": (JSON, lambda: json_of(b"1", 8_000_000)),
    "JSON nesting": (JSON, lambda: b"[" * 5_000_000),
    "JSON of 40 MiB": (JSON, lambda: bytes(40 * MIB)),
    "CBOR maps": (CBOR, lambda: b"\xa1\x61x\x9f" + b"\xa0" * 15_000_000 + b"\xff"),
    "CBOR nesting": (CBOR, lambda: b"\x81" * 5_000_000),
    "form names": (FORM, lambda: dotted_form(50_000)),
    "form pairs": (FORM, lambda: b"Action=ListMetrics" + b"&a" * 1_000_000),
    "unsigned form pairs": (TOKEN, lambda: b"a&" * 8_000_000),
    "gzipped form": (
        FORM | {"headers": FORM["headers"] | {"Content-Encoding": "gzip"}},
        lambda: gzip.compress(bytes(10 * MIB)) * 90,
    ),
    "XML elements": (XML, lambda: b"<Delete>" + b"<a><b/></a>" * 370_000 + b"</Delete>"),
    "XML attributes": (
        XML,
        lambda: b"<Delete" + b"".join(b' a%x=""' % n for n in range(400_000)) + b"/>",
    ),
    "XML of 16 MiB": (XML, lambda: b"<Delete>" + b"x" * (16 * MIB - 20) + b"</Delete>"),
    "gzipped records": (
        {"path": "/_calve/v1/streams/limits/records", "service": "calve"},
        lambda: gzip.compress(b"{}\n" * 3_000_000) * 90,
    ),
}


@pytest.mark.parametrize("what", FAR_OVER)
def test_bodies_far_over_a_limit_are_refused(server, what):
    route, make_body = FAR_OVER[what]
    answers = {reply.status for reply in send_from_many(server, route, make_body())}
    assert answers - {429} in ({400}, {413})


def test_a_decoded_body_just_under_and_just_over_the_limit(server):
    fitting = MEMORY_BYTES // 8 // 515  # What each "{}," is reckoned to take.
    replies = send_from_many(server, JSON, json_of(b"{}", fitting - 10))
    assert all(reply.status == 200 or b"try again" in reply.body for reply in replies)
    assert any(reply.status == 200 for reply in replies)
    for reply in send_from_many(server, JSON, json_of(b"{}", fitting + 10)):
        assert b"an eighth of --memory" in reply.body


@pytest.mark.parametrize("count", [1, 500])
def test_the_largest_puts(server, count):
    data = base64.b64encode(bytes(10 * MIB // count - 1)).decode()
    body = {"StreamName": "limits", "Records": [{"PartitionKey": "k", "Data": data}] * count}
    replies = send_from_many(server, target("PutRecords"), json.dumps(body).encode())
    assert all(reply.status == 200 or b"try again" in reply.body for reply in replies)
    assert any(reply.status == 200 for reply in replies)


def test_records_far_over_a_limit_become_dead_letters(server):
    pipeline = Pipeline(server).to_table()

    def nested(depth):
        return b'{"id":1,"at":"2026-09-02T00:00:00Z","x":' + b"[" * depth + b"]" * depth + b"}"

    many_rows = (encode(event(2, note="x" * 1000)) + b"\n") * 60_000
    pipeline.put([nested(127), nested(400_000)])
    pipeline.put([gzip.compress(many_rows), gzip.compress(bytes(10 * MIB)) * 90])
    pipeline.flush()
    progress = pipeline.progress()
    assert (progress["deliveredRows"], progress["deadLetters"]) == (60_001, 2)


@pytest.mark.parametrize(
    "opening",
    [
        b"",
        b"POST / HTTP/1.1\r\nHost: x\r\nX-Slow: a",
        b"POST / HTTP/1.1\r\nContent-Length: 999\r\n\r\n{",
    ],
    ids=["idle", "dribbling headers", "dribbling bodies"],
)
def test_nearly_ten_thousand_connections(server, opening):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as held:
        for _ in range(min(9900, most_files // 2)):
            connection = held.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.sendall(opening)
        assert server.request("GET", "/_calve/health", service=None).status == 200


def test_custom_metrics(start_server):
    cloudwatch = start_server("--quota", "custom-metrics=3").client("cloudwatch")

    def put(*names):
        data = [{"MetricName": name, "Value": 1} for name in names]
        cloudwatch.put_metric_data(Namespace="mine", MetricData=data)

    put("a", "b")
    with refused("LimitExceededException", "custom-metrics"):
        put("c", "d")
    put("a", "b", "c")
    put("a")
    assert len(cloudwatch.list_metrics(Namespace="mine")["Metrics"]) == 3


def test_the_quotas_of_the_registry(start_server):
    glue = start_server("--quota", "registries=2", "--quota", "schema-versions=2").client("glue")

    def create_schema(name):
        glue.create_schema(SchemaName=name, DataFormat="JSON", SchemaDefinition="{}")

    create_schema("a")  # And with it the default registry.
    create_schema("b")
    with refused("ResourceNumberLimitExceededException", "schema-versions"):
        create_schema("c")
    glue.create_registry(RegistryName="second")
    with refused("ResourceNumberLimitExceededException", "registries"):
        glue.create_registry(RegistryName="third")


def test_strict_aws_has_no_pipelines(strict_server):
    reply = strict_server.request("POST", "/_calve/v1/pipelines", {"name": "any"})
    assert b"--strict-aws" in reply.body


def test_queries_are_forgotten_after_45_days(start_server):
    lake = Lake(start_server())
    first = lake.run("SELECT 1")["QueryExecutionId"]
    lake.server.advance_clock(44 * DAY)
    lake.server.restart()  # It tidies as it starts.
    second = lake.run("SELECT 2")["QueryExecutionId"]

    def listed():
        return set(lake.athena.list_query_executions()["QueryExecutionIds"])

    assert listed() == {first, second}
    lake.server.advance_clock(2 * DAY)
    lake.server.restart()
    eventually(lambda: listed() == {second})


def test_log_events_are_cut_at_16_kib(tmp_path):
    server = Server(tmp_path).start()
    server.stop()
    messages = ["x" * size for size in (16384, 16385, 100_000)]
    subprocess.run([driver("append_log"), server.metadata, "g", "s", *messages], check=True)
    with server:
        reply = server.client("logs").get_log_events(logGroupName="g", logStreamName="s")
    assert [len(each["message"]) for each in reply["events"]] == [16384] * 3


@pytest.mark.parametrize("sent", [10_000, 100_000])
def test_each_log_event_of_a_flood_is_kept_or_counted_as_dropped(tmp_path, sent):
    server = Server(tmp_path).start()
    server.stop()
    command = [driver("append_log"), server.metadata, "g", "s", *"x" * sent]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    with server:
        pages = server.client("logs").get_paginator("filter_log_events").paginate(logGroupName="g")
        kept = sum(len(page["events"]) for page in pages)
    dropped = sum(map(int, re.findall(r"(\d+) lines of channel logs came too fast", said)))
    assert kept >= 10_000
    assert kept + dropped == sent


@slow
def test_one_request_copies_5_gib(server):
    s3 = server.client("s3", read_timeout=300)

    def assemble(key, source, sizes):
        place = {"Bucket": "limits", "Key": key}
        place["UploadId"] = s3.create_multipart_upload(**place)["UploadId"]
        parts = []
        for number, size in enumerate(sizes, 1):
            part = {"PartNumber": number}
            origin = {"CopySource": f"limits/{source}", "CopySourceRange": f"bytes=0-{size - 1}"}
            copied = s3.upload_part_copy(**place, **part, **origin)["CopyPartResult"]
            parts.append(part | {"ETag": copied["ETag"]})
        s3.complete_multipart_upload(**place, MultipartUpload={"Parts": parts})

    s3.put_object(Bucket="limits", Key="piece", Body=bytes(64 * MIB))
    assemble("over", "piece", [64 * MIB] * 80 + [1])
    with refused("InvalidRequest", "at most 5 GiB"):
        s3.copy_object(Bucket="limits", Key="copy", CopySource="limits/over")
    assemble("copy", "over", [5 * GIB])
    assert s3.head_object(Bucket="limits", Key="copy")["ContentLength"] == 5 * GIB
    for key in ("over", "copy"):
        s3.delete_object(Bucket="limits", Key=key)


@slow
@pytest.mark.timeout(1200)
def test_files_under_an_external_table(server):
    lake = Lake(server)
    count = f"SELECT count(*) FROM {lake.external('many', 'n int')}"

    def put(number):
        path = f"/{lake.name}/many/{number}"
        assert server.request("PUT", path, b'{"n": 1}', service="s3").status == 200

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(put, range(100_000)))
    assert lake.rows(count) == [["100000"]]
    put(100_000)
    with pytest.raises(QueryError, match="limit of 100000 files"):
        lake.run(count)
