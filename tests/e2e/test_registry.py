"""The Glue Schema Registry, through boto3."""

import json

import pytest

from support.errors import refused
from support.server import unique


@pytest.fixture(scope="module")
def glue(server):
    return server.client("glue")


def closed(required=(), **properties):
    return opened(required, **properties) | {"additionalProperties": False}


def opened(required=(), **properties):
    rules = {name: {"type": x} if isinstance(x, str) else x for name, x in properties.items()}
    return {"type": "object", "properties": rules, "required": list(required)}


def create(glue, definition, mode="NONE", **more):
    made = glue.create_schema(
        SchemaName=unique(),
        DataFormat="JSON",
        Compatibility=mode,
        SchemaDefinition=json.dumps(definition),
        **more,
    )
    return {"SchemaArn": made["SchemaArn"]}


def register(glue, schema, definition):
    return glue.register_schema_version(SchemaId=schema, SchemaDefinition=json.dumps(definition))


def is_accepted(glue, mode, *definitions):
    schema = create(glue, definitions[0], mode)
    *earlier, last = (register(glue, schema, each)["Status"] for each in definitions[1:])
    assert set(earlier) <= {"AVAILABLE"}
    return last == "AVAILABLE"


def linked_list(kind):
    node = closed(value=kind, next={"$ref": "#/definitions/node"})
    return {"definitions": {"node": node}, "$ref": "#/definitions/node"}


TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}

# In each pair the second accepts all that the first does, and more.
WIDENINGS = [
    (closed(a="string"), closed(a="string", b="integer")),
    (opened(a="string", b="integer"), opened(a="string")),
    (closed(["a"], a="string"), closed(a="string")),
    (closed(a="string"), opened(a="string")),
    (closed(a=closed(b="integer")), closed(a=closed(b="number"))),
    (TEXT, {"type": ["string", "null"]}),
    (TEXT, {"anyOf": [TEXT, NULL]}),
    ({"oneOf": [TEXT, NULL]}, {"oneOf": [NULL, WHOLE, TEXT]}),
    ({"anyOf": [TEXT, NULL]}, {"type": ["string", "null", "integer"]}),
    ({"allOf": [TEXT, {"maxLength": 3}]}, TEXT),
    ({"enum": ["a"]}, {"enum": ["a", "b"]}),
    ({"const": "a"}, TEXT),
    (TEXT | {"maxLength": 3}, TEXT | {"maxLength": 4}),
    (TEXT | {"pattern": "^a"}, TEXT),
    (TEXT | {"format": "date"}, TEXT),
    ({"type": "number", "exclusiveMaximum": 5}, {"type": "number", "maximum": 5}),
    (WHOLE | {"minimum": 1}, WHOLE | {"minimum": -1, "exclusiveMinimum": True}),
    ({"type": "number", "multipleOf": 0.1}, {"type": "number", "multipleOf": 0.01}),
    ({"type": "array", "items": WHOLE}, {"type": "array", "items": {"type": "number"}}),
    ({"type": "array", "items": [WHOLE, TEXT]}, {"type": "array", "items": [WHOLE]}),
    ({"type": "array", "uniqueItems": True}, {"type": "array"}),
    ({"additionalProperties": WHOLE}, {"additionalProperties": {"type": "number"}}),
    (linked_list("integer"), linked_list("number")),
]


@pytest.mark.parametrize(("narrow", "wide"), WIDENINGS)
def test_backward_allows_widening_and_forward_narrowing(glue, narrow, wide):
    modes = ("BACKWARD", "FORWARD", "FULL", "NONE")
    assert [is_accepted(glue, mode, narrow, wide) for mode in modes] == [True, False, False, True]
    assert [is_accepted(glue, mode, wide, narrow) for mode in modes] == [False, True, False, True]


@pytest.mark.parametrize(("narrow", "wide"), WIDENINGS)
def test_a_change_that_means_nothing_is_fully_compatible(glue, narrow, wide):
    for definition in (narrow, wide):
        assert is_accepted(glue, "FULL_ALL", definition, definition | {"title": "again"})


@pytest.mark.parametrize("mode", ["BACKWARD", "FORWARD", "FULL"])
def test_the_all_modes_look_back_to_the_checkpoint(glue, mode):
    schema = create(glue, TEXT)
    register(glue, schema, WHOLE)

    def attempt(new_mode, checkpoint, title):
        number = {"VersionNumber": checkpoint}
        glue.update_schema(SchemaId=schema, Compatibility=new_mode, SchemaVersionNumber=number)
        return register(glue, schema, WHOLE | {"title": title})["Status"]

    assert attempt(mode, 1, "a") == "AVAILABLE"
    assert attempt(f"{mode}_ALL", 1, "b") == "FAILURE"
    assert attempt(f"{mode}_ALL", 2, "b") == "AVAILABLE"


