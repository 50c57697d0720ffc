"""The JavaScript and Java SDKs and the Kinesis Client Library, across a split and a merge."""

import os
import re
import subprocess

import pytest

from support.interop import jars
from support.paths import ROOT, install_pinned
from support.server import eventually, unique
from support.streams import HASH_KEYS, make_stream, read_stream, shard_id

HERE = ROOT / "tests" / "interop"
IN_ORDER = {f"key{key}": list(range(33)) for key in range(10)}


@pytest.fixture(scope="module")
def java():
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(jars("kinesis_java"))]


@pytest.fixture(scope="module")
def dynamodb(tmp_path_factory):
    command = [
        install_pinned("tests/interop/moto") / "bin" / "moto_server",
        "-H",
        "127.0.0.1",
        "-p0",
    ]
    log = tmp_path_factory.mktemp("moto") / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as moto:
        try:
            yield eventually(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()))[0]
        finally:
            moto.kill()


def run_client(server, *command, **env):
    """What the program read, as {method: {key: [data]}}."""
    done = subprocess.run(
        command,
        env=os.environ | server.env() | env,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-5000:]
    read = {}
    for method, key, data in map(str.split, done.stdout.splitlines()):
        read.setdefault(method, {}).setdefault(key, []).append(int(data))
    return read


def read_with_boto3(server, name):
    read = {}
    records = read_stream(server.client("kinesis"), name)
    assert len({record["ShardId"] for record in records}) == 4
    for record in records:
        read.setdefault(record["PartitionKey"], []).append(int(record["Data"]))
    return read


def test_javascript_sdk(server):
    name = unique()
    modules = install_pinned("tests/interop/kinesis_js") / "node_modules"
    read = run_client(server, "node", HERE / "kinesis_js/reshard.cjs", name, NODE_PATH=str(modules))
    assert read == {"poll": IN_ORDER, "subscribe": IN_ORDER}
    assert read_with_boto3(server, name) == IN_ORDER


def test_java_sdk(server, java):
    name = unique()
    read = run_client(server, *java, HERE / "kinesis_java/Reshard.java", name)
    assert read == {"poll": IN_ORDER, "subscribe": IN_ORDER}
    assert read_with_boto3(server, name) == IN_ORDER


@pytest.mark.parametrize("retrieval", ["fan-out", "polling"])
def test_kinesis_client_library(server, java, dynamodb, retrieval):
    kinesis = server.client("kinesis")
    name = make_stream(kinesis, ShardCount=1)

    def put(steps):
        records = [{"PartitionKey": key, "Data": str(step)} for step in steps for key in IN_ORDER]
        kinesis.put_records(StreamName=name, Records=records)

    put(range(11))
    kinesis.split_shard(
        StreamName=name, ShardToSplit=shard_id(0), NewStartingHashKey=str(HASH_KEYS // 2)
    )
    put(range(11, 22))
    kinesis.merge_shards(
        StreamName=name, ShardToMerge=shard_id(1), AdjacentShardToMerge=shard_id(2)
    )
    put(range(22, 33))
    program = HERE / "kinesis_java/Consume.java"
    assert run_client(server, *java, program, name, dynamodb, retrieval, "330") == {"kcl": IN_ORDER}
