"""Runs the real binary, and makes clients that can reach nothing else."""

import http.client
import json
import os
import re
import select
import signal
import struct
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import boto3
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from support.paths import CALVE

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
    assert done.returncode in ((0,) if check else (0, 1, 2)), done.stderr
    return done


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Server:
    """A `calve serve` with a folder of its own. It keeps its port across restarts."""

    def __init__(self, folder, *flags, env=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.flags = [str(flag) for flag in flags]
        self.program = CALVE
        self.extra_env = env or {}
        self.process = None
        self.port = 0
        self.url = None
        self.clock_offset_ms = 0
        (self.folder / "clock").write_bytes(bytes(8))

    def start(self):
        command = [self.program, "serve", "--data", self.data, "--listen", f"127.0.0.1:{self.port}"]
        command += ["--clock-file", self.folder / "clock", *self.flags]
        keys = {"CALVE_ROOT_ACCESS_KEY_ID": KEY_ID, "CALVE_ROOT_SECRET_ACCESS_KEY": SECRET}
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=os.environ | keys | self.extra_env
            )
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
        with (self.folder / "clock").open("r+b") as file:
            file.write(struct.pack("<q", self.clock_offset_ms))

    def peak_memory_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024

    def env(self, region=REGION):
        """What the AWS CLI, an SDK or a calve command needs in order to use this server."""
        return {
            "AWS_ENDPOINT_URL": self.url,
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
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
