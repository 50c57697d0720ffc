"""A table's files, through the S3 API."""

from dataclasses import dataclass
from urllib.parse import quote, urlsplit

import pytest

from support.channels import Pipeline
from support.errors import refused
from support.s3 import keys_of, new_bucket, read
from support.server import eventually, unique


@dataclass
class Table:
    where: dict
    arn: str
    warehouse: str


def new_table(server):
    tables = server.client("s3tables")
    where = {"tableBucketARN": tables.create_table_bucket(name=unique())["arn"]}
    tables.create_namespace(**where, namespace=["n"])
    where |= {"namespace": "n", "name": "t"}
    schema = {"iceberg": {"schema": {"fields": [{"name": "id", "type": "int"}]}}}
    tables.create_table(**where, format="ICEBERG", metadata=schema)
    table = tables.get_table(**where)
    return Table(where, table["tableARN"], table["warehouseLocation"].removeprefix("s3://"))


def vended_client(server, table):
    path = f"/iceberg/v1/{quote(table.where['tableBucketARN'], safe='')}/namespaces/n/tables/t"
    headers = {"X-Iceberg-Access-Delegation": "vended-credentials"}
    config = server.request("GET", path, headers=headers, service="s3tables").json()["config"]
    keys = [
        config[f"s3.{name}"] for name in ("access-key-id", "secret-access-key", "session-token")
    ]
    return server.client("s3", keys=keys)


def put_in_parts(s3, bucket, key, body):
    where = {"Bucket": bucket, "Key": key}
    where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.upload_part(**where, PartNumber=1, Body=body)["ETag"]}
    assert len(s3.list_parts(**where)["Parts"]) == 1
    s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [part]})


def test_a_table_s_own_keys_have_the_whole_api_on_its_files(server):
    table = new_table(server)
    s3, bucket = vended_client(server, table), table.warehouse
    s3.put_object(Bucket=bucket, Key="data/a", Body=b"a")
    put_in_parts(s3, bucket, "data/b", b"b")
    s3.copy_object(Bucket=bucket, Key="data/c", CopySource=f"{bucket}/data/b")
    s3.delete_object(Bucket=bucket, Key="data/a")
    s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": "data/b"}]})
    assert keys_of(s3, bucket, Prefix="data/") == ["data/c"]
    assert read(s3, bucket, "data/c") == b"b"
    assert b'"format-version"' in read(s3, bucket, keys_of(s3, bucket, Prefix="metadata/")[0])


def test_they_reach_nothing_else(server):
    mine, other = new_table(server), new_table(server)
    s3, root = vended_client(server, mine), server.client("s3")
    plain = new_bucket(root)
    for bucket, denial in (
        (other.warehouse, f"s3tables:GetTableData on resource: {other.arn}"),
        (plain, f"s3:GetObject on resource: arn:aws:s3:::{plain}/k"),
    ):
        root.put_object(Bucket=bucket, Key="k", Body=b"private")
        with refused("AccessDenied", denial, 403):
            read(s3, bucket, "k")
        with refused("AccessDenied", denial):
            s3.copy_object(Bucket=mine.warehouse, Key="k", CopySource=f"{bucket}/k")
        with refused("AccessDenied"):
            s3.put_object(Bucket=bucket, Key="k", Body=b"changed")
        with refused("AccessDenied"):
            keys_of(s3, bucket)
    with refused("AccessDenied", "s3tables:PutTableData"):
        s3.delete_objects(Bucket=other.warehouse, Delete={"Objects": [{"Key": "k"}]})
    result = s3.delete_objects(Bucket=plain, Delete={"Objects": [{"Key": "k"}]})
    assert result["Errors"][0]["Code"] == "AccessDenied"
    assert read(root, plain, "k") == read(root, other.warehouse, "k") == b"private"
    with refused("AccessDenied"):
        read(s3, "no-such-bucket", "k")


def test_only_its_channel_writes_to_a_managed_table(server):
    pipeline = Pipeline(server).to_table()
    pipeline.flush()
    s3, bucket = pipeline.s3, pipeline.table().location().removeprefix("s3://")
    key = keys_of(s3, bucket)[0]
    before = read(s3, bucket, key)
    for write in (
        lambda: s3.put_object(Bucket=bucket, Key=key, Body=b"x"),
        lambda: s3.copy_object(Bucket=bucket, Key="new", CopySource=f"{bucket}/{key}"),
        lambda: s3.create_multipart_upload(Bucket=bucket, Key=key),
        lambda: s3.delete_object(Bucket=bucket, Key=key),
        lambda: s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": key}]}),
    ):
        with refused("AccessDenied", "managed by kinesis.amazonaws.com"):
            write()
    assert read(s3, bucket, key) == before
    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    s3.put_object(Bucket=bucket, Key="new", Body=b"x")


def test_a_warehouse_is_no_bucket_and_goes_with_its_table(server):
    table, s3 = new_table(server), server.client("s3")
    assert table.warehouse not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]
    with refused("MethodNotAllowed", "S3 Tables"):
        s3.delete_bucket(Bucket=table.warehouse)
    assert server.request("GET", f"/{table.warehouse}", service=None).status == 403
    server.client("s3tables").delete_table(**table.where)
    with refused("NoSuchBucket"):
        s3.put_object(Bucket=table.warehouse, Key="k", Body=b"x")
    eventually(lambda: not server.stored_objects(table.warehouse))


@pytest.mark.parametrize(
    ("operation", "parameters", "code"),
    [
        ("list_objects_v2", {}, "MethodNotAllowed"),
        ("delete_object", {"Key": "k"}, "MethodNotAllowed"),
        ("delete_objects", {"Delete": {"Objects": [{"Key": "k"}]}}, "MethodNotAllowed"),
        ("copy_object", {"Key": "k", "CopySource": "some/thing"}, "MethodNotAllowed"),
        ("put_object", {"Key": "k", "Metadata": {"a": "b"}}, "S3TablesUnsupportedHeader"),
        (
            "put_object",
            {"Key": "k", "ChecksumCRC64NVME": "AAAAAAAAAAA="},
            "S3TablesUnsupportedHeader",
        ),
    ],
)
def test_strict_mode_refuses_what_aws_refuses(
    strict_server, strict_table, operation, parameters, code
):
    s3 = strict_server.client("s3")
    put_in_parts(s3, strict_table.warehouse, "k", b"x")
    with refused(code):
        getattr(s3, operation)(Bucket=strict_table.warehouse, **parameters)
    assert read(s3, strict_table.warehouse, "k") == b"x"


@pytest.fixture(scope="module")
def strict_table(strict_server):
    return new_table(strict_server)


def test_strict_mode_has_no_presigned_table_files(strict_server, strict_table):
    s3 = strict_server.client("s3", signature_version="s3v4")
    where = {"Bucket": strict_table.warehouse, "Key": "k"}
    url = urlsplit(s3.generate_presigned_url("get_object", where))
    assert strict_server.request("GET", f"{url.path}?{url.query}", service=None).status == 405
