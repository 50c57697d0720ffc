"""Runs a table's maintenance, and looks at what it leaves."""

import json

from support.server import eventually

COMPACTION = "icebergCompaction"
SNAPSHOTS = "icebergSnapshotManagement"
REMOVAL = "icebergUnreferencedFileRemoval"
RECORDS = "recordExpiration"
MINUTE, HOUR, DAY = 60, 3600, 86400


class Upkeep:
    """The maintenance of one table, which PyIceberg has loaded from the table bucket `arn`."""

    def __init__(self, server, arn, table):
        self.server = server
        self.table = table
        self.arn = arn
        self.s3tables = server.client("s3tables")
        self.s3 = server.client("s3")
        namespace, name = table.name()
        self.where = {"tableBucketARN": arn, "namespace": namespace, "name": name}
        self.name = f"{arn.rpartition('/')[2]}.{namespace}.{name}"
        self.route = "/_calve/v1/tables/" + self.name.replace(".", "/")
        self.warehouse = table.location().removeprefix("s3://")

    def configure(self, job, status=None, **settings):
        value = {"status": status} if status else {}
        if settings:
            value["settings"] = {job: settings}
        if job == REMOVAL:
            self.s3tables.put_table_bucket_maintenance_configuration(
                tableBucketARN=self.arn, type=job, value=value
            )
        else:
            self.s3tables.put_table_maintenance_configuration(**self.where, type=job, value=value)

    def run(self, *flags, check=True):
        """`calve maintain`: each job's outcome."""
        done = self.server.calve("maintain", self.name, "--json", *flags, check=check)
        self.table.refresh()
        return json.loads(done.stdout)["jobs"]

    def status(self):
        return self.s3tables.get_table_maintenance_job_status(**self.where)["status"]

    def last_runs(self):
        return self.server.request("GET", self.route + "/maintenance").json()["jobs"]

    def wait_for(self, *jobs, seconds):
        """Moves the clock on, and waits until these jobs have run by themselves."""
        before = self.last_runs()
        self.server.advance_clock(seconds)
        for job in jobs:
            eventually(lambda job=job: self.last_runs()[job] != before[job])
        self.table.refresh()

    def files(self, **scan):
        return [task.file for task in self.table.refresh().scan(**scan).plan_files()]

    def ids(self, **scan):
        rows = self.table.refresh().scan(selected_fields=("id",), **scan).to_arrow()
        return sorted(rows["id"].to_pylist())

    def stored(self):
        """The size of each object in the warehouse, by key."""
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.warehouse)
        return {item["Key"]: item["Size"] for page in pages for item in page.get("Contents", [])}

    def key_of(self, location):
        return location.removeprefix(f"s3://{self.warehouse}/")
