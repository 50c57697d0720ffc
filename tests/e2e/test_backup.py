"""`calve backup` and `calve fsck`."""

import random
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.channels import Pipeline, event
from support.checker import check
from support.server import Server, run_calve
from support.workload import Workload


def fsck(data):
    return run_calve("fsck", "--data", data, check=False)


def restore(server, backup):
    server.stop()
    shutil.rmtree(server.data)
    shutil.copytree(backup, server.data)
    server.start()


def test_each_backup_of_a_busy_server_holds_all_that_was_acknowledged_before(
    start_server, tmp_path
):
    server = start_server()
    work = Workload(server)
    stopping = threading.Event()

    def keep_working():
        chance = random.Random(1)
        while not stopping.is_set():
            chance.choice([work.put, work.deliver_to_table, work.deliver_to_bucket])(chance)
            if chance.random() < 0.05:
                work.reshard(chance)

    work.put(random.Random(0))
    for seed in range(8):
        work.change_object(random.Random(seed))
    owed = {}
    with ThreadPoolExecutor() as pool:
        working = pool.submit(keep_working)
        try:
            for number in range(4):
                backup = tmp_path / f"backup{number}"
                owed[backup] = work.acknowledged.copy()
                run_calve("backup", backup, "--data", server.data)
        finally:
            stopping.set()
        working.result()

    for backup, work.acknowledged in owed.items():
        assert fsck(backup).returncode == 0
        restore(server, backup)
        check(work)


def test_objects_that_are_replaced_during_a_backup_come_out_whole(start_server, tmp_path):
    server = start_server()
    s3 = server.client("s3")
    s3.create_bucket(Bucket="busy")
    stopping = threading.Event()

    def keep_replacing(key):
        chance = random.Random(key)
        while not stopping.is_set():
            s3.put_object(Bucket="busy", Key=key, Body=chance.randbytes(chance.randint(1, 9999)))
            if chance.random() < 0.3:
                s3.delete_object(Bucket="busy", Key=key)

    with ThreadPoolExecutor() as pool:
        work = [pool.submit(keep_replacing, key) for key in ("a", "a/b", "c d")]
        try:
            for number in range(10):
                run_calve("backup", tmp_path / str(number), "--data", server.data)
                run_calve("fsck", "--data", tmp_path / str(number))
        finally:
            stopping.set()
        for each in work:
            each.result()


def test_a_restored_backup_reuses_no_sequence_number(start_server, tmp_path):
    server = start_server()
    pipeline = Pipeline(server).to_table()
    pipeline.put([event(1)], key="one")
    run_calve("backup", tmp_path / "backup", "--data", server.data)
    lost = pipeline.put([event(number) for number in range(2, 500)], key="one")
    restore(server, tmp_path / "backup")

    (fresh,) = pipeline.put([event(500)], key="one")
    assert int(fresh["SequenceNumber"]) > max(int(each["SequenceNumber"]) for each in lost)
    pipeline.flush()
    assert pipeline.ids() == [1, 500]


def test_a_backup_keeps_the_root_keys_and_keeps_them_private(start_server, tmp_path):
    made_at_start = {"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""}
    server = start_server(env=made_at_start)
    backup = tmp_path / "backup"
    run_calve("backup", backup, "--data", server.data)
    assert (backup / "root-keys.json").read_text() == (server.data / "root-keys.json").read_text()
    assert [path for path in backup.rglob("*") if path.stat().st_mode & 0o077] == []


def test_refusals(server, tmp_path):
    (tmp_path / "precious").write_text("mine")
    refusals = [
        (("backup", tmp_path, "--data", server.data), "is not empty"),
        (("backup", tmp_path / "new", "--data", tmp_path), "is not a Calve data directory"),
        (("fsck", "--data", tmp_path), "is not a Calve data directory"),
        (("fsck", "--data", server.data), "stop it, or check a backup"),
    ]
    for arguments, reason in refusals:
        done = run_calve(*arguments, check=False)
        assert done.returncode == 1
        assert reason in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["precious"]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("sound")) as server:
        pipeline = Pipeline(server).to_table(partition=())
        for hour in range(3):
            pipeline.put([event(hour, note=f"hour {hour}")])
            pipeline.flush()
            server.advance_clock(3600)
        pipeline.s3.put_object(Bucket=pipeline.name, Key="mine", Body=b"contents")
    return server.data


@pytest.fixture
def data(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "data")


def contents_of(data):
    return {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}


def flip(path, offset):
    contents = bytearray(path.read_bytes())
    contents[offset] ^= 1
    path.write_bytes(contents)


def test_a_sound_directory_with_a_torn_tail_passes_and_is_left_as_it_was(data):
    last = max(data.glob("log/*/*.log"))
    last.write_bytes(last.read_bytes() + b"CLVB half a batch")
    before = contents_of(data)
    done = fsck(data)
    assert done.returncode == 0
    assert "records 3," in done.stdout
    assert "tables 1." in done.stdout
    assert contents_of(data) == before


DAMAGE = {
    "an early record": ("log/*/*.log", 0, lambda path: flip(path, 110), "at offset 32"),
    "the last record": ("log/*/*.log", -1, lambda path: flip(path, 110), "at offset 32"),
    "an object": ("objects/*/mine", 0, lambda path: flip(path, 3), "its MD5 is"),
    "a lost object": ("objects/*/mine", 0, lambda path: path.unlink(), "is missing"),
    "a page": ("objects/**/*.parquet", 0, lambda path: flip(path, 30), "app.events"),
    "a manifest list": ("objects/**/snap-*.avro", 0, lambda path: flip(path, -3), "app.events"),
    "table metadata": ("objects/**/*.metadata.json", -1, lambda path: flip(path, 0), "app.events"),
    "the database": ("metadata.db", 0, lambda path: flip(path, 4096), "metadata.db"),
    "a lost database": ("metadata.db", 0, lambda path: path.unlink(), "metadata.db"),
}


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_is_reported_with_its_file(data, what):
    pattern, index, damage, words = DAMAGE[what]
    path = sorted(data.glob(pattern))[index]
    damage(path)
    done = fsck(data)
    assert done.returncode == 1
    assert any(words in line and path.name in line for line in done.stdout.splitlines())


def test_every_problem_is_reported(data):
    sorted(data.glob("log/*/*.log"))[1].unlink()
    with closing(sqlite3.connect(data / "metadata.db")) as database, database:
        database.execute("DELETE FROM objects WHERE object_key LIKE '%.parquet'")
    done = fsck(data)
    assert "the records that follow are missing" in done.stdout
    assert done.stdout.count(".parquet does not exist") == 3
    assert "has 4 problems" in done.stderr
