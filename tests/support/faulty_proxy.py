"""An HTTP proxy in front of one server, which spoils requests as a bad network would.

Requests pass unchanged, their Host header too, so signatures stay good and the server tells
clients to come back through the proxy.
"""

import http.client
import json
import random
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What can befall a commit. Those that end "after" let it take effect first.
COMMIT_FAULTS = ("drop before", "drop after", "409", "429", "503", "503 after")


def is_commit(method, path):
    return method == "POST" and re.search(r"/v1/.*namespaces/[^/]+/tables/[^/]+$", path)


def at_random(seed=0, others=0.04):
    """A `choose` that spoils six commits in ten, one in each way, and a share of other requests."""
    dice = random.Random(seed)
    deck = []

    def choose(method, path):
        if is_commit(method, path):
            if not deck:
                deck.extend([*COMMIT_FAULTS, *[None] * 4])
                dice.shuffle(deck)
            return deck.pop()
        return dice.choice(("429", "503")) if dice.random() < others else None

    return choose


class FaultyProxy:
    """`choose(method, path)` gives a fault or None. While `is_down`, every request is dropped."""

    def __init__(self, server, choose=lambda method, path: None):
        self.target_port = server.port
        self.choose = choose
        self.is_down = False
        self.requests = []  # (method, path, headers)
        self.commit_faults = Counter()
        self.listener = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
        self.listener.proxy = self
        self.url = f"http://127.0.0.1:{self.listener.server_port}"

    def __enter__(self):
        threading.Thread(target=self.listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown()
        self.listener.server_close()


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path, self.headers))
        fault = "drop before" if proxy.is_down else proxy.choose(self.command, self.path)
        if fault and is_commit(self.command, self.path):
            proxy.commit_faults[fault] += 1
        if not fault:
            self.answer(*self.forward(body))
            return
        if fault.endswith("after"):
            self.forward(body)
        if fault.startswith("drop"):
            self.close_connection = True
            return
        code = int(fault[:3])
        refusal = json.dumps({"error": {"message": "injected", "type": "Injected", "code": code}})
        self.answer(code, [("Content-Length", len(refusal))], refusal.encode())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.server.proxy.target_port)
        try:
            headers = {k: v for k, v in self.headers.items() if k.lower() != "expect"}
            connection.request(self.command, self.path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.getheaders(), reply.read()
        finally:
            connection.close()

    def answer(self, code, headers, body):
        self.send_response_only(code)
        for name, value in headers:
            if name.lower() == "transfer-encoding":
                self.send_header("Content-Length", len(body))
            else:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
