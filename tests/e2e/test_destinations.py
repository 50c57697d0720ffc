"""`calve destination` and `calve check`, with one server as the destination of another."""

import pytest

from support.access import Role, User, allow, audit_lines
from support.channels import Pipeline, event
from support.iceberg import Warehouse
from support.server import KEY_ID, SECRET, unique

KEYS = ["--access-key-id", KEY_ID, "--secret-access-key", SECRET]


@pytest.fixture(scope="module")
def far(strict_server):
    return Warehouse(strict_server)


def add(server, far):
    name = unique()
    place = ["--table-bucket-arn", far.arn, "--remote-endpoint", far.server.url]
    server.calve("destination", "add", name, *place, *KEYS)
    return name


def refusal(server, *arguments):
    done = server.calve(*arguments, check=False)
    assert done.returncode == 1
    return done.stderr


def test_a_secret_is_kept_and_never_shown(start_server, far):
    server = start_server("--log-level", "debug")
    name = add(server, far)
    shown = server.calve("destination", "edit", name, "--region", "us-east-1").stdout
    server.restart()
    assert "The catalog answers" in server.calve("check", name).stdout
    shown += server.calve("destination", "list").stdout
    assert shown.count("secret-access-key=(stored)") == 2
    for path in ("", f"/{name}"):
        shown += server.request("GET", f"/_calve/v1/destinations{path}").body.decode()
    too_long = {"settings": {"secret-access-key": SECRET * 1000}}
    shown += server.request("PATCH", f"/_calve/v1/destinations/{name}", too_long).body.decode()
    assert SECRET not in shown + server.log + str(audit_lines(server))

    assert "region" not in server.calve("destination", "edit", name, "--region", "").stdout
    server.calve("destination", "remove", name)
    assert server.calve("destination", "list").stdout == ""
    assert name in refusal(server, "destination", "remove", name)


def test_check_says_what_is_wrong(server, far):
    name = add(server, far)

    def check_with(*flags):
        server.calve("destination", "edit", name, *flags)
        return refusal(server, "check", name)

    def keys_of(*statements):
        key_id, secret = User(far.server, *statements).keys
        return "--access-key-id", key_id, "--secret-access-key", secret

    assert "Check the secret access key" in check_with("--secret-access-key", "wrong")
    assert "Check the access key's id" in check_with("--access-key-id", "AKIAUNKNOWN")
    assert "permission s3tables:GetTableBucket" in check_with(*keys_of(allow("s3:*")))
    some = keys_of(allow("s3tables:GetTableBucket"))
    assert "permission s3tables:ListNamespaces" in check_with(*some)
    assert "Check table-bucket-arn" in check_with(*KEYS, "--table-bucket-arn", far.arn + "x")


def test_check_without_a_stored_destination(server, far):
    assert "0 namespaces" in far.server.calve("check", "--table-bucket-arn", far.arn).stdout
    assert "set catalog-auth" in refusal(server, "check", "--catalog", far.uri)
    bucket = unique()
    assert "Check bucket" in refusal(server, "check", "--bucket", bucket)
    server.client("s3").create_bucket(Bucket=bucket)
    assert "can be listed" in server.calve("check", "--bucket", bucket).stdout


def test_a_token_is_not_sent_to_a_new_address(server, far):
    name = unique()
    server.calve("destination", "add", name, "--catalog", far.uri, "--oauth-token", "t")
    moved = ["destination", "edit", name, "--catalog", server.url]
    assert "Give oauth-token again" in refusal(server, *moved)
    server.calve(*moved, "--oauth-token", "u")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "exactly one"),
        (["--bucket=b", "--catalog=http://127.0.0.1:9"], "exactly one"),
        (["--table-bucket-arn=lake"], "arn:aws:s3tables:"),
        (["--bucket=s3://b"], "not a bucket's name"),
        (["--catalog=ftp://x"], "catalog"),
        (["--bucket=b", "--warehouse=w"], "goes together with catalog"),
        (["--bucket=b", "--access-key-id=k"], "secret-access-key"),
        (["--bucket=b", "--remote-endpoint=http://127.0.0.1:9"], "keys of its own"),
    ],
)
def test_bad_settings_store_nothing(server, flags, words):
    name = unique()
    assert words in refusal(server, "destination", "add", name, *flags)
    assert name not in server.calve("destination", "list").stdout


def test_a_name_is_taken_once(server, far):
    name = add(server, far)
    assert "already exists" in refusal(server, "destination", "add", name, "--catalog", far.uri)


def test_a_channel_waits_for_a_destination_that_was_removed(server):
    far = Warehouse(server)
    name = add(server, far)
    pipe = Pipeline(server)
    pipe.warehouse = far.arn
    pipe.role = Role(server, allow("*"))
    pipe.to_table(Tags={"calve:destination": name, "calve:table": "shared"})
    pipe.put([event(0)])
    pipe.flush()
    server.calve("destination", "remove", name)
    pipe.put([event(1)])
    assert f"no destination {name}" in pipe.try_flush().body.decode()
    place = ["--table-bucket-arn", far.arn, "--remote-endpoint", server.url]
    server.calve("destination", "add", name, *place, *KEYS)
    pipe.flush()
    assert pipe.ids() == [0, 1]
