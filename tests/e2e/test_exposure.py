"""Where the server agrees to listen, whom it hears without keys, and its audit log."""

import base64
import stat

import pytest

from support.access import Role, User, allow, audit_lines, session_keys, trust
from support.errors import refused
from support.network import make_certificate
from support.server import ACCOUNT, KEY_ID, SECRET, run_calve, unique


def status_with(server, **headers):
    return server.request("GET", "/_calve/metrics", headers=headers, service=None).status


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_beyond_loopback_needs_tls_and_keys(tmp_path, address):
    serve = ("serve", "--data", tmp_path / "data", "--listen", address)
    certificate, key = make_certificate(tmp_path, "own")
    for flags, cause in (
        ((), "without TLS"),
        (("--no-auth", "--tls-cert", certificate, "--tls-key", key), "with --no-auth"),
    ):
        done = run_calve(*serve, *flags, check=False, timeout=60)
        assert done.returncode != 0
        assert cause in done.stderr
        assert "--insecure" in done.stderr
    assert not (tmp_path / "data").exists()


def test_no_auth_refuses_what_a_web_page_could_send(start_server):
    server = start_server("--no-auth", "--advertise", "https://calve.test")
    own = f"127.0.0.1:{server.port}"
    for host in (own, "localhost:1", "[::1]:1", "bucket.localhost", "calve.test", "b.calve.test"):
        assert status_with(server, Host=host) == 200, host
    for host in ("other.test", "127.0.0.1.other.test", "notlocalhost", "[::1].test", "xcalve.test"):
        assert status_with(server, Host=host) == 403, host
    for origin in (f"http://{own}", "https://calve.test"):
        assert status_with(server, Origin=origin) == 200, origin
    for origin in ("http://other.test", "null", "http://127.0.0.1:1", f"http://{own}.other.test"):
        assert status_with(server, Origin=origin) == 403, origin


def test_insecure_lifts_that_and_warns(start_server):
    server = start_server("--no-auth", "--insecure")
    assert status_with(server, Host="calve:4566", Origin="http://other.test") == 200
    assert "--insecure: listening on" in server.log


def test_a_password_is_not_taken_from_another_origin(server):
    basic = "Basic " + base64.b64encode(f"{KEY_ID}:{SECRET}".encode()).decode()
    assert status_with(server, Authorization=basic, Host="any.test") == 200
    assert status_with(server, Authorization=basic, Origin="http://other.test") == 403


def test_the_audit_log_has_changes_and_denials_but_not_reads_or_data(server):
    name = unique()
    user = User(server, allow(["kinesis:Create*", "kinesis:Put*", "kinesis:List*", "s3:CreateB*"]))
    kinesis, s3 = user.client("kinesis"), user.client("s3")
    created = kinesis.create_stream(StreamName=name)
    kinesis.put_record(StreamName=name, PartitionKey="k", Data=b"x")
    kinesis.list_streams()
    with refused("ResourceInUseException"):
        kinesis.create_stream(StreamName=name)
    with refused("AccessDeniedException"):
        kinesis.describe_stream(StreamName=name)
    s3.create_bucket(Bucket=name)
    s3.delete_objects(Bucket=name, Delete={"Objects": [{"Key": 'a"\\\nb'}]})
    with refused("InvalidSignatureException"):
        server.client("kinesis", keys=(user.keys[0], "wrong")).list_streams()

    lines = audit_lines(server, access_key_id=user.keys[0])
    assert [(line["operation"], line["outcome"], line.get("principal")) for line in lines] == [
        ("CreateStream", "ok", user.arn),
        ("CreateStream", "failed", user.arn),
        ("DescribeStream", "denied", user.arn),
        ("CreateBucket", "ok", user.arn),
        ("DeleteObjects", "denied in part", user.arn),
        ("ListStreams", "unauthenticated", None),
    ]
    assert lines[0]["request_id"] == created["ResponseMetadata"]["RequestId"]
    assert (lines[0]["v"], lines[0]["source_ip"]) == (1, "127.0.0.1")
    assert lines[0]["parameters"] == {"StreamName": name}
    assert lines[2]["action"] == "kinesis:DescribeStream"
    assert lines[4]["resource"] == f'arn:aws:s3:::{name}/a"\\\nb'


def test_no_secret_is_logged_and_a_torn_line_is_ended(start_server):
    server = start_server("--log-level", "debug")
    user, role = User(server, allow("*")), Role(server, trusting=trust({"AWS": ACCOUNT}))
    keys = session_keys(user.client("sts").assume_role(RoleArn=role.arn, RoleSessionName="job"))
    with refused("AccessDenied"):
        server.client("s3", keys=keys).list_buckets()
    with refused("SignatureDoesNotMatch"):
        server.client("s3", keys=(keys[0], "wrong", keys[2])).list_buckets()
    assert len(audit_lines(server, origin_key_id=user.keys[0], outcome="denied")) == 1
    server.stop()

    path = server.data / "audit.jsonl"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    for secret in (SECRET, user.keys[1], *keys[1:]):
        assert secret not in path.read_text() + server.log
    path.write_text('{"v":1,"ti')
    User(server.start())
    assert path.read_text().startswith('{"v":1,"ti\n{"v":1,')


def test_a_full_audit_log_is_set_aside(start_server):
    server = start_server()
    with (server.data / "audit.jsonl").open("w") as audit:
        audit.seek((64 << 20) - 1)
        audit.write("\n")
    for _ in server.nodes:  # Each has a log of its own.
        User(server)
    assert (server.data / "audit.jsonl.1").stat().st_size >= 64 << 20
    assert audit_lines(server)[-1]["operation"] == "CreateAccessKey"
