"""Puts into a cluster of one node and of two, beside one machine, and what they cost PostgreSQL.

Everything shares this machine: the nodes, PostgreSQL, SeaweedFS and `calve bench`, which sends each
node requests of 250 records at a set rate, or else of 500. Both set rates keep all windows busy.
Transactions are PostgreSQL's own count, with reads and the reconnections that counting causes.
"""

import itertools
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import print_table, workload_path
from common.figures import Figure
from common.load import Load, put_load
from support.cluster import Backing, Postgres, SeaweedFS
from support.server import Node

SECONDS = int(os.environ.get("CALVE_BENCH_SECONDS", "4"))
LOW_RATE, HIGH_RATE = 12_500, 50_000
RATES = (LOW_RATE, HIGH_RATE, None)  # The last is as many as the nodes take.
IDLE_STREAMS = 200
STREAM = "bench"


@dataclass(frozen=True)
class Result:
    loads: list[Load]
    transactions: float | None = None  # A second.

    @property
    def rate(self) -> float:
        return sum(load.rate for load in self.loads)

    def row(self) -> list[str]:
        return [
            f"{self.rate:,.0f}",
            f"{sum(load.bytes / load.seconds for load in self.loads) / 1e6:.1f}",
            f"{max(load.p50_ms for load in self.loads):.1f}",
            f"{max(load.p99_ms for load in self.loads):.1f}",
            "" if self.transactions is None else f"{self.transactions:.0f}",
        ]


def load_all(nodes: Sequence[Node], source: Path, rate: int | None) -> list[Load]:
    flags: list[object] = ["--stream", STREAM, "--seconds", SECONDS, "--connections", 16]
    flags += ["--rate", rate // len(nodes), "--batch", 250] if rate else []
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda node: put_load(node, source, *flags), nodes))


def count_transactions(backing: Backing) -> int:
    """A connection reports its counts up to ten seconds late, or when it ends. So end them."""
    postgres, name = backing.database.postgres, backing.database.name
    postgres.sql(
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    query = f"SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = '{name}'"
    return int(postgres.sql(query)[0][0])


def measure(backing: Backing, nodes: Sequence[Node], source: Path, rate: int | None) -> Result:
    before = count_transactions(backing)
    loads = load_all(nodes, source, rate)
    return Result(loads, (count_transactions(backing) - before) / loads[0].seconds)


def idle_transactions(backing: Backing, nodes: Sequence[Node]) -> float:
    """A second, over a time in which the clock passes a minute, so that retention runs."""
    kinesis = nodes[0].client("kinesis")
    for number in range(IDLE_STREAMS):
        kinesis.create_stream(StreamName=f"idle{number}", ShardCount=1)
    for _ in range(2):  # The first pass loads the streams.
        before = count_transactions(backing)
        for node in nodes:
            node.advance_clock(60)
        time.sleep(SECONDS)
    return (count_transactions(backing) - before) / SECONDS


@contextmanager
def running(folder: Path, backing: Backing | None, size: int) -> Iterator[list[Node]]:
    flags, env = (backing.flags(), backing.env) if backing else ([], None)
    with ExitStack() as stack:
        nodes = [stack.enter_context(Node(folder / f"{n}", *flags, env=env)) for n in range(size)]
        nodes[0].client("kinesis").create_stream(StreamName=STREAM, ShardCount=4)
        yield nodes


def report(name: str, results: dict[int | None, Result], alone: dict[int | None, Result]) -> None:
    low, high, most = (results[rate] for rate in RATES)
    assert low.transactions and high.transactions
    Figure(
        f"Cluster of {name}, records a second",
        most.rate / alone[None].rate,
        calve=f"{most.rate:,.0f}",
        peer=f"One machine: {alone[None].rate:,.0f}",
    ).report()
    Figure(
        f"Cluster of {name}, growth of transactions from {low.rate:,.0f} to {high.rate:,.0f} "
        "records a second",
        high.transactions / low.transactions,
        calve=f"{low.transactions:.0f}, then {high.transactions:.0f} a second",
        at_most=1.25 if high.rate > 2 * low.rate else None,  # Else the run shows nothing.
    ).report()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres, SeaweedFS() as store:
        folder = Path(scratch)
        source = folder / "records.jsonl"
        with workload_path("events").open("rb") as file:
            source.write_bytes(b"".join(itertools.islice(file, 8000)))

        with running(folder / "alone", None, 1) as nodes:
            alone = {rate: Result(load_all(nodes, source, rate)) for rate in RATES}
        results = {"one machine": alone}
        for name, size in (("one node", 1), ("two nodes", 2)):
            backing = Backing(postgres, store)
            with running(folder / name, backing, size) as nodes:
                results[name] = {rate: measure(backing, nodes, source, rate) for rate in RATES}
                idle = idle_transactions(backing, nodes) if size == 2 else None
            report(name, results[name], alone)

    print_table(
        ["Server", "Offered", "Records/s", "MB/s", "p50, ms", "p99, ms", "Transactions/s"],
        [
            [name, f"{rate:,}" if rate else "all it takes", *result.row()]
            for name, by_rate in results.items()
            for rate, result in by_rate.items()
        ],
    )
    print(f"Two idle nodes with {IDLE_STREAMS} streams: {idle:.0f} transactions a second")


if __name__ == "__main__":
    main()
