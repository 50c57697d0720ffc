"""A table bucket, and Iceberg clients that are told no more about it than users tell theirs."""

from urllib.parse import quote

from support.readers import duckdb_catalog, rest_catalog
from support.server import KEY_ID, REGION, SECRET, unique


class Warehouse:
    """A new table bucket on a server, or with `arn`, one that exists."""

    def __init__(self, server, arn=None, region=REGION):
        self.server = server
        self.region = region
        self.s3tables = server.client("s3tables", region)
        self.arn = arn or self.s3tables.create_table_bucket(name=unique("bucket-"))["arn"]
        self.name = self.arn.rpartition("/")[2]
        self.uri = f"{server.url}/iceberg"

    def create_namespace(self):
        name = unique("ns")
        self.s3tables.create_namespace(tableBucketARN=self.arn, namespace=[name])
        return name

    def rest(self, method, path, body=b"", **options):
        """One raw call to the REST catalog; `path` follows the prefix."""
        whole_path = f"/iceberg/v1/{quote(self.arn, safe='')}{path}"
        return self.server.request(
            method, whole_path, body, service="s3tables", region=self.region, **options
        )

    def pyiceberg(self):
        return rest_catalog(self.server, self.arn, self.region)

    def duckdb(self):
        """A connection in which this warehouse is the database `lake`."""
        return duckdb_catalog(self.server, self.arn, self.region)

    def java_properties(self):
        """For Iceberg's Java RESTCatalog, which Spark uses too."""
        return {
            "uri": self.uri,
            "warehouse": self.arn,
            "rest.auth.type": "sigv4",
            "rest.signing-name": "s3tables",
            "rest.signing-region": self.region,
            "rest.access-key-id": KEY_ID,
            "rest.secret-access-key": SECRET,
        }
