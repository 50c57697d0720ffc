"""The record log of a real server, under kills and damage."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from botocore.exceptions import BotoCoreError

from support.errors import refused
from support.streams import data_of, drain, iterator_of, make_stream, read_stream


def test_kills_under_load_lose_and_double_nothing(start_server):
    server = start_server()
    name = make_stream(server.client("kinesis"), ShardCount=2)
    chance = random.Random(1)
    steps = [count() for _ in range(4)]
    sent = set()
    acknowledged = {}

    def produce(kinesis, producer):
        with suppress(BotoCoreError):
            for step in steps[producer]:
                batch = [f"{step:08} {i} {producer}".encode().ljust(3000 * i) for i in range(8)]
                sent.update(batch)
                records = [{"Data": data, "PartitionKey": str(producer)} for data in batch]
                results = kinesis.put_records(StreamName=name, Records=records)["Records"]
                acknowledged.update(zip(batch, results, strict=True))

    def reshard(kinesis):
        with suppress(BotoCoreError):
            time.sleep(0.1)
            kinesis.update_shard_count(
                StreamName=name,
                TargetShardCount=chance.randint(2, 4),
                ScalingType="UNIFORM_SCALING",
            )

    for _ in range(12):
        kinesis = server.client("kinesis")
        with ThreadPoolExecutor(5) as pool:
            work = [pool.submit(produce, kinesis, producer) for producer in range(4)]
            work.append(pool.submit(reshard, kinesis))
            time.sleep(chance.uniform(0.05, 0.4))
            server.kill()
        for job in work:
            job.result()
        server.start()

    records = read_stream(server.client("kinesis"), name)
    stored = {record["Data"]: record for record in records}
    assert len(stored) == len(records)
    assert acknowledged
    assert acknowledged.keys() <= stored.keys() <= sent
    for data, result in acknowledged.items():
        assert result.items() <= stored[data].items()
    for producer in range(4):
        own = data_of(record for record in records if record["PartitionKey"] == str(producer))
        assert own == sorted(own)


def test_damage_is_reported_and_other_streams_go_on(start_server):
    server = start_server()
    kinesis = server.client("kinesis")
    names = [make_stream(kinesis, ShardCount=1) for _ in range(4)]
    for name in names:
        for data in (b"first", b"second", b"third"):
            kinesis.put_record(StreamName=name, PartitionKey="k", Data=data)
    server.stop()
    in_record, in_header, torn, _ = sorted((server.data / "log").glob("*/*.log"))
    in_record.write_bytes(in_record.read_bytes().replace(b"second", b"secant"))
    in_header.write_bytes(in_header.read_bytes().replace(b"CLVB", b"CLVX", 1))
    torn.write_bytes(torn.read_bytes()[:-64] + b"CLVB half a batch")
    kinesis = server.start().client("kinesis")

    page = kinesis.get_records(ShardIterator=iterator_of(kinesis, names[0]))
    assert data_of(page["Records"]) == [b"first"]
    with refused("InternalFailureException", f"{in_record} at offset 112", 500):
        drain(kinesis, page["NextShardIterator"])
    with refused("InternalFailureException", f"{in_header} at offset 32", 500):
        kinesis.put_record(StreamName=names[1], PartitionKey="k", Data=b"x")
    kinesis.delete_stream(StreamName=names[1])
    for name in names[2:]:
        kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"fourth")
        assert data_of(read_stream(kinesis, name)) == [b"first", b"second", b"third", b"fourth"]
