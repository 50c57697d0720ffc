"""Power cuts, kills and disk errors under the seeded workload.

CALVE_SEEDS=FIRST-LAST picks the seeds, each of which gives 28 power cuts and 5 kills.
"""

import errno
import os
import random

import pytest

from support.checker import BrokenPromiseError
from support.disk import KILL
from support.paths import driver
from support.trial import Trial
from support.workload import UPKEEP

FIRST_SEED, _, LAST_SEED = os.environ.get("CALVE_SEEDS", "1-2").partition("-")
SEEDS = range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1)
# The sweep tries every call of a short run if this is 1.
CALL_STRIDE = int(os.environ.get("CALVE_CALL_STRIDE", "11"))


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_or_doubled(tmp_path, seed):
    with Trial(tmp_path, seed) as trial:
        trial.crash_in_upkeep(crashes=3)
        trial.run(crashes=30)
    print(f"seed {seed}: {dict(trial.tally | trial.work.upkeep)}")
    assert all(trial.work.upkeep[what] for what in UPKEEP), "the workload must reach maintenance"


def short_run(trial):
    """The same steps each time: a put, both deliveries with dead letters, and an object."""
    work = trial.work
    for step in (work.put, work.deliver_to_table, work.deliver_to_bucket, work.change_object):
        trial.attempt(step, random.Random(19))


def sweep(trial, fault, stride):
    """Repeats the short run with the fault one stride later each time, until it misses."""
    for call in range(0, 10_000, stride):
        trial.start()
        trial.work.deliver_to_table()
        trial.work.deliver_to_bucket()
        trial.disk.fail(call, fault)
        short_run(trial)
        if not trial.disk.has_failed:
            trial.disk.heal()
            return call
        if fault != KILL:
            trial.disk.heal()
            trial.work.put(trial.chance())  # The server recovers without a restart.
        trial.end_run(trial.chance(), loses_power=True)
    raise AssertionError("the short run never ends")


@pytest.mark.parametrize("fault", [KILL, errno.EIO, errno.ENOSPC], ids=["cut", "EIO", "ENOSPC"])
def test_a_fault_at_each_call_of_a_short_run(tmp_path, fault):
    with Trial(tmp_path, fault) as trial:
        calls = sweep(trial, fault, CALL_STRIDE)
        trial.check()
    assert calls > 50
    print(f"{calls} calls")


REMOVED_SYNCS = {
    "log": lambda path: path.suffix == ".log",
    "log directory": lambda path: path.parent.name == "log",
    "object": lambda path: path.parent.name == ".staging",
    "metadata": lambda path: path.name == "metadata.db-wal",
}


@pytest.mark.parametrize("what", REMOVED_SYNCS)
def test_the_checker_catches_a_removed_sync(tmp_path, what):
    """The same seed passes above, with every sync in place."""
    trial = Trial(tmp_path, 1, ignores_sync=REMOVED_SYNCS[what])
    with trial, pytest.raises(BrokenPromiseError) as caught:
        trial.run(crashes=12)
    print(f"{what}: {caught.value}"[:300])


def test_the_checker_catches_a_position_committed_late(tmp_path):
    with Trial(tmp_path, 1, program=driver("calve_late_position")) as trial:
        sweep(trial, KILL, stride=11)
        with pytest.raises(BrokenPromiseError, match="doubled in the table"):
            trial.check()
