"""What a query cannot do, and what its limits, its crash and its cancellation leave alone."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from support.access import User, allow, deny
from support.athena import Lake, QueryError, values
from support.errors import refused
from support.paths import BUILD
from support.readers import rest_catalog
from support.server import eventually

ATTEMPTS = ("read", "write", "connect", "udp", "signal", "fork", "exec")
READ_ACTIONS = ("TableBucket", "Namespace", "TableMetadataLocation", "TableData")
NUMBERS = "UNNEST(sequence(1, {})) AS {}(n)"
ENDLESS = "SELECT sum(a.n * b.n % c.n) FROM " + ", ".join(NUMBERS.format(9999, t) for t in "abc")


@pytest.fixture(scope="module")
def lake(server):
    return Lake(server)


@pytest.fixture
def second_server():
    """The port of a listener that fails the test if anything has connected to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def engines(server):
    processes = [Path(f"/proc/{node.process.pid}") for node in server.nodes]
    tasks = [task for process in processes for task in process.glob("task/*/children")]
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def test_no_statement_reaches_files_programs_or_other_servers(lake, second_server, tmp_path):
    secret, marker = lake.server.data / "note.csv", tmp_path / "ran"
    secret.write_text("n\n1\n")
    elsewhere = f"s3://b/k.csv?s3_endpoint=127.0.0.1:{second_server}&s3_use_ssl=false"
    for sql in (
        f"SELECT * FROM read_text('{secret}')",
        f"SELECT * FROM '{secret}'",
        f'SELECT * FROM "{secret}"',
        f"SELECT (FROM read_csv('{secret}'))",
        f"SELECT * FROM (VALUES 1) t, LATERAL read_csv('http://127.0.0.1:{second_server}/')",
        f'SELECT * FROM (WITH "{elsewhere}" AS (SELECT 1) SELECT 1), "{elsewhere}"',
        f'WITH RECURSIVE "{secret}" AS (SELECT * FROM "{secret}") SELECT * FROM "{secret}"',
        f"SELECT 1) TO '{marker}' --",
        f"COPY (SELECT 1) TO '{marker}'",
        f".shell touch {marker}",
        f"SELECT 1;\n.shell touch {marker}",
        f"CREATE SECRET (TYPE s3, ENDPOINT '127.0.0.1:{second_server}')",
        f"ATTACH '{secret}'",
        "SET enable_external_access = true",
        "INSTALL shellfs",
        "SELECT * FROM duckdb_secrets()",
        "SELECT 1 AS distinct FROM duckdb_secrets()",
        "SELECT * FROM (SELECT 1) AS values, duckdb_secrets()",
    ):
        with pytest.raises((ClientError, QueryError)):
            lake.run(sql)
    text = f"';\n.shell touch {marker}\n"
    assert lake.rows("SELECT '{}' AS \"{}\"".format(text.replace("'", "''"), text)) == [[text]]
    assert not marker.exists()


def test_a_tables_metadata_cannot_lead_elsewhere(lake, second_server):
    """These locations pass the translator by, so it is DuckDB that must not follow them."""
    lake.run("CREATE TABLE honest AS SELECT 1 n")
    table = rest_catalog(lake.server, lake.arn).load_table("app.honest")
    real = table.current_snapshot().manifest_list
    local = lake.server.data / "list.avro"
    local.write_bytes(table.io.new_input(real).open().read())
    tables = lake.server.client("s3tables")
    name = {"tableBucketARN": lake.arn, "namespace": "app", "name": "honest"}
    original = table.io.new_input(table.metadata_location).open().read()
    locations = (
        str(local),
        f"http://127.0.0.1:{second_server}/list.avro",
        f"{real}?s3_endpoint=127.0.0.1:{second_server}",
    )
    for number, location in enumerate(locations):
        target = f"{table.location()}/metadata/9000{number}-changed.metadata.json"
        bucket, key = target.removeprefix("s3://").split("/", 1)
        body = original.replace(real.encode(), location.encode())
        lake.s3.put_object(Bucket=bucket, Key=key, Body=body)
        token = tables.get_table(**name)["versionToken"]
        tables.update_table_metadata_location(**name, versionToken=token, metadataLocation=target)
        with pytest.raises(QueryError, match=r"list\.avro|s3_endpoint"):
            lake.run("SELECT n FROM honest")


def test_the_kernel_confines_whatever_runs_as_duckdb(start_server, second_server, tmp_path):
    """The same attempts succeed outside the sandbox, and fail inside it."""
    server = start_server("--duckdb", tmp_path / "engine")
    (tmp_path / "engine").mkdir()
    shutil.copy(BUILD / "tests" / "sandbox_probe", tmp_path / "engine" / "duckdb")
    (server.data / "note").write_text("secret")
    plan = tmp_path / "engine" / "duckdb.plan"

    with socket.create_server(("127.0.0.1", 0)) as reachable:
        plan.write_text(f"{reachable.getsockname()[1]} {server.process.pid} {server.data}/note")
        free = subprocess.run([plan.with_suffix("")], capture_output=True, text=True, check=False)
    assert free.stderr.split() == [f"{name}=yes" for name in ATTEMPTS]

    plan.write_text(f"{second_server} {server.process.pid} {server.data}/note")
    report = server.calve("sql", "SELECT 1", check=False).stderr
    assert report.split()[-len(ATTEMPTS) :] == [f"{name}=no" for name in ATTEMPTS], server.log


