"""The metadata on PostgreSQL, through outages and a bad network."""

import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cluster import PASSWORD, Backing, Postgres, Prefix, shared
from support.errors import refused
from support.limits import slow
from support.link import Link, Tap
from support.paths import driver
from support.s3 import new_bucket
from support.server import Node, eventually, run_calve, unique


class Trap:
    """Springs once, on the COMMIT that follows the insertion of a key."""

    def __init__(self):
        self.key = self.spring = None

    def set(self, spring):
        self.key, self.spring = unique("key"), spring
        return self.key

    def new_tap(self):
        return CommitTap(self)


class CommitTap(Tap):
    def __init__(self, trap):
        self.trap = trap
        self.has_sent_key = self.commit_is_next = False
        self.client = None

    def request(self, data, server):
        if self.commit_is_next:
            self.commit_is_next, self.trap.key = False, None
            self.trap.spring(data, self.client, server)
        else:
            self.has_sent_key = bool(self.trap.key) and self.trap.key.encode() in data
            server.sendall(data)

    def reply(self, data, client):
        self.client = client
        self.commit_is_next |= self.has_sent_key and b"INSERT 0 1" in data
        client.sendall(data)


def lose_the_reply(commit, client, server):
    client.shutdown(socket.SHUT_RDWR)
    server.sendall(commit)


def deliver_it_late(commit, client, server):
    client.shutdown(socket.SHUT_RDWR)
    time.sleep(0.5)
    server.sendall(commit)


def lose_the_request(commit, client, server):
    raise ConnectionResetError


class Scene:
    """A node that reaches a PostgreSQL of its own through a link, and one that needs no link."""

    def __init__(self, postgres, link, trap, folder):
        self.postgres, self.link, self.trap = postgres, link, trap
        self.backing = Backing(postgres, shared().store)
        # The tap reads the traffic, so it must be plain.
        env = self.backing.env | {"PGSSLMODE": "disable"}
        self.far = Node(folder / "far", *self.backing.flags(link.port), env=env)
        self.near = Node(folder / "near", *self.backing.flags(), env=env)

    def begin_upload(self, spring):
        """A request that makes one change, through the trap."""
        self.bucket = new_bucket(self.near.client("s3"))
        key = self.trap.set(spring)
        return self.far.client("s3").create_multipart_upload(Bucket=self.bucket, Key=key)

    def uploads(self):
        listed = self.near.client("s3").list_multipart_uploads(Bucket=self.bucket)
        return [upload["UploadId"] for upload in listed.get("Uploads", [])]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    trap = Trap()
    with Postgres() as postgres, Link(postgres.port, trap.new_tap) as link:
        made = Scene(postgres, link, trap, tmp_path_factory.mktemp("scene"))
        postgres.sql(f"ALTER DATABASE {made.backing.database.name} SET synchronous_commit = off")
        with made.far, made.near:
            yield made
        assert PASSWORD not in made.far.log + made.near.log


def health_of(node):
    return node.request("GET", "/_calve/health", service=None).status


def test_the_unit_tests_of_the_metadata_pass_on_postgres():
    url = shared().new_backing().database.url()
    program = driver("store_meta_meta_test")
    subprocess.run([program], env=os.environ | {"CALVE_TEST_META": url}, check=True)


@pytest.mark.parametrize("spring", [lose_the_reply, deliver_it_late])
def test_a_commit_that_took_effect_unheard_is_a_success(scene, spring):
    begun = scene.begin_upload(spring)
    assert scene.trap.key is None
    assert scene.uploads() == [begun["UploadId"]]


def test_a_commit_that_never_arrived_is_a_failure_to_retry(scene):
    with refused("ServiceUnavailable", "nothing was changed", status=503):
        scene.begin_upload(lose_the_request)
    assert scene.uploads() == []


def test_a_commit_is_settled_across_a_crash_of_postgres(scene):
    def crash_before_it(*_):
        scene.postgres.kill()
        scene.postgres.start()
        raise ConnectionResetError

    with refused("ServiceUnavailable", "nothing was changed", status=503):
        scene.begin_upload(crash_before_it)
    eventually(scene.postgres.is_ready)
    assert scene.uploads() == []


def test_an_outage_is_a_failure_to_retry_and_ends_by_itself(scene):
    s3 = scene.near.client("s3")
    bucket = new_bucket(s3)
    scene.postgres.stop()
    with refused("ServiceUnavailable", status=503):
        s3.get_bucket_location(Bucket=bucket)
    scene.postgres.start()
    s3.put_object(Bucket=bucket, Key="k", Body=b"x")
    # This node's pool is full of connections to the server that was.
    assert scene.far.client("s3").get_object(Bucket=bucket, Key="k")["Body"].read() == b"x"


def test_a_node_that_is_cut_off_loses_the_clusters_lock(scene):
    def cut_and_hold_the_commit(*_):
        scene.link.cut()

    with ThreadPoolExecutor() as pool:
        try:
            stranded = pool.submit(scene.begin_upload, cut_and_hold_the_commit)
            eventually(lambda: not scene.link.is_whole.is_set())
            held = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted"
            assert scene.backing.database.sql(held) == [["1"]]
            new_bucket(scene.near.client("s3"))
        finally:
            scene.link.mend()
        with refused("ServiceUnavailable", "nothing was changed", status=503):
            stranded.result()
    assert scene.uploads() == []


@slow
def test_a_silent_server_does_not_hang_a_request(scene):
    try:
        with refused("InternalError", "may or may not have been made"):
            scene.begin_upload(lambda *_: scene.link.cut())
        with refused("ServiceUnavailable", status=503):
            scene.far.client("s3").list_buckets()
        assert (health_of(scene.far), health_of(scene.near)) == (503, 200)
    finally:
        scene.link.mend()
    eventually(lambda: health_of(scene.far) == 200)


def test_commits_wait_for_the_disk_whatever_the_databases_default(scene):
    database = scene.backing.database
    assert database.sql("SHOW synchronous_commit") == [["off"]]
    database.sql("ALTER TABLE buckets ADD seen TEXT DEFAULT current_setting('synchronous_commit')")
    bucket = new_bucket(scene.near.client("s3"))
    assert database.sql(f"SELECT seen FROM buckets WHERE name = '{bucket}'") == [["on"]]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgres://calve:hunter2@{}/postgres", "password authentication failed"),
        (f"postgres://calve:{PASSWORD}@{{}}/absent", '"absent" does not exist'),
        ("postgres://calve:hunter2%zz@{}/postgres", "percent-encoded"),
        ("postgres://calve:x@hunter2@{}/postgres", "percent-encoded"),
        ("postgres://calve:hunter2/x@{}/postgres", "percent-encoded"),
        ("postgres://{}/postgres?pasword=hunter2", "only libpq's options"),
        ("mysql://calve:hunter2@{}/postgres", "expected postgres://"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(tmp_path, url, cause):
    prefix = Prefix(shared().store)
    meta = url.format(f"127.0.0.1:{shared().postgres.port}")
    flags = ["--data", tmp_path, "--listen", "127.0.0.1:0", "--meta", meta, *prefix.flags()]
    done = run_calve("serve", *flags, env=prefix.env, check=False)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert "hunter2" not in done.stderr
    assert PASSWORD not in done.stderr
