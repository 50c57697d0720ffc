"""A stream with all that its channels need, and ways to see what they delivered."""

import base64
import gzip
import hashlib
import io
import json
from functools import cached_property

import pyarrow as pa

from support.access import delivery_role
from support.readers import duckdb_catalog, rest_catalog
from support.server import ACCOUNT, unique

NAMESPACE = "app"
TABLE = "events"
EVENT_SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "at": {"type": "string", "format": "date-time"},
        "note": {"type": "string"},
    },
    "required": ["id"],
}


def event(number, **more):
    return {"id": number, "at": f"2026-09-02T{number % 3:02}:15:00Z", **more}


def encode(record):
    return record if isinstance(record, bytes) else json.dumps(record).encode()


def kpl_aggregate(payloads):
    """One record, as the Kinesis Producer Library packs several."""

    def delimited(number, content):
        length, prefix = len(content), bytearray([number << 3 | 2])
        while length > 0x7F:
            prefix.append(length & 0x7F | 0x80)
            length >>= 7
        return bytes([*prefix, length]) + content

    message = delimited(1, b"key")
    for payload in payloads:
        message += delimited(3, b"\x08\x00" + delimited(3, encode(payload)))
    return b"\xf3\x89\x9a\xc2" + message + hashlib.md5(message).digest()


def unpack(key, body):
    if key.endswith(".gz"):
        return gzip.decompress(body)
    if key.endswith(".zst"):
        return pa.CompressedInputStream(pa.PythonFile(io.BytesIO(body), "r"), "zstd").read()
    return body


class Pipeline:
    """An on-demand stream and a bucket. A role, a schema and a table bucket come on first use."""

    def __init__(self, server, schema=EVENT_SCHEMA):
        self.server = server
        self.schema = schema
        self.name = unique("p")
        self.kinesis = server.client("kinesis")
        self.s3 = server.client("s3")
        self.kinesis.create_stream(
            StreamName=self.name, StreamModeDetails={"StreamMode": "ON_DEMAND"}
        )
        summary = self.kinesis.describe_stream_summary(StreamName=self.name)
        self.stream_arn = summary["StreamDescriptionSummary"]["StreamARN"]
        self.s3.create_bucket(Bucket=self.name)
        self.bucket = {"BucketARN": f"arn:aws:s3:::{self.name}", "ExpectedBucketOwner": ACCOUNT}
        self.channel = None

    @cached_property
    def registered(self):
        return self.server.client("glue").create_schema(
            SchemaName=self.name,
            DataFormat="JSON",
            Compatibility="NONE",
            SchemaDefinition=json.dumps(self.schema),
        )

    @cached_property
    def role(self):
        return delivery_role(self.server)

    @cached_property
    def warehouse(self):
        return self.server.client("s3tables").create_table_bucket(name=self.name)["arn"]

    def _request(self, name, records, more):
        source = {"StreamARN": self.stream_arn, "RecordConfiguration": records}
        return {
            "ChannelName": name,
            "ServiceExecutionRoleARN": self.role.arn,
            "StreamConfigurationList": [source],
            **more,
        }

    def table_request(
        self, partition=(("TIME_HOUR", "at"),), freshness=300, records="JSON", table=(), **more
    ):
        """The arguments of CreateChannel. `table` overrides members of the table's settings."""
        settings = {
            "TableBucketARN": self.warehouse,
            "Namespace": NAMESPACE,
            "TableName": TABLE,
            "CompressionType": "ZSTD",
            **dict(table),
        }
        if partition:
            fields = [{"Transform": each, "SourceName": source} for each, source in partition]
            settings["PartitionSpec"] = {"PartitionFields": fields}
        more["S3TablesDestinationConfiguration"] = {
            "DataFreshnessInSeconds": freshness,
            "DeadLetterQueueS3Configuration": self.bucket | {"ErrorOutputPrefix": "dlq/"},
            "S3TablesConfigurationList": [settings],
        }
        form = {"RecordFormatType": records, "GSRSchemaARN": self.registered["SchemaArn"]}
        return self._request(f"{self.name}-table", form, more)

    def bucket_request(self, freshness=300, records="JSON", storage=(), **more):
        defaults = {"OutputKeyTemplate": "data/part!{extension}", "CompressionType": "NONE"}
        more["S3DestinationConfiguration"] = {
            "DataFreshnessInSeconds": freshness,
            "DeadLetterQueueS3Configuration": self.bucket | {"ErrorOutputPrefix": "dlq/"},
            "StorageConfiguration": self.bucket | defaults | dict(storage),
        }
        return self._request(f"{self.name}-bucket", {"RecordFormatType": records}, more)

    def create(self, request):
        self.channel = self.kinesis.create_channel(**request)["ChannelDescription"]
        return self

    def to_table(self, *arguments, **options):
        return self.create(self.table_request(*arguments, **options))

    def to_bucket(self, *arguments, **options):
        return self.create(self.bucket_request(*arguments, **options))

    def describe(self):
        reply = self.kinesis.describe_channel(ChannelARN=self.channel["ChannelARN"])
        return reply["ChannelDescription"]

    def put(self, records, key=None):
        """Puts dicts as JSON and bytes as they are. Returns each record's shard and number."""
        entries = [
            {"Data": encode(record), "PartitionKey": key or f"key{index}"}
            for index, record in enumerate(records)
        ]
        placed = []
        for start in range(0, len(entries), 500):
            reply = self.kinesis.put_records(
                StreamName=self.name, Records=entries[start : start + 500]
            )
            assert reply["FailedRecordCount"] == 0
            placed += reply["Records"]
        return placed

    def try_flush(self):
        return self.server.request(
            "POST", "/_calve/v1/flush", {"channel": self.channel["ChannelId"]}
        )

    def flush(self):
        reply = self.try_flush()
        assert reply.status == 200, reply.body

    def commit_each(self, numbers):
        """Delivers each numbered event in a commit of its own."""
        for number in numbers:
            self.put([event(number)])
            self.flush()

    def progress(self):
        path = f"/_calve/v1/channels?channel={self.channel['ChannelId']}"
        return self.server.request("GET", path).json()["channels"][0]

    @cached_property
    def catalog(self):
        return rest_catalog(self.server, self.warehouse)

    def table(self):
        return self.catalog.load_table((NAMESPACE, TABLE))

    def rows(self, **scan):
        return self.table().scan(**scan).to_arrow().to_pylist()

    def ids(self, **scan):
        return sorted(row["id"] for row in self.rows(selected_fields=("id",), **scan))

    def duckdb(self):
        """A connection in which the table is `events`."""
        connection = duckdb_catalog(self.server, self.warehouse)
        connection.execute(f"USE lake.{NAMESPACE}")
        return connection

    def listing(self, prefix):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [item for page in pages for item in page.get("Contents", [])]

    def objects(self, prefix="data/"):
        """Decompressed contents by key."""
        keys = [item["Key"] for item in self.listing(prefix)]
        return {
            key: unpack(key, self.s3.get_object(Bucket=self.name, Key=key)["Body"].read())
            for key in keys
        }

    def lines(self, prefix="data/"):
        bodies = self.objects(prefix).values()
        return [json.loads(line) for body in bodies for line in body.splitlines()]

    def dead_letters(self, prefix="dlq/"):
        """With `rawData` decoded."""
        letters = self.lines(prefix)
        for letter in letters:
            if "rawData" in letter:
                letter["rawData"] = base64.b64decode(letter["rawData"])
        return letters
