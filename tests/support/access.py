"""Users, roles and policies, made through the IAM API."""

import json

from support.server import unique

KINESIS_SERVICE = {"Service": "kinesis.amazonaws.com"}


def allow(actions, resources="*", **more):
    return {"Effect": "Allow", "Action": actions, "Resource": resources, **more}


def deny(actions, resources="*", **more):
    return allow(actions, resources, **more) | {"Effect": "Deny"}


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})


def trust(principal=KINESIS_SERVICE, **more):
    return policy({"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole", **more})


def session_keys(reply):
    """The keys in a reply to AssumeRole, as `Server.client` takes them."""
    keys = reply["Credentials"]
    return keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]


class User:
    """A user with one access key, and one inline policy if it is given statements."""

    def __init__(self, server, *statements):
        self.server = server
        self.iam = server.client("iam")
        self.name = unique("user")
        self.arn = self.iam.create_user(UserName=self.name)["User"]["Arn"]
        key = self.iam.create_access_key(UserName=self.name)["AccessKey"]
        self.keys = (key["AccessKeyId"], key["SecretAccessKey"])
        if statements:
            self.set_policy(*statements)

    def set_policy(self, *statements):
        document = policy(*statements)
        self.iam.put_user_policy(UserName=self.name, PolicyName="own", PolicyDocument=document)

    def delete_key(self):
        self.iam.delete_access_key(UserName=self.name, AccessKeyId=self.keys[0])

    def client(self, service, **options):
        return self.server.client(service, keys=self.keys, **options)


class Role:
    """A role that channels may assume, unless `trusting` is another trust policy."""

    def __init__(self, server, *statements, trusting=None):
        self.iam = server.client("iam")
        self.name = unique("role")
        made = self.iam.create_role(
            RoleName=self.name, AssumeRolePolicyDocument=trusting or trust()
        )
        self.arn = made["Role"]["Arn"]
        if statements:
            self.set_policy(*statements)

    def set_policy(self, *statements):
        document = policy(*statements)
        self.iam.put_role_policy(RoleName=self.name, PolicyName="own", PolicyDocument=document)

    def set_trust(self, document):
        self.iam.update_assume_role_policy(RoleName=self.name, PolicyDocument=document)


def delivery_role(server):
    """A role that lets a channel deliver anywhere."""
    return Role(server, allow(["s3:*", "s3tables:*", "glue:GetSchemaVersion", "logs:*"]))


def audit_lines(server, **wanted):
    """The audit log's lines that have these members."""
    text = "".join((node.data / "audit.jsonl").read_text() for node in server.nodes)
    lines = sorted(map(json.loads, text.splitlines()), key=lambda line: line["time"])
    return [line for line in lines if wanted.items() <= line.items()]
