"""A real server under the load of `calve bench`."""

import json
import re
import time
from dataclasses import dataclass
from pathlib import Path

from common import schema_path, workload_path
from support.channels import NAMESPACE, TABLE, Pipeline
from support.server import Server


@dataclass(frozen=True)
class Load:
    """What `calve bench --json` prints."""

    started_ms: int
    seconds: float
    puts: int
    records: int
    bytes: int
    throttled_records: int
    p50_ms: float
    p99_ms: float
    max_ms: float

    @property
    def rate(self) -> float:
        return self.records / self.seconds


def put_load(server: Server, source: Path, *flags: object, **options: object) -> Load:
    printed = json.loads(server.calve("bench", source, "--json", *flags, **options).stdout)
    return Load(**{re.sub("[A-Z]", r"_\g<0>", key).lower(): printed[key] for key in printed})


def process_cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, from the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~pid << 3 | 2)


def open_table(server: Server, workload: str, by_hour: bool = True) -> Pipeline:
    """A stream and its channel to a new table, at a freshness of one second."""
    pipeline = Pipeline(server, json.loads(schema_path(workload).read_text()))
    pipeline.to_table([("TIME_HOUR", "event_time")] if by_hour else [], freshness=1)
    pipeline.flush()
    return pipeline


def deliver(pipeline: Pipeline, workload: str, *flags: object) -> float:
    """Puts the whole workload. Returns the records a second, from first put to last commit."""
    source = workload_path(workload)
    load = put_load(pipeline.server, source, "--stream", pipeline.name, "--once", *flags)
    pipeline.flush()
    if load.throttled_records:
        raise SystemExit(f"{load.throttled_records} records were throttled")
    return load.records / (time.time() - load.started_ms / 1000)


def maintain(pipeline: Pipeline) -> None:
    pipeline.server.calve("maintain", f"{pipeline.name}.{NAMESPACE}.{TABLE}")


def download(pipeline: Pipeline, folder: Path) -> Path:
    """Copies the table's data files into a new folder, and returns a pattern for them."""
    folder.mkdir()
    for number, task in enumerate(pipeline.table().scan().plan_files()):
        bucket, key = task.file.file_path.removeprefix("s3://").split("/", 1)
        body = pipeline.s3.get_object(Bucket=bucket, Key=key)["Body"]
        (folder / f"{number}.parquet").write_bytes(body.read())
    return folder / "*.parquet"