def test_disabled_allows_no_second_version(glue):
    schema = create(glue, TEXT, "DISABLED")
    assert register(glue, schema, TEXT)["VersionNumber"] == 1
    with refused("InvalidInputException", "DISABLED"):
        register(glue, schema, WHOLE)


def test_a_failed_version_says_why_and_is_not_the_latest(glue):
    schema = create(glue, closed(a=closed(b="string")), "BACKWARD")
    failure = register(glue, schema, closed(a=closed(b="integer")))
    assert (failure["Status"], failure["VersionNumber"]) == ("FAILURE", 2)
    notes = glue.query_schema_version_metadata(SchemaVersionId=failure["SchemaVersionId"])
    assert "at $.a.b" in notes["MetadataInfoMap"]["calve:failure"]["MetadataValue"]
    found = glue.get_schema(SchemaId=schema)
    assert (found["LatestSchemaVersion"], found["NextSchemaVersion"]) == (1, 3)


def test_schemas_built_to_explode_are_answered(glue):
    def tower(leaf):
        levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 4} for n in range(60)}
        return {"$defs": levels | {"d60": leaf}, "$ref": "#/$defs/d0"}

    assert not is_accepted(glue, "BACKWARD", tower(TEXT), tower(WHOLE))
    looped = {"anyOf": [{"$ref": "#"}, TEXT]}
    assert is_accepted(glue, "BACKWARD", looped, looped | {"title": "again"})


def test_the_steps_of_the_java_serializer(glue):
    name = unique()
    schema = {"RegistryName": "default-registry", "SchemaName": name}
    text = json.dumps(closed(a="string"))
    absent = (
        f"Schema is not found. RegistryName: default-registry, SchemaName: {name}, SchemaArn: null"
    )
    with refused("EntityNotFoundException", absent):
        glue.get_schema_by_definition(SchemaId=schema, SchemaDefinition=text)
    request = {"RegistryId": {"RegistryName": "default-registry"}, "SchemaName": name}
    made = glue.create_schema(**request, DataFormat="JSON", SchemaDefinition=text)
    assert (made["Compatibility"], made["SchemaVersionStatus"]) == ("BACKWARD", "AVAILABLE")
    with refused("AlreadyExistsException"):
        glue.create_schema(**request, DataFormat="JSON", SchemaDefinition=text)
    with refused("EntityNotFoundException", "Schema version is not found."):
        glue.get_schema_by_definition(SchemaId=schema, SchemaDefinition="{}")

    spaced = json.dumps(closed(a="string"), indent=2)
    found = glue.get_schema_by_definition(SchemaId=schema, SchemaDefinition=spaced)
    assert (found["SchemaVersionId"], found["Status"]) == (made["SchemaVersionId"], "AVAILABLE")
    version = glue.get_schema_version(SchemaVersionId=made["SchemaVersionId"])
    assert (version["SchemaDefinition"], version["DataFormat"]) == (text, "JSON")
    with refused(
        "EntityNotFoundException",
        "Schema version is not found. RegistryName: null, SchemaName: null, "
        f"SchemaArn: {made['SchemaArn']}, VersionNumber: 2, isLatestVersion: false",
    ):
        glue.get_schema_version(
            SchemaId={"SchemaArn": made["SchemaArn"]}, SchemaVersionNumber={"VersionNumber": 2}
        )


def paged(glue, operation, member, key, **arguments):
    pages = glue.get_paginator(operation).paginate(**arguments, PaginationConfig={"PageSize": 2})
    return [item[key] for page in pages for item in page[member]]


def test_registries_and_their_schemas(start_server):
    server = start_server("--quota", "registries=3")
    glue = server.client("glue")
    arns = [glue.create_registry(RegistryName=x, Tags={"k": x})["RegistryArn"] for x in "cab"]
    with refused("AlreadyExistsException"):
        glue.create_registry(RegistryName="a")
    with refused("ResourceNumberLimitExceededException"):
        glue.create_registry(RegistryName="d")
    for registry, name in ("ax", "ay", "az", "bx"):
        made = glue.create_schema(
            RegistryId={"RegistryName": registry}, SchemaName=name, DataFormat="JSON"
        )
    glue.tag_resource(ResourceArn=made["SchemaArn"], TagsToAdd={"one": "1", "two": "2"})
    glue.untag_resource(ResourceArn=made["SchemaArn"], TagsToRemove=["one"])
    glue.update_registry(RegistryId={"RegistryArn": arns[1]}, Description="first")
    glue.update_schema(SchemaId={"SchemaArn": made["SchemaArn"]}, Description="last")
    server.restart()

    assert paged(glue, "list_registries", "Registries", "RegistryName") == list("abc")
    assert paged(glue, "list_schemas", "Schemas", "SchemaName") == list("xyzx")
    assert glue.get_registry(RegistryId={"RegistryName": "a"})["Description"] == "first"
    in_b = glue.list_schemas(RegistryId={"RegistryName": "b"})["Schemas"]
    assert [each["Description"] for each in in_b] == ["last"]
    assert glue.get_tags(ResourceArn=made["SchemaArn"])["Tags"] == {"two": "2"}
    assert server.client("glue", "eu-west-1").list_registries()["Registries"] == []

    glue.delete_schema(SchemaId={"RegistryName": "a", "SchemaName": "y"})
    glue.delete_registry(RegistryId={"RegistryName": "b"})
    assert paged(glue, "list_schemas", "Schemas", "SchemaName") == list("xz")
    with refused("EntityNotFoundException"):
        glue.get_tags(ResourceArn=made["SchemaArn"])
    glue.create_registry(RegistryName="b")
    assert glue.get_tags(ResourceArn=arns[2])["Tags"] == {}


