"""Calve writes to a catalog that is not its own: Iceberg's Java REST fixture, with files in S3."""

import os
import socket
import subprocess

import pytest
from pyiceberg.catalog import load_catalog

from support.faulty_proxy import FaultyProxy, at_random
from support.interop import jars
from support.server import KEY_ID, REGION, SECRET, eventually, run_calve
from support.writing import check_device_example, lines


class Fixture:
    def __init__(self, server, folder):
        server.client("s3").create_bucket(Bucket="warehouse")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = server.env()
        self.storage = server.url
        settings = {
            "CATALOG_REST_PORT": str(self.port),
            "CATALOG_URI": f"jdbc:sqlite:{folder / 'catalog.db'}",
            "CATALOG_WAREHOUSE": "s3://warehouse/",
            "CATALOG_IO__IMPL": "org.apache.iceberg.aws.s3.S3FileIO",
            "CATALOG_S3_ENDPOINT": server.url,
            "CATALOG_S3_PATH__STYLE__ACCESS": "true",
        }
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        command += ["-cp", os.pathsep.join(jars("rest_kit") + jars("rest_fixture"))]
        command += ["org.apache.iceberg.rest.RESTCatalogServer"]
        self.process = subprocess.Popen(command, cwd=folder, env=os.environ | self.env | settings)

    def is_listening(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def pyiceberg(self):
        storage = {"s3.endpoint": self.storage, "s3.region": REGION}
        storage |= {"s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET}
        return load_catalog("fixture", type="rest", uri=self.url, **storage)

    def calve(self, *arguments, uri=None, **options):
        return run_calve(*arguments, "--catalog", uri or self.url, env=self.env, **options)


@pytest.fixture(scope="module")
def java(server, tmp_path_factory):
    fixture = Fixture(server, tmp_path_factory.mktemp("fixture"))
    with fixture.process:
        try:
            eventually(fixture.is_listening, timeout=120)
            yield fixture
        finally:
            fixture.process.kill()


def test_the_device_example(java):
    catalog = java.pyiceberg()
    check_device_example(java.env, catalog.load_table, "plant.readings", "--catalog", java.url)
    assert "The catalog answers" in java.calve("check").stdout
    java.calve("drop", "plant.readings")
    assert not catalog.table_exists("plant.readings")


@pytest.mark.parametrize("version", [2, 3])
def test_growing_widening_and_resuming_through_faults(java, version):
    name = f"a.b.v{version}"
    rows = [{"n": n, "at": {"l": [{"x": n // 8 / 2 or 0}]}, "kind": f"k{n % 2}"} for n in range(12)]
    flags = ["--chunk-rows=2", "--load-id=a", "--partition=kind"]
    flags.append(f"--property=format-version={version}")
    with FaultyProxy(java, at_random(seed=version)) as proxy:
        java.calve("write", name, *flags, uri=proxy.url, input=lines(rows[:6]))
        java.calve("write", name, *flags, uri=proxy.url, input=lines([*rows, {"n": 12, "z": 1}]))
    assert proxy.commit_faults
    table = java.pyiceberg().load_table(name)
    assert table.metadata.format_version == version
    found = sorted(table.scan().to_arrow().to_pylist(), key=lambda row: row["n"])
    assert found.pop() == {"n": 12, "at": None, "kind": None, "z": 1}
    assert found == [row | {"z": None} for row in rows]
