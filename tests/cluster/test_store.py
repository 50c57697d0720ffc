"""--store on one node: the objects' bytes are in an S3 store, and clients cannot tell."""

import hashlib
import io
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow.parquet as pq
import pytest

from support import cluster
from support.channels import Pipeline, event
from support.errors import refused
from support.faulty_proxy import FaultyProxy
from support.s3 import MIB, keys_of, new_bucket, read
from support.server import Node, eventually, run_calve

HOUR = 3600


class Stored(Node):
    """A server that reaches its own prefix through a proxy."""

    def __init__(self, folder, *flags):
        self.prefix = cluster.Prefix(cluster.shared().store)
        self.proxy = FaultyProxy(self.prefix.store)
        port = self.proxy.listener.server_port
        super().__init__(folder, *self.prefix.flags(port), *flags, env=self.prefix.env)

    def __enter__(self):
        self.proxy.__enter__()
        self.start()
        self.s3 = self.client("s3")
        self.bucket = new_bucket(self.s3)
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.proxy.__exit__()

    def put(self, key, body, **options):
        return self.s3.put_object(Bucket=self.bucket, Key=key, Body=body, **options)

    def blobs(self):
        return self.prefix.keys("objects/")

    def blob(self, key):
        return read(self.prefix.store.client, cluster.BUCKET, key)

    def blob_states(self):
        with closing(sqlite3.connect(self.data / "metadata.db")) as metadata:
            return sorted(state for (state,) in metadata.execute("SELECT state FROM blobs"))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Stored(tmp_path_factory.mktemp("stored")) as server:
        yield server


@pytest.fixture
def own(tmp_path):
    with Stored(tmp_path) as server:
        yield server


def test_objects_behave_as_on_a_disk(shared):
    s3, bucket = shared.s3, shared.bucket
    keys = ["a", "a/b", "a//b/", "../up", "é ?#%~\x01", "k" * 1024]
    for key in keys:
        reply = shared.put(key, key.encode(), Metadata={"colour": "blue"}, IfNoneMatch="*")
        assert reply["ETag"] == f'"{hashlib.md5(key.encode()).hexdigest()}"'
    shared.put("empty", b"")
    assert keys_of(s3, bucket) == sorted([*keys, "empty"], key=str.encode)
    assert [read(s3, bucket, key) for key in keys] == [key.encode() for key in keys]
    assert read(s3, bucket, "empty") == b""
    assert read(s3, bucket, "../up", Range="bytes=1-3") == b"./u"

    head = s3.head_object(Bucket=bucket, Key="a")
    assert head["Metadata"] == {"colour": "blue"}
    with refused("PreconditionFailed"):
        shared.put("a", b"other", IfNoneMatch="*")
    shared.put("a", b"second", IfMatch=head["ETag"])
    with refused("PreconditionFailed"):
        s3.delete_object(Bucket=bucket, Key="a", IfMatch=head["ETag"])
    tags = [{"Key": "k", "Value": "v"}]
    s3.put_object_tagging(Bucket=bucket, Key="a", Tagging={"TagSet": tags})
    assert s3.get_object_tagging(Bucket=bucket, Key="a")["TagSet"] == tags
    assert read(s3, bucket, "a") == b"second"
    assert not (shared.data / "objects").exists()
    sent = {name.lower() for _, _, headers in shared.proxy.requests for name in headers}
    assert not [name for name in sent if name.startswith(("if-", "x-amz-meta", "x-amz-copy"))]


def test_large_objects_pass_through_little_memory_in_few_requests(tmp_path):
    body = random.Random(1).randbytes(MIB) * 34
    with Stored(tmp_path, "--memory", "64MiB") as server:
        s3, bucket = server.s3, server.bucket
        server.put("warm", b"up")
        before = server.peak_memory_bytes()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(lambda key: server.put(key, body), ["one", "two"]))
        s3.upload_fileobj(io.BytesIO(body[: 9 * MIB]), bucket, "parts")
        assert read(s3, bucket, "parts") == body[: 9 * MIB]
        server.proxy.requests.clear()
        assert read(s3, bucket, "two") == body
        assert len(server.proxy.requests) < 20
        assert server.peak_memory_bytes() - before < 32 * MIB


def test_a_channel_outlasts_an_outage_and_its_files_keep_their_names(shared):
    pipeline = Pipeline(shared).to_table(partition=())
    pipeline.put([event(number) for number in range(10)])
    shared.proxy.choose = lambda _, path: "503 after" if path.endswith(".avro") else None
    assert b"object store" in pipeline.try_flush().body
    shared.proxy.choose = lambda *_: None
    pipeline.flush()
    assert pipeline.ids() == list(range(10))
    table = pipeline.table()
    [data] = [task.file.file_path for task in table.scan().plan_files()]
    root = f"{shared.prefix.name}/objects/"
    assert pq.read_table(io.BytesIO(shared.blob(data.replace("s3://", root)))).num_rows == 10
    assert table.metadata_location.replace("s3://", root) in shared.blobs()


def test_an_outage_is_retryable_and_changes_nothing(own):
    own.put("key", b"old")
    own.proxy.is_down = True
    with refused("ServiceUnavailable", "object store", 503):
        own.put("key", b"new")
    with refused("ServiceUnavailable", "object store", 503):
        read(own.s3, own.bucket, "key")
    own.proxy.is_down = False
    own.proxy.choose = lambda *_: "403"
    with refused("ServiceUnavailable", "HTTP 403", 503):
        own.put("key", b"new")
    own.proxy.choose = lambda *_: None
    assert read(own.s3, own.bucket, "key") == b"old"


