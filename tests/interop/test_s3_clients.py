"""The S3 API under the AWS CLI, PyArrow's C++ SDK and DuckDB."""

import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from support.readers import duckdb_with_iceberg
from support.s3 import MIB, keys_of, new_bucket, read
from support.server import KEY_ID, REGION, SECRET, unique


@pytest.fixture(scope="module")
def s3(server):
    return server.client("s3")


def files_under(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_the_aws_cli_copies_syncs_and_removes(server, s3, tmp_path):
    def aws(*arguments):
        command = [sys.executable, "-m", "awscli", "s3", *map(str, arguments)]
        done = subprocess.run(
            command, env=os.environ | server.env(), capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    up, down, bucket = tmp_path / "up", tmp_path / "down", unique()
    (up / "a dir").mkdir(parents=True)
    (up / "a dir" / "é+%.txt").write_text("odd")
    (up / "empty").touch()
    (up / "large").write_bytes(os.urandom(17 * MIB))
    aws("mb", f"s3://{bucket}")
    aws("sync", up, f"s3://{bucket}/one")
    (up / "empty").rename(up / "renamed")
    changes = aws("sync", "--delete", "--no-progress", up, f"s3://{bucket}/one")
    assert sorted(line.split(":")[0] for line in changes.splitlines()) == ["delete", "upload"]
    aws("mv", "--recursive", f"s3://{bucket}/one", f"s3://{bucket}/two")
    aws("cp", "--recursive", f"s3://{bucket}/two", down)
    assert files_under(down) == files_under(up)
    assert aws("ls", f"s3://{bucket}").split() == ["PRE", "two/"]
    aws("rm", "--recursive", f"s3://{bucket}")
    aws("rb", f"s3://{bucket}")
    assert bucket not in [entry["Name"] for entry in s3.list_buckets()["Buckets"]]


def test_pyarrow_uses_it_as_a_file_system(server, s3):
    remote = fs.S3FileSystem(
        access_key=KEY_ID,
        secret_key=SECRET,
        region=REGION,
        endpoint_override=server.url,
        allow_bucket_creation=True,
        allow_bucket_deletion=True,
    )
    bucket = unique()
    remote.create_dir(f"{bucket}/set")
    table = pa.table({"id": range(1000), "part": [f"p {i % 3}" for i in range(1000)]})
    pq.write_to_dataset(table, f"{bucket}/set", ["part"], filesystem=remote)
    found = ds.dataset(f"{bucket}/set", filesystem=remote, partitioning="hive").to_table()
    assert found.sort_by("id").to_pylist() == table.to_pylist()

    large = os.urandom(25 * MIB)
    with remote.open_output_stream(f"{bucket}/large") as stream:
        for at in range(0, len(large), MIB):
            stream.write(large[at : at + MIB])
    remote.move(f"{bucket}/large", f"{bucket}/moved")
    assert read(s3, bucket, "moved") == large
    assert remote.get_file_info(f"{bucket}/large").type == fs.FileType.NotFound
    remote.delete_dir(f"{bucket}/set")
    assert keys_of(s3, bucket) == ["moved"]


def test_duckdb_writes_globs_and_reads(server, s3):
    bucket = new_bucket(s3)
    duck = duckdb_with_iceberg()
    duck.execute(
        f"CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', REGION '{REGION}',"
        f" ENDPOINT '127.0.0.1:{server.port}', URL_STYLE 'path', USE_SSL false)"
    )
    duck.execute("SET s3_uploader_max_filesize = '50GB'")  # So that parts have 5 MiB.
    rows = "SELECT i, i % 2 AS half, md5(i::VARCHAR) AS text FROM range(400000) AS t(i)"
    duck.execute(f"COPY ({rows}) TO 's3://{bucket}/a set' (FORMAT parquet, PARTITION_BY half)")
    listed = s3.list_objects_v2(Bucket=bucket)["Contents"]
    assert [entry["ETag"].endswith('-2"') for entry in listed] == [True, True]
    summary = "SELECT count(*), sum(i), sum(half), max(text) FROM "
    stored = duck.execute(f"{summary} 's3://{bucket}/a set/*/*.parquet'").fetchall()
    assert stored == duck.execute(f"{summary} ({rows})").fetchall()
