"""`calve scan`, on what PyIceberg and PyArrow wrote; and how client commands find their server."""

import json
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.paths import CALVE
from support.readers import rest_catalog
from support.server import KEY_ID, SECRET, run_calve

ROWS = [{"id": number, "user": {"name": f"n{number}", "age": None}} for number in range(4)]
SCHEMA = pa.schema({"id": pa.int64(), "user": pa.struct({"name": pa.string(), "age": pa.int32()})})


def rows(done):
    return sorted(map(json.loads, done.stdout.splitlines()), key=json.dumps)


def failure(done):
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


@pytest.fixture(scope="module")
def warehouse(server):
    return server.client("s3tables").create_table_bucket(name="lake")["arn"]


@pytest.fixture(scope="module")
def table(server, warehouse):
    catalog = rest_catalog(server, warehouse)
    catalog.create_namespace("web")
    table = catalog.create_table("web.clicks", SCHEMA)
    table.append(pa.Table.from_pylist(ROWS[:1], SCHEMA))
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "first").commit()
    table.append(pa.Table.from_pylist(ROWS[1:], SCHEMA))
    return table


@pytest.fixture(params=["table", "file"])
def operand(request, tmp_path):
    if request.param == "table":
        request.getfixturevalue("table")
        return "lake.web.clicks"
    pq.write_table(pa.Table.from_pylist(ROWS, SCHEMA), tmp_path / "rows.parquet", row_group_size=3)
    return tmp_path / "rows.parquet"


def test_columns_and_limits(server, operand):
    assert rows(server.calve("scan", operand)) == ROWS
    names = [{"id": row["id"], "user": {"name": row["user"]["name"]}} for row in ROWS]
    assert rows(server.calve("scan", operand, "--columns", "user.name, id")) == names
    for limit in (0, 2, 9):
        assert len(rows(server.calve("scan", operand, "--limit", limit))) == min(limit, 4)
    assert "nope" in failure(server.calve("scan", operand, "--columns", "nope", check=False))
    assert "snapshot" in failure(server.calve("scan", operand, "--snapshot", "1", check=False))


def test_earlier_snapshots(server, table):
    for name in (table.history()[0].snapshot_id, "first"):
        assert rows(server.calve("scan", "lake.web.clicks", "--snapshot", name)) == ROWS[:1]


def test_a_catalog_named_by_its_arn_or_its_uri(server, warehouse, table):
    by_arn = server.calve("scan", "web.clicks", "--table-bucket-arn", warehouse, region="eu-west-1")
    catalog = ["--catalog", f"{server.url}/iceberg", "--warehouse", "lake"]
    by_uri = server.calve("scan", "web.clicks", *catalog, "--catalog-auth", "sigv4")
    assert rows(by_arn) == rows(by_uri) == ROWS


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["web.clicks"], "BUCKET.NAMESPACE.TABLE"),
        (["clicks"], "BUCKET.NAMESPACE.TABLE"),
        (["lake.web.other"], "does not exist"),
        (["absent.parquet"], "No such file"),
        (["web.clicks", "--table-bucket-arn", "lake"], "arn:aws:s3tables:"),
        (["lake.web.clicks", "--warehouse", "lake"], "--catalog"),
        (["lake.web.clicks", "--catalog-auth", "oauth2"], "oauth-token or oauth-client"),
    ],
)
def test_mistakes_are_explained(server, table, arguments, words):
    assert words in failure(server.calve("scan", *arguments, check=False))


def test_a_strict_server_takes_the_same_names(strict_server):
    tables = strict_server.client("s3tables")
    tables.create_table_bucket(name="lake-2")
    catalog = rest_catalog(strict_server, tables.create_table_bucket(name="lake")["arn"])
    catalog.create_namespace("web")
    catalog.create_table("web.clicks", SCHEMA)
    assert rows(strict_server.calve("scan", "lake.web.clicks")) == []


def test_a_full_output_is_a_failure(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS, SCHEMA), tmp_path / "rows.parquet")
    with open("/dev/full", "wb") as full:
        command = [CALVE, "scan", tmp_path / "rows.parquet"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, "No space" in done.stderr) == (1, True)


def test_finding_the_server_and_the_keys(start_server, tmp_path):
    server = start_server(env={"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""})
    foreign = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}

    def flush(*flags, env=None):
        return run_calve("flush", *flags, env={"AWS_ENDPOINT_URL": ""} | (env or {}), check=False)

    assert flush("--data", server.data).returncode == 0
    assert "came from the environment" in failure(flush("--data", server.data, env=foreign))
    assert flush("--data", server.data, "--endpoint", server.url).returncode == 0
    assert "HTTP 403" in failure(flush("--endpoint", server.url, env=foreign))
    assert "no keys were found" in failure(flush("--endpoint", server.url))
    assert "calve serve" in failure(flush("--data", tmp_path / "absent"))
    assert "nothing" in failure(flush("nothing", "--data", server.data))