def test_versions_are_listed_compared_and_deleted(glue):
    schema = create(glue, opened(**{"a/b": "string", "gone": "string"}))
    register(glue, schema, opened(**{"a/b": "integer", "new": "null"}))
    difference = glue.get_schema_versions_diff(
        SchemaId=schema,
        FirstSchemaVersionNumber={"VersionNumber": 1},
        SecondSchemaVersionNumber={"LatestVersion": True},
        SchemaDiffType="SYNTAX_DIFF",
    )
    assert json.loads(difference["Diff"]) == [
        {"op": "replace", "path": "/properties/a~1b/type", "value": "integer"},
        {"op": "remove", "path": "/properties/gone"},
        {"op": "add", "path": "/properties/new", "value": NULL},
    ]
    for definition in (TEXT, WHOLE):
        register(glue, schema, definition)
    with refused("InvalidInputException", "DeleteSchema"):
        glue.delete_schema_versions(SchemaId=schema, Versions="1-2")
    errors = glue.delete_schema_versions(SchemaId=schema, Versions="4-5")["SchemaVersionErrors"]
    assert [error["VersionNumber"] for error in errors] == [5]
    register(glue, schema, NULL)
    numbers = paged(glue, "list_schema_versions", "Schemas", "VersionNumber", SchemaId=schema)
    assert numbers == [1, 2, 3, 5]


def test_version_metadata(glue):
    version = {"SchemaId": create(glue, TEXT), "SchemaVersionNumber": {"LatestVersion": True}}

    def pair(key, value):
        return {"MetadataKeyValue": {"MetadataKey": key, "MetadataValue": value}, **version}

    for number in range(10):
        glue.put_schema_version_metadata(**pair(f"k{number % 5}", f"v{number}"))
    with refused("AlreadyExistsException"):
        glue.put_schema_version_metadata(**pair("k0", "v0"))
    with refused("ResourceNumberLimitExceededException", "10"):
        glue.put_schema_version_metadata(**pair("k0", "more"))
    glue.remove_schema_version_metadata(**pair("k0", "v0"))
    with refused("EntityNotFoundException"):
        glue.remove_schema_version_metadata(**pair("k0", "v0"))

    first = glue.query_schema_version_metadata(**version, MaxResults=3)
    rest = glue.query_schema_version_metadata(**version, NextToken=first["NextToken"])
    found = first["MetadataInfoMap"] | rest["MetadataInfoMap"]
    assert [len(each["OtherMetadataValueList"]) for each in found.values()] == [0, 1, 1, 1, 1]
    only = glue.query_schema_version_metadata(**version, MetadataList=[{"MetadataKey": "k0"}])
    assert [each["MetadataValue"] for each in only["MetadataInfoMap"].values()] == ["v5"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", "must be a schema"),
        ('{"properties": {"a": {"type": "text"}}}', "#/properties/a/type"),
        ('{"required": "a"}', "#/required"),
        ('{"items": [{"$ref": "#/definitions/absent"}]}', "#/items/0/$ref"),
    ],
)
def test_invalid_definitions(glue, text, message):
    verdict = glue.check_schema_version_validity(DataFormat="JSON", SchemaDefinition=text)
    assert not verdict["Valid"]
    name = unique()
    with refused("InvalidInputException", message):
        glue.create_schema(SchemaName=name, DataFormat="JSON", SchemaDefinition=text)
    with refused("EntityNotFoundException"):
        glue.get_schema(SchemaId={"RegistryName": "default-registry", "SchemaName": name})


@pytest.mark.parametrize("data_format", ["AVRO", "PROTOBUF"])
def test_only_json_is_supported(glue, data_format):
    assert glue.check_schema_version_validity(DataFormat="JSON", SchemaDefinition="{}")["Valid"]
    with refused("InvalidInputException", f"{data_format} is not supported"):
        glue.create_schema(SchemaName=unique(), DataFormat=data_format, SchemaDefinition="{}")
