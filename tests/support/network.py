"""Raw sockets, scripted peers and the drivers that the tests of the network layer share."""

import http.client
import json
import os
import socket
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.paths import driver
from support.server import Reply


def counting_bytes(count):
    """What the HTTP driver's /source sends."""
    return (bytes(range(251)) * (count // 251 + 1))[:count]


def make_certificate(folder, name="server"):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2"]
    command += ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", f"/CN={name}"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Wire:
    """A connection on which a test writes every byte itself."""

    def __init__(self, port, certificate=None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if certificate:
            context = ssl.create_default_context(cafile=certificate)
            self.socket = context.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data.encode() if isinstance(data, str) else data)

    def send_head(self, target, *headers, method="PUT"):
        self.send("\r\n".join([f"{method} {target} HTTP/1.1", "Host: h", *headers, "", ""]))

    def reply(self):
        """The next response, with its body if that has a Content-Length."""
        status = int(self.input.readline().split()[1])
        headers = http.client.parse_headers(self.input)
        return Reply(status, headers, self.input.read(int(headers.get("Content-Length", 0))))

    def rest(self):
        """All that arrives until the server closes."""
        try:
            return self.input.read()
        except ConnectionResetError:
            return b""


class HttpDriver:
    """Runs tests/drivers/http_server."""

    def __init__(self, **settings):
        self.certificate = settings.get("cert")
        self.process = subprocess.Popen(
            [driver("http_server"), json.dumps(settings, default=str)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Fails on a crash, a leak, or memory that is still reserved."""
        self.process.stdin.close()
        try:
            assert self.process.wait(60) == 0
        finally:
            self.process.kill()
            self.process.stdout.close()

    def wire(self):
        return Wire(self.port, self.certificate)

    def request(self, method, target, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        with self.wire() as wire:
            connection.sock = wire.socket
            connection.request(method, target, body, headers or {})
            with connection.getresponse() as response:
                return Reply(response.status, response.headers, response.read())

    def stats(self):
        return self.request("GET", "/stats").json()


class RemoteClient:
    """Runs tests/drivers/remote_client. Its calls are methods that return dicts."""

    def __init__(self, env):
        self.process = subprocess.Popen(
            [driver("remote_client")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {name: str(value) for name, value in env.items()},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0

    def __getattr__(self, name):
        def call(expect="OK", **arguments):
            print(json.dumps({"call": name, **arguments}), file=self.process.stdin, flush=True)
            result = json.loads(self.process.stdout.readline())
            assert result["status"] == expect, result
            return result

        return call


@dataclass
class Seen:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


HANG_UP = None


class Peer:
    """A loopback server. `answer(seen)` gives HANG_UP, or (status, body) and perhaps headers."""

    def __init__(self, answer):
        self.seen = []
        peer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                peer.seen.append(Seen(self.command, self.path, self.headers, body))
                reply = answer(peer.seen[-1])
                if reply is HANG_UP:
                    self.close_connection = True
                else:
                    self.write_reply(*reply)

            def write_reply(self, status, body, headers=None):
                body = json.dumps(body) if isinstance(body, dict) else body
                body = body.encode() if isinstance(body, str) else body
                self.send_response_only(status)
                for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    @classmethod
    def scripted(cls, *replies):
        """Gives the replies in turn, and the last for ever after."""
        waiting = list(replies)
        return cls(lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0])

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def forward(seen, server):
    """Passes a request on to a Calve server unchanged, for a Peer that plays a proxy."""
    reply = server.request(seen.method, seen.target, seen.body, dict(seen.headers), service=None)
    return reply.status, reply.body, dict(reply.headers)
