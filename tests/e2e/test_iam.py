"""IAM's and STS's operations, through boto3."""

import json

import pytest

from support.access import Role, User, allow, deny, policy, session_keys, trust
from support.errors import refused
from support.server import ACCOUNT, KEY_ID, unique

BUILT_IN = "arn:aws:iam::aws:policy/"


@pytest.fixture(scope="module")
def iam(server):
    return server.client("iam")


def can_list_streams(server, keys):
    reply = server.request(
        "POST", "/", {}, {"X-Amz-Target": "Kinesis_20131202.ListStreams"}, "kinesis", keys=keys
    )
    assert reply.status == 200 or b"AccessDeniedException" in reply.body, reply.body
    return reply.status == 200


def every(iam, operation, member, **arguments):
    pages = iam.get_paginator(operation).paginate(**arguments, PaginationConfig={"PageSize": 2})
    return [item for page in pages for item in page[member]]


def test_a_user_from_creation_to_deletion(server, iam):
    name, tags = unique("Ana"), [{"Key": "team", "Value": "a & <b>"}]
    made = iam.create_user(UserName=name, Path="/staff/", Tags=tags)["User"]
    assert (made["Arn"], made["Tags"]) == (f"arn:aws:iam::{ACCOUNT}:user/staff/{name}", tags)
    assert iam.get_user(UserName=name.lower())["User"] == made
    with refused("EntityAlreadyExists", status=409):
        iam.create_user(UserName=name.upper())

    key = iam.create_access_key(UserName=name)["AccessKey"]
    sts = server.client("sts", keys=(key["AccessKeyId"], key["SecretAccessKey"]))
    caller = sts.get_caller_identity()
    assert (caller["Arn"], caller["UserId"]) == (made["Arn"], made["UserId"])
    (listed,) = iam.list_access_keys(UserName=name)["AccessKeyMetadata"]
    assert listed | {"SecretAccessKey": key["SecretAccessKey"]} == key
    assert key["SecretAccessKey"] not in str(listed)

    iam.update_access_key(UserName=name, AccessKeyId=key["AccessKeyId"], Status="Inactive")
    with refused("InvalidClientTokenId", status=403):
        sts.get_caller_identity()
    with refused("DeleteConflict", "access keys", 409):
        iam.delete_user(UserName=name)
    iam.delete_access_key(UserName=name, AccessKeyId=key["AccessKeyId"])
    iam.delete_user(UserName=name)
    with refused("NoSuchEntity", name, 404):
        iam.get_user(UserName=name)
    assert "Tags" not in iam.create_user(UserName=name, Path="/staff/")["User"]


def test_a_user_has_two_keys_and_reaches_only_its_own(server, iam):
    user = User(server, allow("iam:*AccessKey*", f"arn:aws:iam::{ACCOUNT}:user/${{aws:username}}"))
    other, own = User(server), user.client("iam")
    own.create_access_key()
    assert len(every(own, "list_access_keys", "AccessKeyMetadata")) == 2
    with refused("LimitExceeded", "2 access keys"):
        own.create_access_key()
    with refused("NoSuchEntity"):
        own.delete_access_key(AccessKeyId=other.keys[0])
    for name in (other.name, "nobody"):
        with refused("AccessDenied", f"iam:CreateAccessKey on resource: arn:aws:iam::{ACCOUNT}"):
            own.create_access_key(UserName=name)
    with refused("ValidationError", "userName"):
        iam.create_access_key()
    assert iam.get_user()["User"]["Arn"] == f"arn:aws:iam::{ACCOUNT}:root"


def test_documents_come_back_as_they_were_put(server, iam):
    role = Role(server)
    document = policy(allow("s3:GetObject", "arn:aws:s3:::b/100%25 +é<&>"))
    iam.put_role_policy(RoleName=role.name, PolicyName="p", PolicyDocument=document)
    got = iam.get_role_policy(RoleName=role.name, PolicyName="p")["PolicyDocument"]
    assert got == json.loads(document)
    iam.update_role(RoleName=role.name, Description="ours", MaxSessionDuration=7200)
    described = iam.get_role(RoleName=role.name)["Role"]
    assert described["AssumeRolePolicyDocument"] == json.loads(trust())
    assert (described["Description"], described["MaxSessionDuration"]) == ("ours", 7200)
    with refused("DeleteConflict"):
        iam.delete_role(RoleName=role.name)
    iam.delete_role_policy(RoleName=role.name, PolicyName="p")
    with refused("NoSuchEntity"):
        iam.delete_role_policy(RoleName=role.name, PolicyName="p")
    iam.delete_role(RoleName=role.name)


@pytest.mark.parametrize("count", [4, 5])
def test_listings_come_in_pages(iam, count):
    path, names = f"/{unique()}/", sorted(unique() for _ in range(count))
    tags = [{"Key": name, "Value": ""} for name in names]
    document = policy(allow("s3:GetObject"))
    for name in names:
        iam.create_user(UserName=name, Path=path)
        iam.create_role(RoleName=name, Path=path, AssumeRolePolicyDocument=trust())
        arn = iam.create_policy(PolicyName=name, Path=path, PolicyDocument=document)["Policy"][
            "Arn"
        ]
        iam.attach_role_policy(RoleName=names[0], PolicyArn=arn)
        iam.put_user_policy(UserName=names[0], PolicyName=name, PolicyDocument=document)
    iam.tag_user(UserName=names[0], Tags=[*tags, {"Key": "gone", "Value": ""}])
    iam.untag_user(UserName=names[0], TagKeys=["gone"])

    def named(key, *arguments, **options):
        return sorted(item[key] for item in every(iam, *arguments, **options))

    assert named("UserName", "list_users", "Users", PathPrefix=path) == names
    assert named("RoleName", "list_roles", "Roles", PathPrefix=path) == names
    assert named("PolicyName", "list_policies", "Policies", PathPrefix=path) == names
    attached = ("list_attached_role_policies", "AttachedPolicies")
    assert named("PolicyName", *attached, RoleName=names[0]) == names
    assert every(iam, "list_user_policies", "PolicyNames", UserName=names[0]) == names
    assert every(iam, "list_user_tags", "Tags", UserName=names[0]) == tags


