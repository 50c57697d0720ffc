"""`calve serve` with a certificate."""

import shutil
import signal
import ssl

import pytest

from support.network import Wire, make_certificate
from support.server import eventually, run_calve


def health(server, certificate):
    with Wire(server.port, certificate) as wire:
        wire.send_head("/_calve/health", method="GET")
        return wire.reply().status


def test_sighup_reloads_the_certificate_and_survives_a_bad_one(start_server, tmp_path):
    old, old_key = make_certificate(tmp_path, "old")
    new, new_key = make_certificate(tmp_path, "new")
    live = shutil.copy(old, tmp_path / "live.pem")
    server = start_server("--tls-cert", live, "--tls-key", old_key)
    assert server.url.startswith("https://")

    with Wire(server.port, old) as earlier:
        shutil.copy(new, live)
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "keeping the old TLS certificate" in server.log)
        assert health(server, old) == 200

        shutil.copy(new_key, old_key)
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded the TLS certificate" in server.log)
        assert health(server, new) == 200
        with pytest.raises(ssl.SSLCertVerificationError):
            health(server, old)
        earlier.send_head("/_calve/health", method="GET")
        assert earlier.reply().status == 200


def test_plain_http_on_the_tls_port_is_told_so(start_server, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = start_server("--tls-cert", certificate, "--tls-key", key)
    reply = server.request("GET", "/_calve/health")
    assert (reply.status, b"https://" in reply.body) == (400, True)


def test_wrong_files_stop_the_start(tmp_path):
    certificate, key = make_certificate(tmp_path)
    _, other_key = make_certificate(tmp_path, "other")
    for flags, message in [
        (["--tls-cert", certificate], "both --tls-cert and --tls-key"),
        (["--tls-cert", tmp_path / "none", "--tls-key", key], "No such file"),
        (["--tls-cert", key, "--tls-key", key], "as the TLS certificate"),
        (["--tls-cert", certificate, "--tls-key", other_key], "does not belong"),
    ]:
        place = ["--data", tmp_path / "data", "--listen", "127.0.0.1:0"]
        done = run_calve("serve", *place, *flags, check=False)
        assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "data").exists()
