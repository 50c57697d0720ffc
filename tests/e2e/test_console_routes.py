"""The routes behind the console, without a browser."""

import base64
import gzip
import json

import pytest

from support.access import User, allow
from support.channels import event
from support.paths import ROOT
from support.pipelines import Feed
from support.readers import rest_catalog
from support.server import KEY_ID, SECRET, unique

ASSETS = ROOT / "console" / "assets"


def get(server, route, **signing):
    reply = server.request("GET", f"/_calve/v1{route}", **signing)
    assert reply.status == 200, reply.body
    return reply.json()


def test_every_file_is_built_in_and_served_to_anyone(server):
    files = [path for path in ASSETS.rglob("*") if path.is_file()]
    served = {f"/_calve/console/{path.relative_to(ASSETS)}": path for path in files}
    served |= dict.fromkeys(("/_calve", "/_calve/"), ASSETS / "index.html")
    for address, path in served.items():
        reply = server.request("GET", address, service=None)
        assert (reply.status, reply.body) == (200, path.read_bytes())
        assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
        known = {"If-None-Match": reply.headers["ETag"]}
        assert server.request("GET", address, headers=known, service=None).status == 304
    assert server.request("GET", "/_calve/console/../package.json", service=None).status == 404


def test_a_stored_page_cannot_run_scripts_in_the_consoles_origin(server):
    bucket, s3 = unique("b"), server.client("s3")
    s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket=bucket, Key="a.html", Body=b"<script></script>", ContentType="text/html")
    for part in ({}, {"Range": "bytes=0-7"}):
        headers = s3.get_object(Bucket=bucket, Key="a.html", **part)["ResponseMetadata"]
        assert headers["HTTPHeaders"]["content-security-policy"] == "sandbox"


def test_a_session_has_its_keys_rights_and_outlives_a_restart(start_server):
    server = start_server()
    user = User(server, allow("kinesis:ListStreams"))
    session = server.request("POST", "/_calve/v1/session", keys=user.keys).json()
    assert session["principal"] == user.arn
    server.restart()
    kinesis = server.client("kinesis", keys=tuple(session["keys"].values()))
    assert kinesis.list_streams()["StreamNames"] == []
    with pytest.raises(kinesis.exceptions.AccessDeniedException):
        kinesis.create_stream(StreamName="no")


def test_another_sites_page_gets_no_session(server, start_server):
    foreign = {"Origin": "http://elsewhere.test"}
    basic = {"Authorization": "Basic " + base64.b64encode(f"{KEY_ID}:{SECRET}".encode()).decode()}
    for target, proof in ((server, basic), (start_server("--no-auth"), {})):
        for origin, status in (({}, 200), (foreign, 403)):
            headers = proof | origin
            reply = target.request("POST", "/_calve/v1/session", headers=headers, service=None)
            assert reply.status == status
            assert "Access-Control-Allow-Origin" not in reply.headers


def test_the_latest_records_however_they_are_spread_in_time(start_server):
    server = start_server()
    feed = Feed(server)
    sent = 0
    for count, then_seconds in ((0, 0), (3, 7200), (60, 1), (20000, 3600), (20, 0.01), (29, 9)):
        feed.put(*({"n": n} for n in range(sent, sent + count)), flush=False)
        sent += count
        server.advance_clock(then_seconds)
        records = get(server, f"/latest-records?stream={feed.name}")["records"]
        assert [json.loads(record["data"])["n"] for record in records] == list(range(sent))[-50:]


def test_large_and_packed_records_are_cut_short(server):
    feed = Feed(server)
    for data in ("é".encode() * 50000, gzip.compress(b"x" * 9000), gzip.compress(bytes(2**24))):
        server.client("kinesis").put_record(StreamName=feed.name, PartitionKey="k", Data=data)
    text, packed, bomb = get(server, f"/latest-records?stream={feed.name}")["records"]
    assert (text["data"], text["bytes"], text["truncated"]) == ("é" * 8192, 100000, True)
    assert (packed["data"], packed["unpacked"]) == ("x" * 8192, True)
    assert (len(base64.b64decode(bomb["rawData"])), bomb["unpacked"]) == (96, False)


