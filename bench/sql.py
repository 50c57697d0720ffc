"""How long a small query takes through the Athena API, and what a large result costs the server.

The peer is the same DuckDB, started afresh for the same query and attached to the same catalog.
"""

import statistics
import tempfile
import time
from collections.abc import Callable

from common import measure, print_table
from support.athena import Lake
from support.readers import duckdb_catalog
from support.server import Server

ROUNDS = 9
SMALL_QUERY = "SELECT kind, count(*) FROM {} GROUP BY 1"
LARGE_ROWS = 5_000_000


def timings(work: Callable[[], object], pause_seconds: float) -> list[str]:
    """The median and the worst, in milliseconds."""
    seconds = []
    for _ in range(ROUNDS):
        time.sleep(pause_seconds)
        seconds.append(measure(work).wall_seconds)
    return [f"{figure * 1000:.0f}" for figure in (statistics.median(seconds), max(seconds))]


def create_table(lake: Lake, name: str, rows: int) -> None:
    lake.run(
        f"CREATE TABLE {name} AS SELECT n, n % 10 AS kind, 'user ' || CAST(n AS varchar) AS name"
        f" FROM UNNEST(sequence(1, {rows})) AS t(n)"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        lake = Lake(server)
        create_table(lake, "small", 10_000)
        create_table(lake, "large", LARGE_ROWS)

        def through_athena() -> None:
            assert len(lake.rows(SMALL_QUERY.format("small"))) == 10

        def peer() -> None:
            with duckdb_catalog(server, lake.arn) as connection:
                assert len(connection.sql(SMALL_QUERY.format("lake.app.small")).fetchall()) == 10

        print_table(
            ["Small query, start to rows", "Median ms", "Worst ms"],
            [
                ["Calve, after a pause", *timings(through_athena, 1)],
                ["Calve, back to back", *timings(through_athena, 0)],
                ["A fresh DuckDB connection", *timings(peer, 0)],
            ],
        )
        server.restart()
        cost = measure(lambda: lake.run("SELECT * FROM large"))
        print(
            f"\n{LARGE_ROWS:,} rows to a CSV in {cost.wall_seconds:.1f} s;"
            f" the server's peak was {server.peak_memory_bytes() >> 20} MiB"
        )


if __name__ == "__main__":
    main()
