"""A table for `calve write`, and what PyIceberg finds in it."""

import json
import os
import subprocess

from support.paths import CALVE, ROOT
from support.server import unique


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


class Target:
    """A table's name in a Warehouse. The table does not exist yet."""

    def __init__(self, lake):
        self.lake = lake
        self.short_name = f"{unique('ns')}.rows"
        self.name = f"{lake.name}.{self.short_name}"

    def write(self, rows, *flags, **options):
        """Pipes in text, bytes or a list of rows."""
        text = lines(rows) if isinstance(rows, list) else rows
        return self.lake.server.calve("write", self.name, *flags, input=text, **options)

    def refusal(self, rows, *flags, **options):
        done = self.write(rows, *flags, check=False, **options)
        assert done.returncode in (1, 2), done.stderr
        return done.stderr

    def start_writing(self, *flags):
        """A `calve write` whose standard input is a pipe."""
        env = os.environ | self.lake.server.env()
        command = [CALVE, "write", self.name, *map(str, flags)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, env=env, text=True, bufsize=1)

    def exists(self):
        return self.lake.pyiceberg().table_exists(self.short_name)

    def load(self):
        return self.lake.pyiceberg().load_table(self.short_name)

    def rows(self, by=None):
        rows = self.load().scan().to_arrow().to_pylist()
        return sorted(rows, key=lambda row: row[by]) if by else rows

    def column(self, name):
        return sorted(row[name] for row in self.rows())

    def types(self):
        return {field.name: str(field.field_type) for field in self.load().schema().fields}

    def commit_count(self):
        return len(self.load().snapshots()) if self.exists() else 0


DEVICE_ROWS = [
    {"temp": 19.0, "line": "c", "ok": None},
    {"temp": 20.5, "line": "a", "ok": None},
    {"temp": 21.5, "line": "b", "ok": None},
    {"temp": None, "line": None, "ok": False},
]


def check_device_example(env, load_table, *arguments):
    """Runs examples/device.sh, and holds its words and its table to what it promises."""
    env = os.environ | env | {"CALVE": str(CALVE)}
    command = [ROOT / "examples/device.sh", *arguments]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 0, done.stdout
    _, missing, made, dropped, updated, _ = done.stdout.split("== ")
    assert "plant.readings does not exist" in missing
    assert "Made the table" in made
    assert "Dropped" not in made
    assert 'Dropped keys that the schema does not have: "ok"' in dropped
    assert "Added columns: ok" in updated

    table = load_table("plant.readings")
    schemas = [[f"{f.name} {f.field_type}" for f in s.fields] for s in table.schemas().values()]
    assert schemas == [["temp double", "line string"], ["temp double", "line string", "ok boolean"]]
    rows = table.scan().to_arrow().to_pylist()
    assert sorted(rows, key=lambda row: row["temp"] or 99) == DEVICE_ROWS
