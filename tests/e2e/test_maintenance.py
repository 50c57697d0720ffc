"""Maintenance settings, the schedule, snapshot expiry, file removal and rollback."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.table.statistics import StatisticsFile

from support.channels import Pipeline, event
from support.errors import refused
from support.iceberg import Warehouse
from support.maintenance import COMPACTION, DAY, HOUR, MINUTE, REMOVAL, SNAPSHOTS, Upkeep
from support.server import eventually
from support.table_tool import Tables

IDS = pa.schema([("id", pa.int64())])


def rows(*ids):
    return pa.table({"id": ids}, IDS)


def new_table(server, appends=0, **properties):
    tables = Tables(server)
    table = tables.create(IDS, properties=properties)
    for number in range(appends):
        table.append(rows(number))
    return Upkeep(server, tables.arn, table)


def fed_table(server, commits, **options):
    """A channel's table, with one row in each commit."""
    pipeline = Pipeline(server).to_table(**options)
    pipeline.commit_each(range(commits))
    return pipeline, Upkeep(server, pipeline.warehouse, pipeline.table())


def noncurrent_files(server):
    return [name for name in server.stored_objects() if "calve_noncurrent_" in name]


def test_a_table_and_its_upkeep(start_server):
    server = start_server()
    lake = Warehouse(server)
    s3tables, namespace = lake.s3tables, lake.create_namespace()
    s3tables.create_table(
        tableBucketARN=lake.arn,
        namespace=namespace,
        name="sales",
        format="ICEBERG",
        metadata={"iceberg": {"schema": {"fields": [{"name": "id", "type": "long"}]}}},
    )
    upkeep = Upkeep(server, lake.arn, lake.pyiceberg().load_table((namespace, "sales")))
    for number in range(10):
        upkeep.table.append(rows(number))
    assert len(upkeep.table.snapshots()) == len(upkeep.files()) == 10

    upkeep.configure(COMPACTION, "enabled", targetFileSizeMB=256)
    upkeep.configure(SNAPSHOTS, "enabled", minSnapshotsToKeep=5, maxSnapshotAgeHours=240)
    upkeep.configure(REMOVAL, "enabled", unreferencedDays=4, nonCurrentDays=11)
    of_table = s3tables.get_table_maintenance_configuration(**upkeep.where)["configuration"]
    of_bucket = s3tables.get_table_bucket_maintenance_configuration(tableBucketARN=lake.arn)
    wanted = {
        COMPACTION: {"targetFileSizeMB": 256, "strategy": "auto"},
        SNAPSHOTS: {"minSnapshotsToKeep": 5, "maxSnapshotAgeHours": 240},
        REMOVAL: {"unreferencedDays": 4, "nonCurrentDays": 11},
    }
    assert of_table | of_bucket["configuration"] == {
        job: {"status": "enabled", "settings": {job: settings}} for job, settings in wanted.items()
    }
    assert upkeep.status() == {job: {"status": "Not_Yet_Run"} for job in wanted}

    upkeep.wait_for(*wanted, seconds=3 * MINUTE)
    assert [file.record_count for file in upkeep.files()] == [10]
    assert upkeep.ids() == list(range(10))
    assert {job["status"] for job in upkeep.status().values()} == {"Successful"}

    blocker = "history.expire.max-snapshot-age-ms"
    upkeep.table.transaction().set_properties({blocker: "1000"}).commit_transaction()
    upkeep.wait_for(SNAPSHOTS, seconds=3 * MINUTE)
    assert upkeep.status()[SNAPSHOTS]["status"] == "Failed"
    assert blocker in upkeep.status()[SNAPSHOTS]["failureMessage"]
    upkeep.table.transaction().remove_properties(blocker).commit_transaction()
    upkeep.wait_for(SNAPSHOTS, seconds=3 * MINUTE)
    assert upkeep.status()[SNAPSHOTS]["status"] == "Successful"

    metrics = server.request("GET", "/_calve/metrics").body.decode()
    (replaced,) = (line for line in metrics.splitlines() if "files_replaced_total{" in line)
    assert COMPACTION in replaced
    assert replaced.endswith(" 10")

    with refused("BadRequestException", "not empty"):
        s3tables.delete_table_bucket(tableBucketARN=lake.arn)
    s3tables.delete_table(**upkeep.where)
    s3tables.delete_namespace(tableBucketARN=lake.arn, namespace=namespace)
    s3tables.delete_table_bucket(tableBucketARN=lake.arn)


