"""Runs the real binary, and makes clients that can reach nothing else.

`Server` is one process, or with CALVE_TEST_CLUSTER=1 a cluster of two that looks like one.
"""

import contextlib
import functools
import http.client
import itertools
import json
import os
import re
import select
import signal
import sqlite3
import struct
import subprocess
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import boto3
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from support import cluster
from support.paths import CALVE

IS_CLUSTER = os.environ.get("CALVE_TEST_CLUSTER") == "1"
ACCOUNT = "123456789012"
REGION = "us-east-1"
KEY_ID = "AKIACALVETESTROOTKEY"
SECRET = "a-root-secret-for-tests-only-0123456789"

# One session, because each new one loads the service models again.
SESSION = boto3.session.Session()


def unique(prefix="t"):
    """A name that suits any kind of resource, for tests that share a server."""
    return f"{prefix}{uuid.uuid4().hex[:12]}"


def eventually(probe, timeout=60):
    """Polls until `probe` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"{probe} stayed false"
        time.sleep(0.02)
    return result


def check_no_sanitizer_report(output):
    """An exit code does not tell: the process may have been killed, or was expected to fail."""
    text = output.decode(errors="replace") if isinstance(output, bytes) else output
    if found := re.search(r"(ERROR|WARNING|FATAL): \w+Sanitizer|:\d+: runtime error: ", text):
        start = text.rfind("\n", 0, found.start()) + 1
        raise AssertionError(f"a sanitizer objects:\n{text[start : start + 8000]}")


def run_calve(*arguments, check=True, env=None, **options):
    """Runs a command to its end. Its output is text, unless its input is bytes or `text=False`."""
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    done = subprocess.run(
        [CALVE, *map(str, arguments)],
        capture_output=True,
        env=os.environ | (env or {}),
        check=False,
        **options,
    )
    check_no_sanitizer_report(done.stderr)
    assert done.returncode in ((0,) if check else (0, 1, 2)), done.stderr
    return done


def files_under(top):
    return [Path(folder, name) for folder, _, names in os.walk(top) for name in names]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Node:
    """A `calve serve` with a folder of its own. It keeps its port across restarts."""

    def __init__(self, folder, *flags, env=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.metadata = self.data / "metadata.db"
        self.flags = [str(flag) for flag in flags]
        self.program = CALVE
        self.extra_env = env or {}
        self.process = None
        self.port = 0
        self.url = None
        self.clock_offset_ms = 0
        self.clock_file = self.folder / "clock"
        self.clock_file.write_bytes(bytes(8))
        self.nodes = [self]

    def start(self):
        self.launch()
        return self.await_start()

    def launch(self):
        command = [self.program, "serve", "--data", self.data, "--listen", f"127.0.0.1:{self.port}"]
        command += ["--clock-file", self.clock_file, *self.flags]
        keys = {"CALVE_ROOT_ACCESS_KEY_ID": KEY_ID, "CALVE_ROOT_SECRET_ACCESS_KEY": SECRET}
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=os.environ | keys | self.extra_env
            )

    def await_start(self):
        with self.process.stdout as output:
            line = output.readline().decode() if select.select([output], [], [], 120)[0] else ""
        found = re.fullmatch(r"Listening on (\S+:(\d+))\n", line)
        if not found:
            self.kill()
            raise AssertionError(f"the server did not start:\n{self.log}")
        self.url, self.port = found[1], int(found[2])
        return self

    def stop(self):
        """Stops it cleanly, and fails if it had crashed or a sanitizer objects."""
        if self.process is None:
            return
        try:
            self.process.send_signal(signal.SIGTERM)
            code = self.process.wait(60)
        finally:
            self.kill()
        assert code == 0, f"the server ended with {code}:\n{self.log[-8000:]}"

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None
            check_no_sanitizer_report(self.log)

    def restart(self):
        self.stop()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def advance_clock(self, seconds):
        """Moves the server's time of day, backwards too. Signatures still use the real time."""
        self.clock_offset_ms += int(seconds * 1000)
        with self.clock_file.open("r+b") as file:
            file.write(struct.pack("<q", self.clock_offset_ms))

    def peak_memory_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024

    def sql(self, statement):
        """Runs a statement on the metadata itself, and gives its rows."""
        with contextlib.closing(sqlite3.connect(self.metadata)) as database, database:
            return database.execute(statement).fetchall()

    def metadata_rows(self):
        """Every row, as its table's name and a text."""
        tables = self.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {(name, str(row)) for (name,) in tables for row in self.sql(f"SELECT * FROM {name}")}

    def stored_objects(self, under=""):
        """BUCKET/KEY of each object that is kept, also where no client can see it."""
        objects = self.data / "objects"
        return sorted(str(path.relative_to(objects)) for path in files_under(objects / under))

    def log_bytes(self):
        """The room that the streams' records take."""
        total = 0
        for path in files_under(self.data / "log"):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def next_node(self):
        """The one whose turn it is to be asked."""
        return self

    def env(self, region=REGION):
        """What the AWS CLI, an SDK or a calve command needs in order to use this server."""
        return {
            "AWS_ENDPOINT_URL": self.next_node().url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": region,
            "AWS_DEFAULT_REGION": region,
        }

    def client(self, service, region=REGION, keys=(KEY_ID, SECRET), **config):
        """A boto3 client that never retries. `keys` may have a session token as its third item."""
        config.setdefault("retries", {"total_max_attempts": 1})
        key_id, secret, token = (*keys, None)[:3]
        return SESSION.client(
            service,
            endpoint_url=self.url,
            region_name=region,
            aws_access_key_id=key_id,
            aws_secret_access_key=secret,
            aws_session_token=token,
            config=Config(**config),
        )

    def calve(self, *arguments, region=REGION, env=None, **options):
        """Runs a client command against this server."""
        return run_calve(*arguments, env=self.env(region) | (env or {}), **options)

    def sign(self, method, path, body, headers, service, region=REGION, keys=(KEY_ID, SECRET)):
        request = AWSRequest(method, self.url + path, data=body, headers=headers)
        signer = S3SigV4Auth if service == "s3" else SigV4Auth
        signer(Credentials(*keys), service, region).add_auth(request)
        return dict(request.headers)

    def request(self, method, path, body=b"", headers=None, service="calve", **signing):
        """One raw request, signed by botocore unless `service` is None. A dict is sent as JSON."""
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = headers or {}
        if service:
            headers = self.sign(method, path, body, headers, service, **signing)
        return self.send(method, path, body, headers)

    def send(self, method, path, body, headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()


class Cluster(Node):
    """Nodes on one database and prefix, behind the face of the first.

    Requests go to the nodes in turn under the first one's name, as through a load balancer.
    `data`, `process` and `port` are the first one's.
    """

    def __init__(self, folder, *flags, env=None, backing=None, size=2):
        self.backing = backing or backing_of(Path(folder))
        flags, env = [*self.backing.flags(), *flags], self.backing.env | (env or {})
        super().__init__(folder, *flags, env=env)
        self.metadata = self.backing.database.url()
        self.others = [Node(self.folder / f"node{n}", *flags, env=env) for n in range(1, size)]
        self.nodes += self.others
        self.turns = itertools.cycle(self.nodes)

    def start(self):
        for node in self.nodes:
            node.flags, node.extra_env = self.flags, self.extra_env
            node.clock_file = self.clock_file
            node.launch()
        try:
            for node in self.nodes:
                node.await_start()
        except AssertionError:
            self.kill()
            raise
        return self

    def stop(self):
        with contextlib.ExitStack() as stack:
            stack.callback(super().stop)
            for node in self.others:
                stack.callback(node.stop)

    def kill(self):
        with contextlib.ExitStack() as stack:
            stack.callback(super().kill)
            for node in self.others:
                stack.callback(node.kill)

    @property
    def log(self):
        return super().log + "".join(node.log for node in self.others)

    def peak_memory_bytes(self):
        return max(Node.peak_memory_bytes(node) for node in self.nodes)

    def sql(self, statement):
        return self.backing.database.sql(statement)

    def metadata_rows(self):
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        selects = [f"SELECT '{name}', {name}::text FROM {name}" for (name,) in tables]
        return set(map(tuple, self.sql(" UNION ALL ".join(selects))))

    def stored_objects(self, under=""):
        """By the index: the store's own copy goes some time later, when no reader can need it."""
        rows = self.sql("SELECT bucket || '/' || object_key FROM objects")
        return sorted(name for (name,) in rows if not under or name.startswith(f"{under}/"))

    def log_bytes(self):
        return int(self.sql("SELECT coalesce(sum(size_bytes), 0) FROM record_chunks")[0][0])

    def next_node(self):
        return next(self.turns)

    def client(self, *arguments, **options):
        def take_turn(request, **_):
            host = request.url.split("/")[2]
            request.headers.setdefault("Host", host)
            request.url = request.url.replace(f":{self.port}", f":{self.next_node().port}", 1)

        made = super().client(*arguments, **options)
        made.meta.events.register("before-send", take_turn)
        return made

    def send(self, method, path, body, headers):
        parts = (method, path, body, {"Host": f"127.0.0.1:{self.port}"} | headers)
        if path == "/_calve/metrics":
            return add_up_scrapes([Node.send(node, *parts) for node in self.nodes])
        return Node.send(self.next_node(), *parts)


@functools.cache
def backing_of(folder):
    """As with one process, a second server in the same folder finds the first one's data."""
    return cluster.shared().new_backing()


def add_up_scrapes(replies):
    """Each node reports its own metrics, and Prometheus adds them up."""
    if refusals := [reply for reply in replies if reply.status != 200]:
        return refusals[0]
    lines = [line for reply in replies for line in reply.body.decode().splitlines()]
    sums = Counter()
    for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#"):
        sums[name] += float(value)
    comments = dict.fromkeys(line for line in lines if line[0] == "#")
    text = [*comments, *(f"{name} {value:.17g}" for name, value in sums.items())]
    return Reply(200, replies[0].headers, "\n".join(text).encode())


Server = Cluster if IS_CLUSTER else Node
