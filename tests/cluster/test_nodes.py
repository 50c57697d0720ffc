"""Joining a cluster, leaving it, and the one that scripts/cluster starts."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.access import allow, policy, session_keys, trust
from support.errors import refused
from support.iceberg import Warehouse
from support.paths import BUILD, ROOT
from support.s3 import new_bucket, read
from support.server import ACCOUNT, KEY_ID, Cluster, Node, eventually, run_calve

NO_ROOT_KEYS = {"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""}
OTHER_SECRET = {"CALVE_ROOT_SECRET_ACCESS_KEY": "another-secret"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def another_node(cluster, folder, *flags, env=None):
    return Node(folder, *cluster.flags, *flags, env=cluster.extra_env | (env or {}))


def refusal_of(node):
    with pytest.raises(AssertionError, match="did not start"):
        node.start().stop()
    return node.log


def root_keys_of(node):
    exports = run_calve("env", "--data", node.data).stdout
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    return tuple(re.search(f"{name}='?([^'\n]+)", exports)[1] for name in names)


def test_nodes_that_start_together_share_keys_that_outlive_their_disks(tmp_path):
    with Cluster(tmp_path, env=NO_ROOT_KEYS, size=3) as cluster:
        (keys,) = {root_keys_of(node) for node in cluster.nodes}
        iam, sts = (cluster.client(service, keys=keys) for service in ("iam", "sts"))
        role = iam.create_role(RoleName="reader", AssumeRolePolicyDocument=trust({"AWS": ACCOUNT}))[
            "Role"
        ]
        iam.put_role_policy(
            RoleName="reader", PolicyName="own", PolicyDocument=policy(allow("s3:*"))
        )
        session = sts.assume_role(RoleArn=role["Arn"], RoleSessionName="job")
        bucket = new_bucket(cluster.client("s3", keys=keys))
        cluster.client("s3", keys=keys).put_object(Bucket=bucket, Key="k", Body=b"kept")
        cluster.kill()
        for node in cluster.nodes:
            shutil.rmtree(node.data)

        cluster.start()
        assert {root_keys_of(node) for node in cluster.nodes} == {keys}
        for node in cluster.nodes:
            assert read(node.client("s3", keys=session_keys(session)), bucket, "k") == b"kept"


def test_a_node_that_disagrees_is_refused(cluster, tmp_path):
    other_account = another_node(cluster, tmp_path / "a", "--account", "999999999999")
    assert "the cluster's account is 123456789012" in refusal_of(other_account)
    said = refusal_of(another_node(cluster, tmp_path / "b", env=OTHER_SECRET))
    assert "not the root keys that the other nodes have" in said
    assert "another-secret" not in said
    assert len(cluster.sql("SELECT id FROM nodes")) == len(cluster.nodes)


def test_the_root_keys_change_once_every_node_has_stopped(tmp_path):
    cluster = Cluster(tmp_path).start()
    cluster.stop()
    first = another_node(cluster, tmp_path / "first", env=OTHER_SECRET)
    with first, another_node(cluster, tmp_path / "second", env=NO_ROOT_KEYS) as second:
        second.client("s3", keys=(KEY_ID, "another-secret")).list_buckets()
        with refused("SignatureDoesNotMatch"):
            second.client("s3").list_buckets()


def test_a_node_needs_a_store_and_a_folder_of_its_own(cluster, tmp_path):
    assert "--meta needs --store" in refusal_of(Node(tmp_path / "a", "--meta", cluster.metadata))
    Node(tmp_path / "b").start().stop()
    assert "calve migrate" in refusal_of(another_node(cluster, tmp_path / "b"))


def test_a_draining_node_fails_its_health_check_and_finishes_its_requests(cluster, tmp_path):
    bucket = new_bucket(cluster.client("s3"))
    node = another_node(cluster, tmp_path, "--drain-seconds", 2).start()
    headers = node.sign("PUT", f"/{bucket}/k", b"whole", {"Content-Length": "5"}, "s3")
    lines = [f"PUT /{bucket}/k HTTP/1.1", f"Host: 127.0.0.1:{node.port}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    with socket.create_connection(("127.0.0.1", node.port)) as upload:
        upload.sendall("\r\n".join([*lines, "", "wh"]).encode())
        node.process.send_signal(signal.SIGTERM)
        eventually(lambda: node.request("GET", "/_calve/health", service=None).status == 503)
        node.client("s3").head_bucket(Bucket=bucket)
        upload.sendall(b"ole")
        assert upload.recv(12) == b"HTTP/1.1 200"
    assert node.process.wait(60) == 0
    assert read(cluster.client("s3"), bucket, "k") == b"whole"


def test_no_commit_to_a_table_is_lost_when_nodes_race(cluster):
    lake = Warehouse(cluster)
    tables = f"/namespaces/{lake.create_namespace()}/tables"
    schema = {
        "type": "struct",
        "fields": [{"id": 1, "name": "n", "type": "int", "required": False}],
    }
    assert lake.rest("POST", tables, {"name": "t", "schema": schema}).status == 200

    def set_property(number):
        update = {"action": "set-properties", "updates": {f"p{number}": "set"}}
        return lake.rest("POST", f"{tables}/t", {"requirements": [], "updates": [update]}).status

    with ThreadPoolExecutor(6) as pool:
        answers = dict(enumerate(pool.map(set_property, range(30))))
    assert set(answers.values()) - {409} == {200}
    properties = lake.rest("GET", f"{tables}/t").json()["metadata"]["properties"]
    kept = {name for name, value in properties.items() if value == "set"}
    assert kept == {f"p{number}" for number, status in answers.items() if status == 200}


def test_the_script_starts_a_cluster_whose_instructions_work_and_leaves_nothing():
    env = {name: value for name, value in os.environ.items() if name != "AWS_ENDPOINT_URL"}
    command = [ROOT / "scripts" / "cluster"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=env | {"CALVE_BUILD": str(BUILD)}, **options) as script:
        try:
            said = ""
            while "Ctrl-C" not in said:
                said += script.stdout.readline() or pytest.fail(f"it ended after saying {said}")
            children = Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text().split()
            steps = said.split("the others:\n")[1].split("\n\n")[0]
            output = subprocess.check_output(["bash", "-ec", steps], env=env, text=True)
            assert json.loads(output.splitlines()[-1])["action"] == "view"
        finally:
            os.killpg(script.pid, signal.SIGINT)
    assert script.returncode == 0
    assert len(children) == 5
    assert not [pid for pid in children if Path(f"/proc/{pid}").exists()]
    assert not Path(re.search(r"log (\S+)", said)[1]).parent.exists()