def test_settings_start_at_the_defaults_and_merge(server):
    upkeep = new_table(server)

    def settings(job):
        whole = upkeep.s3tables.get_table_maintenance_configuration(**upkeep.where)
        return whole["configuration"][job]["status"], whole["configuration"][job]["settings"][job]

    assert settings(COMPACTION) == ("enabled", {"targetFileSizeMB": 512, "strategy": "auto"})
    upkeep.configure(SNAPSHOTS, minSnapshotsToKeep=2**40)
    upkeep.configure(SNAPSHOTS, "disabled")
    upkeep.configure(SNAPSHOTS)
    kept = {"minSnapshotsToKeep": 2**31 - 1, "maxSnapshotAgeHours": 120}
    assert settings(SNAPSHOTS) == ("disabled", kept)

    for size in (63, 513):
        with refused("BadRequestException", "targetFileSizeMB"):
            upkeep.configure(COMPACTION, targetFileSizeMB=size)
    with refused("BadRequestException", "needs a sort order"):
        upkeep.configure(COMPACTION, strategy="z-order")
    with refused("BadRequestException", "under the key"):
        upkeep.s3tables.put_table_maintenance_configuration(
            **upkeep.where, type=COMPACTION, value={"settings": {SNAPSHOTS: {}}}
        )
    assert settings(COMPACTION) == ("enabled", {"targetFileSizeMB": 512, "strategy": "auto"})

    assert upkeep.run()[SNAPSHOTS] == {"status": "Disabled"}
    upkeep.configure(REMOVAL, "disabled")
    assert upkeep.status()[REMOVAL] == {"status": "Disabled"}
    upkeep.configure(REMOVAL, "enabled")
    assert upkeep.status()[REMOVAL] == {"status": "Not_Yet_Run"}


def test_users_refs_and_properties_stop_expiry(start_server):
    server = start_server()
    blocked = {
        "tag 'kept'": new_table(server, 2),
        "branch 'audit'": new_table(server, 2),
        "min-snapshots-to-keep": new_table(
            server, 2, **{"history.expire.min-snapshots-to-keep": 1}
        ),
        "gc.enabled": new_table(server, 2, **{"gc.enabled": "false"}),
    }
    tagged, branched, *_ = (upkeep.table for upkeep in blocked.values())
    tagged.manage_snapshots().create_tag(tagged.current_snapshot().snapshot_id, "kept").commit()
    head = branched.current_snapshot().snapshot_id
    branched.manage_snapshots().create_branch(head, "audit").commit()
    server.advance_clock(30 * DAY)
    for cause, upkeep in blocked.items():
        jobs = upkeep.run(check=False)
        assert cause in jobs[SNAPSHOTS]["failureMessage"]
        assert (jobs[REMOVAL]["status"] == "Failed") == (cause == "gc.enabled")
        assert len(upkeep.table.snapshots()) == 3
        assert upkeep.ids(snapshot_id=upkeep.table.snapshots()[0].snapshot_id) == [0]


def test_files_of_expired_snapshots_wait_then_go_and_can_come_back(start_server):
    server = start_server()
    upkeep = new_table(server, appends=3)
    old_files = {upkeep.key_of(file.file_path) for file in upkeep.files()}
    upkeep.table.overwrite(rows(7))
    newest = upkeep.table.snapshots()[-2:]
    upkeep.configure(SNAPSHOTS, "disabled", minSnapshotsToKeep=2, maxSnapshotAgeHours=1)
    server.advance_clock(2 * HOUR)
    upkeep.configure(SNAPSHOTS, "enabled")
    upkeep.run()
    assert upkeep.table.snapshots() == newest
    before = upkeep.stored()
    assert old_files <= before.keys()

    server.advance_clock(16 * MINUTE)
    upkeep.run()
    assert not old_files & upkeep.stored().keys()
    assert upkeep.ids() == [7]
    moved = len(noncurrent_files(server))
    assert moved == len(before) - len(upkeep.stored())
    assert (
        server.calve("restore", upkeep.name, "--dry-run").stdout == f"Files to restore: {moved}\n"
    )
    assert server.calve("restore", upkeep.name).stdout == f"Files restored: {moved}\n"
    upkeep.run()
    assert upkeep.stored() == before

    server.advance_clock(3 * DAY + MINUTE)
    upkeep.run()
    server.advance_clock(9 * DAY)
    upkeep.run()
    assert len(noncurrent_files(server)) == moved
    server.advance_clock(DAY + MINUTE)
    upkeep.run()
    assert noncurrent_files(server) == []
    assert upkeep.ids() == [7]


