"""Signed, synced PutRecords beside kinesalite, which checks no signature and syncs nothing.

Requests of 500 records are encoded and signed beforehand, then sent over and over on a few
connections, so that the load generator leaves the processors to the servers. Then Calve alone runs
at half its full rate, for its latency beside a bare write and sync of the same bytes.
"""

import base64
import http.client
import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import print_table, workload_path
from support.paths import install_pinned
from support.server import Server

SECONDS = float(os.environ.get("CALVE_BENCH_SECONDS", "3"))
CONNECTIONS = 8
RECORDS_PER_PUT = 500
DISTINCT_PUTS = 16

# It listens on the loopback address alone, which its own command cannot be told to do.
KINESALITE = """
const server = require("kinesalite")({ path: process.argv[1], createStreamMs: 0 });
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@dataclass(frozen=True)
class Request:
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class Target:
    port: int
    pid: int

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Load:
    latencies: list[float]
    seconds: float
    cpu_seconds: float

    @property
    def records(self) -> int:
        return len(self.latencies) * RECORDS_PER_PUT


@contextmanager
def kinesalite(folder: Path) -> Iterator[Target]:
    env = os.environ | {"NODE_PATH": str(install_pinned("bench/kinesalite") / "node_modules")}
    command = ["node", "--eval", KINESALITE, str(folder)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Target(int(process.stdout.readline()), process.pid)
        finally:
            process.kill()


def signed(server: Server, operation: str, members: dict[str, object]) -> Request:
    body = json.dumps(members).encode()
    headers = {
        "Content-Type": "application/x-amz-json-1.1",
        "Host": f"127.0.0.1:{server.port}",
        "X-Amz-Target": f"Kinesis_20131202.{operation}",
    }
    return Request(server.sign("POST", "/", body, headers, "kinesis"), body)


def send(connection: http.client.HTTPConnection, request: Request) -> None:
    connection.request("POST", "/", request.body, request.headers)
    response = connection.getresponse()
    body = response.read()
    if response.status != http.HTTPStatus.OK or re.search(b"ErrorCode", body):
        raise SystemExit(f"a request failed: {body[:300]!r}")


def run_load(target: Target, puts: list[Request], puts_per_second: float | None = None) -> Load:
    """At a set rate, latency counts from when a put was due, so a stall cannot hide."""
    cpu, started = target.cpu_seconds(), time.perf_counter()

    def work(first: int) -> list[float]:
        latencies = []
        with target.connect() as connection:
            for index in itertools.count(first, CONNECTIONS):
                now = time.perf_counter()
                due = started + index / puts_per_second if puts_per_second else now
                if due > started + SECONDS:
                    break
                time.sleep(max(0, due - now))
                send(connection, puts[index % len(puts)])
                latencies.append(time.perf_counter() - due)
        return latencies

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        latencies = list(itertools.chain(*pool.map(work, range(CONNECTIONS))))
    return Load(latencies, time.perf_counter() - started, target.cpu_seconds() - cpu)


def bare_syncs(path: Path, payload: bytes) -> list[float]:
    costs = []
    with path.open("wb", buffering=0) as file:
        for _ in range(200):
            began = time.perf_counter()
            file.write(payload)
            os.fdatasync(file.fileno())
            costs.append(time.perf_counter() - began)
    return costs


def p50_and_p99(seconds: list[float]) -> str:
    percentiles = statistics.quantiles(seconds, n=100, method="inclusive")
    return f"{1000 * percentiles[49]:.1f}, {1000 * percentiles[98]:.1f}"


def compare(workload: str, folder: Path) -> list[str]:
    with workload_path(workload).open("rb") as file:
        lines = list(itertools.islice(file, RECORDS_PER_PUT * DISTINCT_PUTS))
    records = [
        {"Data": base64.b64encode(line).decode(), "PartitionKey": f"user-{index}"}
        for index, line in enumerate(lines)
    ]
    with Server(folder / "calve") as server, kinesalite(folder / "kinesalite") as peer:
        calve = Target(server.port, server.process.pid)
        create = signed(server, "CreateStream", {"StreamName": "bench", "ShardCount": 4})
        for target in (calve, peer):
            with target.connect() as connection:
                send(connection, create)
        batches = (records[first::DISTINCT_PUTS] for first in range(DISTINCT_PUTS))
        puts = [
            signed(server, "PutRecords", {"StreamName": "bench", "Records": b}) for b in batches
        ]
        ours = run_load(calve, puts)
        half = run_load(calve, puts, len(ours.latencies) / ours.seconds / 2)
        syncs = bare_syncs(folder / "probe", b"".join(lines[:RECORDS_PER_PUT]))
        theirs = run_load(peer, puts)

    rates = [load.records / load.seconds for load in (ours, theirs)]
    per_cpu = [load.records / load.cpu_seconds for load in (ours, theirs)]
    return [
        workload,
        *(f"{rate:,.0f}" for rate in rates),
        f"{rates[0] / rates[1]:.0f}",
        f"{per_cpu[0]:,.0f}",
        f"{per_cpu[0] / per_cpu[1]:.0f}",
        p50_and_p99(half.latencies),
        p50_and_p99(syncs),
    ]


def main() -> None:
    rows = []
    for workload in ("events", "clicks", "orders"):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(workload, Path(folder)))
    headings = ["Workload", "Records/s", "kinesalite", "Ratio", "Per CPU-second", "Ratio"]
    print_table([*headings, "Half load p50, p99, ms", "Bare sync p50, p99, ms"], rows)


if __name__ == "__main__":
    main()
