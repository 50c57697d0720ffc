"""Nodes that die, pause or are cut off, and services that restart, under the seeded workload.

CALVE_SEEDS=FIRST-LAST picks the seeds, each of which gives every kind of fault.
"""

import os

import pytest

from support.cluster import Backing, Postgres, SeaweedFS
from support.cluster_trial import NODE_FAULTS, SERVICE_FAULTS, ClusterTrial
from support.faulty_cluster import FaultyCluster

FIRST_SEED, _, LAST_SEED = os.environ.get("CALVE_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1)


@pytest.fixture(scope="module")
def services():
    with Postgres() as postgres, SeaweedFS() as store:
        yield postgres, store


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_or_doubled(tmp_path, services, seed):
    with FaultyCluster(tmp_path, Backing(*services)) as cluster:
        trial = ClusterTrial(cluster, seed)
        # A jump of the clock can void a paused delivery, so one pause might prove nothing.
        trial.run([*NODE_FAULTS, "pause", "pause", *SERVICE_FAULTS])
    print(f"seed {seed}: {dict(trial.tally)}")
