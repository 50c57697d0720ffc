"""Fixtures for every suite, and an environment in which no client can wander off to AWS."""

import os

import pytest
from hypothesis import HealthCheck, settings

for name in list(os.environ):
    if name.startswith(("AWS_", "PYICEBERG_")):
        del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_ENDPOINT_URL="http://127.0.0.1:9",  # Where a client that was given no endpoint ends up.
    AWS_DEFAULT_REGION="us-east-1",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)
pytest.register_assert_rewrite("support")

from support import cluster, one_machine  # noqa: E402
from support.server import IS_CLUSTER, Server  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_configure(config):
    if IS_CLUSTER or any("tests/cluster" in argument for argument in config.args):
        cluster.shared()  # Before any workers start, so that they share it.


def pytest_collection_modifyitems(config, items):
    if IS_CLUSTER:
        left_out = [item for item in items if one_machine.is_listed(item)]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and bytes such as gzip's differ by the second."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="module", autouse=True)
def drop_databases():
    yield
    if cluster.shared.cache_info().currsize:
        cluster.shared().drop_databases()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server that a module's tests share; give resources unique names."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def strict_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("strict"), "--strict-aws") as running:
        yield running


@pytest.fixture
def start_server(tmp_path):
    """Starts servers of the test's own, with any flags, and stops them afterwards."""
    started = []

    def start(*flags, env=None):
        started.append(Server(tmp_path / f"server{len(started)}", *flags, env=env))
        return started[-1].start()

    yield start
    for running in started:
        running.stop()
