"""The Iceberg REST catalog on the wire: requirements, updates, refusals and damaged metadata."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyiceberg.table.metadata import TableMetadataUtil

from support.errors import refused
from support.iceberg import Warehouse
from support.server import eventually, unique

ID = {"id": 1, "name": "id", "required": False, "type": "long"}
SCHEMA = {"type": "struct", "fields": [ID]}


def ok(reply):
    assert reply.status in (200, 204), reply.body
    return reply.json() if reply.body else None


def assert_error(reply, status, kind, message=""):
    assert reply.status == status, reply.body
    error = reply.json()["error"]
    assert (error["code"], error["type"]) == (status, kind)
    assert message in error["message"]


def assert_bad(reply, message):
    assert_error(reply, 400, "BadRequestException", message)


def split(location):
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def vended_s3(server, config):
    names = ("s3.access-key-id", "s3.secret-access-key", "s3.session-token")
    return server.client("s3", keys=tuple(config[name] for name in names))


def set_property(key, value):
    return {"action": "set-properties", "updates": {key: value}}


def add_snapshot(snapshot_id, sequence_number, parent=None, **members):
    snapshot = {
        "snapshot-id": snapshot_id,
        "parent-snapshot-id": parent,
        "sequence-number": sequence_number,
        "timestamp-ms": 1_700_000_000_000 + sequence_number,
        "manifest-list": f"s3://unread/{snapshot_id}.avro",
        "summary": {"operation": "append"},
    }
    extra = {name.replace("_", "-"): value for name, value in members.items()}
    return {"action": "add-snapshot", "snapshot": snapshot | extra}


def set_ref(snapshot_id, name="main", kind="branch"):
    return {
        "action": "set-snapshot-ref",
        "ref-name": name,
        "type": kind,
        "snapshot-id": snapshot_id,
    }


def main_is(snapshot_id):
    return {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": snapshot_id}


class Table:
    def __init__(self, lake, namespace=None, name="t", **request):
        self.lake = lake
        self.namespace = namespace or lake.create_namespace()
        self.identifier = {"namespace": [self.namespace], "name": name}
        self.path = f"/namespaces/{self.namespace}/tables/{name}"
        request = {"name": name, "schema": SCHEMA, "stage-create": False} | request
        self.created = ok(lake.rest("POST", f"/namespaces/{self.namespace}/tables", request))
        self.location = self.created["metadata"]["location"]

    def load(self):
        return ok(self.lake.rest("GET", self.path))

    def try_commit(self, *updates, requiring=()):
        return self.lake.rest("POST", self.path, {"requirements": requiring, "updates": updates})

    def commit(self, *updates, requiring=()):
        """Returns the new metadata, once PyIceberg has accepted it."""
        metadata = ok(self.try_commit(*updates, requiring=requiring))["metadata"]
        TableMetadataUtil.parse_raw(json.dumps(metadata))
        return metadata

    def files(self):
        listing = self.lake.server.client("s3").list_objects_v2(Bucket=self.location[5:])
        return [item["Key"] for item in listing.get("Contents", [])]

    def register(self, location, name="registered", **options):
        request = {"name": name, "metadata-location": location} | options
        return self.lake.rest("POST", f"/namespaces/{self.namespace}/register", request)


@pytest.fixture(scope="module")
def lake(server):
    return Warehouse(server)


@pytest.fixture(scope="module")
def s3(server):
    return server.client("s3")


def test_config_takes_a_name_or_an_arn(server, lake):
    def config(warehouse):
        path = f"/iceberg/v1/config?warehouse={quote(warehouse, safe='')}"
        return server.request("GET", path, service="s3tables")

    found = ok(config(lake.arn))
    assert found == ok(config(lake.name))
    assert found["defaults"]["prefix"] == quote(lake.arn, safe="")
    assert "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}" in found["endpoints"]
    assert not [endpoint for endpoint in found["endpoints"] if "plan" in endpoint]
    assert_error(config("missing"), 404, "NoSuchWarehouseException")
    assert_bad(config(""), "warehouse")


def test_namespace_properties_and_paging(server):
    lake = Warehouse(server)
    for name in ("c", "A-1", "b"):
        ok(lake.rest("POST", "/namespaces", {"namespace": [name], "properties": {"x": "1"}}))
    change = {"updates": {"y": "2"}, "removals": ["x", "z"]}
    outcome = ok(lake.rest("POST", "/namespaces/b/properties", change))
    assert outcome == {"updated": ["y"], "removed": ["x"], "missing": ["z"]}
    assert ok(lake.rest("GET", "/namespaces/b"))["properties"] == {"y": "2"}
    contradiction = lake.rest("POST", "/namespaces/b/properties", change | {"removals": ["y"]})
    assert_error(contradiction, 422, "UnprocessableEntityException")
    too_long = {"updates": {"big": "x" * 70_000}}
    assert_bad(lake.rest("POST", "/namespaces/b/properties", too_long), "65536 bytes")

    first = ok(lake.rest("GET", "/namespaces?pageSize=2&pageToken="))
    assert first["namespaces"] == [["A-1"], ["b"]]
    rest = ok(lake.rest("GET", f"/namespaces?pageSize=2&pageToken={first['next-page-token']}"))
    assert rest == {"namespaces": [["c"]]}
    assert ok(lake.rest("GET", "/namespaces?parent=b")) == {"namespaces": []}
    assert_error(lake.rest("GET", "/namespaces?parent=d"), 404, "NoSuchNamespaceException")
    assert [lake.rest("HEAD", f"/namespaces/{name}").status for name in "bd"] == [204, 404]
    assert_bad(lake.rest("POST", "/namespaces", {"namespace": ["a.b"]}), "letters, digits")


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ({"type": "assert-create"}, "table already exists"),
        ({"type": "assert-table-uuid", "uuid": "x"}, "UUID does not match"),
        (main_is(None), "branch main was created concurrently"),
        (main_is(2), "branch main has changed"),
        (main_is(2) | {"ref": "other"}, "other is missing"),
        ({"type": "assert-last-assigned-field-id", "last-assigned-field-id": 2}, "field id"),
        ({"type": "assert-current-schema-id", "current-schema-id": 1}, "current schema changed"),
        (
            {"type": "assert-last-assigned-partition-id", "last-assigned-partition-id": 1000},
            "partition id changed",
        ),
        ({"type": "assert-default-spec-id", "default-spec-id": 1}, "partition spec changed"),
        ({"type": "assert-default-sort-order-id", "default-sort-order-id": 1}, "order changed"),
    ],
)
def test_an_unmet_requirement_is_a_conflict(lake, requirement, message):
    table = Table(lake)
    before = table.commit(add_snapshot(1, 1), set_ref(1), requiring=[main_is(None)])
    reply = table.try_commit(set_property("a", "b"), requiring=[requirement])
    assert_error(reply, 409, "CommitFailedException", message)
    assert table.load()["metadata"] == before


def add_schema(*fields):
    return {"action": "add-schema", "schema": {"type": "struct", "fields": fields}}


USE_NEW_SCHEMA = {"action": "set-current-schema", "schema-id": -1}


def partition_by(source_id, transform):
    field = {"source-id": source_id, "transform": transform, "name": "p"}
    return [
        {"action": "add-spec", "spec": {"fields": [field]}},
        {"action": "set-default-spec", "spec-id": -1},
    ]


@pytest.mark.parametrize(
    ("updates", "message"),
    [
        ([{"action": "explode"}], "explode"),
        ([7], "action"),
        ([set_ref(9)], "unknown snapshot 9"),
        ([add_snapshot(1, 1), set_ref(1, kind="tag")], "must be a branch"),
        ([add_snapshot(1, 1), add_snapshot(1, 2)], "already exists"),
        ([add_snapshot(1, 2**62 + 1)], "out of range"),
        ([USE_NEW_SCHEMA], "none was"),
        ([add_schema(ID, ID | {"name": "other"})], "same id"),
        ([add_schema(ID | {"type": "variant"})], "needs format version 3"),
        ([add_schema(ID | {"initial-default": 1})], "needs format version 3"),
        ([*partition_by(1, "identity"), add_schema(), USE_NEW_SCHEMA], "no column with the id 1"),
        (partition_by(1, "month"), "month"),
        ([{"action": "remove-schemas", "schema-ids": [0]}], "in force"),
        ([{"action": "remove-partition-specs", "spec-ids": [0]}], "in force"),
        ([{"action": "upgrade-format-version", "format-version": 1}], "cannot go back"),
        ([{"action": "assign-uuid", "uuid": "0" * 8 + "-0000" * 4 + "0" * 8}], "cannot change"),
        ([{"action": "set-location", "location": "s3://elsewhere"}], "must stay under"),
        (
            [
                add_schema(
                    ID | {"id": 3, "name": "a.id"}, ID | {"id": 2, "name": "a", "type": SCHEMA}
                )
            ],
            "full name",
        ),
        ([add_schema(ID | {"name": "n" * 1025})], "longer than 1024 bytes"),
        ([add_snapshot(1, 1), *(set_ref(1, str(n)) for n in range(10_001))], "branches and tags"),
        ([set_property("a", "b")] * 20_000, "20000"),
        ([set_property("a", 1)], "must be a string"),
        ([set_property("big", "x" * (9 << 20))], "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_update_changes_nothing(lake, updates, message):
    table = Table(lake)
    assert_bad(table.try_commit(set_property("first", "fine"), *updates), message)
    assert table.load()["metadata"] == table.created["metadata"]
    assert len(table.files()) == 1


def test_history_follows_main_and_expiry_leaves_no_gap(lake):
    table = Table(lake)
    for number in (1, 2, 3):
        table.commit(add_snapshot(number, number, number - 1 or None), set_ref(number))
    assert_error(table.try_commit(add_snapshot(4, 3, 3)), 409, "CommitFailedException", "sequence")
    statistics = {"snapshot-id": 2, "statistics-path": "s3://x/y", "file-size-in-bytes": 9}
    puffin = statistics | {"file-footer-size-in-bytes": 4, "blob-metadata": []}
    metadata = table.commit(
        set_ref(2, "v2", "tag"),
        {"action": "set-statistics", "statistics": puffin},
        {"action": "set-partition-statistics", "partition-statistics": statistics},
    )
    assert (metadata["statistics"], metadata["partition-statistics"]) == ([puffin], [statistics])
    referenced = ok(lake.rest("GET", f"{table.path}?snapshots=refs"))["metadata"]["snapshots"]
    assert [snapshot["snapshot-id"] for snapshot in referenced] == [2, 3]

    metadata = table.commit({"action": "remove-snapshots", "snapshot-ids": [2]})
    assert [entry["snapshot-id"] for entry in metadata["snapshot-log"]] == [3]
    assert list(metadata["refs"]) == ["main"]
    assert metadata["statistics"] == metadata["partition-statistics"] == []
    metadata = table.commit(set_ref(1))
    assert [entry["snapshot-id"] for entry in metadata["snapshot-log"]] == [3, 1]
    metadata = table.commit({"action": "remove-snapshot-ref", "ref-name": "main"})
    assert metadata["current-snapshot-id"] == -1


def test_v1_upgrades_to_v3_and_row_ids_advance(lake):
    table = Table(lake, properties={"format-version": "1"})
    assert table.commit(set_property("a", "b"))["schema"]["fields"] == [ID]
    metadata = table.commit({"action": "upgrade-format-version", "format-version": 3})
    assert (metadata["next-row-id"], "schema" in metadata) == (0, False)
    assert_bad(table.try_commit(add_snapshot(1, 1)), "first-row-id")
    assert table.commit(add_snapshot(1, 1, first_row_id=0, added_rows=10))["next-row-id"] == 10
    stale = table.try_commit(add_snapshot(2, 2, first_row_id=9, added_rows=1))
    assert_error(stale, 409, "CommitFailedException", "first row id")

    key = {"key-id": "k", "encrypted-key-metadata": "AA=="}
    added = table.commit({"action": "add-encryption-key", "encryption-key": key})
    assert added["encryption-keys"] == [key]
    assert table.commit({"action": "remove-encryption-key", "key-id": "k"})["encryption-keys"] == []


DEFAULTS = [
    ("boolean", True, 1),
    ("int", -5, 2**31),
    ("double", 1.5, "1.5"),
    ("decimal(9, 2)", "-0.05", "12345678.00"),
    ("date", "1969-12-31", "2023-02-29"),
    ("time", "22:31:08.123456", "24:00:00"),
    ("timestamp", "1960-01-01T00:00:00.000001", "2017-11-16"),
    ("timestamptz", "2017-11-16T22:31:08.123456+00:00", "2017-11-16T22:31:08"),
    ("timestamptz_ns", "2017-11-16T22:31:08.123456789+00:00", "2300-01-01T00:00:00+00:00"),
    ("string", 'say "é"', 5),
    ("uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c"),
    ("fixed[2]", "00ff", "00"),
    ("float", 0.5, 1e300),
    ("variant", None, "x"),
    ("geometry", None, "POINT (0 0)"),
    ("unknown", None, 0),
]


@pytest.mark.parametrize(("kind", "good", "bad"), DEFAULTS)
def test_v3_types_and_defaults_are_kept_exactly(lake, kind, good, bad):
    field = ID | {"type": kind}
    if good is not None:
        field |= {"initial-default": good, "write-default": good}
    table = Table(lake, schema=SCHEMA | {"fields": [field]}, properties={"format-version": "3"})
    assert table.load()["metadata"]["schemas"][0]["fields"] == [field]
    assert_bad(table.try_commit(add_schema(field | {"write-default": bad})), "is not a value")


def test_etags_and_commits_that_change_nothing(lake):
    table = Table(lake)
    etag = lake.rest("GET", table.path).headers["ETag"]
    assert table.try_commit(add_schema(ID), USE_NEW_SCHEMA).headers["ETag"] == etag
    assert lake.rest("GET", table.path, headers={"If-None-Match": etag}).status == 304
    table.commit(set_property("a", "b"))
    reply = lake.rest("GET", table.path, headers={"If-None-Match": etag})
    assert "/metadata/00001-" in ok(reply)["metadata-location"]


def test_old_metadata_files_go_when_the_table_asks(lake):
    table = Table(lake, properties={"write.metadata.previous-versions-max": "2"})
    table.commit(set_property("write.metadata.delete-after-commit.enabled", "true"))
    for number in range(4):
        metadata = table.commit(set_property("n", str(number)))
    assert [key[9:14] for key in table.files()] == ["00003", "00004", "00005"]
    assert [split(e["metadata-file"])["Key"] for e in metadata["metadata-log"]] == table.files()[:2]


def test_sixteen_racing_writers_lose_no_commit(lake):
    table = Table(lake)

    def write(writer):
        for snapshot_id in range(writer * 100 + 1, writer * 100 + 6):
            while True:
                seen = ok(lake.rest("GET", f"{table.path}?snapshots=refs"))["metadata"]
                parent = seen["refs"].get("main", {}).get("snapshot-id")
                added = add_snapshot(snapshot_id, seen["last-sequence-number"] + 1, parent)
                reply = table.try_commit(added, set_ref(snapshot_id), requiring=[main_is(parent)])
                if reply.status == 200:
                    break
                assert_error(reply, 409, "CommitFailedException")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    snapshots = table.load()["metadata"]["snapshots"]
    ids = [snapshot["snapshot-id"] for snapshot in snapshots]
    assert sorted(ids) == [writer * 100 + n for writer in range(16) for n in range(1, 6)]
    assert [snapshot["parent-snapshot-id"] for snapshot in snapshots] == [None, *ids[:-1]]
    assert len(table.files()) == 81


def test_a_transaction_changes_every_table_or_none(lake):
    first, second = Table(lake), Table(lake)

    def transact(*changes):
        changes = [
            {"identifier": t.identifier, "requirements": r, "updates": [set_property("k", "v")]}
            for t, r in changes
        ]
        return lake.rest("POST", "/transactions/commit", {"table-changes": changes})

    assert_error(transact((first, []), (second, [main_is(1)])), 409, "CommitFailedException")
    assert_bad(transact((first, []), (first, [])), "twice")
    assert len(first.files()) == 1
    ok(transact((first, []), (second, [main_is(None)])))
    assert [table.load()["metadata"]["properties"]["k"] for table in (first, second)] == ["v", "v"]


def finish_create(table, location):
    updates = [add_schema(ID), USE_NEW_SCHEMA, {"action": "set-location", "location": location}]
    return table.try_commit(*updates, requiring=[{"type": "assert-create"}])


def test_a_staged_table_is_hidden_until_its_commit(server, lake):
    staged = Table(lake, **{"stage-create": True})
    rival = Table(lake, staged.namespace, **{"stage-create": True})
    assert_error(lake.rest("GET", staged.path), 404, "NoSuchTableException")
    refresh = staged.created["config"]["client.refresh-credentials-endpoint"]
    renewed = ok(server.request("GET", f"/iceberg/{refresh}", service="s3tables"))
    writer = vended_s3(server, renewed["storage-credentials"][0]["config"])
    writer.put_object(**split(f"{staged.location}/data/x"), Body=b"x")

    for foreign in (Table(lake).location, Table(lake, **{"stage-create": True}).location, "x"):
        assert_bad(finish_create(staged, foreign), "not the location")
    ok(finish_create(staged, staged.location))
    assert staged.load()["metadata"]["location"] == staged.location
    assert_error(finish_create(rival, rival.location), 409, "CommitFailedException", "exists")


def test_a_create_may_be_committed_without_staging(lake):
    path = f"/namespaces/{lake.create_namespace()}/tables/t"
    request = {
        "requirements": [{"type": "assert-create"}],
        "updates": [add_schema(ID), USE_NEW_SCHEMA],
    }
    assert ok(lake.rest("POST", path, request))["metadata"]["location"].endswith("--table-s3")


def is_stored(server, file_name):
    return any(name.endswith(f"/{file_name}") for name in server.stored_objects())


def test_an_abandoned_staged_table_is_purged(start_server):
    server = start_server()
    staged = Table(Warehouse(server), **{"stage-create": True})
    server.client("s3").put_object(**split(f"{staged.location}/left-behind"), Body=b"x")
    assert is_stored(server, "left-behind")
    server.advance_clock(8 * 86400)
    server.restart()
    eventually(lambda: not is_stored(server, "left-behind"))


def test_metadata_survives_a_kill_and_its_times_never_run_backwards(start_server):
    server = start_server()
    table = Table(Warehouse(server))
    before = table.commit(add_snapshot(1, 1), set_ref(1))
    server.kill()
    server.advance_clock(-3600)
    server.start()
    assert table.load()["metadata"] == before
    assert table.commit(set_property("a", "b"))["last-updated-ms"] == before["last-updated-ms"]


def test_vended_credentials_reach_one_table(server, lake):
    table, other = Table(lake), Table(lake)
    refreshed = ok(lake.rest("GET", f"{table.path}/credentials"))["storage-credentials"]
    assert [credential["prefix"] for credential in refreshed] == [table.location]
    for config in (table.created["config"], refreshed[0]["config"]):
        assert config["s3.endpoint"] == server.url
        s3 = vended_s3(server, config)
        s3.get_object(**split(table.created["metadata-location"]))
        with refused("AccessDenied"):
            s3.get_object(**split(other.created["metadata-location"]))

    keys = [
        config[f"s3.{name}"] for name in ("access-key-id", "secret-access-key", "session-token")
    ]
    for method, path in [("GET", other.path), ("DELETE", table.path), ("GET", f"{table.path}x")]:
        assert_error(lake.rest(method, path, keys=keys), 403, "ForbiddenException")


def test_a_dropped_table_can_be_registered_again(server):
    lake = Warehouse(server)
    table = Table(lake)
    first = table.created["metadata-location"]
    assert_bad(table.register(first), "overlaps")
    assert_error(table.register(first, "t"), 409, "AlreadyExistsException")
    table.commit(set_property("a", "b"))
    assert ok(table.register(first, "t", overwrite=True))["metadata-location"] == first
    assert "a" not in table.load()["metadata"]["properties"]
    assert_bad(
        table.register(Table(lake).created["metadata-location"], "t", overwrite=True), "under"
    )

    ok(lake.rest("DELETE", table.path))
    assert_bad(Table(Warehouse(server)).register(first), "only as it was")
    assert ok(table.register(first, "t"))["metadata"] == table.created["metadata"]
    assert_bad(table.register(first), "overlaps")


def test_files_kept_by_a_drop_go_with_the_bucket(server):
    lake = Warehouse(server)
    table = Table(lake)
    ok(lake.rest("DELETE", f"{table.path}?purgeRequested=False"))
    (file_name,) = (key.removeprefix("metadata/") for key in table.files())
    ok(lake.rest("DELETE", f"/namespaces/{table.namespace}"))
    assert is_stored(server, file_name)
    lake.s3tables.delete_table_bucket(tableBucketARN=lake.arn)
    assert not is_stored(server, file_name)


def test_registering_from_a_general_purpose_bucket(lake, s3):
    table = Table(lake)
    bucket = unique("b")
    s3.create_bucket(Bucket=bucket)

    def register(name, folder, stated=None):
        file = f"s3://{bucket}/{folder}/metadata/v1.metadata.json"
        metadata = table.created["metadata"] | {"location": stated or f"s3://{bucket}/{folder}"}
        s3.put_object(**split(file), Body=gzip.compress(json.dumps(metadata).encode()))
        return table.register(file, name)

    assert ok(register("a", "db/a"))["storage-credentials"] == []
    assert_bad(register("inner", "db/a/inner"), "overlaps")
    assert_bad(register("outer", "db"), "overlaps")
    assert_bad(register("wider", "mine", f"s3://{bucket}"), "outside")
    assert_bad(register("thief", "mine", table.location), "outside")
    assert_bad(table.register(f"s3://{bucket}/x/metadata/missing.metadata.json"), "does not exist")
    assert_bad(table.register("s3://nowhere/metadata/v1.metadata.json"), "does not exist")
    assert_bad(table.register("file:///tmp/metadata/v1.metadata.json"), "not of the form")
    ok(register("ab", "db/ab"))

    path = f"/namespaces/{table.namespace}/tables/a"
    committed = ok(lake.rest("POST", path, {"updates": [set_property("k", "v")]}))
    assert committed["metadata-location"].startswith(f"s3://{bucket}/db/a/metadata/")
    assert_bad(lake.rest("DELETE", f"{path}?purgeRequested=true"), "cannot purge")
    ok(lake.rest("DELETE", path))
    s3.head_object(**split(committed["metadata-location"]))


def test_a_forged_log_cannot_delete_another_tables_file(lake, s3):
    victim = Table(lake).created["metadata-location"]
    properties = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    table = Table(lake, properties=properties)
    log = [{"timestamp-ms": 1, "metadata-file": victim}]
    forged = json.dumps(table.created["metadata"] | {"metadata-log": log})
    s3.put_object(**split(table.created["metadata-location"]), Body=forged)
    assert table.load()["metadata"]["metadata-log"] == log
    table.commit(set_property("a", "b"))
    s3.head_object(**split(victim))


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[: len(text) // 2],
        lambda text: text + b"x",
        lambda text: b"[" * 100_000,
        lambda text: b'{"a":' + b"[" * 100_000,
        lambda text: b"\x1f\x8b" + text,
        lambda text: gzip.compress(b" " * (60 << 20), 1),
        lambda text: text.replace(b'"current-schema-id":0', b'"current-schema-id":5'),
        lambda text: text.replace(b'"current-snapshot-id":-1', b'"current-snapshot-id":5'),
        lambda text: text.replace(b'"snapshots":[]', b'"snapshots":[{}]'),
    ],
)
def test_damaged_metadata_is_named(lake, s3, damage):
    table = Table(lake)
    location = table.load()["metadata-location"]
    text = s3.get_object(**split(location))["Body"].read()
    s3.put_object(**split(location), Body=damage(text))
    assert_bad(lake.rest("GET", table.path), location)
    assert_bad(table.try_commit(set_property("a", "b")), location)
    s3.delete_object(**split(location))
    assert_bad(lake.rest("GET", table.path), f"{location} does not exist")
    ok(lake.rest("DELETE", f"{table.path}?purgeRequested=true"))


def test_the_oldest_form_of_metadata_is_read(lake, s3):
    table = Table(lake)
    oldest = {
        "format-version": 1,
        "location": table.location,
        "last-updated-ms": 1,
        "last-column-id": 1,
        "schema": SCHEMA,
        "partition-spec": [{"name": "id", "transform": "identity", "source-id": 1}],
        "current-snapshot-id": 7,
        "snapshots": [{"snapshot-id": 7, "timestamp-ms": 1, "manifest-list": "s3://x/y"}],
        "a-later-member": [1],
    }
    s3.put_object(**split(table.created["metadata-location"]), Body=json.dumps(oldest, indent=2))
    metadata = table.commit(set_property("a", "b"), requiring=[main_is(7)])
    assert (metadata["last-partition-id"], metadata["a-later-member"]) == (1000, [1])


def places_in(document):
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            yield document, key
            yield from places_in(document[key])


def test_no_misplaced_value_breaks_the_catalog_or_the_table(lake, s3):
    """Whatever one value of a commit or of a stored file is swapped for, the answer is orderly."""
    nested = {"type": "map", "key-id": 3, "key": "string", "value-id": 4, "value": "int"}
    order = {
        "source-id": 1,
        "transform": "identity",
        "direction": "asc",
        "null-order": "nulls-last",
    }
    updates = [
        add_schema(ID, ID | {"id": 2, "name": "m", "type": nested | {"value-required": False}}),
        USE_NEW_SCHEMA,
        *partition_by(1, "bucket[4]"),
        {"action": "add-sort-order", "sort-order": {"order-id": 1, "fields": [order]}},
        add_snapshot(1, 1),
        set_ref(1),
    ]
    namespace = lake.create_namespace()
    stored = Table(lake, namespace).commit(*updates)
    odd_values = st.sampled_from([None, -1, 2**31, 2**63 - 1, -(2**63), 1.5, "", "x", [], {}, [[]]])

    def altered(document, data):
        document = json.loads(json.dumps(document))
        container, key = data.draw(st.sampled_from(list(places_in(document))))
        container[key] = data.draw(odd_values)
        return document

    @settings(max_examples=60)
    @given(st.data())
    def check(data):
        table = Table(lake, namespace, unique())
        assert table.try_commit(*altered(updates, data)).status in (200, 400, 409)
        location = table.load()["metadata-location"]
        s3.put_object(**split(location), Body=json.dumps(altered(stored, data)))
        assert table.try_commit(*partition_by(1, "identity")).status in (200, 400, 406)

    check()


def test_views_share_names_with_tables_and_keep_their_history(lake):
    table = Table(lake)
    views = f"/namespaces/{table.namespace}/views"

    def version(sql):
        return {
            "version-id": 1,
            "schema-id": -1,
            "timestamp-ms": 1,
            "summary": {},
            "default-namespace": [table.namespace],
            "representations": [{"type": "sql", "sql": sql, "dialect": "spark"}],
        }

    request = {"schema": SCHEMA, "view-version": version("SELECT 0")}
    taken = lake.rest("POST", views, request | {"name": "t"})
    assert_error(taken, 409, "AlreadyExistsException", "Table with same name")
    ok(lake.rest("POST", views, request | {"name": "v"}))
    for number in range(1, 12):
        updates = [
            add_schema(ID),
            {"action": "add-view-version", "view-version": version(f"SELECT {number}")},
            {"action": "set-current-view-version", "view-version-id": -1},
        ]
        ok(lake.rest("POST", f"{views}/v", {"updates": updates}))
    view = ok(lake.rest("GET", f"{views}/v"))["metadata"]
    assert [entry["version-id"] for entry in view["version-log"]] == list(range(3, 13))
    assert len(view["schemas"]) == 1

    listed = lake.s3tables.list_tables(tableBucketARN=lake.arn, namespace=table.namespace)
    assert [item["name"] for item in listed["tables"]] == ["t"]
    ok(lake.rest("DELETE", f"{views}/v"))
    assert_error(lake.rest("GET", f"{views}/v"), 404, "NoSuchViewException")


def test_strict_mode_refuses_what_s3_tables_refuses(strict_server):
    lake = Warehouse(strict_server)
    table = Table(lake)
    namespace = f"/namespaces/{table.namespace}"
    config = strict_server.request(
        "GET", f"/iceberg/v1/config?warehouse={quote(lake.arn, safe='')}", service="s3tables"
    )
    assert "endpoints" not in ok(config)
    assert config.json()["defaults"]["s3.delete-enabled"] == "false"
    assert "storage-credentials" not in table.load()
    assert "s3.access-key-id" not in table.load()["config"]
    assert ok(lake.rest("GET", namespace)) == {"namespace": [table.namespace]}

    request = {"name": "u", "schema": SCHEMA}
    for change, message in [
        ({}, "stage-create is a required field"),
        ({"stage-create": True}, "Stage-create is currently not supported"),
        ({"stage-create": False, "name": "U"}, "table name is not valid"),
    ]:
        assert_bad(lake.rest("POST", f"{namespace}/tables", request | change), message)
    assert_bad(
        lake.rest("POST", "/namespaces", {"namespace": ["n"], "properties": {"a": "b"}}), "owner"
    )
    assert_error(lake.rest("DELETE", f"{table.path}x"), 400, "purge_enabled")
    assert_error(lake.rest("GET", "/namespaces?parent=a"), 400, "multipart_namespace_not_supported")
    assert_error(
        lake.rest("POST", f"{table.path}/metrics", {"report-type": "x"}), 400, "report_metrics"
    )
    assert_error(
        Warehouse(strict_server, f"{lake.arn}x").rest("GET", namespace), 404, "no_such_bucket"
    )
    for method, path in [
        ("GET", f"{namespace}/views"),
        ("GET", f"{table.path}/credentials"),
        ("POST", f"{namespace}/register"),
        ("POST", f"{namespace}/properties"),
        ("POST", "/transactions/commit"),
    ]:
        assert_error(lake.rest(method, path), 404, "UnknownOperationException")
    ok(lake.rest("DELETE", f"{table.path}?purgeRequested=true"))
