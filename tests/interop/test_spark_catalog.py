"""Spark against the REST catalog, given a URI, a table bucket, a region and keys."""

import pytest

from support.iceberg import Warehouse
from support.interop import attach
from support.pages import engine_settings


@pytest.fixture(scope="module")
def lake(server):
    return Warehouse(server)


@pytest.fixture
def namespace(lake):
    return lake.create_namespace()


@pytest.fixture
def sql(spark, lake, namespace):
    """Runs statements in a new namespace, and returns the rows of the last."""
    spark.sql(f"USE {attach(spark, lake)}.{namespace}")

    def run(*statements):
        return [[tuple(row) for row in spark.sql(text).collect()] for text in statements][-1]

    return run


def test_a_sink_creates_appends_evolves_and_purges(server, lake, namespace, sql):
    assert (namespace,) in sql("SHOW NAMESPACES")
    assert sql(
        "CREATE TABLE t (id BIGINT) USING iceberg TBLPROPERTIES ('team' = 'sink')",
        "INSERT INTO t VALUES (1), (2)",
        "ALTER TABLE t ADD COLUMN line STRING",
        "INSERT INTO t VALUES (3, 'north')",
        "SELECT * FROM t ORDER BY id",
    ) == [(1, None), (2, None), (3, "north")]
    table = lake.pyiceberg().load_table((namespace, "t"))
    assert table.properties["team"] == "sink"
    assert table.scan("line = 'north'").to_arrow().to_pylist() == [{"id": 3, "line": "north"}]

    assert sql("DROP TABLE t PURGE", "SHOW TABLES") == []
    warehouse = table.location().removeprefix("s3://")
    assert server.client("s3").list_objects_v2(Bucket=warehouse)["KeyCount"] == 0


def test_create_and_replace_as_select_and_views(sql):
    assert sql(
        "CREATE TABLE t USING iceberg PARTITIONED BY (bucket(2, id)) AS SELECT id FROM range(4)",
        "CREATE OR REPLACE TABLE t USING iceberg AS SELECT id * 10 AS n FROM t",
        "CREATE VIEW v AS SELECT min(n) FROM t",
        "CREATE OR REPLACE VIEW v AS SELECT sum(n) AS total FROM t",
        "SELECT total FROM v",
    ) == [(60,)]


def test_branches_tags_and_an_upgrade_to_v3(lake, namespace, sql):
    assert sql(
        "CREATE TABLE t (id BIGINT) USING iceberg",
        "INSERT INTO t VALUES (1), (2)",
        "ALTER TABLE t CREATE TAG before",
        "ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')",
        "ALTER TABLE t ADD COLUMN payload VARIANT",
        """INSERT INTO t SELECT 3, parse_json('{"a": 1}')""",
        "SELECT id, variant_get(payload, '$.a', 'int') FROM t ORDER BY id",
    ) == [(1, None), (2, None), (3, 1)]
    assert sql("SELECT _row_id FROM t ORDER BY 1") == [(0,), (1,), (2,)]
    assert sql("SELECT count(*) FROM t VERSION AS OF 'before'") == [(2,)]
    metadata = lake.rest("GET", f"/namespaces/{namespace}/tables/t").json()["metadata"]
    assert (metadata["format-version"], metadata["next-row-id"]) == (3, 3)


def test_the_settings_in_the_guide(spark, server):
    server.calve("pipeline", "create", "visits")
    server.calve("put", "visits", input='{"city": "Oslo"}')
    server.calve("flush")
    for key, value in engine_settings("spark.sql.catalog", server, "lake").items():
        spark.conf.set(key, value)
    assert spark.sql("SELECT city FROM lake.streams.visits").first().city == "Oslo"
