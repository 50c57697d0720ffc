"""What the benchmarks share: the binary, workload files, timing and tables.

A benchmark is a script, bench/NAME.py, that scripts/bench runs. It may import the tests' `support`.
"""

import hashlib
import mmap
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CALVE = ROOT / os.environ.get("CALVE_BUILD", "build/release") / "calve"
WORKLOADS = ("events", "clicks", "orders", "sparse")
MEGABYTES = float(os.environ.get("CALVE_BENCH_MEGABYTES", "200"))


def schema_path(workload: str) -> Path:
    return ROOT / "bench" / "workloads" / f"{workload}.schema.json"


def workload_path(workload: str, megabytes: float = MEGABYTES) -> Path:
    """The workload as JSON Lines. It is generated once and kept with the test tools."""
    generator = ROOT / "bench" / "workloads" / "generate.py"
    version = hashlib.sha256(generator.read_bytes()).hexdigest()[:8]
    folder = Path(os.environ.get("CALVE_TOOLS", ROOT / "build")) / "workloads"
    path = folder / f"{workload}-{megabytes:g}mb-{version}.jsonl"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        with partial.open("wb") as out:
            command = [sys.executable, str(generator), workload, str(megabytes)]
            subprocess.run(command, stdout=out, check=True)
        partial.rename(path)
    return path


def warm_memory(megabytes: float) -> None:
    """Touches and frees memory that the page cache is about to take.

    A virtual machine's host may supply each page only when it is first used, and the guest charges
    that wait to whatever wrote a file. The guest may also hand free pages back within seconds, so
    call this just before each timed run, the peer's too.
    """
    free_bytes = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    size = int(min(megabytes * 1e6, free_bytes / 2))
    mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float


def cpu_seconds_so_far() -> float:
    """User and system time of this process and of the children that it has waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(work: Callable[[], object]) -> Cost:
    cpu, wall = cpu_seconds_so_far(), time.perf_counter()
    work()
    return Cost(cpu_seconds_so_far() - cpu, time.perf_counter() - wall)


def race(*contenders: Callable[[], object], rounds: int = 3) -> list[Cost]:
    """Each contender's best cost. They take turns, so that noise falls on all alike."""
    costs = [[measure(work) for work in contenders] for _ in range(rounds)]
    return [
        Cost(min(run.cpu_seconds for run in runs), min(run.wall_seconds for run in runs))
        for runs in zip(*costs, strict=True)
    ]


def markdown_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = []
    for cells in (headings, ["-" * width for width in widths], *rows):
        padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        lines.append("| " + " | ".join(padded) + " |")
    return "\n".join(lines)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(markdown_table(headings, rows))
