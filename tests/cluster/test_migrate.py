"""`calve migrate`, and `calve fsck` and `calve backup` beyond one machine."""

import json
import os
import random
import subprocess
import time

import pytest

from support import cluster
from support.access import User, allow
from support.channels import NAMESPACE, TABLE, Pipeline, encode, event
from support.faulty_proxy import FaultyProxy
from support.old_data import ARCHIVES, unpack
from support.paths import CALVE
from support.readers import rest_catalog
from support.s3 import MIB, keys_of, new_bucket, read
from support.server import KEY_ID, SECRET, Cluster, Node, eventually, run_calve
from support.streams import HASH_KEYS, data_of, make_stream, read_stream, shard_id

NO_ROOT_VARIABLES = {"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""}


@pytest.fixture
def target():
    return cluster.shared().new_backing()


def migrate(source, target, **options):
    command = ["migrate", "--json", "--data", source.data, *target.flags()]
    return run_calve(*command, env=target.env, **options)


def refusal(*command, env=None):
    done = run_calve(*command, env=env, check=False, timeout=120)
    assert done.returncode == 1
    return done.stderr


def node_refusal(folder, target):
    flags = ["--data", folder, "--listen", "127.0.0.1:0", *target.flags()]
    return refusal("serve", *flags, env=target.env)


def migrate_until(source, target, is_last_request):
    """Kills the command as the store takes that request. Returns the paths that it had put."""

    def choose(method, path):
        if not is_last_request(method, path):
            return None
        process.kill()
        return "drop after"

    with FaultyProxy(target.prefix.store, choose) as proxy:
        flags = target.flags(store_port=proxy.listener.server_port)
        command = [CALVE, "migrate", "--data", source.data, *flags]
        process = subprocess.Popen(command, env=os.environ | target.env)
        assert process.wait(120) == -9
    return [path for method, path, _ in proxy.requests if method == "PUT"]


def files_of(server):
    files = (path for path in server.data.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def delivered_ids(server, warehouse, bucket):
    """Those in the table, and those in the bucket's objects."""
    table = rest_catalog(server, warehouse).load_table((NAMESPACE, TABLE))
    s3 = server.client("s3")
    bodies = [read(s3, bucket, key) for key in keys_of(s3, bucket, Prefix="data/")]
    in_bucket = [json.loads(line)["id"] for body in bodies for line in body.splitlines()]
    return sorted(table.scan().to_arrow()["id"].to_pylist()), sorted(in_bucket)


def test_everything_arrives_and_channels_go_on_exactly_once(tmp_path, target):
    large = random.Random(1).randbytes(9 * MIB)
    with Node(tmp_path / "source") as source:
        pipeline = Pipeline(source).to_table(freshness=900).to_bucket(freshness=900)
        name, s3 = pipeline.name, pipeline.s3
        pipeline.put([event(number) for number in range(300)])
        source.calve("flush")
        pipeline.kinesis.split_shard(
            StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey=str(HASH_KEYS // 8)
        )
        pipeline.put([event(number, note="x" * 4000) for number in range(300, 1500)])
        unwritten = make_stream(pipeline.kinesis, ShardCount=1)
        for key, body in {"a": large, "a/b": b"", "odd key": b"odd"}.items():
            s3.put_object(Bucket=name, Key=key, Body=body, Metadata={"colour": "blue"})
        upload = {"Bucket": name, "Key": "parts"}
        upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
        part = s3.upload_part(**upload, PartNumber=1, Body=b"part")
        user = User(source, allow("s3:GetObject"))
        records = read_stream(pipeline.kinesis, name)
        listing = pipeline.listing("")
        warehouse = pipeline.warehouse
        assert delivered_ids(source, warehouse, name) == (list(range(300)),) * 2
    keys = {"access_key_id": KEY_ID, "secret_access_key": SECRET}
    (source.data / "root-keys.json").write_text(json.dumps(keys))
    before = files_of(source)

    report = json.loads(migrate(source, target).stdout)
    assert (report["records"], report["rootKeys"]) == (1500, True)
    assert files_of(source) == before
    assert f"{target.prefix.name}/objects/{name}/a" in target.prefix.keys("objects/")

    with Cluster(tmp_path / "nodes", backing=target, env=NO_ROOT_VARIABLES) as nodes:
        kinesis, s3 = nodes.client("kinesis"), nodes.client("s3")
        assert read_stream(kinesis, name) == records
        assert all(each in s3.list_objects_v2(Bucket=name)["Contents"] for each in listing)
        assert [read(s3, name, key) for key in ("a", "a/b", "odd key")] == [large, b"", b"odd"]
        as_user = nodes.client("s3", keys=user.keys)
        assert as_user.head_object(Bucket=name, Key="a")["Metadata"] == {"colour": "blue"}
        parts = [{"PartNumber": 1, "ETag": part["ETag"]}]
        s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})
        assert read(s3, name, "parts") == b"part"

        newest = kinesis.put_record(StreamName=name, PartitionKey="k", Data=encode(event(1500)))
        in_shard = [each for each in records if each["ShardId"] == newest["ShardId"]]
        assert int(newest["SequenceNumber"]) > int(in_shard[-1]["SequenceNumber"])
        nodes.calve("flush")
        assert delivered_ids(nodes, warehouse, name) == (list(range(1501)),) * 2
        for stream in (unwritten, make_stream(kinesis, ShardCount=1)):
            kinesis.put_record(StreamName=stream, PartitionKey="k", Data=b"first")
            assert data_of(read_stream(kinesis, stream)) == [b"first"]

        checked = json.loads(run_calve("fsck", "--json", *target.flags(), env=target.env).stdout)
        assert (checked["records"], checked["tables"], checked["problems"]) == (1503, 1, [])
        assert "migrated into this database already" in migrate(source, target, check=False).stderr


def test_the_first_format_migrates(tmp_path, target):
    facts = unpack(ARCHIVES[0], tmp_path)
    name = facts["name"]
    done = run_calve("migrate", "--data", tmp_path / "data", *target.flags(), env=target.env)
    summary, _, advice = done.stdout.splitlines()
    assert f"records {len(facts['records'])}," in summary
    assert "CALVE_ROOT_" in advice

    nodes = Cluster(tmp_path / "nodes", backing=target, size=1)
    nodes.advance_clock(facts["made_at"] - time.time())
    with nodes:
        stored = data_of(read_stream(nodes.client("kinesis"), name))
        assert sorted(stored) == sorted(text.encode() for text in facts["records"])
        assert nodes.client("glue").list_schemas()["Schemas"][0]["SchemaName"] == name
        assert "odd key" in keys_of(nodes.client("s3", keys=facts["user_keys"]), name)
        nodes.calve("flush")
        assert delivered_ids(nodes, facts["warehouse"], name) == ([1, 2, 3, 4],) * 2


def fill(server):
    """A bucket and a stream."""
    s3, kinesis = server.client("s3"), server.client("kinesis")
    bucket, stream = new_bucket(s3), make_stream(kinesis, ShardCount=1)
    for key in ("changes", "goes", "stays"):
        s3.put_object(Bucket=bucket, Key=key, Body=b"old")
    kinesis.put_record(StreamName=stream, PartitionKey="k", Data=b"one")
    return bucket, stream


def contents(server, bucket, stream):
    s3 = server.client("s3")
    objects = {key: read(s3, bucket, key) for key in keys_of(s3, bucket)}
    return objects, read_stream(server.client("kinesis"), stream)


def test_a_killed_migration_keeps_nodes_out_and_can_be_repeated(tmp_path, target):
    with Node(tmp_path / "source") as source:
        bucket, stream = fill(source)
    migrate_until(source, target, lambda method, path: method == "PUT" and "/objects/" in path)
    migrate_until(source, target, lambda method, path: method == "GET" and "/log/" in path)
    assert "has not finished" in node_refusal(tmp_path / "early", target)
    with Node(tmp_path / "other") as other:
        pass
    assert "another data directory" in migrate(other, target, check=False).stderr

    with source:
        source.client("s3").put_object(Bucket=bucket, Key="changes", Body=b"new")
        source.client("s3").delete_object(Bucket=bucket, Key="goes")
        source.client("kinesis").put_record(StreamName=stream, PartitionKey="k", Data=b"two")
        expected = contents(source, bucket, stream)
    put = migrate_until(source, target, lambda method, path: method == "PUT" and "/log/" in path)
    assert [path.rpartition("/")[2] for path in put if "/objects/" in path] == ["changes"]
    migrate(source, target)
    with Cluster(tmp_path / "nodes", backing=target, size=1) as nodes:
        assert contents(nodes, bucket, stream) == expected
        eventually(lambda: len(target.prefix.keys("objects/") + target.prefix.keys("log/")) == 3)


def test_a_copy_that_does_not_arrive_whole_is_noticed(tmp_path, target):
    def spoil(method, path):
        key = path.removeprefix(f"/{cluster.BUCKET}/")
        if method == "GET" and key.endswith("/stays"):
            target.prefix.store.client.put_object(Bucket=cluster.BUCKET, Key=key, Body=b"odd")

    with Node(tmp_path / "source") as source:
        bucket, _ = fill(source)
    with FaultyProxy(target.prefix.store, spoil) as proxy:
        flags = target.flags(store_port=proxy.listener.server_port)
        message = refusal("migrate", "--data", source.data, *flags, env=target.env)
    assert f"s3://{bucket}/stays" in message
    assert "differs" in message
    assert "has not finished" in node_refusal(tmp_path / "early", target)


@pytest.mark.parametrize("is_in_place", [True, False])
def test_a_directory_with_a_store_migrates(tmp_path, target, is_in_place):
    prefix = target.prefix if is_in_place else cluster.Prefix(target.prefix.store)
    with Node(tmp_path / "source", *prefix.flags(), env=prefix.env) as source:
        bucket, stream = fill(source)
        expected = contents(source, bucket, stream)
    blobs = prefix.keys("objects/")
    if is_in_place:
        migrate_until(source, target, lambda method, _: method == "DELETE")
    migrate(source, target)
    assert prefix.keys("objects/") == blobs
    with Cluster(tmp_path / "nodes", backing=target, size=1) as nodes:
        assert contents(nodes, bucket, stream) == expected
    if is_in_place:
        again = ["serve", "--data", source.data, "--listen", "127.0.0.1:0", *prefix.flags()]
        assert "another Calve deployment" in refusal(*again, env=prefix.env)
    else:
        with source:
            assert contents(source, bucket, stream) == expected


def test_what_is_in_use_is_refused_and_unharmed(tmp_path, target):
    with Node(tmp_path / "source") as source:
        assert "stop it first" in migrate(source, target, check=False).stderr
    assert "--meta" in refusal("migrate", "--data", source.data)
    with Cluster(tmp_path / "nodes", backing=target, size=1) as nodes:
        bucket, stream = fill(nodes)
        expected = contents(nodes, bucket, stream)
        assert "in use by a cluster" in migrate(source, target, check=False).stderr
        second = cluster.shared().new_backing()
        second.prefix = target.prefix
        assert "another Calve deployment" in migrate(source, second, check=False).stderr
        assert contents(nodes, bucket, stream) == expected
    assert "nothing to migrate" in migrate(nodes, second, check=False).stderr

    second.prefix = cluster.Prefix(target.prefix.store)
    second.database.sql("CREATE TABLE tags AS SELECT 'theirs' AS owner")
    for _ in range(2):
        assert "cannot make the table tags" in migrate(source, second, check=False).stderr
    assert second.database.sql("SELECT * FROM tags") == [["theirs"]]


def damage(prefix):
    """One object is lost, one altered, and every blob of records cut short."""
    changes, goes, _ = prefix.keys("objects/")
    prefix.store.client.delete_object(Bucket=cluster.BUCKET, Key=goes)
    for key in [changes, *prefix.keys("log/")]:
        prefix.store.client.put_object(Bucket=cluster.BUCKET, Key=key, Body=b"odd")


def test_fsck_finds_damage_in_a_cluster_and_backup_refuses(tmp_path, target):
    with Cluster(tmp_path, backing=target, size=1) as nodes:
        fill(nodes)
    damage(target.prefix)
    done = run_calve("fsck", *target.flags(), env=target.env, check=False)
    assert "the cluster has 3 problems" in done.stderr
    assert all(words in done.stdout for words in ("record log", "its MD5 is", "is missing"))
    assert "--meta and --store" in refusal("fsck", "--data", nodes.data)
    assert "Back up PostgreSQL" in refusal("backup", tmp_path / "copy", "--data", nodes.data)


def test_fsck_finds_damage_in_a_store_and_backup_refuses(tmp_path):
    prefix = cluster.Prefix(cluster.shared().store)
    with Node(tmp_path, *prefix.flags(), env=prefix.env) as server:
        fill(server)
    fsck = ["fsck", "--data", server.data, *prefix.flags()]
    assert "records 1, objects 3" in run_calve(*fsck, env=prefix.env).stdout
    damage(prefix)
    assert "has 2 problems" in refusal(*fsck, env=prefix.env)
    assert "give --store" in refusal("fsck", "--data", server.data)
    assert "that prefix together" in refusal("backup", tmp_path / "copy", "--data", server.data)
    assert not (tmp_path / "copy").exists()
