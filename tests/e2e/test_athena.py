"""The Athena API and Glue's Data Catalog, with boto3, PyAthena and awswrangler."""

import datetime as dt
import json
from decimal import Decimal

import awswrangler as wr
import boto3
import pyathena
import pytest
from pyathena.pandas.cursor import PandasCursor
from pyiceberg.catalog import load_catalog

from support.athena import Lake, QueryError, values
from support.errors import refused
from support.server import ACCOUNT, KEY_ID, REGION, SECRET, unique

INVALID = "InvalidRequestException"
NOON = dt.datetime(2024, 1, 31, 12, 0, 0, 250000)
INTEGRATION = {
    "FederatedCatalog": {
        "Identifier": f"arn:aws:s3tables:{REGION}:{ACCOUNT}:bucket/*",
        "ConnectionName": "aws:s3tables",
    }
}


@pytest.fixture(scope="module")
def lake(server):
    lake = Lake(server)
    lake.run(
        "CREATE TABLE typed AS SELECT * FROM (VALUES"
        " (1, BIGINT '9007199254740993', 1e20, true, 'a,\"b\"', DATE '2024-01-31',"
        "  TIMESTAMP '2024-01-31 12:00:00.25', DECIMAL '1.50'),"
        " (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL)) t(i, big, d, b, s, day, ts, price)"
    )
    return lake


