"""Pipelines from outside sources, and kinesalite to be one."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from support.paths import install_pinned
from support.readers import rest_catalog
from support.server import eventually, unique

# It listens on the loopback address alone, which its own command cannot be told to do.
KINESALITE = """
const delays = { createStreamMs: 0, deleteStreamMs: 0, updateStreamMs: 0 };
const server = require("kinesalite")({ path: process.argv[1], ...delays });
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@contextmanager
def kinesalite(folder):
    """Its address and its process."""
    env = os.environ | {"NODE_PATH": str(install_pinned("bench/kinesalite") / "node_modules")}
    command = ["node", "--eval", KINESALITE, str(folder)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}", process.pid
        finally:
            process.kill()


@contextmanager
def dead_address():
    """One that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


class Fed:
    """A pipeline from `source` to the default table, which PyIceberg reads."""

    def __init__(self, server, source, *flags):
        self.server = server
        self.name = unique()
        self.flags = ["--from", source, "--freshness", 1, *flags]
        self.create()

    def run(self, command, verb, *more, **options):
        return self.server.calve(command, verb, self.name, *more, **options)

    def create(self, *flags, **options):
        return self.run("pipeline", "create", *self.flags, *flags, **options)

    def listed(self):
        everything = self.server.request("GET", "/_calve/v1/pipelines").json()["pipelines"]
        return next(each for each in everything if each["name"] == self.name)

    def pause_reason(self, containing=""):
        """Waits for it."""

        def probe():
            state = self.listed()
            return state["paused"] and containing in state.get("reason", "") and state["reason"]

        return eventually(probe)

    def try_flush(self):
        return self.server.calve("flush", self.name, check=False)

    def table(self):
        return rest_catalog(self.server, "lake").load_table(("streams", self.name))

    def rows(self):
        return self.table().scan().to_arrow().to_pylist()

    def ids(self):
        return sorted(row["id"] for row in self.rows())

    def flushed_ids(self):
        self.server.calve("flush", self.name)
        return self.ids()

    def ids_once_recovered(self):
        eventually(lambda: self.try_flush().returncode == 0, timeout=120)
        return self.ids()

    def place(self):
        position = self.table().properties[f"calve.channel.{self.listed()['id']}.position"]
        return json.loads(position)["shards"]

    def letters(self):
        return [json.loads(line) for line in self.run("dlq", "show").stdout.splitlines()]


def refusal(server, source, *flags):
    """What creating such a pipeline says. It must leave nothing behind."""
    name = unique()
    done = server.calve("pipeline", "create", name, "--from", source, *flags, check=False)
    assert done.returncode == 1, done
    assert name not in server.calve("pipeline", "list").stdout
    assert name not in server.calve("destination", "list").stdout
    assert name not in str(server.client("iam").list_roles()["Roles"])
    return done.stderr
