"""The program behind scripts/cluster."""

import contextlib
import signal
import sys
import tempfile
from shlex import quote

from support.cluster import Backing, Postgres, SeaweedFS
from support.paths import CALVE
from support.server import Cluster

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
MAKE_ROOT_KEYS = {"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""}


def instructions(cluster):
    calve = quote(str(CALVE))
    first, second, third = cluster.nodes
    nodes = "\n".join(
        f"  {node.url}  process {node.process.pid}  log {node.folder}/server.log"
        for node in cluster.nodes
    )
    return f"""
Three nodes are running, and any of them serves any request:
{nodes}

In another terminal, write through one, stop it, and read through the others:
  eval "$({calve} env --data {quote(str(first.data))})"
  {calve} pipeline create events --table lake.web.events
  echo '{{"action": "view"}}' | {calve} put events
  kill {first.process.pid}
  {calve} flush --endpoint {second.url}
  {calve} scan lake.web.events --endpoint {third.url}

Press Ctrl-C to stop the cluster and remove its data."""


def leave(*_):
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # A second one must not cut the tidying short.
    sys.exit()


def main():
    for number in STOP_SIGNALS:
        signal.signal(number, leave)
    print("Starting PostgreSQL, SeaweedFS and three nodes", flush=True)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="calve-cluster-"))
        backing = Backing(stack.enter_context(Postgres()), stack.enter_context(SeaweedFS()))
        cluster = Cluster(folder, env=MAKE_ROOT_KEYS, backing=backing, size=3)
        stack.callback(cluster.kill)
        print(instructions(cluster.start()), flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    main()