def test_a_reader_outlasts_a_delete_and_then_the_space_comes_back(own):
    body = random.Random(2).randbytes(MIB) * 24
    own.put("key", b"first")
    own.put("key", body)
    own.put("stays", b"kept")
    download = own.s3.get_object(Bucket=own.bucket, Key="key")["Body"]
    own.s3.delete_object(Bucket=own.bucket, Key="key")
    own.advance_clock(0.9 * HOUR)
    start = download.read(16 * MIB)
    own.advance_clock(0.2 * HOUR)
    eventually(lambda: len(own.blobs()) == 2)
    assert start + download.read() == body

    own.advance_clock(HOUR)
    own.restart()
    eventually(lambda: own.blob_states() == ["kept"])
    assert [own.blob(key) for key in own.blobs()] == [b"kept"]


def test_an_upload_that_lands_after_its_sweep_is_refused_and_removed(own):
    has_arrived, may_land = threading.Event(), threading.Event()

    def hold_puts(method, _):
        if method == "PUT":
            has_arrived.set()
            may_land.wait(120)

    own.put("key", b"old")
    own.proxy.choose = hold_puts
    with ThreadPoolExecutor(1) as threads:
        late = threads.submit(own.put, "key", b"late")
        assert has_arrived.wait(60)
        own.advance_clock(2 * HOUR)
        eventually(lambda: own.blob_states() == ["discarded", "kept"])
        may_land.set()
        with refused("ServiceUnavailable", "given up"):
            late.result()
    assert read(own.s3, own.bucket, "key") == b"old"
    assert len(own.blobs()) == 2
    own.advance_clock(25 * HOUR)
    own.restart()
    eventually(lambda: own.blob_states() == ["kept"])
    assert [own.blob(key) for key in own.blobs()] == [b"old"]


def test_a_killed_upload_leaves_no_parts(own):
    def open_uploads():
        store = own.prefix.store.client
        listed = store.list_multipart_uploads(Bucket=cluster.BUCKET, Prefix=own.prefix.name)
        return listed.get("Uploads", [])

    def kill_at_first_part(_, path):
        if "partNumber" in path:
            own.process.kill()
            return "drop before"
        return None

    own.proxy.choose = kill_at_first_part
    with pytest.raises(Exception, match="Connection"):
        own.put("key", bytes(33 * MIB))
    own.kill()
    assert len(open_uploads()) == 1
    own.advance_clock(2 * HOUR)
    own.start()
    eventually(lambda: not open_uploads())
    assert keys_of(own.s3, own.bucket) == []


def refusal(data, *flags, env=None):
    command = ["serve", "--data", data, "--listen", "127.0.0.1:0", *flags]
    done = run_calve(*command, env=env, check=False, timeout=60)
    assert done.returncode == 1
    assert cluster.STORE_SECRET not in done.stderr
    return done.stderr


def test_metadata_and_store_belong_together(own, tmp_path):
    own.put("key", b"contents")
    own.stop()
    prefix, other = own.prefix, cluster.Prefix(own.prefix.store)
    location = f"s3://{cluster.BUCKET}/{prefix.name}"
    assert f"give --store {location}" in refusal(own.data)
    assert f"in {location}, not in" in refusal(own.data, *other.flags(), env=other.env)
    assert other.keys() == []
    second = tmp_path / "second"
    assert "another Calve deployment" in refusal(second, *prefix.flags(), env=prefix.env)
    assert read(own.start().client("s3"), own.bucket, "key") == b"contents"
    own.stop()

    [marker] = prefix.keys("deployments/")
    prefix.store.client.delete_object(Bucket=cluster.BUCKET, Key=marker)
    assert "names another store" in refusal(own.data, *prefix.flags(), env=prefix.env)
    assert "objects/ is not empty" in refusal(second, *prefix.flags(), env=prefix.env)


def test_a_directory_with_objects_on_its_disk_is_refused(start_server):
    server = start_server()
    s3 = server.client("s3")
    s3.put_object(Bucket=new_bucket(s3), Key="key", Body=b"contents")
    server.stop()
    prefix = cluster.Prefix(cluster.shared().store)
    assert "calve migrate" in refusal(server.data, *prefix.flags(), env=prefix.env)
    server.start()


def test_bad_settings_are_named_and_bind_nothing(tmp_path):
    prefix = cluster.Prefix(cluster.shared().store)
    data, endpoint = tmp_path / "data", prefix.flags()[2:]
    wrong_secret = prefix.env | {"CALVE_STORE_SECRET_ACCESS_KEY": "wrong"}
    assert "needs --store" in refusal(data, *endpoint)
    assert "s3://BUCKET/PREFIX" in refusal(data, "--store", "bucket", *endpoint)
    assert "single slashes" in refusal(data, "--store", "s3://calve/a//b", *endpoint)
    assert "set both" in refusal(data, *prefix.flags(), env={"CALVE_STORE_ACCESS_KEY_ID": "k"})
    assert "SignatureDoesNotMatch" in refusal(data, *prefix.flags(), env=wrong_secret)
    assert "NoSuchBucket" in refusal(data, "--store", "s3://absent/p", *endpoint, env=prefix.env)

    chain = {
        "AWS_ACCESS_KEY_ID": cluster.STORE_KEY_ID,
        "AWS_SECRET_ACCESS_KEY": cluster.STORE_SECRET,
    }
    with Node(tmp_path, *prefix.flags(), env=chain):
        assert len(prefix.keys()) == 1
