"""A seeded mix of all that a server does, and a ledger of what it was sent and what it answered."""

import io
import itertools
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from http.client import HTTPException

import pyarrow as pa
import requests
from botocore.exceptions import BotoCoreError, ClientError
from pyiceberg import exceptions as iceberg_errors
from pyiceberg.io import FileIO, InputFile, OutputFile

from support.channels import NAMESPACE, TABLE, Pipeline, encode, event
from support.streams import hash_range, list_shards

KEYS = [f"key{number}" for number in range(6)]
OBJECT_KEYS = ["own/a", "own/a/b", "own/deep/er/c", "own/not a path"]
TABLE_TAGS = {"calve:table": "shared", "calve:schema": "evolve"}
UPKEEP = ["snapshotsExpired", "filesDeleted"]
HOUR, DAY = 3600, 86400


class RefusedError(Exception):
    pass


# How a step ends when the server is gone or its disk fails.
FAILURES = (
    BotoCoreError,
    ClientError,
    ConnectionError,
    HTTPException,
    RefusedError,
    requests.RequestException,
    iceberg_errors.RESTError,
)


class Upload(io.BytesIO):
    def __init__(self, target):
        super().__init__()
        self.target = target

    def close(self):
        if not self.closed:
            body = self.getvalue()
            super().close()
            self.target.s3.put_object(Body=body, **self.target.name)


class BotoFile(InputFile, OutputFile):
    def __init__(self, s3, location):
        super().__init__(location)
        self.s3 = s3
        bucket, key = location.removeprefix("s3://").split("/", 1)
        self.name = {"Bucket": bucket, "Key": key}

    def __len__(self):
        return self.s3.head_object(**self.name)["ContentLength"]

    def exists(self):
        return len(self) >= 0

    def open(self, seekable=True):
        return io.BytesIO(self.s3.get_object(**self.name)["Body"].read())

    def create(self, overwrite=False):
        return Upload(self)

    def to_input_file(self):
        return self


class BotoFileIO(FileIO):
    """PyIceberg's files through boto3, which unlike PyArrow does not wait for a dead server."""

    def __init__(self, s3):
        super().__init__({})
        self.s3 = s3

    def new_input(self, location):
        return BotoFile(self.s3, location)

    new_output = new_input

    def delete(self, location):
        self.s3.delete_object(**BotoFile(self.s3, getattr(location, "location", location)).name)


