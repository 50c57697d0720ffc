"""The S3 Tables control API, through boto3."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from support.errors import refused
from support.iceberg import Warehouse
from support.server import ACCOUNT, eventually, unique

BAD = "BadRequestException"
ONE_COLUMN = {"schema": {"fields": [{"name": "id", "type": "long"}]}}


@pytest.fixture(scope="module")
def lake(server):
    return Warehouse(server)


@pytest.fixture(scope="module")
def tables(lake):
    return lake.s3tables


def create(lake, iceberg=ONE_COLUMN, namespace=None, name="t", **options):
    """Returns the arguments that name the new table in other calls."""
    key = {"tableBucketARN": lake.arn, "namespace": namespace or lake.create_namespace()}
    if iceberg:
        options["metadata"] = {"iceberg": iceberg}
    lake.s3tables.create_table(**key, name=name, format="ICEBERG", **options)
    return key | {"name": name}


def stored_metadata(lake, key):
    location = lake.s3tables.get_table(**key)["metadataLocation"]
    bucket, _, path = location.removeprefix("s3://").partition("/")
    return json.load(lake.server.client("s3").get_object(Bucket=bucket, Key=path)["Body"])


def files_of(server, warehouse):
    return [name for name in server.stored_objects() if warehouse in name]


def test_a_bucket_belongs_to_its_region(server):
    name = unique("b")
    tokyo = server.client("s3tables", "ap-northeast-1")
    arn = tokyo.create_table_bucket(name=name)["arn"]
    assert arn == f"arn:aws:s3tables:ap-northeast-1:{ACCOUNT}:bucket/{name}"
    assert tokyo.get_table_bucket(tableBucketARN=arn)["name"] == name
    with refused("ConflictException", "already exists, and you own it", 409):
        tokyo.create_table_bucket(name=name)

    virginia = server.client("s3tables")
    assert virginia.list_table_buckets(prefix=name)["tableBuckets"] == []
    with refused(BAD, "Region does not match"):
        virginia.get_table_bucket(tableBucketARN=arn)
    with refused("ForbiddenException", "Unauthorized", 403):
        tokyo.get_table_bucket(tableBucketARN=arn.replace(ACCOUNT, "9" * 12))
    with refused(BAD, "table bucket ARN is not valid"):
        tokyo.get_table_bucket(tableBucketARN=name)


@pytest.mark.parametrize(
    "name", ["Abc", "-abc", "abc-", "a_b", "a.b", "aws-x", "xn--a", "a--table-s3", "a" * 64]
)
def test_bad_bucket_names(tables, name):
    with refused(BAD, "bucket name is not valid", 400):
        tables.create_table_bucket(name=name)


@pytest.mark.parametrize("name", ["Abc", "_a", "a-b", "a.b", "a b", "a" * 256, "é"])
def test_bad_namespace_and_table_names(lake, tables, name):
    with refused(BAD, "namespace name is not valid"):
        tables.create_namespace(tableBucketARN=lake.arn, namespace=[name])
    with refused(BAD, "table name is not valid"):
        create(lake, name=name)


def test_aws_is_reserved_for_namespaces_alone(lake, tables):
    with refused(BAD, "must not start with aws"):
        tables.create_namespace(tableBucketARN=lake.arn, namespace=["aws_x"])
    with refused(BAD, "Multipart namespaces"):
        tables.create_namespace(tableBucketARN=lake.arn, namespace=["a", "b"])
    assert tables.get_table(**create(lake, name="aws_x_"))["name"] == "aws_x_"


def test_a_new_table_looks_as_on_aws(lake, tables):
    key = create(lake)
    table = tables.get_table(**key)
    table_id = table["tableARN"].removeprefix(f"{lake.arn}/table/")
    warehouse = table["warehouseLocation"]
    assert re.fullmatch(rf"s3://{table_id[:18]}-[a-z0-9]{{34}}--table-s3", warehouse)
    assert re.fullmatch(
        rf"{warehouse}/metadata/00000-[-0-9a-f]{{36}}\.metadata\.json", table["metadataLocation"]
    )
    assert re.fullmatch("[0-9a-f]{20}", table["versionToken"])
    assert (table["type"], table["format"]) == ("customer", "ICEBERG")
    assert "managedByService" not in table
    assert tables.get_table(tableArn=table["tableARN"])["name"] == "t"
    with refused(BAD, "either tableArn"):
        tables.get_table(tableArn=table["tableARN"], **key)
    with refused("NotFoundException"):
        tables.get_table(tableArn=f"{Warehouse(lake.server).arn}/table/{table_id}")
    with refused("ConflictException", "already exists"):
        create(lake, namespace=key["namespace"])
    with refused("NotFoundException", "Namespace does not exist", 404):
        create(lake, namespace="missing")


def test_fields_are_numbered_afresh(lake):
    tags = {"type": "list", "element-id": 5, "element": "string", "element-required": False}
    fields = [
        {"id": 70, "name": "tags", "type": tags, "required": False},
        {"id": 60, "name": "at", "type": "timestamptz", "required": True, "doc": "When"},
    ]
    order = {"sourceId": 60, "transform": "identity", "direction": "desc"}
    key = create(
        lake,
        {
            "schemaV2": {"type": "struct", "fields": fields, "identifierFieldIds": [60]},
            "partitionSpec": {"fields": [{"sourceId": 60, "transform": "day", "name": "day"}]},
            "writeOrder": {"orderId": 9, "fields": [order | {"nullOrder": "nulls-last"}]},
            "properties": {"owner": "ada"},
        },
    )
    metadata = stored_metadata(lake, key)
    assert (metadata["format-version"], metadata["last-column-id"]) == (2, 3)
    assert metadata["properties"] == {"owner": "ada", "write.parquet.compression-codec": "zstd"}
    table = lake.pyiceberg().load_table((key["namespace"], "t"))
    assert table.schema().find_field("tags.element").field_id == 3
    assert table.schema().find_field(2).doc == "When"
    assert table.schema().identifier_field_ids == [2]
    assert [(f.source_id, f.field_id) for f in table.spec().fields] == [(2, 1000)]
    assert (table.sort_order().order_id, table.sort_order().fields[0].source_id) == (1, 2)


def flat(*fields):
    return {"schema": {"fields": [{"name": name, "type": kind} for name, kind in fields]}}


def partitioned(source_id, transform):
    field = {"sourceId": source_id, "transform": transform, "name": "p"}
    return ONE_COLUMN | {"partitionSpec": {"fields": [field]}}


@pytest.mark.parametrize(
    ("iceberg", "cause"),
    [
        (flat(("a", "bigint")), "bigint"),
        (flat(("a", "list<string>")), "list<string>"),
        (flat(("a", "int"), ("a", "long")), 'two fields named "a"'),
        (flat(("a", "timestamp_ns")), "needs format version 3"),
        (partitioned(7, "identity"), "no column with the id 7"),
        (partitioned(1, "hour"), "hour"),
        ({"properties": {"a": "b"}}, "either schema or schemaV2"),
        (ONE_COLUMN | {"schemaV2": {"type": "struct", "fields": []}}, "either schema or schemaV2"),
        (ONE_COLUMN | {"properties": {"format-version": "4"}}, "from 1 to 3"),
    ],
)
def test_bad_metadata_is_refused_and_leaves_nothing(lake, tables, iceberg, cause):
    namespace = lake.create_namespace()
    with refused(BAD, cause):
        create(lake, iceberg, namespace)
    tables.delete_namespace(tableBucketARN=lake.arn, namespace=namespace)


def test_capitals_in_a_column_get_a_warning(lake, tables):
    reply = tables.create_table(
        tableBucketARN=lake.arn,
        namespace=lake.create_namespace(),
        name="t",
        format="ICEBERG",
        metadata={"iceberg": flat(("a", "INT"), ("UserId", "String"))},
    )
    assert "UserId" in reply["ResponseMetadata"]["HTTPHeaders"]["x-calve-warning"]
    assert "column UserId has a capital letter" in lake.server.log


def test_the_version_token_follows_the_metadata_location(lake, tables):
    key = create(lake, iceberg=None)
    start = tables.get_table_metadata_location(**key)
    assert "metadataLocation" not in start
    assert lake.rest("GET", f"/namespaces/{key['namespace']}/tables/t").status == 400

    def move(token, location):
        return tables.update_table_metadata_location(
            **key, versionToken=token, metadataLocation=location
        )["versionToken"]

    warehouse = start["warehouseLocation"]
    first = move(start["versionToken"], f"{warehouse}/a.metadata.json")
    second = move(first, f"{warehouse}/b.metadata.json")
    with refused("ConflictException", "version token does not match"):
        move(first, f"{warehouse}/c.metadata.json")
    assert move(second, f"{warehouse}/a.metadata.json") == first

    other = tables.get_table(**create(lake))["metadataLocation"]
    escaping = f"{warehouse}/../{other.removeprefix('s3://')}"
    for location in (other, escaping, f"{warehouse}x/a.metadata.json", f"{warehouse}/a.json"):
        with refused(BAD, "metadata location is not valid"):
            move(first, location)

    def wins(number):
        try:
            return bool(move(first, f"{warehouse}/{number}.metadata.json"))
        except ClientError as error:
            assert error.response["Error"]["Code"] == "ConflictException"
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(wins, range(8))) == 1


def test_rename_keeps_the_arn_and_the_tags(lake, tables):
    key = create(lake, tags={"team": "data"})
    arn = tables.get_table(**key)["tableARN"]
    elsewhere = lake.create_namespace()
    with refused(BAD, "Neither a new namespace"):
        tables.rename_table(**key)
    with refused("ConflictException", "already exists"):
        tables.rename_table(**key, newName="t")
    with refused("ConflictException", "version token"):
        tables.rename_table(**key, newName="u", versionToken="stale")
    with refused("NotFoundException", "Namespace does not exist"):
        tables.rename_table(**key, newNamespaceName="missing")
    tables.rename_table(**key, newNamespaceName=elsewhere, newName="u")
    renamed = tables.get_table(tableArn=arn)
    assert (renamed["namespace"], renamed["name"]) == ([elsewhere], "u")
    assert tables.list_tags_for_resource(resourceArn=arn)["tags"] == {"team": "data"}
    with refused("NotFoundException"):
        tables.get_table(**key)


def test_things_are_deleted_from_the_inside_out(server):
    lake = Warehouse(server)
    tables = lake.s3tables
    key = create(lake)
    warehouse = tables.get_table(**key)["warehouseLocation"].removeprefix("s3://")
    assert files_of(server, warehouse)
    namespace = {"tableBucketARN": lake.arn, "namespace": key["namespace"]}
    with refused(BAD, "not empty", 400):
        tables.delete_namespace(**namespace)
    with refused("ConflictException"):
        tables.delete_table(**key, versionToken="stale")
    tables.delete_table(**key)
    assert not files_of(server, warehouse)
    with refused("NotFoundException"):
        tables.delete_table(**key)
    with refused(BAD, "not empty", 400):
        tables.delete_table_bucket(tableBucketARN=lake.arn)
    tables.delete_namespace(**namespace)
    tables.delete_table_bucket(tableBucketARN=lake.arn)
    with refused("NotFoundException", "bucket does not exist"):
        tables.get_table_bucket(tableBucketARN=lake.arn)


def test_a_purge_that_was_cut_short_ends_after_a_restart(start_server):
    server = start_server()
    lake = Warehouse(server)
    key = create(lake)
    warehouse = lake.s3tables.get_table(**key)["warehouseLocation"].removeprefix("s3://")
    server.kill()
    # The state in which a crash leaves a table between its drop and the removal of its files.
    server.sql("UPDATE catalog_entries SET state = 3")
    assert files_of(server, warehouse)
    server.start()
    eventually(lambda: not files_of(server, warehouse))


def test_listings_page_in_order(server):
    lake = Warehouse(server)
    tables = lake.s3tables
    for namespace in ("n2", "n1", "m"):
        tables.create_namespace(tableBucketARN=lake.arn, namespace=[namespace])
        for name in ("b", "a_1", "ax1"):
            create(lake, None, namespace, name)

    def listed(operation, member, **filters):
        pages = tables.get_paginator(operation).paginate(
            tableBucketARN=lake.arn, PaginationConfig={"PageSize": 2}, **filters
        )
        return [(*item["namespace"], item.get("name")) for page in pages for item in page[member]]

    everything = [(n, t) for t in ("a_1", "ax1", "b") for n in ("m", "n1", "n2")]
    assert listed("list_tables", "tables") == everything
    assert listed("list_tables", "tables", prefix="a_") == everything[:3]
    assert listed("list_tables", "tables", namespace="n1") == everything[1::3]
    assert [n for n, _ in listed("list_namespaces", "namespaces")] == ["m", "n1", "n2"]
    assert [n for n, _ in listed("list_namespaces", "namespaces", prefix="n")] == ["n1", "n2"]

    token = tables.list_tables(tableBucketARN=lake.arn, maxTables=1)["continuationToken"]
    with refused(BAD, "continuation token is no longer valid"):
        tables.list_tables(tableBucketARN=lake.arn, prefix="a", continuationToken=token)
    with refused("NotFoundException"):
        tables.list_tables(tableBucketARN=lake.arn, namespace="missing")

    stem = unique("p")
    arns = [tables.create_table_bucket(name=f"{stem}-{n}")["arn"] for n in range(3)]
    pages = tables.get_paginator("list_table_buckets").paginate(prefix=stem, maxBuckets=2)
    assert [bucket["arn"] for page in pages for bucket in page["tableBuckets"]] == arns


def test_tags(tables):
    arn = tables.create_table_bucket(name="table", tags={"a": "1"})["arn"]
    tables.tag_resource(resourceArn=arn, tags={"a": "2", "b": "", "c": "x y"})
    tables.untag_resource(resourceArn=arn, tagKeys=["c", "absent"])
    tables.untag_resource(resourceArn=arn, tagKeys=["absent"])
    for bad in ({"aws:x": "1"}, {"a": "<"}, {f"k{n}": "v" for n in range(49)}):
        with refused(BAD):
            tables.tag_resource(resourceArn=arn, tags=bad)
    assert tables.list_tags_for_resource(resourceArn=arn)["tags"] == {"a": "2", "b": ""}

    tables.delete_table_bucket(tableBucketARN=arn)
    tables.create_table_bucket(name="table")
    assert tables.list_tags_for_resource(resourceArn=arn)["tags"] == {}
    tables.create_namespace(tableBucketARN=arn, namespace=["n"])
    table = tables.create_table(tableBucketARN=arn, namespace="n", name="t", format="ICEBERG")
    assert tables.list_tags_for_resource(resourceArn=table["tableARN"])["tags"] == {}


def test_only_the_default_storage_settings_are_taken(lake, tables):
    bucket = {"tableBucketARN": lake.arn}
    default = {"sseAlgorithm": "AES256"}
    kms = {"sseAlgorithm": "aws:kms", "kmsKeyArn": f"arn:aws:kms:us-east-1:{ACCOUNT}:key/k"}
    tiering = {"storageClass": "INTELLIGENT_TIERING"}
    with refused(BAD, "KMS encryption is not supported"):
        tables.put_table_bucket_encryption(**bucket, encryptionConfiguration=kms)
    with refused(BAD, "KMS encryption is not supported"):
        create(lake, encryptionConfiguration=kms)
    with refused(BAD, "Intelligent-Tiering is not supported"):
        tables.create_table_bucket(name=unique("b"), storageClassConfiguration=tiering)
    with refused(BAD, "not supported"):
        tables.get_table_bucket_replication(**bucket)

    assert tables.get_table_bucket_encryption(**bucket)["encryptionConfiguration"] == default
    with refused("NotFoundException"):
        tables.delete_table_bucket_encryption(**bucket)
    tables.put_table_bucket_encryption(**bucket, encryptionConfiguration=default)
    tables.delete_table_bucket_encryption(**bucket)
    found = tables.get_table_storage_class(**create(lake))
    assert found["storageClassConfiguration"] == {"storageClass": "STANDARD"}


def test_every_operation_of_the_model_has_a_route(server, tables):
    model = tables.meta.service_model
    for name in model.operation_names:
        http = model.operation_model(name).http
        path = re.sub(r"\{\w+\}", "x", http["requestUri"])
        reply = server.request(http["method"], path, service="s3tables")
        assert reply.headers["x-amzn-ErrorType"] != "UnknownOperationException", name


def test_quotas(start_server):
    quotas = ("table-buckets=1", "namespaces=1", "tables=1")
    lake = Warehouse(start_server(*(f"--quota={quota}" for quota in quotas)))
    key = create(lake)
    with refused(BAD, "table-buckets"):
        Warehouse(lake.server)
    with refused(BAD, "namespaces"):
        lake.create_namespace()
    with refused(BAD, "tables"):
        create(lake, namespace=key["namespace"], name="u")
    lake.s3tables.delete_table(**key)
    create(lake, namespace=key["namespace"], name="u")