def test_rows_and_files_agree_with_pyiceberg_across_partition_specs(server):
    feed = Feed(server)
    for number in range(18):
        feed.put(event(number))
    server.calve("sql", f"DELETE FROM {feed.made['table']} WHERE id = 17")
    with feed.table().update_spec() as update:
        update.add_identity("at")
    feed.put(event(18), event(19), {"id": 20})

    shown = [json.loads(row)["id"] for row in get(server, f"{feed.table_path}/rows")["rows"]]
    assert (sorted(shown[:3]), shown[3:]) == ([18, 19, 20], list(range(16, 4, -1)))

    survey = get(server, f"{feed.table_path}/files")
    files = [task.file for task in feed.table().scan().plan_files()]
    whole = {"files": len(files), "rows": 21, "bytes": sum(f.file_size_in_bytes for f in files)}
    assert survey["data"] == whole
    assert survey["sizes"][0] == whole | {"belowBytes": 8192}
    assert (survey["deletes"]["files"], survey["deletes"]["rows"]) == (1, 1)
    assert [([f["value"] for f in p["fields"]], p["files"]) for p in survey["partitions"]] == [
        (['"2026-09-02T01:15:00Z"'], 1),
        (['"2026-09-02T00:15:00Z"'], 1),
        (["null"], 1),
        ([], 18),
    ]


def test_a_sample_of_rows_is_bounded_and_sizes_fall_in_their_classes(server):
    feed = Feed(server)
    feed.put(*({"id": n, "text": unique() * 2} for n in range(1500)))
    assert len(get(server, f"{feed.table_path}/rows")["rows"]) == 100
    (task,) = feed.table().scan().plan_files()
    (found,) = [c for c in get(server, f"{feed.table_path}/files")["sizes"] if c["files"]]
    assert found["belowBytes"] / 4 <= task.file.file_size_in_bytes < found["belowBytes"]

    feed.put(*({"id": n, "text": "x" * 600_000} for n in range(5)))
    assert len(get(server, f"{feed.table_path}/rows")["rows"]) == 2


def test_a_table_in_a_general_purpose_bucket_needs_the_right_to_its_objects(server):
    metadata = Feed(server).table().metadata
    bucket = unique("b")
    s3 = server.client("s3")
    s3.create_bucket(Bucket=bucket)
    moved = metadata.model_copy(update={"location": f"s3://{bucket}/t"})
    s3.put_object(Bucket=bucket, Key="t/metadata/v1.metadata.json", Body=moved.model_dump_json())
    file = f"s3://{bucket}/t/metadata/v1.metadata.json"
    rest_catalog(server, "lake").register_table(("streams", bucket), file)

    user = User(server, allow("s3tables:*"))
    route = f"/tables/lake/streams/{bucket}/rows"
    assert b"s3:GetObject" in server.request("GET", f"/_calve/v1{route}", keys=user.keys).body
    user.set_policy(allow("s3tables:*"), allow("s3:GetObject", f"arn:aws:s3:::{bucket}/t/*"))
    assert get(server, route, keys=user.keys)["rows"] == []


def test_the_last_written_partitions_are_listed_and_all_are_counted(server):
    feed = Feed(server, partition="month(at)")
    feed.put(*({"at": f"{1990 + n // 12}-{n % 12 + 1:02}-01T00:00:00Z"} for n in range(501)))
    survey = get(server, f"{feed.table_path}/files")
    assert (survey["partitionCount"], survey["hasMorePartitions"]) == (501, False)
    months = [int(partition["fields"][0]["value"]) for partition in survey["partitions"]]
    assert months == list(range(740, 240, -1))


def test_a_sample_has_a_limit(server):
    def describe(length):
        return server.request("POST", "/_calve/v1/sample", {"sample": '{"A": 1}'.ljust(length)})

    assert [field["name"] for field in describe(262_144).json()["schema"]["fields"]] == ["a"]
    assert describe(262_145).status == 400
