"""Independent readers of a server's tables, set up as a user would set them up."""

from importlib.resources import files

import duckdb
from pyiceberg.catalog import load_catalog

from support.server import KEY_ID, REGION, SECRET


def rest_catalog(server, warehouse, region=REGION, keys=(KEY_ID, SECRET)):
    """PyIceberg, given only the URI, the warehouse, the region and keys."""
    return load_catalog(
        "calve",
        **{
            "type": "rest",
            "uri": f"{server.next_node().url}/iceberg",
            "warehouse": warehouse,
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3tables",
            "rest.signing-region": region,
            "client.region": region,
            "client.access-key-id": keys[0],
            "client.secret-access-key": keys[1],
        },
    )


def duckdb_with_iceberg():
    """A connection with the pinned extensions loaded, which downloads none."""
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    for name in ("httpfs", "avro", "iceberg"):
        (path,) = files(f"duckdb_extension_{name}").rglob(f"{name}.duckdb_extension")
        connection.load_extension(str(path))
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def duckdb_catalog(server, warehouse, region=REGION):
    """A DuckDB connection with the table bucket attached as `lake`.

    The secret's own endpoint serves nothing, so only the catalog's settings reach the files.
    """
    connection, node = duckdb_with_iceberg(), server.next_node()
    connection.execute(
        f"CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', REGION '{region}',"
        f" ENDPOINT '127.0.0.1:{server.port}/unused', URL_STYLE 'path', USE_SSL false)"
    )
    connection.execute(
        f"ATTACH '{warehouse}' AS lake (TYPE iceberg, ENDPOINT '{node.url}/iceberg',"
        f" AUTHORIZATION_TYPE 'sigv4', SIGV4_SERVICE 's3tables', SIGV4_REGION '{region}')"
    )
    return connection
