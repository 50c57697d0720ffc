"""What a cluster stands on: PostgreSQL and SeaweedFS, run on loopback with data of their own.

`shared()` is the pair that a test run shares, and `shared().new_backing()` an empty database and
prefix in it. A test that stops or freezes a service runs its own, as `with Postgres() as postgres`.
CALVE_TEST_POSTGRES_PORT and CALVE_TEST_STORE_PORT name a pair that another process runs.
"""

import atexit
import contextlib
import functools
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from support.paths import ROOT, TOOLS

PASSWORD = "a-database-password-for-tests-only"
STORE_KEY_ID = "AKIACALVETESTSTOREKY"
STORE_SECRET = "a-store-secret-for-tests-only-0123456789"
BUCKET = "calve"


@functools.cache
def install():
    subprocess.run([ROOT / "scripts" / "install-cluster"], check=True)


def freeze(process):
    """Returns once all its threads have stopped. On a busy machine some run on after the signal."""
    process.send_signal(signal.SIGSTOP)
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def free_port():
    """One below those that the kernel hands out, so that it stays free while its server is down."""
    while True:
        port = random.SystemRandom().randrange(10000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class Service:
    """A server with a temporary folder. It keeps its data and its port across restarts."""

    user = None

    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = None
        self.process = None

    def install(self):
        install()

    def start(self):
        if self.folder is None:
            self.install()
            self.folder = Path(tempfile.mkdtemp(prefix=f"calve-{type(self).__name__.lower()}-"))
            if self.user:
                shutil.chown(self.folder, self.user)
            self.prepare()
        self.process = self.spawn(self.command())
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"{type(self).__name__} did not start:\n{self.log[-4000:]}")
            time.sleep(0.05)
        return self

    def spawn(self, command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env={"PATH": os.environ["PATH"], "HOME": str(self.folder)},
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must not reach it before those who use it.
            )

    def end_with(self, signal_number):
        if self.process is not None:
            self.resume()
            self.process.send_signal(signal_number)
            self.process.wait(120)
            self.process = None

    def stop(self):
        self.end_with(self.stop_signal)

    def kill(self):
        self.end_with(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def freeze(self):
        """Its connections stay open, and nothing answers."""
        freeze(self.process)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.kill()
        if self.folder:
            shutil.rmtree(self.folder)


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    stop_signal = signal.SIGINT  # Without waiting for its clients to leave.

    def __init__(self, port=None, fsync=True):
        super().__init__(port)
        self.fsync = fsync

    @staticmethod
    def program(name):
        """Debian keeps these off the PATH, in a folder for each version."""
        found = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
        return max(found, key=lambda path: float(path.parts[-3]), default=name)

    def prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        command = [self.program("initdb"), "--pgdata=data", "--username=calve", "--no-sync"]
        command += ["--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        assert self.spawn(command).wait() == 0, self.log

    def command(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 500,
            "fsync": "on" if self.fsync else "off",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [self.program("postgres"), "-D", "data", *options]

    def is_ready(self):
        command = [self.program("pg_isready"), "--quiet", "--dbname", self.url()]
        return subprocess.run(command, check=False).returncode == 0

    def kill(self):
        """A crash: no checkpoint, and recovery at the next start. SIGKILL would leave orphans."""
        self.end_with(signal.SIGQUIT)

    def url(self, database="postgres", port=None):
        return f"postgres://calve:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def sql(self, statement, database="postgres"):
        """The rows of a statement, as lists of text."""
        command = [self.program("psql"), "--no-psqlrc", "--quiet", "--tuples-only", "--no-align"]
        command += [
            "--field-separator=\x1f",
            "--record-separator-zero",
            "--command",
            statement,
            self.url(database),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [line.split("\x1f") for line in done.stdout.split("\0")[:-1]]


class SeaweedFS(Service):
    """An S3 store that checks signatures, with one bucket."""

    stop_signal = signal.SIGKILL  # Asked politely, it waits half a minute for its own clients.

    def __init__(self, port=None):
        super().__init__(port)
        inner = ["master.port", "volume.port", "filer.port"]
        inner += [f"{name}.grpc" for name in (*inner, "s3.port")]
        self.inner_ports = {name: free_port() for name in inner}

    def prepare(self):
        identity = {
            "name": "calve",
            "credentials": [{"accessKey": STORE_KEY_ID, "secretKey": STORE_SECRET}],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        settings = self.inner_ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.electionTimeout": "300ms",
            "master.heartbeatInterval": "50ms",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 1000,
            "volume.preStopSeconds": 0,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3.sock",
        }
        options = [f"-{name}={value}" for name, value in settings.items()]
        return [TOOLS / "seaweedfs" / "bin" / "weed", "-logtostderr=true", "server", *options]

    def is_ready(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            self.client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready")
        except (BotoCoreError, ClientError):
            return False
        return True

    def __exit__(self, *_):
        super().__exit__()
        for port in self.inner_ports.values():
            for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                left.unlink()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @functools.cached_property
    def client(self):
        return boto3.session.Session().client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=STORE_KEY_ID,
            aws_secret_access_key=STORE_SECRET,
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )


class Prefix:
    """An empty place in a store: `Server(folder, *prefix.flags(), env=prefix.env)`."""

    def __init__(self, store):
        self.store = store
        self.name = uuid.uuid4().hex
        self.env = {
            "CALVE_STORE_ACCESS_KEY_ID": STORE_KEY_ID,
            "CALVE_STORE_SECRET_ACCESS_KEY": STORE_SECRET,
        }

    def flags(self, port=None):
        """`port` is that of a proxy to go through."""
        endpoint = f"http://127.0.0.1:{port or self.store.port}"
        return ["--store", f"s3://{BUCKET}/{self.name}", "--store-endpoint", endpoint]

    def keys(self, folder=""):
        pages = self.store.client.get_paginator("list_objects_v2")
        listed = pages.paginate(Bucket=BUCKET, Prefix=f"{self.name}/{folder}")
        return [item["Key"] for page in listed for item in page.get("Contents", [])]


class Database:
    """An empty database. Its text sorts by language where PostgreSQL can do that, as most do."""

    def __init__(self, postgres):
        self.postgres = postgres
        self.name = f"calve_{uuid.uuid4().hex}"
        has_icu = int(postgres.sql("SHOW server_version_num")[0][0]) >= 150000
        locale = "LOCALE_PROVIDER icu ICU_LOCALE 'en'" if has_icu else ""
        postgres.sql(f"CREATE DATABASE {self.name} TEMPLATE template0 {locale}")

    def url(self, port=None):
        """`port` is that of a proxy to go through."""
        return self.postgres.url(self.name, port)

    def sql(self, statement):
        return self.postgres.sql(statement, self.name)

    def drop(self):
        self.postgres.sql(f"DROP DATABASE IF EXISTS {self.name} WITH (FORCE)")


class Backing:
    """All that one cluster keeps: `Server(folder, *backing.flags(), env=backing.env)` is a node."""

    def __init__(self, postgres, store):
        self.database = Database(postgres)
        self.prefix = Prefix(store)
        self.env = self.prefix.env

    def flags(self, postgres_port=None, store_port=None):
        return ["--meta", self.database.url(postgres_port), *self.prefix.flags(store_port)]


@dataclass
class Services:
    postgres: Postgres
    store: SeaweedFS
    backings: list[Backing] = field(default_factory=list)

    def new_backing(self):
        self.backings.append(Backing(self.postgres, self.store))
        return self.backings[-1]

    def drop_databases(self):
        while self.backings:
            self.backings.pop().database.drop()


def join_or_start(kind, variable, **options):
    if variable in os.environ:
        return kind(int(os.environ[variable]))
    service = kind(**options).__enter__()
    atexit.register(service.__exit__)
    os.environ[variable] = str(service.port)  # For pytest's workers.
    return service


@functools.cache
def shared():
    """No test cuts this pair's power, so it need not wait for the disk."""
    return Services(
        join_or_start(Postgres, "CALVE_TEST_POSTGRES_PORT", fsync=False),
        join_or_start(SeaweedFS, "CALVE_TEST_STORE_PORT"),
    )