class Workload:
    """One stream with a table channel and a bucket channel. Nothing that fails is tried again."""

    def __init__(self, server):
        self.server = server
        self.pipeline = pipeline = Pipeline(server)
        self.kinesis, self.s3, self.name = pipeline.kinesis, pipeline.s3, pipeline.name
        self.kinesis.increase_stream_retention_period(
            StreamName=self.name, RetentionPeriodHours=8760
        )
        self.table_channel = pipeline.to_table(freshness=900, Tags=TABLE_TAGS).channel
        self.make_maintenance_eager()
        request = pipeline.bucket_request(freshness=900, storage={"CompressionType": "GZIP"})
        dead_letters = request["S3DestinationConfiguration"]["DeadLetterQueueS3Configuration"]
        dead_letters["ErrorOutputPrefix"] = "bucket-dlq/"
        self.bucket_channel = pipeline.create(request).channel

        self.numbers = itertools.count(1)
        self.sent = {}  # By number: the partition key and the data.
        self.acknowledged = {}  # By number: the shard and the sequence number.
        self.outside_sent = set()
        self.outside_acknowledged = set()
        self.upkeep = Counter()  # What maintenance says that it did.
        self.object_bodies = defaultdict(lambda: {None})  # By key: what it may hold now.

    def make_maintenance_eager(self):
        s3tables, bucket = self.server.client("s3tables"), self.pipeline.warehouse
        job = "icebergSnapshotManagement"
        value = {"settings": {job: {"minSnapshotsToKeep": 5, "maxSnapshotAgeHours": 1}}}
        s3tables.put_table_maintenance_configuration(
            tableBucketARN=bucket, namespace=NAMESPACE, name=TABLE, type=job, value=value
        )
        job = "icebergUnreferencedFileRemoval"
        value = {"settings": {job: {"unreferencedDays": 1, "nonCurrentDays": 1}}}
        s3tables.put_table_bucket_maintenance_configuration(
            tableBucketARN=bucket, type=job, value=value
        )

    def step(self, chance):
        weights = {
            self.put: 10,
            self.deliver_to_table: 4,
            self.deliver_to_bucket: 3,
            self.change_object: 3,
            self.reshard: 1,
            self.commit_from_outside: 0.5,
            self.maintain: 1.5,
            self.move_clock: 1.5,
        }
        chance.choices(list(weights), weights.values())[0](chance)

    def record(self, number, chance):
        if chance.random() < 0.1:
            return f"broken {number}".encode()
        # The columns stop growing, or a short run would gain calls faster than a sweep tries them.
        new_column = {f"since{min(number // 50, 12)}": number} if chance.random() < 0.2 else {}
        return encode(event(number, note="x" * chance.choice((0, 10, 700)), **new_column))

    def put(self, chance):
        numbers = list(itertools.islice(self.numbers, chance.randint(1, 12)))
        batch = {number: (chance.choice(KEYS), self.record(number, chance)) for number in numbers}
        self.sent |= batch
        records = [{"PartitionKey": key, "Data": data} for key, data in batch.values()]
        results = self.kinesis.put_records(StreamName=self.name, Records=records)["Records"]
        for number, result in zip(numbers, results, strict=True):
            if "ErrorCode" not in result:
                self.acknowledged[number] = result["ShardId"], result["SequenceNumber"]

    def post(self, path, body):
        reply = self.server.request("POST", f"/_calve/v1/{path}", body)
        if reply.status != 200:
            raise RefusedError(reply.body)
        return reply.json()

    def grow_old(self, chance):
        """Commits, and lets days pass. A file is removed only by the third maintenance after."""
        for _ in range(6):
            self.put(chance)
            self.deliver_to_table()
        self.server.advance_clock(2 * DAY)

    def maintain(self, _chance):
        jobs = self.post(f"tables/{self.name}/{NAMESPACE}/{TABLE}/maintenance", {})["jobs"]
        for job in jobs.values():
            self.upkeep.update({what: job.get(what, 0) for what in UPKEEP})
        if any(job["status"] == "Failed" for job in jobs.values()):
            raise RefusedError(jobs)

    def deliver_to_table(self, _chance=None):
        self.post("flush", {"channel": self.table_channel["ChannelId"]})

    def deliver_to_bucket(self, _chance=None):
        self.post("flush", {"channel": self.bucket_channel["ChannelId"]})

    def change_object(self, chance):
        key = chance.choice(OBJECT_KEYS)
        way = chance.choice(("put", "put", "delete", "upload in parts"))
        body = None if way == "delete" else chance.randbytes(chance.randint(1, 3000))
        name = {"Bucket": self.name, "Key": key}
        self.object_bodies[key].add(body)
        if way == "delete":
            self.s3.delete_object(**name)
        elif way == "put":
            self.s3.put_object(Body=body, **name)
        else:
            name["UploadId"] = self.s3.create_multipart_upload(**name)["UploadId"]
            etag = self.s3.upload_part(PartNumber=1, Body=body, **name)["ETag"]
            parts = {"Parts": [{"PartNumber": 1, "ETag": etag}]}
            self.s3.complete_multipart_upload(MultipartUpload=parts, **name)
        self.object_bodies[key] = {body}

    def reshard(self, chance):
        shards = [
            shard
            for shard in list_shards(self.kinesis, self.name)
            if "EndingSequenceNumber" not in shard["SequenceNumberRange"]
        ]
        shards.sort(key=hash_range)
        if len(shards) > chance.randint(1, 5):
            left, right = chance.choice(list(itertools.pairwise(shards)))
            self.kinesis.merge_shards(
                StreamName=self.name,
                ShardToMerge=left["ShardId"],
                AdjacentShardToMerge=right["ShardId"],
            )
        else:
            parent = chance.choice(shards)
            self.kinesis.split_shard(
                StreamName=self.name,
                ShardToSplit=parent["ShardId"],
                NewStartingHashKey=str(sum(hash_range(parent)) // 2),
            )

    def table(self):
        table = self.pipeline.table()
        table.io = BotoFileIO(self.s3)
        return table

    def commit_from_outside(self, _chance):
        number = -next(self.numbers)
        table = self.table()
        self.outside_sent.add(number)
        row = {"id": number, "at": datetime(2026, 9, 2, tzinfo=UTC)}
        with suppress(iceberg_errors.CommitFailedException):  # A channel or maintenance came first.
            table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
            self.outside_acknowledged.add(number)

    def move_clock(self, chance):
        self.server.advance_clock(
            chance.choice((-1, 1, 1)) * chance.choice((1, 600, 2 * HOUR, 2 * DAY))
        )
