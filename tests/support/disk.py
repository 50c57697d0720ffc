"""A disk under a real server that fails on demand, fills up and loses power.

tests/faults/programs/disk_shim.c journals each change that the server makes. From the journal this
keeps a model of what is synced and what is not. A power cut keeps or drops each unsynced creation,
rename and removal, and keeps, drops or tears each unsynced write. The model assumes only that a
rename is atomic, and that a write harms no bytes but its own.
"""

import ctypes
import mmap
import os
import shutil
import struct
from dataclasses import dataclass, field
from pathlib import Path

from support.paths import BUILD

OPEN, WRITE, TRUNCATE, SYNC, FAILED_SYNC, RENAME, REMOVE, MAKE_DIRECTORY = range(8)
EVENT = struct.Struct("4q")
KILL = 0
SECTOR_BYTES = 512
PLENTY = 1 << 40


class Controls(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in ("calls", "first_failing_call", "last_failing_call", "fault", "free_bytes")
    ]


def change(contents, offset, data):
    """Writes `data` at `offset`, or truncates there if it is None."""
    contents.extend(bytes(max(0, offset - len(contents))))
    if data is None:
        del contents[offset:]
    else:
        contents[offset : offset + len(data)] = data


class File:
    def __init__(self):
        self.visible = bytearray()
        self.durable = bytearray()
        self.unsynced = []

    def change(self, offset, data):
        change(self.visible, offset, data)
        self.unsynced.append((offset, data))

    def sync(self):
        for offset, data in self.unsynced:
            change(self.durable, offset, data)
        self.unsynced = []

    def fail_sync(self):
        """As on Linux, the writes stay readable, yet no later sync will store them."""
        self.unsynced = [(offset, data) for offset, data in self.unsynced if data is None]

    def lose_power(self, chance, survival):
        for offset, data in self.unsynced:
            if chance.random() >= survival:
                continue
            if data is not None and chance.random() < 0.3:
                self.tear(chance, offset, data)
            else:
                change(self.durable, offset, data)
        self.unsynced = []
        self.visible = bytearray(self.durable)

    def tear(self, chance, offset, data):
        """Each sector of the write is stored, skipped, or filled with noise."""
        while data:
            count = SECTOR_BYTES - offset % SECTOR_BYTES
            piece, data = data[:count], data[count:]
            (fate,) = chance.choices(("stored", "skipped", "noise"), (6, 2, 1))
            if fate == "stored":
                change(self.durable, offset, piece)
            elif fate == "noise" and offset >= len(self.durable):
                change(self.durable, offset, chance.randbytes(len(piece)))
            offset += count


class Directory:
    def __init__(self):
        self.visible = {}
        self.durable = {}
        self.unsynced = []

    def sync(self):
        for naming in self.unsynced:
            naming.is_synced = True
        self.unsynced = []

    def fail_sync(self):
        pass


@dataclass
class Naming:
    """One atomic change of names. Each place is a directory and a name in it."""

    node: File | Directory
    old: tuple | None = None
    new: tuple | None = None
    is_synced: bool = field(default=False, init=False)

    def apply(self, view):
        if self.old and getattr(self.old[0], view).get(self.old[1]) is self.node:
            del getattr(self.old[0], view)[self.old[1]]
        if self.new:
            getattr(self.new[0], view)[self.new[1]] = self.node


def walk(directory, path):
    for name, node in directory.visible.items():
        yield f"{path}/{name}", node
        if isinstance(node, Directory):
            yield from walk(node, f"{path}/{name}")