@pytest.fixture
def session(lake, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", lake.server.url)
    return boto3.Session(KEY_ID, SECRET, region_name=REGION)


def test_pyathena(lake, session):
    connection = pyathena.connect(
        session=session,
        s3_staging_dir=lake.output,
        catalog_name=lake.catalog,
        schema_name="app",
        poll_interval=0.05,
    )
    cursor = connection.cursor()
    cursor.execute("SELECT *, CAST(ts AS timestamp with time zone) FROM typed ORDER BY i")
    first = (1, 2**53 + 1, 1e20, True, 'a,"b"', NOON.date(), NOON, Decimal("1.50"))
    assert cursor.fetchall() == [(*first, NOON.replace(tzinfo=dt.UTC)), (2, *[None] * 8)]
    assert cursor.execute("DELETE FROM typed WHERE i = %(i)s", {"i": 3}).rowcount == 0
    frame = connection.cursor(PandasCursor).execute("SELECT * FROM typed ORDER BY i").as_pandas()
    assert [frame[name].dtype.kind for name in ("i", "big", "d", "day", "ts")] == list("iifMM")
    assert frame.loc[0, ["big", "s", "ts", "price"]].tolist() == [first[n] for n in (1, 4, 6, 7)]
    assert frame.loc[1].isna().sum() == 7


def test_awswrangler(lake, session):
    frame = wr.athena.read_sql_query(
        "SELECT * FROM typed ORDER BY i",
        database="app",
        data_source=lake.catalog,
        ctas_approach=False,
        s3_output=lake.output,
        boto3_session=session,
    )
    assert [str(kind) for kind in frame.dtypes] == [
        *("Int32", "Int64", "float64", "boolean", "string"),
        *("object", "datetime64[ns]", "object"),
    ]
    first = [1, 2**53 + 1, 1e20, True, 'a,"b"', NOON.date(), NOON, Decimal("1.50")]
    assert frame.loc[0].tolist() == first
    assert frame.loc[1].isna().sum() == 7


def test_the_result_file_and_its_pages(lake):
    execution = lake.run("SELECT * FROM (VALUES ('a\"\n,', NULL), ('', 2), (NULL, NULL)) t(s, n)")
    key = f"results/{execution['QueryExecutionId']}.csv"
    assert execution["ResultConfiguration"]["OutputLocation"] == f"s3://{lake.name}/{key}"
    assert (execution["StatementType"], execution["WorkGroup"]) == ("DML", "primary")
    body = lake.s3.get_object(Bucket=lake.name, Key=key)["Body"].read()
    assert body == b'"s","n"\n"a""\n,",\n"","2"\n,\n'
    pages = lake.athena.get_paginator("get_query_results").paginate(
        QueryExecutionId=execution["QueryExecutionId"], PaginationConfig={"PageSize": 2}
    )
    assert [values(page) for page in pages] == [
        [["s", "n"], ['a"\n,', None]],
        [["", "2"], [None, None]],
    ]
    lake.put(key, b'"never closed\n')
    with refused(INVALID, "middle of a row"):
        lake.results(execution)


def test_the_older_json_protocol(lake):
    def call(operation, **members):
        headers = {"X-Amz-Target": f"AmazonAthena.{operation}"}
        return lake.server.request("POST", "/", members, headers, service="athena").json()

    started = call("StartQueryExecution", QueryString="SHOW DATABASES")
    lake.wait(started["QueryExecutionId"])
    assert ["default"] in values(call("GetQueryResults", **started))
    assert call("StartQueryExecution", QueryString="x")["AthenaErrorCode"] == "MALFORMED_QUERY"


def test_request_tokens(lake):
    token = unique("t" * 32)
    first = lake.start("SHOW TABLES", ClientRequestToken=token)
    assert lake.start("SHOW TABLES", ClientRequestToken=token) == first
    with refused(INVALID, "Idempotent") as caught:
        lake.start("SHOW DATABASES", ClientRequestToken=token)
    assert caught.value.response["AthenaErrorCode"] == "IDEMPOTENT_PARAMETER_MISMATCH"


def test_work_groups(lake):
    athena, name = lake.athena, unique()
    settings = {"ResultConfiguration": {"OutputLocation": f"s3://{lake.name}/group"}}
    athena.create_work_group(Name=name, Configuration=settings)
    runs = [lake.run("SHOW TABLES", WorkGroup=name) for _ in range(3)]
    ids = [run["QueryExecutionId"] for run in runs]
    assert runs[0]["ResultConfiguration"]["OutputLocation"].endswith(f"/group/{ids[0]}.txt")
    pages = athena.get_paginator("list_query_executions").paginate(
        WorkGroup=name, PaginationConfig={"PageSize": 2}
    )
    assert [page["QueryExecutionIds"] for page in pages] == [[ids[2], ids[1]], [ids[0]]]
    batch = athena.batch_get_query_execution(QueryExecutionIds=[ids[0], "unknown"])
    assert batch["QueryExecutions"] == runs[:1]
    assert batch["UnprocessedQueryExecutionIds"][0]["QueryExecutionId"] == "unknown"
    assert {name, "primary"} == {g["Name"] for g in athena.list_work_groups()["WorkGroups"]}

    limit = {"BytesScannedCutoffPerQuery": 10_000_000}
    athena.update_work_group(WorkGroup=name, ConfigurationUpdates=limit)
    lake.put("large/file", (json.dumps({"s": "x" * 1000}) + "\n").encode() * 12_000)
    with pytest.raises(QueryError, match="Bytes scanned limit"):
        lake.run(f"SELECT max(s) FROM {lake.external('large', 's string')}", WorkGroup=name)

    athena.update_work_group(WorkGroup=name, State="DISABLED")
    with refused(INVALID, "disabled"):
        lake.start("SHOW TABLES", WorkGroup=name)
    with refused(INVALID, "not empty"):
        athena.delete_work_group(WorkGroup=name)
    athena.delete_work_group(WorkGroup=name, RecursiveDeleteOption=True)
    with refused(INVALID, "not found"):
        athena.get_query_execution(QueryExecutionId=ids[0])


def test_a_missing_output_bucket(lake):
    with refused(INVALID, "output bucket nowhere"):
        lake.start("SELECT 1", ResultConfiguration={"OutputLocation": "s3://nowhere/"})


def test_metadata_through_athena_and_glue(lake):
    athena, glue = lake.athena, lake.server.client("glue")
    assert athena.list_databases(CatalogName=lake.catalog)["DatabaseList"] == [{"Name": "app"}]
    where = {"CatalogName": lake.catalog, "DatabaseName": "app"}
    table = athena.get_table_metadata(**where, TableName="typed")["TableMetadata"]
    assert [column["Type"] for column in table["Columns"]] == [
        *("int", "bigint", "double", "boolean", "string", "date", "timestamp", "decimal(3,2)")
    ]
    assert athena.list_table_metadata(**where, Expression="ty.*")["TableMetadataList"] == [table]
    with refused("MetadataException"):
        athena.get_table_metadata(**where, TableName="missing")
    in_glue = glue.get_table(
        CatalogId=f"{ACCOUNT}:{lake.catalog}", DatabaseName="app", Name="typed"
    )
    assert in_glue["Table"]["StorageDescriptor"]["Columns"] == table["Columns"]

    lake.run("CREATE DATABASE awsdatacatalog.raw")
    lake.run(
        "CREATE EXTERNAL TABLE awsdatacatalog.raw.t (n int) STORED AS PARQUET LOCATION 's3://b'"
    )
    pages = glue.get_paginator("get_databases").paginate(PaginationConfig={"PageSize": 1})
    assert [[d["Name"] for d in page["DatabaseList"]] for page in pages] == [["default"], ["raw"]]
    assert glue.get_tables(DatabaseName="raw")["TableList"][0]["TableType"] == "EXTERNAL_TABLE"
    glue.delete_database(Name="raw")
    with refused("EntityNotFoundException"):
        glue.get_table(DatabaseName="raw", Name="t")


def test_the_rest_catalog_under_glues_names(lake):
    settings = {
        "uri": f"{lake.server.url}/iceberg",
        "warehouse": f"{ACCOUNT}:{lake.catalog}",
        "rest.sigv4-enabled": "true",
        "rest.signing-name": "glue",
        "rest.signing-region": REGION,
        "client.access-key-id": KEY_ID,
        "client.secret-access-key": SECRET,
    }
    assert load_catalog("glue", type="rest", **settings).load_table("app.typed").scan().count() == 2


def test_strict_mode(strict_server):
    lake = Lake(strict_server)
    with refused(INVALID, "No output location"):
        lake.start("SELECT 1", ResultConfiguration={})
    with refused(INVALID, "is not a catalog"):
        lake.start(f"SELECT * FROM {lake.name}.app.t")
    with pytest.raises(QueryError, match="s3tablescatalog"):
        lake.run("SHOW TABLES")
    strict_server.client("glue").create_catalog(Name="s3tablescatalog", CatalogInput=INTEGRATION)
    assert lake.change("CREATE TABLE t AS SELECT 1 n") == 1
    assert lake.rows("SELECT * FROM t") == [["1"]]
    with pytest.raises(QueryError, match="Unsupported table property key: k"):
        lake.run("ALTER TABLE t SET TBLPROPERTIES ('k'='v')")