def put_parquet(upkeep, key, *ids):
    sink = pa.BufferOutputStream()
    pq.write_table(rows(*ids), sink)
    upkeep.s3.put_object(Bucket=upkeep.warehouse, Key=key, Body=sink.getvalue().to_pybytes())


def add_file(upkeep, key, spelling):
    """Commits a file of the warehouse under another spelling of its location."""
    table = upkeep.table.refresh()
    file = parquet_file_to_data_file(table.io, table.metadata, f"s3://{upkeep.warehouse}/{key}")
    file[1] = spelling
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)


def test_only_old_files_that_nothing_refers_to_are_removed(start_server):
    server = start_server()
    upkeep = new_table(server, appends=1)
    upkeep.configure(COMPACTION, "disabled")
    root = upkeep.warehouse
    spellings = {
        "data/a.parquet": f"s3a://{root}/data/a.parquet",
        "data/b.parquet": f"s3://{root}//data/./x/../b.parquet",
        "data/k=1/c.parquet": f"s3://{root}/data/k%3D1/c.parquet",
    }
    for key, spelling in spellings.items():
        put_parquet(upkeep, key, 1)
        add_file(upkeep, key, spelling)
    upkeep.s3.put_object(Bucket=root, Key="metadata/stats.puffin", Body=b"sketches")
    statistics = StatisticsFile(
        snapshot_id=upkeep.table.current_snapshot().snapshot_id,
        statistics_path=f"s3://{root}/metadata/stats.puffin",
        file_size_in_bytes=8,
        file_footer_size_in_bytes=0,
        blob_metadata=[],
    )
    upkeep.table.update_statistics().set_statistics(statistics).commit()
    put_parquet(upkeep, "data/orphan.parquet", 1)
    server.advance_clock(2 * DAY)
    put_parquet(upkeep, "data/in-progress.parquet", 1)
    before = upkeep.stored()
    server.advance_clock(2 * DAY)
    upkeep.run()
    assert before.keys() - upkeep.stored().keys() == {"data/orphan.parquet"}

    # A commit that comes too late still finds its file.
    add_file(upkeep, "data/a.parquet", f"s3://{root}/data/orphan.parquet")
    upkeep.run()
    assert "data/orphan.parquet" in upkeep.stored()

    add_file(upkeep, "data/a.parquet", "s3://elsewhere/a.parquet")
    server.advance_clock(2 * DAY)
    assert "s3://elsewhere/a.parquet" in upkeep.run(check=False)[REMOVAL]["failureMessage"]
    assert "data/in-progress.parquet" in upkeep.stored()


def test_a_damaged_table_loses_nothing_and_a_deleted_one_leaves_nothing(start_server):
    server = start_server()
    upkeep = new_table(server, appends=1)
    put_parquet(upkeep, "data/orphan.parquet", 1)
    server.advance_clock(4 * DAY)
    upkeep.run()
    assert len(noncurrent_files(server)) == 1

    (manifest,) = upkeep.table.current_snapshot().manifests(upkeep.table.io)
    key = upkeep.key_of(manifest.manifest_path)
    upkeep.s3.put_object(Bucket=upkeep.warehouse, Key=key, Body=b"damage")
    before = upkeep.stored()
    server.advance_clock(20 * DAY)
    assert key in upkeep.run(check=False)[REMOVAL]["failureMessage"]
    assert upkeep.stored() == before

    upkeep.s3tables.delete_table(**upkeep.where)
    server.advance_clock(2 * HOUR)
    eventually(lambda: not noncurrent_files(server))