class Disk:
    """Goes under a server that has not run yet. `ignores_sync` picks paths whose syncs are void."""

    def __init__(self, server, ignores_sync=lambda path: False):
        self.path = server.data
        self.path.mkdir()
        self.ignores_sync = ignores_sync
        self.journal = server.folder / "journal"
        control = server.folder / "control"
        control.write_bytes(bytes(Controls(free_bytes=PLENTY)))
        with control.open("r+b") as file:
            self.controls = Controls.from_buffer(mmap.mmap(file.fileno(), 0))
        server.extra_env |= {
            "LD_PRELOAD": str(BUILD / "tests" / "libdisk_shim.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "DISK_SHIM_ROOT": str(self.path),
            "DISK_SHIM_CONTROL": str(control),
            "DISK_SHIM_JOURNAL": str(self.journal),
        }
        self.root = Directory()
        self.namings = []
        self.opened = {}

    def fail(self, after, fault=KILL, count=1):
        """After so many more calls, `count` of them fail with an errno, or the server is killed."""
        self.controls.fault = fault
        self.controls.first_failing_call = self.controls.calls + after + 1
        self.controls.last_failing_call = self.controls.first_failing_call + count - 1

    @property
    def has_failed(self):
        return 0 < self.controls.first_failing_call <= self.controls.calls

    def heal(self):
        self.controls.last_failing_call = 0
        self.controls.first_failing_call = 0

    # The rest is for when the server is not running.

    def survive_kill(self):
        """What is unsynced stays so, and a later power cut can still take it back."""
        self.read_journal()
        self.write_out()

    def cut_power(self, chance):
        self.read_journal()
        survival = chance.choice((0, 0.5, 0.5, 0.9))
        for naming in self.namings:
            if naming.is_synced or chance.random() < survival:
                naming.apply("durable")
        self.namings = []
        pending = [self.root]
        for node in pending:
            if isinstance(node, File):
                node.lose_power(chance, survival)
            else:
                node.visible, node.unsynced = dict(node.durable), []
                pending += node.visible.values()
        self.write_out()

    def files_unlike_the_model(self):
        """Any such file was changed by a call that the shim does not see."""
        self.read_journal()
        modelled = {path: node.visible for path, node in self.files() if isinstance(node, File)}
        real = {
            str(path): path.read_bytes()
            for path in self.path.rglob("*")
            if path.is_file() and not path.name.endswith("-shm")
        }
        return [path for path in modelled | real if modelled.get(path) != real.get(path)]

    def files(self):
        return walk(self.root, self.path)

    def write_out(self):
        shutil.rmtree(self.path)
        self.path.mkdir()
        for path, node in self.files():
            if isinstance(node, Directory):
                os.mkdir(path)
            else:
                with open(path, "wb", buffering=0) as file:
                    file.write(node.visible)

    def read_journal(self):
        journal = self.journal.read_bytes()
        self.journal.write_bytes(b"")
        at = 0
        while at + EVENT.size <= len(journal):
            kind, fd, number, count = EVENT.unpack_from(journal, at)
            at += EVENT.size + count
            if at <= len(journal):
                self.follow(kind, fd, number, journal[at - count : at])

    def follow(self, kind, fd, number, data):
        if kind == OPEN:
            self.open(fd, number, data)
        elif kind in (WRITE, TRUNCATE):
            self.opened[fd][1].change(number, data if kind == WRITE else None)
        elif kind == FAILED_SYNC:
            self.opened[fd][1].fail_sync()
        elif kind == SYNC:
            path, node = self.opened[fd]
            if not self.ignores_sync(Path(os.fsdecode(path))):
                node.sync()
        elif kind == RENAME:
            old, new = data[:number], data[number:]
            self.name(Naming(self.find(old), self.place(old), self.place(new)))
        elif kind == REMOVE:
            self.name(Naming(self.find(data), old=self.place(data)))
        else:
            self.name(Naming(Directory(), new=self.place(data)))

    def open(self, fd, flags, path):
        node = self.find(path)
        if node is None:
            node = File()
            self.name(Naming(node, new=self.place(path)))
        elif flags & os.O_TRUNC:
            node.change(0, None)
        self.opened[fd] = path, node

    def name(self, naming):
        naming.apply("visible")
        self.namings.append(naming)
        for place in filter(None, (naming.old, naming.new)):
            place[0].unsynced.append(naming)

    def find(self, path):
        node = self.root
        for name in filter(None, os.fsdecode(path).removeprefix(str(self.path)).split("/")):
            node = node.visible.get(name)
        return node

    def place(self, path):
        parent, name = os.path.split(path)
        return self.find(parent), os.fsdecode(name)
