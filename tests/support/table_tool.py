"""Calve's table code, driven from outside against tables that PyIceberg holds."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager

import pyarrow.parquet as pq
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC

from support.iceberg import Warehouse
from support.paths import driver
from support.server import unique

REFUSED = 3


class Refused(Exception):
    pass


class Tables(Warehouse):
    """A warehouse with the namespace `db`, for PyIceberg, `calve scan` and the driver."""

    def __init__(self, server, arn=None):
        super().__init__(server, arn)
        self.catalog = self.pyiceberg()
        self.catalog.create_namespace("db")

    def create(self, schema, partition_spec=UNPARTITIONED_PARTITION_SPEC, **options):
        return self.catalog.create_table(("db", unique()), schema, None, partition_spec, **options)

    def scan(self, table, *flags, preexec_fn=None, **options):
        name = ".".join([self.name, *table.name()])
        done = self.server.calve("scan", name, *flags, check=False, preexec_fn=preexec_fn)
        if done.returncode:
            raise Refused(done.stderr)
        return [json.loads(line, **options) for line in done.stdout.split("\n")[:-1]]

    def append(self, table, rows, verb="append"):
        """`rows` is an Arrow table."""
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            pq.write_table(rows, file.name)
            self._finish(self._start(table, verb, file.name), table)

    @contextmanager
    def rewriting(self, table):
        """The body runs after every file has been rewritten, and before that is committed."""
        with self._start(table, "rewrite") as process:
            assert process.stdout.readline() == "written\n", process.stderr.read()
            yield
            self._finish(process, table)

    def rewrite(self, table):
        self._finish(self._start(table, "rewrite"), table)

    def _start(self, table, *arguments):
        command = [driver("table_tool"), self.uri, self.name, *table.name(), *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, env=os.environ | self.server.env(), text=True, **pipes)

    def _finish(self, process, table):
        _, complaint = process.communicate("")
        if process.returncode == REFUSED:
            raise Refused(complaint)
        assert process.returncode == 0, complaint
        table.refresh()
