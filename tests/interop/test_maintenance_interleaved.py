"""Spark, DuckDB and PyIceberg write one table while it is maintained and its server is killed.

CALVE_SEEDS and CALVE_ROUNDS make the run longer.
"""

import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pyarrow as pa
import pytest
from pyiceberg.types import LongType

from support.interop import attach
from support.maintenance import DAY, REMOVAL, SNAPSHOTS, Upkeep
from support.table_tool import Tables

SEEDS = range(int(os.environ.get("CALVE_SEEDS", "1")))
ROUNDS = int(os.environ.get("CALVE_ROUNDS", "1"))


class Scenario:
    """The table, and a model of it: each row's values by its id."""

    def __init__(self, spark, server, version, rng):
        self.session, self.server, self.version, self.rng = spark, server, version, rng
        self.tables = Tables(server)
        self.columns, self.rows, self.next_id = ["id", "v"], {}, 0
        self.history, self.row_ids = {}, {}
        self.connect()
        self.spark(
            "CREATE TABLE {t} (id BIGINT, v BIGINT) USING iceberg PARTITIONED BY (bucket(2, id))"
            f" TBLPROPERTIES ('format-version' = {version}, 'write.delete.mode' = 'merge-on-read')"
        )
        self.upkeep = Upkeep(server, self.tables.arn, self.tables.catalog.load_table("db.t"))
        self.upkeep.configure(SNAPSHOTS, minSnapshotsToKeep=3, maxSnapshotAgeHours=1)
        self.upkeep.configure(REMOVAL, unreferencedDays=1, nonCurrentDays=1)

    def connect(self):
        self.spark_name = f"{attach(self.session, self.tables)}.db.t"
        self.connection = self.tables.duckdb()

    def pass_time(self):
        """Vended keys expire meanwhile, which the engines cannot know."""
        self.server.advance_clock(2 * DAY)
        self.connect()

    def spark(self, statement):
        return self.session.sql(statement.replace("{t}", self.spark_name))

    def duckdb(self, statement):
        return self.connection.execute(statement.replace("{t}", "lake.db.t"))

    def append(self, engine):
        ids = range(self.next_id, self.next_id + 4)
        self.next_id = ids.stop
        added = [{name: self.rng.randrange(99) for name in self.columns} | {"id": i} for i in ids]
        if engine == "pyiceberg":
            self.upkeep.table.refresh().append(pa.Table.from_pylist(added))
        else:
            values = ", ".join(str(tuple(row.values())) for row in added)
            getattr(self, engine)(f"INSERT INTO {{t}} VALUES {values}")
        self.rows |= {row["id"]: row for row in added}

    def delete(self, engine):
        victim = self.rng.choice(sorted(self.rows))
        if engine == "pyiceberg":
            self.upkeep.table.refresh().delete(f"id = {victim}")
        else:
            getattr(self, engine)(f"DELETE FROM {{t}} WHERE id = {victim}")
        del self.rows[victim]

    def evolve(self, engine):
        name = f"c{len(self.columns)}"
        if engine == "pyiceberg":
            self.upkeep.table.refresh().update_schema().add_column(name, LongType()).commit()
        else:
            getattr(self, engine)(f"ALTER TABLE {{t}} ADD COLUMN {name} BIGINT")
        self.columns.append(name)

    def start_jobs(self):
        with suppress(OSError, HTTPException):
            return self.server.request("POST", self.upkeep.route + "/maintenance", {})

    def maintain(self):
        self.upkeep.run()

    def crash(self):
        """Kills the server as soon as the jobs have stored or removed a few files."""
        objects = self.server.data / "objects"
        before, changes = set(objects.rglob("*")), self.rng.randint(1, 4)
        with ThreadPoolExecutor() as pool:
            jobs = pool.submit(self.start_jobs)
            while not jobs.done():
                with suppress(FileNotFoundError):
                    if len(before ^ set(objects.rglob("*"))) >= changes:
                        break
                time.sleep(0.001)
            self.server.kill()
        self.server.start()

    def check(self):
        table = self.upkeep.table.refresh()
        wanted = [
            {name: row.get(name) for name in self.columns} for _, row in sorted(self.rows.items())
        ]
        assert table.scan().to_arrow().sort_by("id").to_pylist() == wanted
        if not self.server.clock_offset_ms:  # DuckDB reads a table as of its own clock.
            assert self.duckdb("FROM {t} ORDER BY id").to_arrow_table().to_pylist() == wanted
        for snapshot in table.snapshots():
            ids = sorted(self.rows)
            if snapshot.summary.operation.value == "replace":
                ids = self.history.get(snapshot.parent_snapshot_id, ids)
            ids = self.history.setdefault(snapshot.snapshot_id, ids)
            found = table.scan(snapshot_id=snapshot.snapshot_id, selected_fields=("id",))
            assert sorted(found.to_arrow()["id"].to_pylist()) == ids
        if self.version == 3:
            for row, row_id in self.spark("SELECT id, _row_id FROM {t}").collect():
                assert self.row_ids.setdefault(row, row_id) == row_id
            assert len(set(self.row_ids.values())) == len(self.row_ids)


def until_it_wins(step, *arguments):
    """Jobs also run by themselves, and not every engine retries a commit that loses to one."""
    for _ in range(3):
        try:
            return step(*arguments)
        except Exception as failure:
            if not re.search(
                "Requirement failed|ValidationException", repr(failure) + str(failure)
            ):
                raise
    return step(*arguments)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("version", [2, 3])
def test_the_rows_stay_those_of_a_model(spark, start_server, version, seed):
    rng = random.Random(f"{version}-{seed}")
    scenario = Scenario(spark, start_server(), version, rng)
    writers = ["spark", "duckdb"] + ["pyiceberg"] * (version == 2)  # It writes no V3.
    changes = (scenario.append, scenario.delete, scenario.evolve)
    steps = [(change, engine) for change in changes for engine in writers]
    steps += [(scenario.maintain,), (scenario.crash,)] * 2
    steps = [(scenario.append, "spark"), *rng.sample(steps * ROUNDS, len(steps) * ROUNDS)]
    # Expiry needs the clock moved on, and only PyIceberg writes to a table from the future.
    later = [(change, "pyiceberg") for change in changes if version == 2]
    later += [(scenario.maintain,), (scenario.crash,), (scenario.crash,)]
    for step in rng.sample(later, len(later)):
        steps += [(scenario.pass_time,), step]
    for step, *arguments in [*steps, (scenario.maintain,)]:
        print(step.__name__, *arguments)
        until_it_wins(step, *arguments)
        scenario.check()

    count, total = scenario.spark("SELECT count(*), sum(id) FROM {t}").collect()[0]
    assert (count, total) == (len(scenario.rows), sum(scenario.rows))
    assert len(scenario.upkeep.files()) <= 2
    assert len(scenario.upkeep.table.snapshots()) < len(scenario.history)
