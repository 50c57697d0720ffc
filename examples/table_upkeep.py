#!/usr/bin/env python3
"""A table and its upkeep, with boto3: small inserts through Athena, then compaction.

    calve serve &
    eval "$(calve env)"
    python examples/table_upkeep.py

Every call is one that AWS takes too, but for `calve maintain`, which saves waiting for the jobs.
"""

import os
import subprocess
import sys
import time

import boto3

if "AWS_ENDPOINT_URL" not in os.environ:
    sys.exit('AWS_ENDPOINT_URL is not set. Point it at Calve with: eval "$(calve env)"')

REGION = "us-east-1"
BUCKET = "example-upkeep"
RESULTS = "example-upkeep-results"
session = boto3.Session(region_name=REGION)
athena, glue, s3, tables = map(session.client, ("athena", "glue", "s3", "s3tables"))
account = session.client("sts").get_caller_identity()["Account"]


def query(sql: str) -> list[str]:
    """Runs a statement, and returns the last row of its result, if it has one."""
    started = athena.start_query_execution(
        QueryString=sql,
        QueryExecutionContext={"Catalog": f"s3tablescatalog/{BUCKET}", "Database": "shop"},
        ResultConfiguration={"OutputLocation": f"s3://{RESULTS}/"},
    )
    execution = {"QueryExecutionId": started["QueryExecutionId"]}
    while True:
        status = athena.get_query_execution(**execution)["QueryExecution"]["Status"]
        if status["State"] == "SUCCEEDED":
            rows = athena.get_query_results(**execution)["ResultSet"]["Rows"]
            return [value["VarCharValue"] for row in rows[-1:] for value in row["Data"]]
        if status["State"] in ("FAILED", "CANCELLED"):
            sys.exit(status["StateChangeReason"])
        time.sleep(0.05)


def print_contents(when: str) -> None:
    rows, files, snapshots = query(
        'SELECT count(*), (SELECT count(*) FROM "sales$files"),'
        ' (SELECT count(*) FROM "sales$snapshots") FROM sales'
    )
    print(f"{when}: rows {rows}, files {files}, snapshots {snapshots}")


def maintain() -> dict[str, str]:
    """Runs the jobs now, and returns the status of snapshot management."""
    command = [os.environ.get("CALVE", "calve"), "maintain", f"{BUCKET}.shop.sales"]
    subprocess.run([*command, "--region", REGION], capture_output=True, check=False)
    jobs = tables.get_table_maintenance_job_status(**table)["status"]
    return dict(jobs["icebergSnapshotManagement"])


print("== The catalog through which Athena sees table buckets")
federation = {
    "Identifier": f"arn:aws:s3tables:{REGION}:{account}:bucket/*",
    "ConnectionName": "aws:s3tables",
}
for _ in range(2):
    try:
        glue.create_catalog(Name="s3tablescatalog", CatalogInput={"FederatedCatalog": federation})
    except glue.exceptions.AlreadyExistsException:
        print("It exists already")
print("Catalog:", glue.get_catalog(CatalogId="s3tablescatalog")["Catalog"]["Name"])

print("== A table, and ten inserts")
s3.create_bucket(Bucket=RESULTS)
bucket = {"tableBucketARN": tables.create_table_bucket(name=BUCKET)["arn"]}
tables.create_namespace(**bucket, namespace=["shop"])
table = bucket | {"namespace": "shop", "name": "sales"}
fields = [{"name": "day", "type": "date"}, {"name": "amount", "type": "double"}]
tables.create_table(**table, format="ICEBERG", metadata={"iceberg": {"schema": {"fields": fields}}})
for day in range(10, 20):
    query(f"INSERT INTO sales VALUES (DATE '2026-01-{day}', {day}.5)")
print_contents("Before")

print("== Maintenance settings")
for kind, settings in (
    ("icebergCompaction", {"targetFileSizeMB": 256}),
    ("icebergSnapshotManagement", {"minSnapshotsToKeep": 5, "maxSnapshotAgeHours": 240}),
):
    value = {"status": "enabled", "settings": {kind: settings}}
    tables.put_table_maintenance_configuration(**table, type=kind, value=value)
kind = "icebergUnreferencedFileRemoval"
value = {"status": "enabled", "settings": {kind: {"unreferencedDays": 4, "nonCurrentDays": 8}}}
tables.put_table_bucket_maintenance_configuration(**bucket, type=kind, value=value)
configured = tables.get_table_maintenance_configuration(**table)["configuration"]
configured |= tables.get_table_bucket_maintenance_configuration(**bucket)["configuration"]
for kind, value in configured.items():
    print(f"{kind}: {value['settings'][kind]}")

print("== Compaction")
print("Snapshot management:", maintain()["status"])
print_contents("After")

print("== A property that stops snapshot management")
query("ALTER TABLE sales SET TBLPROPERTIES ('vacuum_max_snapshot_age_seconds' = '3600')")
print("With it: {status}: {failureMessage}".format(**maintain()))
query("ALTER TABLE sales UNSET TBLPROPERTIES ('history.expire.max-snapshot-age-ms')")
print("Without it:", maintain()["status"])

print("== Cleaning up")
try:
    tables.delete_table_bucket(**bucket)
except tables.exceptions.ClientError as refusal:
    print("Too early:", refusal.response["Error"]["Message"])
tables.delete_table(**table)
tables.delete_namespace(**bucket, namespace="shop")
tables.delete_table_bucket(**bucket)
glue.delete_catalog(CatalogId="s3tablescatalog")
for result in s3.list_objects_v2(Bucket=RESULTS)["Contents"]:
    s3.delete_object(Bucket=RESULTS, Key=result["Key"])
s3.delete_bucket(Bucket=RESULTS)
