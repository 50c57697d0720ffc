"""A table bucket, and Iceberg clients that are told no more about it than users tell theirs."""

from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import duckdb
from pyiceberg.catalog.rest import RestCatalog

from support.server import KEY_ID, REGION, SECRET, unique


def duckdb_with_iceberg():
    """A connection that has the pinned extensions and can download no others."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=settings | {"threads": 1})
    for name in ("httpfs", "avro", "iceberg"):
        folder = Path(str(files(f"duckdb_extension_{name}")))
        connection.load_extension(str(next(folder.rglob(f"{name}.duckdb_extension"))))
    connection.execute("SET TimeZone = 'UTC'")
    return connection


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

    def pyiceberg(self, **properties):
        settings = {
            "uri": self.uri,
            "warehouse": self.arn,
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3tables",
            "rest.signing-region": self.region,
            "client.region": self.region,
            "client.access-key-id": KEY_ID,
            "client.secret-access-key": SECRET,
        }
        return RestCatalog("calve", **settings | properties)

    def duckdb(self):
        """A connection in which this warehouse is the database `lake`."""
        connection = duckdb_with_iceberg()
        connection.execute(
            f"""CREATE SECRET keys (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}',
                                    REGION '{self.region}');
                ATTACH '{self.arn}' AS lake (TYPE iceberg, ENDPOINT '{self.uri}', SECRET keys,
                    AUTHORIZATION_TYPE 'sigv4', SIGV4_SERVICE 's3tables',
                    SIGV4_REGION '{self.region}')"""
        )
        return connection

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