def test_a_query_has_only_its_callers_rights(server):
    lake = Lake(server)
    for name in ("open", "closed", "sealed"):
        lake.run(f"CREATE TABLE {name} AS SELECT '{name}' AS s")
    lake.put("files/a", b'{"n": 1}\n')
    files = lake.external("files", "n int")
    roots_own = lake.run("SELECT * FROM closed", ResultConfiguration={})
    roots_file = lake.run("SELECT * FROM closed")

    def named(table):
        return {"StringEquals": {"s3tables:tableName": table}}

    user = User(
        server,
        allow(["athena:*", "glue:GetTable", "s3:ListBucket"]),
        allow([f"s3tables:Get{what}" for what in READ_ACTIONS]),
        allow("s3:*", f"arn:aws:s3:::{lake.name}/mine/*"),
        deny("s3tables:*", Condition=named("closed")),
        deny("s3tables:GetTableData", Condition=named("sealed")),
    )
    lake.sign_in(user.keys)
    with refused("AccessDeniedException", "s3:PutObject"):
        lake.start("SELECT 1")
    lake.output = f"s3://{lake.name}/mine/"
    assert lake.rows("SELECT * FROM open") == [["open"]]
    for sql in (
        "SELECT * FROM open, closed",
        'SELECT * FROM "closed$snapshots"',
        "SELECT * FROM sealed",
        f"SELECT * FROM {files}",
        "INSERT INTO open VALUES ('x')",
        "DROP TABLE open",
    ):
        with pytest.raises(QueryError, match="PERMISSION_DENIED"):
            lake.run(sql)
    for execution in (roots_own, roots_file):
        with refused("AccessDeniedException"):
            lake.results(execution)


def test_cancelling_and_crashing_touch_one_query(start_server):
    lake = Lake(start_server("--query-concurrency", 2))
    crashing = lake.start(ENDLESS)
    (victim,) = eventually(lambda: engines(lake.server))
    for _ in range(2 * len(lake.server.nodes) - 1):  # The limit is each node's.
        cancelled = lake.start(ENDLESS)
        lake.wait(cancelled, ["RUNNING"])
    waiting = lake.start("SELECT 1")
    with refused("InvalidRequestException", "Current state: QUEUED"):
        lake.athena.get_query_results(QueryExecutionId=waiting)
    os.kill(victim, signal.SIGKILL)
    assert "signal 9" in lake.wait(crashing)["Status"]["StateChangeReason"]
    assert values(lake.results(lake.wait(waiting))) == [["_col0"], ["1"]]
    lake.wait(cancelled, ["RUNNING"])
    lake.athena.stop_query_execution(QueryExecutionId=cancelled)
    assert lake.wait(cancelled)["Status"]["State"] == "CANCELLED"

    interrupted = lake.start(ENDLESS)
    lake.wait(interrupted, ["RUNNING"])
    lake.server.kill()
    lake.server.start()
    assert "server stopped" in lake.wait(interrupted)["Status"]["StateChangeReason"]
    assert values(lake.results(lake.wait(waiting)))[1] == ["1"]


def test_the_queue_outlasts_a_restart(start_server):
    lake = Lake(start_server("--query-concurrency", 1))
    blocking = [lake.start(ENDLESS) for _ in range(2)]
    waiting, unwanted = lake.start("SELECT 1"), lake.start("SELECT 2")
    lake.athena.stop_query_execution(QueryExecutionId=unwanted)
    assert lake.wait(unwanted)["Status"]["State"] == "CANCELLED"
    lake.wait(waiting, ["QUEUED"])
    lake.server.restart()
    for query in blocking:
        lake.athena.stop_query_execution(QueryExecutionId=query)
    assert "server stopped" in lake.wait(blocking[0])["Status"]["StateChangeReason"]
    assert values(lake.results(lake.wait(waiting)))[1] == ["1"]


def test_the_limit_on_time(start_server):
    with pytest.raises(QueryError, match="--query-timeout"):
        Lake(start_server("--query-timeout", 1)).run(ENDLESS)


def test_five_million_rows_within_the_memory_limits(start_server):
    lake = Lake(start_server("--memory", "64MiB", "--query-memory", "128MiB"))
    rows = f"{NUMBERS.format(5000, 'a')}, {NUMBERS.format(1000, 'b')}"
    execution = lake.run(f"SELECT a.n, b.n, 'some text' FROM {rows}")
    key = f"results/{execution['QueryExecutionId']}.csv"
    pieces = lake.s3.get_object(Bucket=lake.name, Key=key)["Body"].iter_chunks(1 << 20)
    assert sum(piece.count(b"\n") for piece in pieces) == 5_000_001
    assert len(values(lake.results(execution))) == 1000
    if "asan" not in BUILD.name:
        assert lake.server.peak_memory_bytes() < 64 << 20
    with pytest.raises(QueryError, match="EXCEEDED_MEMORY_LIMIT"):
        lake.run(f"SELECT array_agg(repeat('x', 200 + a.n % 2)) FROM {rows}")


def test_without_duckdb(start_server, tmp_path):
    lake = Lake(start_server("--duckdb", tmp_path / "nothing"))
    lake.run("CREATE TABLE t (n int)")
    with pytest.raises(QueryError, match="scripts/install-sql"):
        lake.run("SELECT 1")
