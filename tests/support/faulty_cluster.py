"""A cluster whose nodes can be paused, cut off or killed at a chosen point of their work."""

import contextlib
import shutil
import signal
import threading
from functools import partial

from support.cluster import freeze
from support.link import Link, Tap
from support.server import Cluster, Node, eventually


class Tripwire:
    """Calls `action` as a node sends the `count`th piece that has `marker` in it."""

    def __init__(self, action, marker=b"", count=1):
        self.action, self.marker, self.count = action, marker, count
        self.lock = threading.Lock()
        self.is_spent = False
        self.tripped = threading.Event()

    def see(self, data):
        with self.lock:
            self.count -= self.marker in data
        if self.count <= 0:
            self.trip()

    def trip(self):
        with self.lock:
            is_first, self.is_spent = not self.is_spent, True
        if is_first:  # The node's other connections go on meanwhile.
            self.action()
            self.tripped.set()

    def wait(self):
        assert self.tripped.wait(120), f"the node never sent {self.marker}"


class WireTap(Tap):
    def __init__(self, node, service):
        self.node, self.service = node, service

    def request(self, data, server):
        if self.node.refused_by is self.service:
            raise ConnectionRefusedError
        if wire := self.node.tripwire:
            wire.see(data)
        super().request(data, server)


class LinkedNode(Node):
    """It reaches PostgreSQL and the store through links of its own."""

    def __init__(self, folder, backing, links):
        services = backing.database.postgres, backing.prefix.store
        self.links = [
            links.enter_context(Link(s.port, partial(WireTap, self, s))) for s in services
        ]
        super().__init__(folder, *backing.flags(*(link.port for link in self.links)))
        self.extra_env = backing.env
        self.tripwire = self.refused_by = None
        self.takes_requests = True

    def on_sending(self, action, marker=b"", count=1):
        self.tripwire = Tripwire(action, marker, count)
        return self.tripwire

    def pause(self):
        freeze(self.process)

    def cut_off(self):
        for link in self.links:
            link.cut()

    def wipe(self):
        self.kill()
        shutil.rmtree(self.data)

    def heal(self):
        self.tripwire = self.refused_by = None
        for link in self.links:
            link.mend()
        if self.process:
            self.process.send_signal(signal.SIGCONT)
        else:
            self.start()
        self.takes_requests = True


class FaultyCluster(Cluster):
    """Three linked nodes. Requests go to those that take them, as through a load balancer."""

    def __init__(self, folder, backing=None):
        super().__init__(folder, backing=backing, size=1)
        (self.folder / "server.log").touch()
        self.links = contextlib.ExitStack()
        self.others = [
            LinkedNode(self.folder / f"node{n}", self.backing, self.links) for n in range(3)
        ]
        self.nodes = self.others
        self.turn = 0

    def start(self):
        for node in self.nodes:
            node.clock_file = self.clock_file
            node.start()
        self.url, self.port = self.nodes[0].url, self.nodes[0].port
        return self

    def __exit__(self, failure, *_):
        with self.links:
            try:
                if not failure:
                    self.stop()
            finally:
                self.kill()

    def next_node(self):
        self.turn += 1
        willing = [node for node in self.nodes if node.takes_requests]
        return willing[self.turn % len(willing)]

    def heal(self):
        for node in self.nodes:
            node.heal()
        eventually(lambda: len(self.sql("SELECT id FROM nodes")) == len(self.nodes))

    def holder_of(self, channel):
        """The node that has the channel's lease, or None."""
        lease = f"channel/{channel['ChannelId']}"
        seats = self.sql(f"SELECT seat FROM leases JOIN nodes ON node = id WHERE name = '{lease}'")
        held = (node for node in self.nodes for (seat,) in seats if str(node.data) in seat)
        return next(held, None)

    def evict(self, node):
        """What the others do after some seconds of a node's silence, without the wait."""
        self.sql(f"DELETE FROM nodes WHERE strpos(seat, '{node.data}') > 0")
