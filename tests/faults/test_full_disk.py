"""A disk that fills up under a running server."""

import os
import random

import pytest
from botocore.exceptions import ClientError

from support.channels import Pipeline, event
from support.disk import PLENTY, Disk
from support.server import Server, eventually
from support.streams import read_stream
from support.trial import Trial
from support.workload import FAILURES

MIB = 1 << 20
RESERVE_BYTES = 128 * MIB


def fill(put):
    """Calls `put` with rising numbers until it is refused. Returns the count and the refusal."""
    for count in range(1000):
        try:
            put(count)
        except ClientError as refusal:
            return count, refusal.response
    raise AssertionError("the disk never filled")


@pytest.fixture
def pipeline(tmp_path):
    server = Server(tmp_path)
    disk = Disk(server)
    with server:
        pipeline = Pipeline(server).to_table(freshness=900)
        pipeline.disk = disk
        disk.controls.free_bytes = RESERVE_BYTES + 4 * MIB
        yield pipeline


def put_noise(pipeline, number):
    pipeline.put([event(number, note=os.urandom(100_000).hex())])


def test_puts_are_refused_while_delivery_and_retention_make_room(pipeline):
    count, refusal = fill(lambda number: put_noise(pipeline, number))
    assert count > 10
    assert refusal["ResponseMetadata"]["HTTPStatusCode"] >= 500, "SDKs retry these"
    assert "MiB free" in refusal["Error"]["Message"]

    assert len(read_stream(pipeline.kinesis, pipeline.name)) == count
    pipeline.flush()
    assert pipeline.ids() == list(range(count))

    pipeline.server.advance_clock(25 * 3600)
    eventually(lambda: pipeline.disk.controls.free_bytes > RESERVE_BYTES + MIB)
    put_noise(pipeline, count)
    pipeline.flush()
    assert pipeline.ids() == list(range(count + 1))


def test_uploads_leave_room_for_delivery_too(pipeline):
    pipeline.put([event(1)])
    s3, bucket = pipeline.s3, pipeline.name
    count, refusal = fill(lambda n: s3.put_object(Bucket=bucket, Key=str(n), Body=bytes(MIB)))
    assert refusal["ResponseMetadata"]["HTTPStatusCode"] >= 500
    assert pipeline.disk.controls.free_bytes > RESERVE_BYTES - 2 * MIB
    pipeline.flush()
    assert pipeline.ids() == [1]

    for number in range(count):
        s3.delete_object(Bucket=bucket, Key=str(number))
    s3.put_object(Bucket=bucket, Key="again", Body=b"room")


def test_with_no_room_at_all_reads_work_and_the_rest_resumes(tmp_path):
    with Trial(tmp_path, 1) as trial:
        work, chance = trial.work, random.Random(1)
        trial.run_steps(chance, 20)
        work.put(chance)
        delivered = work.pipeline.ids()

        trial.disk.controls.free_bytes = 0
        for step in (work.put, work.deliver_to_table, work.deliver_to_bucket):
            with pytest.raises(FAILURES):
                step(chance)
        assert len(read_stream(work.kinesis, work.name)) == len(work.acknowledged)
        assert work.pipeline.ids() == delivered

        trial.disk.controls.free_bytes = PLENTY
        trial.run_steps(chance, 10)
        trial.check()


def test_a_server_starts_on_a_full_disk(tmp_path):
    with Trial(tmp_path, 1) as trial:
        trial.work.put(random.Random(1))
        trial.server.kill()
        trial.disk.controls.free_bytes = 0
        trial.server.start()
        stored = read_stream(trial.work.kinesis, trial.work.name)
        assert len(stored) == len(trial.work.acknowledged)

        trial.disk.controls.free_bytes = PLENTY
        trial.check()
