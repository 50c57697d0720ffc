"""One server's life under the workload: crashes and disk errors, all drawn from one seed."""

import errno
import random
import signal
from collections import Counter

from support.checker import BrokenPromiseError, check
from support.disk import Disk
from support.server import Server, run_calve
from support.workload import FAILURES, Workload

MAINTENANCE_CALLS = 300  # About what one full run makes.
MOST_STEPS = 12  # In one run of the server.


class Trial:
    def __init__(self, folder, seed, program=None, **disk_options):
        self.seed = seed
        self.server = Server(folder)
        self.server.program = program or self.server.program
        self.disk = Disk(self.server, **disk_options)
        self.tally = Counter()
        self.draws = 0

    def __enter__(self):
        try:
            self.work = Workload(self.server.start())
        except BaseException:
            self.server.kill()
            raise
        return self

    def __exit__(self, *_):
        self.server.kill()

    def chance(self):
        """Each step has dice of its own, so a crash that lands elsewhere changes no later one."""
        self.draws += 1
        return random.Random(f"{self.seed}/{self.draws}")

    def start(self):
        """Whether the server came up. Only a fault excuses it."""
        try:
            if not self.server.process:
                self.server.start()
        except AssertionError as refusal:
            if not self.disk.has_failed:
                raise BrokenPromiseError(str(refusal)) from refusal
            self.tally["faults during recovery"] += 1
        return self.server.process is not None

    def attempt(self, step, *arguments):
        try:
            step(*arguments)
        except FAILURES as failure:
            if not self.disk.has_failed:
                raise BrokenPromiseError(f"a step failed on a sound disk: {failure!r}") from failure

    def run_steps(self, chance, count, until=lambda: False):
        for seed in [chance.random() for _ in range(count)]:
            if not until():
                self.attempt(self.work.step, random.Random(seed))

    def end_run(self, chance, loses_power):
        code = self.server.process.poll() if self.server.process else None
        if code not in (None, -signal.SIGKILL):
            raise BrokenPromiseError(f"the server ended with {code}:\n{self.server.log[-4000:]}")
        self.server.kill()
        self.disk.heal()
        if loses_power:
            self.disk.cut_power(chance)
        else:
            self.disk.survive_kill()
        self.tally["power cuts" if loses_power else "kills"] += 1

    def crash(self, loses_power=True):
        """Runs until the server dies at one of its calls to the disk, or just after an answer."""
        chance = self.chance()
        fatal_call = chance.randrange(300)
        step_count = chance.randint(1, MOST_STEPS)
        if chance.random() < 0.1:
            self.disk.fail(chance.randrange(40))
            is_up = self.start()
        else:
            is_up = self.start()
            self.disk.fail(fatal_call)
        if is_up:
            self.run_steps(chance, step_count, until=lambda: self.disk.has_failed)
        self.tally["crashes in the middle of a step"] += self.disk.has_failed
        self.end_run(self.chance(), loses_power)

    def suffer_errors(self):
        """Some calls fail and the work goes on; then the power is cut."""
        chance = self.chance()
        self.start()
        fault = chance.choice((errno.EIO, errno.ENOSPC))
        self.disk.fail(chance.randrange(120), fault, count=chance.choice((1, 1, 2, 3, 30)))
        self.run_steps(chance, MOST_STEPS)
        self.tally["disk errors"] += self.disk.has_failed
        self.end_run(self.chance(), loses_power=True)

    def crash_in_upkeep(self, crashes):
        """Random steps seldom last until files are removed, so these cuts are aimed at that."""
        chance = self.chance()
        for _ in range(4):
            self.work.grow_old(chance)
            self.work.maintain(chance)
        for _ in range(crashes):
            self.start()
            self.work.grow_old(chance)
            self.disk.fail(chance.randrange(MAINTENANCE_CALLS))
            self.attempt(self.work.maintain, chance)
            self.tally["crashes in maintenance"] += self.disk.has_failed
            self.end_run(self.chance(), loses_power=True)

    def run(self, crashes):
        """Of every six crashes, four are power cuts, one follows disk errors and one is a kill."""
        for number in range(crashes):
            if number % 6 == 2:
                self.suffer_errors()
            else:
                self.crash(loses_power=number % 6 != 4)
        self.check()

    def check(self):
        self.start()
        try:
            check(self.work)
        except FAILURES as failure:
            raise BrokenPromiseError(f"the server cannot be read: {failure!r}") from failure
        self.tally["acknowledged records"] += len(self.work.acknowledged)
        table = self.work.table()
        self.tally["snapshots expired"] += table.last_sequence_number - len(table.snapshots())
        self.server.stop()
        assert self.disk.files_unlike_the_model() == []
        run_calve("fsck", "--data", self.server.data)
