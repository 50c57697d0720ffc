"""Making Kinesis streams and reading them back, with boto3."""

from support.server import ACCOUNT, REGION, unique

HASH_KEYS = 2**128


def shard_id(number):
    return f"shardId-{number:012}"


def stream_arn(name):
    return f"arn:aws:kinesis:{REGION}:{ACCOUNT}:stream/{name}"


def make_stream(kinesis, **options):
    name = unique("stream")
    kinesis.create_stream(StreamName=name, **options)
    return name


def list_shards(kinesis, name, **options):
    pages = kinesis.get_paginator("list_shards").paginate(StreamName=name, **options)
    return [shard for page in pages for shard in page["Shards"]]


def hash_range(shard):
    keys = shard["HashKeyRange"]
    return int(keys["StartingHashKey"]), int(keys["EndingHashKey"])


def iterator_of(kinesis, name, shard=shard_id(0), kind="TRIM_HORIZON", **options):  # noqa: B008
    return kinesis.get_shard_iterator(
        StreamName=name, ShardId=shard, ShardIteratorType=kind, **options
    )["ShardIterator"]


def drain(kinesis, iterator):
    """The records up to the shard's end, or until the reader has caught up."""
    records = []
    while True:
        page = kinesis.get_records(ShardIterator=iterator)
        records += page["Records"]
        iterator = page.get("NextShardIterator")
        assert (iterator is None) == bool(page.get("ChildShards"))
        if page["MillisBehindLatest"] == 0:
            return records


def read_stream(kinesis, name):
    """Every record, parents before children, each with its ShardId."""
    return [
        record | {"ShardId": shard["ShardId"]}
        for shard in list_shards(kinesis, name)
        for record in drain(kinesis, iterator_of(kinesis, name, shard["ShardId"]))
    ]


def data_of(records):
    return [record["Data"] for record in records]


def register(kinesis, name, consumer="reader", **options):
    return kinesis.register_stream_consumer(
        StreamARN=stream_arn(name), ConsumerName=consumer, **options
    )["Consumer"]["ConsumerARN"]


def subscribe(kinesis, consumer_arn, kind="TRIM_HORIZON", shard=0, **position):
    stream = kinesis.subscribe_to_shard(
        ConsumerARN=consumer_arn,
        ShardId=shard_id(shard),
        StartingPosition={"Type": kind, **position},
    )["EventStream"]
    return (event["SubscribeToShardEvent"] for event in stream)


def next_with_records(events):
    return next(event for event in events if event["Records"])