def test_the_default_version_of_a_managed_policy_decides(server, iam):
    user = User(server)
    made = iam.create_policy(PolicyName=unique(), PolicyDocument=policy(allow("kinesis:List*")))
    arn = made["Policy"]["Arn"]
    iam.attach_user_policy(UserName=user.name, PolicyArn=arn)
    for _ in range(4):
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=policy(allow("s3:*")))
    with refused("LimitExceeded"):
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=policy(allow("s3:*")))
    assert can_list_streams(server, user.keys)
    iam.set_default_policy_version(PolicyArn=arn, VersionId="v3")
    assert not can_list_streams(server, user.keys)

    iam.delete_policy_version(PolicyArn=arn, VersionId="v2")
    with refused("NoSuchEntity"):
        iam.delete_policy_version(PolicyArn=arn, VersionId="v2")
    with refused("DeleteConflict"):
        iam.delete_policy_version(PolicyArn=arn, VersionId="v3")
    versions = every(iam, "list_policy_versions", "Versions", PolicyArn=arn)
    assert [version["VersionId"] for version in versions] == ["v5", "v4", "v3", "v1"]
    first = iam.get_policy_version(PolicyArn=arn, VersionId="v1")["PolicyVersion"]
    assert first["Document"] == json.loads(policy(allow("kinesis:List*")))
    with refused("DeleteConflict", "attached"):
        iam.delete_policy(PolicyArn=arn)
    iam.detach_user_policy(UserName=user.name, PolicyArn=arn)
    iam.delete_policy(PolicyArn=arn)
    with refused("NoSuchEntity"):
        iam.get_policy(PolicyArn=arn)


def test_built_in_policies_are_valid_and_fixed(server, iam):
    user = User(server)
    for each in iam.list_policies(Scope="AWS")["Policies"]:
        version = iam.get_policy_version(PolicyArn=each["Arn"], VersionId="v1")["PolicyVersion"]
        user.set_policy(*version["Document"]["Statement"])
    user = User(server)
    arn = BUILT_IN + "AmazonKinesisReadOnlyAccess"
    iam.attach_user_policy(UserName=user.name, PolicyArn=arn)
    assert can_list_streams(server, user.keys)
    with refused("AccessDeniedException", "kinesis:CreateStream"):
        user.client("kinesis").create_stream(StreamName="no")
    with refused("AccessDenied", "built in"):
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=policy(allow("*")))
    with refused("AccessDenied", "built in"):
        iam.delete_policy(PolicyArn=arn)


def assume(server, keys, role, **more):
    sts = server.client("sts", keys=keys)
    return session_keys(sts.assume_role(RoleArn=role.arn, RoleSessionName="job", **more))


def test_a_role_is_assumed_as_its_trust_policy_says(server):
    user = User(server)
    role = Role(server, allow("kinesis:ListStreams"))
    with refused("AccessDenied", "trust policy", 403):
        assume(server, user.keys, role)
    role.set_trust(trust({"AWS": ACCOUNT}))  # That leaves it to the user's own policies.
    with refused("AccessDenied", "no identity-based policy"):
        assume(server, user.keys, role)
    role.set_trust(trust({"AWS": user.arn}, Condition={"StringEquals": {"sts:ExternalId": "42"}}))
    with refused("AccessDenied"):
        assume(server, user.keys, role, ExternalId="43")
    with refused("ValidationError", "DurationSeconds"):
        assume(server, user.keys, role, ExternalId="42", DurationSeconds=7200)

    keys = assume(server, user.keys, role, ExternalId="42")
    caller = server.client("sts", keys=keys).get_caller_identity()
    assert caller["Arn"] == f"arn:aws:sts::{ACCOUNT}:assumed-role/{role.name}/job"
    assert can_list_streams(server, keys)
    role.set_policy(allow("*"), deny("kinesis:*"))
    assert not can_list_streams(server, keys)


def test_a_session_policy_only_narrows(server):
    user = User(server)
    role = Role(server, allow("kinesis:*"), trusting=trust({"AWS": user.arn}))
    keys = assume(server, user.keys, role, Policy=policy(allow("s3:*")))
    assert not can_list_streams(server, keys)
    with refused("AccessDenied", "no identity-based policy"):
        server.client("s3", keys=keys).list_buckets()
    with refused("MalformedPolicyDocument"):
        assume(server, user.keys, role, Policy="{}")


def test_a_session_survives_a_restart_but_not_its_key_or_role(start_server):
    server = start_server()
    users = User(server), User(server)
    role = Role(server, trusting=trust({"AWS": [user.arn for user in users]}))
    first, second = (assume(server, user.keys, role) for user in users)
    server.restart()

    def who(keys):
        return server.client("sts", keys=keys).get_caller_identity()["Arn"]

    assert who(first) == who(second)
    for spoiled in ((*first[:2], second[2]), (KEY_ID, *first[1:]), (*first[:2], "00" + first[2])):
        with refused("InvalidClientTokenId"):
            who(spoiled)
    users[0].delete_key()
    with refused("InvalidClientTokenId", "deleted or inactive"):
        who(first)
    role.iam.delete_role(RoleName=role.name)
    role.iam.create_role(RoleName=role.name, AssumeRolePolicyDocument=trust({"AWS": ACCOUNT}))
    with refused("InvalidClientTokenId", "role is deleted"):
        who(second)
