"""Channels after crashes and restores: no acknowledged record is lost or doubled."""

import itertools
import random
import shutil
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException

from botocore.exceptions import BotoCoreError

from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.s3 import object_files
from support.server import eventually

KILLS = 12


def is_bad(number):
    return number % 17 == 0


def record(number):
    return f"broken {number}".encode() if is_bad(number) else event(number, note="x" * 100)


def produce(pipeline, batches, acknowledged):
    """Puts until the server dies. A put with no answer is not repeated."""
    with suppress(BotoCoreError):
        while True:
            first = next(batches) * 100
            pipeline.put([record(number) for number in range(first, first + 100)])
            acknowledged.extend(range(first, first + 100))


def keep_flushing(server):
    """Keeps the channels in the middle of a delivery nearly all the time."""
    with suppress(OSError, HTTPException):
        while True:
            assert server.request("POST", "/_calve/v1/flush", {}).status == 200


def check(delivered, letters, acknowledged):
    dead = [int(letter["rawData"].split()[1]) for letter in letters]
    assert all(map(is_bad, dead))
    landed = Counter(delivered + dead)
    assert [number for number, count in landed.items() if count > 1] == [], "doubled"
    assert set(acknowledged) - set(landed) == set(), "lost"
    return set(landed)


def test_every_record_lands_once_in_the_table_and_once_in_the_bucket(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_table(freshness=1)
    request = pipeline.bucket_request(freshness=1, storage={"CompressionType": "ZSTD"})
    dead_letters = request["S3DestinationConfiguration"]["DeadLetterQueueS3Configuration"]
    dead_letters["ErrorOutputPrefix"] = "bucket-dlq/"
    pipeline.create(request)

    moments = random.Random(2)
    batches, acknowledged = itertools.count(), []
    for _ in range(KILLS):
        with ThreadPoolExecutor() as pool:
            work = [pool.submit(produce, pipeline, batches, acknowledged) for _ in range(2)]
            work.append(pool.submit(keep_flushing, server))
            time.sleep(moments.uniform(0.05, 0.8))
            server.kill()
            for each in work:
                each.result()
        server.start()
    pipeline.put([record(-1)])
    server.calve("flush")

    assert len(pipeline.table().snapshots()) > KILLS / 2
    in_table = check(pipeline.ids(), pipeline.dead_letters(), acknowledged)
    in_objects = [line["id"] for line in pipeline.lines()]
    assert check(in_objects, pipeline.dead_letters("bucket-dlq/"), acknowledged) == in_table
    assert object_files(server, "calve_outbox") == []


def set_state(server, state):
    """As a crash in the middle of creating or deleting leaves it."""
    server.kill()
    with closing(sqlite3.connect(server.data / "metadata.db")) as database, database:
        database.execute("UPDATE channels SET state = ?, table_uuid = NULL", [state])
    server.start()


def test_a_creation_and_a_deletion_that_were_cut_short_are_finished(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_table()
    set_state(server, "CREATING")
    pipeline.put([event(1)])
    pipeline.flush()
    assert (pipeline.describe()["ChannelStatus"], pipeline.ids()) == ("ACTIVE", [1])

    set_state(server, "DELETING")
    eventually(lambda: pipeline.kinesis.list_channels()["ChannelSummaries"] == [])
    pipeline.kinesis.delete_stream(StreamName=pipeline.name)
    pipeline.catalog.purge_table((NAMESPACE, TABLE))


def test_a_log_that_is_older_than_the_position_pauses_the_channel(start_server, tmp_path):
    server = start_server()
    pipeline = Pipeline(server).to_table()
    pipeline.put([event(1)], key="one")
    server.stop()
    shutil.copytree(server.data / "log", tmp_path / "backup")
    server.start()
    pipeline.put([event(2)], key="one")
    pipeline.flush()
    server.stop()
    shutil.rmtree(server.data / "log")
    shutil.copytree(tmp_path / "backup", server.data / "log")
    server.start()

    pipeline.put([event(number) for number in range(3, 10)], key="one")
    assert pipeline.try_flush().status == 409
    assert pipeline.ids() == [1, 2]
