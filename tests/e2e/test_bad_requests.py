"""Every API refuses bad requests with its own error codes, says why, and changes nothing."""

import json

import pytest
from botocore.exceptions import ClientError

from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.errors import refused
from support.iceberg import Warehouse
from support.server import KEY_ID, SECRET, unique

# What the server writes by itself, whatever it is asked.
OWN_TABLES = ("metric", "log_", "audit", "maintenance")
OWN_TABLES += ("nodes", "leases", "commit_witnesses", "channel_board")  # In a cluster.


@pytest.fixture(scope="module")
def pipeline(server):
    made = Pipeline(server).to_table()
    made.put([event(1)])
    made.flush()
    made.s3.put_object(Bucket=made.name, Key="kept", Body=b"kept")
    return made


def stored_state(server):
    """The metadata's rows, the objects, and the size of the logs."""
    rows = {
        (table, row)
        for table, row in server.metadata_rows()
        if not (row.lstrip("('") if table == "counters" else table).startswith(OWN_TABLES)
    }
    objects = server.stored_objects()
    assert "streams" in dict(rows) and objects
    return rows, objects, server.log_bytes()


@pytest.fixture(autouse=True)
def nothing_changes(server, pipeline):
    before = stored_state(server)
    yield
    assert stored_state(server) == before


def a_change(pipeline, service):
    """A call that would succeed and store something."""
    record = {"StreamName": pipeline.name, "PartitionKey": "k", "Data": b"{}"}
    return {
        "kinesis": ("put_record", record),
        "glue": ("create_registry", {"RegistryName": unique()}),
        "s3tables": ("create_table_bucket", {"name": unique()}),
        "s3": ("delete_object", {"Bucket": pipeline.name, "Key": "kept"}),
        "logs": ("create_log_group", {"logGroupName": unique()}),
    }[service]


@pytest.mark.parametrize(
    ("service", "for_secret", "for_key"),
    [
        ("kinesis", "InvalidSignatureException", "UnrecognizedClientException"),
        ("glue", "InvalidSignatureException", "UnrecognizedClientException"),
        ("logs", "InvalidSignatureException", "UnrecognizedClientException"),
        ("s3tables", "InvalidSignatureException", "UnrecognizedClientException"),
        ("s3", "SignatureDoesNotMatch", "InvalidAccessKeyId"),
    ],
)
def test_wrong_keys(server, pipeline, service, for_secret, for_key):
    method, arguments = a_change(pipeline, service)
    with refused(for_secret, "signature"):
        getattr(server.client(service, keys=(KEY_ID, "wrong")), method)(**arguments)
    with refused(for_key, "AKIANOBODY"):
        getattr(server.client(service, keys=("AKIANOBODY", SECRET)), method)(**arguments)


def test_no_operation_but_the_public_ones_runs_with_a_wrong_signature(server):
    tried = 0
    for api in json.loads(server.calve("operations").stdout):
        for row in api["operations"]:
            headers = {row["header"]: "x"} if "header" in row else {}
            if "method" in row:
                method, path = row["method"], row["path"].translate(str.maketrans("", "", "{+}"))
            elif "target_prefix" in api:
                method, path = "POST", "/"
                headers["X-Amz-Target"] = f"{api['target_prefix']}.{row['name']}"
            else:
                continue
            if row["public"]:
                continue
            signing = {"service": api["signing_name"], "keys": (KEY_ID, "wrong")}
            reply = server.request(method, path, b"", headers, **signing)
            assert reply.status in (400, 401, 403), (row["name"], reply.body)
            assert method == "HEAD" or b"signature" in reply.body, (row["name"], reply.body)
            tried += 1
    assert tried > 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b'{"a": ', "line 1"), (b"[]", "object"), (b'{"a": "\xff"}', "0xff"), (b"{} {}", "line 1")],
)
@pytest.mark.parametrize(
    ("service", "target"),
    [
        ("kinesis", "Kinesis_20131202.CreateStream"),
        ("kinesis", "Kinesis_20131202.PutRecords"),
        ("glue", "AWSGlue.CreateRegistry"),
        ("logs", "Logs_20140328.CreateLogGroup"),
    ],
)
def test_a_body_that_is_not_one_json_object(server, service, target, body, cause):
    headers = {"X-Amz-Target": target, "Content-Type": "application/x-amz-json-1.1"}
    reply = server.request("POST", "/", body, headers, service)
    assert (reply.status, reply.json()["__type"]) == (400, "SerializationException")
    assert cause in reply.json()["Message"]


def test_malformed_bodies_in_the_rest_protocols(server, pipeline):
    reply = server.request("PUT", "/buckets", b'{"name": ', service="s3tables")
    assert (reply.status, reply.headers["x-amzn-ErrorType"]) == (400, "BadRequestException")
    assert "line 1" in reply.json()["message"]

    reply = Warehouse(server, pipeline.warehouse).rest("POST", "/namespaces", b'{"namespace": ')
    assert (reply.status, reply.json()["error"]["code"]) == (400, 400)
    assert "line 1" in reply.json()["error"]["message"]

    reply = server.request("PUT", f"/{pipeline.name}/kept?tagging", b"<Tagging>", service="s3")
    assert reply.status == 400
    assert b"<Code>MalformedXML</Code>" in reply.body


@pytest.mark.parametrize(
    ("service", "code"),
    [
        ("kinesis", "ValidationException"),
        ("glue", "ValidationException"),
        ("logs", "InvalidParameterException"),
    ],
)
def test_each_missing_member_is_named(server, service, code):
    client = server.client(service, parameter_validation=False, inject_host_prefix=False)
    model = client.meta.service_model
    listing = json.loads(server.calve("operations").stdout)
    served = {
        row["name"]
        for api in listing
        for row in api["operations"]
        if api["signing_name"] == service and "unsupported" not in row
    }
    assert served
    for method, name in client.meta.method_to_api_mapping.items():
        shape = model.operation_model(name).input_shape
        if name not in served or not shape or not shape.required_members:
            continue
        with pytest.raises(ClientError) as caught:
            getattr(client, method)()
        error = caught.value.response["Error"]
        assert error["Code"] == code, (name, error)
        assert any(x.lower() in error["Message"].lower() for x in shape.members), (name, error)


def test_bad_schemas(server, pipeline):
    glue = server.client("glue")
    with refused("InvalidInputException", "type"):
        glue.create_schema(
            SchemaName=unique(), DataFormat="JSON", SchemaDefinition='{"type": "text"}'
        )
    with refused("InvalidInputException", "line 1"):
        glue.register_schema_version(
            SchemaId={"SchemaArn": pipeline.registered["SchemaArn"]}, SchemaDefinition="{"
        )

    lake = Warehouse(server, pipeline.warehouse)
    column = {"id": 1, "name": "a", "type": "text", "required": False}
    with refused("BadRequestException", "text"):
        lake.s3tables.create_table(
            tableBucketARN=lake.arn,
            namespace=NAMESPACE,
            name=f"{TABLE}2",
            format="ICEBERG",
            metadata={"iceberg": {"schema": {"fields": [column]}}},
        )
    request = {"name": f"{TABLE}2", "schema": {"type": "struct", "fields": [column]}}
    reply = lake.rest("POST", f"/namespaces/{NAMESPACE}/tables", request)
    assert reply.status == 400
    assert "text" in reply.json()["error"]["message"]
