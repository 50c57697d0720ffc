"""Three nodes under the workload, with faults that are all drawn from one seed."""

import contextlib
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from support.checker import BrokenPromiseError, check
from support.readers import rest_catalog
from support.server import eventually, run_calve
from support.workload import FAILURES, Workload

MOST_STEPS = 6  # Before, during and after each fault.
MOST_PIECES = 150  # That a node sends to PostgreSQL and the store in one delivery, roughly.
NODE_FAULTS = ("kill", "pause", "long pause", "cut off", "wipe", "stop")
SERVICE_FAULTS = ("restart PostgreSQL", "crash PostgreSQL", "restart the store")


class ClusterTrial:
    def __init__(self, cluster, seed):
        self.cluster = cluster
        self.chance = random.Random(seed)
        self.work = Workload(cluster)
        self.tally = Counter()

    def steps(self, may_fail=False):
        node = self.cluster.next_node()
        with self.excused(may_fail):
            self.work.pipeline.catalog = rest_catalog(node, self.work.pipeline.warehouse)
        for seed in [self.chance.random() for _ in range(self.chance.randint(1, MOST_STEPS))]:
            with self.excused(may_fail):
                self.work.step(random.Random(seed))

    @contextlib.contextmanager
    def excused(self, may_fail=True):
        try:
            yield
        except FAILURES as failure:
            # A jump of the clock makes uploads look abandoned, and their requests are refused.
            if not may_fail and "took so long that it was given up" not in str(failure):
                raise BrokenPromiseError(f"a step failed with no fault: {failure!r}") from failure
            self.tally["steps that failed"] += 1

    def set_to_work(self, threads, only_delivers=False):
        """Gives a node a delivery, a replay or a table's upkeep. Returns it, and how to start."""
        work, chance = self.work, self.chance
        channel = chance.choice((work.table_channel, work.table_channel, work.bucket_channel))
        jobs = [("flush", {"channel": channel["ChannelId"]})] * 3
        if not only_delivers:
            jobs += [(f"channels/{channel['ChannelId']}/dead-letters/replay", {})]
            jobs += [(f"tables/{work.name}/app/events/maintenance", {})]
        path, body = chance.choice(jobs)
        prepare = work.grow_old if path.endswith("maintenance") else work.put
        prepare(random.Random(chance.random()))
        victim = eventually(lambda: self.cluster.holder_of(channel))
        return victim, lambda: threads.submit(victim.request, "POST", f"/_calve/v1/{path}", body)

    def strike(self, victim, start, action, marker=b""):
        """Strikes in the middle of the victim's work if it lasts long enough, and else after it."""
        wire = victim.on_sending(
            action, marker, 1 if marker else self.chance.randint(1, MOST_PIECES)
        )
        request = start()
        eventually(lambda: wire.tripped.is_set() or request.done(), timeout=180)
        self.tally["faults in the middle of work"] += not request.done()
        wire.trip()
        wire.wait()

    def harm_node(self, fault, threads):
        # A node that is paused in a transaction loses it. From an upload it goes on to commit.
        marker = b"PUT /" if fault == "pause" else b""
        victim, start = self.set_to_work(threads, only_delivers=bool(marker))
        victim.takes_requests = False
        lasting = {"pause": victim.pause, "long pause": victim.pause, "cut off": victim.cut_off}
        ending = victim.process.terminate if fault == "stop" else victim.process.kill
        self.strike(victim, start, lasting.get(fault, ending), marker)
        if fault == "stop":
            assert victim.process.wait(120) == 0, victim.log[-4000:]
        if fault not in lasting:
            (victim.wipe if fault == "wipe" else victim.kill)()
        # Mostly the others are spared the wait for the victim's silence.
        if self.chance.random() < 0.9 and fault != "long pause":
            self.cluster.evict(victim)
        self.steps(may_fail=True)
        # So that whatever the victim was doing has been overtaken when it goes on.
        eventually(self.delivers, timeout=180)

    def harm_service(self, fault, threads):
        backing = self.cluster.backing
        service = backing.prefix.store if "store" in fault else backing.database.postgres
        victim, start = self.set_to_work(threads)
        self.strike(victim, start, service.kill if "crash" in fault else service.stop)
        restart = threads.submit(service.start)
        self.steps(may_fail=True)
        restart.result()

    def delivers(self):
        with contextlib.suppress(*FAILURES):
            self.work.deliver_to_table()
            self.work.deliver_to_bucket()
            return True
        time.sleep(0.2)
        return False

    def serves_everywhere(self):
        with contextlib.suppress(*FAILURES):
            for _ in self.cluster.nodes:
                self.work.s3.put_object(Bucket=self.work.name, Key="probe", Body=b"probe")
            return True
        return False

    def suffer(self, fault):
        with ThreadPoolExecutor() as threads:
            try:
                (self.harm_node if fault in NODE_FAULTS else self.harm_service)(fault, threads)
            finally:
                self.cluster.heal()
        for node in self.cluster.nodes:
            assert node.process.poll() is None, f"a node has crashed:\n{node.log[-4000:]}"
        eventually(self.serves_everywhere, timeout=180)
        eventually(self.delivers, timeout=180)
        self.tally[fault] += 1
        self.steps()

    def run(self, faults):
        self.steps()
        for fault in self.chance.sample(faults, len(faults)):
            self.suffer(fault)
        check(self.work)
        self.tally.update({"acknowledged records": len(self.work.acknowledged), **self.work.upkeep})
        self.cluster.stop()
        run_calve("fsck", *self.cluster.backing.flags(), env=self.cluster.backing.env)
