"""Memory under big jobs, and the work that small jobs take on a server ten times as full.

CALVE_BACKLOG_GB=10 runs the long backlog. It needs twice that much free disk.
"""

import base64
import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest

from support.channels import Pipeline, encode, event
from support.paths import BUILD

MIB = 1 << 20
BACKLOG_BYTES = int(float(os.environ.get("CALVE_BACKLOG_GB", "0.3")) * 1e9)

pytestmark = pytest.mark.skipif("san" in BUILD.name, reason="sanitizers add memory of their own")


def repeated_put(pipeline, records):
    """A function that sends the same records again, at little cost to the client."""
    entries = [
        {"PartitionKey": str(index), "Data": base64.b64encode(encode(record)).decode()}
        for index, record in enumerate(records)
    ]
    body = json.dumps({"StreamName": pipeline.name, "Records": entries}).encode()
    headers = {
        "X-Amz-Target": "Kinesis_20131202.PutRecords",
        "Content-Type": "application/x-amz-json-1.1",
    }

    @cache
    def signed(_minute):
        return pipeline.server.sign("POST", "/", body, headers, "kinesis")

    def put(_=None):
        reply = pipeline.server.request("POST", "/", body, signed(time.time() // 60), service=None)
        assert reply.json()["FailedRecordCount"] == 0

    return put


@pytest.mark.timeout(3600)
def test_a_backlog(start_server):
    server = start_server()
    pipeline = Pipeline(server)
    put = repeated_put(pipeline, [event(n, note=os.urandom(5000).hex()) for n in range(500)])
    put_count = BACKLOG_BYTES // 5_000_000
    try:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(put, range(put_count)))
        pipeline.to_table(freshness=900, Tags={"calve:start": "oldest"})
        server.calve("flush")
        total = pipeline.table().current_snapshot().summary["total-records"]
        assert int(total) == put_count * 500
        print(f"peak {server.peak_memory_bytes() // MIB} MiB")
        assert server.peak_memory_bytes() < 256 * MIB
    finally:
        server.stop()
        shutil.rmtree(server.data)


def test_a_batch_that_touches_5000_partitions(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_table([("IDENTITY", "id")], freshness=900)
    pipeline.put([b"\n".join(encode(event(number)) for number in range(5000))])
    pipeline.flush()
    summary = pipeline.table().current_snapshot().summary
    assert (summary["total-records"], summary["total-data-files"]) == ("5000", "5000")
    print(f"peak {server.peak_memory_bytes() // MIB} MiB")
    assert server.peak_memory_bytes() < 256 * MIB


def bytes_moved(server):
    """All that the process has read and written: unlike time, a busy machine leaves it alone."""
    counters = Path(f"/proc/{server.process.pid}/io").read_text()
    return sum(int(count) for count in re.findall(r"[rw]char: (\d+)", counters))


def grow(pipeline, numbers):
    """For each number a stream, a table, five objects and 100 KB of log."""
    s3tables = pipeline.server.client("s3tables")
    put = repeated_put(pipeline, [event(n, note="x" * 1000) for n in range(100)])
    fields = {"iceberg": {"schema": {"fields": [{"name": "id", "type": "long"}]}}}
    for number in numbers:
        pipeline.kinesis.create_stream(StreamName=f"s{number}", ShardCount=1)
        pipeline.kinesis.put_record(StreamName=f"s{number}", PartitionKey="k", Data=b"x")
        s3tables.create_table(
            tableBucketARN=pipeline.warehouse,
            namespace="app",
            name=f"t{number}",
            format="ICEBERG",
            metadata=fields,
        )
        for index in range(5):
            pipeline.s3.put_object(Bucket=pipeline.name, Key=f"{number}/{index}", Body=b"x")
        put()
    # The first use of a stream walks its last segment, so that one is kept the same size.
    pipeline.server.advance_clock(3600)
    put()
    pipeline.flush()


def costs(pipeline):
    server = pipeline.server.restart()
    kinesis, s3, s3tables = map(server.client, ("kinesis", "s3", "s3tables"))
    pipeline.kinesis = kinesis

    def commit():
        pipeline.put([event(1)])
        pipeline.flush()

    pipeline.flush()
    found = {"start": bytes_moved(server)}
    jobs = {
        "list streams": lambda: kinesis.list_streams(Limit=10),
        "list tables": lambda: s3tables.list_tables(
            tableBucketARN=pipeline.warehouse, maxTables=10
        ),
        "list objects": lambda: s3.list_objects_v2(Bucket=pipeline.name, MaxKeys=10),
        "commit": commit,
    }
    for name, job in jobs.items():
        before = bytes_moved(server)
        job()
        found[name] = bytes_moved(server) - before
    return found


def test_small_jobs_stay_small_at_ten_times_the_size(start_server):
    usual = int(os.environ.get("CALVE_USUAL_SIZE", "10"))
    pipeline = Pipeline(start_server()).to_table(freshness=900)
    grow(pipeline, range(usual))
    small = costs(pipeline)
    grow(pipeline, range(usual, 10 * usual))
    large = costs(pipeline)
    print(small, large)
    assert [job for job in small if large[job] > 3 * small[job] + 16384] == []
