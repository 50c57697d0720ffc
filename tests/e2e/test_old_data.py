"""Data directories that earlier versions wrote open whole."""

import json
import time

import pytest

from support.channels import NAMESPACE, TABLE, encode, event
from support.old_data import ARCHIVES, unpack
from support.readers import rest_catalog
from support.server import Server, run_calve
from support.streams import data_of, read_stream


def test_there_is_a_fixture_of_the_current_version(server):
    version = (server.data / "VERSION").read_text().split()[-1]
    assert f"data-v{version}.tar.xz" in [archive.name for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_it_opens_whole_and_goes_on(archive, tmp_path):
    facts = unpack(archive, tmp_path)
    name = facts["name"]
    server = Server(tmp_path)
    server.advance_clock(facts["made_at"] - time.time())
    run_calve("fsck", "--data", server.data)

    with server:
        kinesis, s3 = server.client("kinesis"), server.client("s3")
        stored = data_of(read_stream(kinesis, name))
        assert sorted(stored) == sorted(text.encode() for text in facts["records"])
        assert server.client("glue").list_schemas()["Schemas"][0]["SchemaName"] == name
        assert s3.get_object(Bucket=name, Key="odd key")["Metadata"] == {"colour": "blue"}
        assert len(s3.list_multipart_uploads(Bucket=name)["Uploads"]) == 1
        assert server.client("s3", keys=facts["user_keys"]).list_objects_v2(Bucket=name)["Contents"]

        kinesis.put_record(StreamName=name, PartitionKey="k", Data=encode(event(5)))
        server.calve("flush")
        table = rest_catalog(server, facts["warehouse"]).load_table((NAMESPACE, TABLE))
        assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [1, 2, 3, 4, 5]
        delivered = s3.list_objects_v2(Bucket=name, Prefix="data/")["Contents"]
        bodies = [s3.get_object(Bucket=name, Key=each["Key"])["Body"].read() for each in delivered]
        ids = [json.loads(line)["id"] for body in bodies for line in body.splitlines()]
        assert sorted(ids) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("command", [("serve",), ("fsck",), ("backup", "copy")], ids=lambda c: c[0])
def test_a_newer_version_is_refused_untouched(tmp_path, command):
    unpack(ARCHIVES[-1], tmp_path)
    (tmp_path / "data" / "VERSION").write_text("calve data directory 999\n")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    done = run_calve(*command, "--data", "data", cwd=tmp_path, check=False)
    assert "use a newer Calve" in done.stderr
    assert contents() == before