def test_a_channels_table_is_thinned(start_server):
    server = start_server()
    pipeline, upkeep = fed_table(server, 1)
    first = upkeep.table.snapshots()[0]
    for job in (COMPACTION, SNAPSHOTS):  # On a slow machine, they fall due among the commits.
        upkeep.configure(job, "disabled")
    pipeline.commit_each(range(1, 215))
    upkeep.wait_for(REMOVAL, seconds=17 * MINUTE)  # Now no run is due for a while.
    upkeep.configure(SNAPSHOTS, "enabled")
    assert upkeep.run("--dry-run")[SNAPSHOTS]["snapshotsExpired"] in (13, 14)
    assert len(upkeep.table.snapshots()) == 215
    expired_list = upkeep.key_of(upkeep.table.snapshots()[7].manifest_list)

    upkeep.run()
    assert len(upkeep.table.snapshots()) in (201, 202)  # An hour may have ended meanwhile.
    assert upkeep.ids(snapshot_id=first.snapshot_id) == [0]
    assert "newest 200 snapshots" in server.calve("maintain", upkeep.name, "--status").stdout
    before = upkeep.stored()
    assert expired_list in before
    server.advance_clock(16 * MINUTE)
    upkeep.run()
    assert len(before.keys() - upkeep.stored().keys()) >= 13
    assert noncurrent_files(server) == []

    upkeep.configure(COMPACTION, "enabled")
    upkeep.run()
    server.advance_clock(121 * HOUR)
    upkeep.run()
    assert len(upkeep.table.snapshots()) == 1
    pipeline.commit_each([215])
    assert upkeep.ids() == list(range(216))

    upkeep.configure(SNAPSHOTS, maxSnapshotAgeHours=120)
    assert "Every snapshot for 120" in server.calve("maintain", upkeep.name, "--status").stdout


def test_strict_aws_does_not_thin(strict_server):
    _, upkeep = fed_table(strict_server, 1)
    assert "Every snapshot" in strict_server.calve("maintain", upkeep.name, "--status").stdout
    table_arn = upkeep.s3tables.get_table(**upkeep.where)["tableARN"]
    with refused("MethodNotAllowedException", status=405):
        upkeep.s3tables.get_table_record_expiration_configuration(tableArn=table_arn)


def test_rollback_of_an_ordinary_table(server):
    upkeep = new_table(server, appends=3)
    first = upkeep.table.snapshots()[0].snapshot_id
    for flags, cause in [
        (["--to", 5], "no snapshot 5"),
        (["--to", "main"], "is a number"),
        (["--to", first, "--redeliver"], "No channel"),
    ]:
        assert cause in server.calve("rollback", upkeep.name, *flags, check=False).stderr
    assert upkeep.ids() == [0, 1, 2]
    server.calve("rollback", upkeep.name, "--to", first)
    assert upkeep.ids() == [0]


def test_expiry_does_not_hide_that_a_load_was_rolled_back(start_server):
    server = start_server()
    upkeep = new_table(server, appends=1)

    def load(load_id, number):
        flags = ["--load-id", load_id]
        return server.calve("write", upkeep.name, *flags, input=f'{{"id":{number}}}', check=False)

    load("kept", 1)
    before = upkeep.table.refresh().current_snapshot().snapshot_id
    load("undone", 2)
    server.calve("rollback", upkeep.name, "--to", before)
    upkeep.run()
    server.advance_clock(6 * DAY)
    upkeep.run()
    assert len(upkeep.table.snapshots()) == 1
    assert "rolled back" in load("undone", 2).stderr
    assert "Skipped" in load("kept", 1).stderr
    assert upkeep.ids() == [0, 1]


@pytest.mark.parametrize(("choice", "ids"), [("--redeliver", [0, 1, 2, 3]), ("--discard", [0, 3])])
def test_rollback_under_a_channel(server, choice, ids):
    pipeline, upkeep = fed_table(server, 3)
    command = ["rollback", upkeep.name, "--to", upkeep.table.snapshots()[0].snapshot_id]
    assert "--redeliver or --discard" in server.calve(*command, check=False).stderr
    assert upkeep.ids() == [0, 1, 2]
    server.calve(*command, choice)
    pipeline.put([event(3)])
    pipeline.flush()
    assert upkeep.ids() == ids
    upkeep.run()
    assert upkeep.ids() == ids


def test_records_that_the_stream_has_dropped_cannot_be_redelivered(start_server):
    server = start_server()
    pipeline, upkeep = fed_table(server, 2, partition=())
    first = upkeep.table.snapshots()[0].snapshot_id
    server.advance_clock(2 * DAY)
    done = server.calve("rollback", upkeep.name, "--to", first, "--redeliver", check=False)
    assert "no longer holds" in done.stderr
    pipeline.flush()
    assert upkeep.ids() == [0, 1]
