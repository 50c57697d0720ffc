"""The AWS credential chain. One loopback mock plays STS, the container's agent and the instance."""

import datetime
import json
from urllib.parse import parse_qsl

import pytest

from support.network import Peer, RemoteClient

STS_ANSWER = """<{0}Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><{0}Result>
<Credentials><AccessKeyId>{1}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
<SessionToken>t</SessionToken><Expiration>{2}</Expiration></Credentials>
</{0}Result></{0}Response>"""
STS_DENIAL = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>No.</Message></Error>"
ROLES = "/latest/meta-data/iam/security-credentials/"


def after(seconds):
    return (datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)).isoformat()


def keys_named(name, lifetime=3600):
    return {
        "AccessKeyId": name,
        "SecretAccessKey": "s",
        "Token": "t",
        "Expiration": after(lifetime),
    }


def play_aws(seen):
    """The keys that it gives are named after how they were got."""
    if seen.target == "/container":
        return 200, keys_named(f"container:{seen.headers['Authorization']}")
    if (seen.method, seen.target) == ("PUT", "/latest/api/token"):
        return 200, "ticket"
    if seen.target.startswith(ROLES) and seen.headers["x-aws-ec2-metadata-token"] == "ticket":
        return 200, "web\n" if seen.target == ROLES else keys_named(seen.target[len(ROLES) :])
    form = dict(parse_qsl(seen.body.decode()))
    if form["RoleArn"] == "forbidden":
        return 403, STS_DENIAL + "</ErrorResponse>"
    caller = (
        form.get("WebIdentityToken") or seen.headers["Authorization"].split("=")[1].split("/")[0]
    )
    name = f"{caller}-{form['RoleArn']}{form.get('ExternalId', '')}"
    return 200, STS_ANSWER.format(form["Action"], name, after(3600))


@pytest.fixture
def aws():
    with Peer(play_aws) as peer:
        yield peer


@pytest.fixture
def find_keys(aws, tmp_path):
    (tmp_path / "token").write_text("jwt\n")

    def find(expect="OK", config="", credentials="", **variables):
        (tmp_path / "config").write_text(config)
        (tmp_path / "credentials").write_text(credentials)
        env = {
            "AWS_CONFIG_FILE": tmp_path / "config",
            "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials",
            "AWS_ENDPOINT_URL": aws.url,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": aws.url + "/",
        }
        with RemoteClient(env | {f"AWS_{k}": v for k, v in variables.items()}) as client:
            result = client.get_keys(expect)
        return result.get("id") or result["message"]

    return find


def static(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = s\n"


def test_the_first_source_that_is_set_up_wins(find_keys, aws, tmp_path):
    sources = [
        ("env", {"ACCESS_KEY_ID": "env", "SECRET_ACCESS_KEY": "s"}),
        ("jwt-r", {"WEB_IDENTITY_TOKEN_FILE": tmp_path / "token", "ROLE_ARN": "r"}),
        ("stored", {"credentials": "[default]\n" + static("stored")}),
        ("configured", {"config": "[default]\n" + static("configured")}),
        ("container:None", {"CONTAINER_CREDENTIALS_FULL_URI": aws.url + "/container"}),
        ("web", {"EC2_METADATA_DISABLED": "false"}),
    ]
    for first, (expected, _) in enumerate(sources):
        settings = {k: v for _, source in sources[first:] for k, v in source.items()}
        assert find_keys(**settings) == expected


def test_disabled_instance_metadata_is_never_asked(find_keys, aws):
    assert "calve env" in find_keys("UNAUTHENTICATED", EC2_METADATA_DISABLED="True")
    assert not aws.seen


def test_the_containers_token(find_keys, aws, tmp_path):
    given = {"CONTAINER_CREDENTIALS_FULL_URI": aws.url + "/container"}
    given["CONTAINER_AUTHORIZATION_TOKEN"] = "plain"
    assert find_keys(**given) == "container:plain"
    given["CONTAINER_AUTHORIZATION_TOKEN_FILE"] = tmp_path / "token"
    assert find_keys(**given) == "container:jwt"
    (tmp_path / "token").write_text("two\nlines")
    assert "line break" in find_keys("INVALID", **given)


def test_profiles(find_keys, aws, tmp_path):
    config = f"""
# A comment
[profile base]
{static("base")}s3 =
  aws_access_key_id = nested
[base]
{static("not a profile")}
[profile one]\r
role_arn=r1\r
source_profile = base\r
[profile "two words"]
role_arn = r2
external_id = +x
source_profile = one
[profile itself]
role_arn = r3
source_profile = itself
{static("own")}
[profile instance]
role_arn = r4
credential_source = Ec2InstanceMetadata
[profile federated]
role_arn = r5
web_identity_token_file = {tmp_path / "token"}
[profile program]
credential_process = echo '{json.dumps({"Version": 1, **keys_named("program")})}'
"""
    for profile, expected in [
        ("base", "base"),
        ("two words", "base-r1-r2+x"),
        ("itself", "own-r3"),
        ("instance", "web-r4"),
        ("federated", "jwt-r5"),
        ("program", "program"),
    ]:
        assert find_keys(config=config, PROFILE=profile, EC2_METADATA_DISABLED="false") == expected


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ("role_arn = r\nsource_profile = gone", "UNAUTHENTICATED", "named 'gone'"),
        ("role_arn = r\nsource_profile = default", "INVALID", "loop"),
        ("role_arn = r", "INVALID", "source_profile"),
        ("role_arn = r\nweb_identity_token_file = absent", "UNAUTHENTICATED", "web identity token"),
        ("role_arn = forbidden\nsource_profile = default\n" + static("k"), "DENIED", "No."),
        ("role_arn = r\nmfa_serial = m", "UNSUPPORTED", "MFA"),
        ("sso_session = s", "UNSUPPORTED", "export-credentials"),
        ("aws_access_key_id = k", "UNAUTHENTICATED", "aws_secret_access_key"),
        ("credential_process = exit 3", "UNAUTHENTICATED", "code 3"),
        ("credential_process = echo hidden", "UNAUTHENTICATED", "not JSON"),
    ],
)
def test_a_broken_profile_says_why_and_is_not_passed_over(find_keys, settings, status, words):
    config = f"[default]\n{settings}\n"
    message = find_keys(status, config=config, EC2_METADATA_DISABLED="false")
    assert words in message
    assert "hidden" not in message


@pytest.mark.parametrize("program", ["exec sleep 600", "exec sleep 600 >&-"])
def test_a_program_that_hangs_is_given_up(find_keys, monkeypatch, program):
    monkeypatch.setenv("CALVE_CREDENTIAL_PROCESS_TIMEOUT", "1")
    config = f"[default]\ncredential_process = {program}\n"
    assert "did not finish in 1 s" in find_keys("UNAUTHENTICATED", config=config)


def test_keys_are_kept_until_they_expire_or_a_server_says_so():
    answers = [
        (200, keys_named("old", -1)),
        (200, keys_named("first")),
        (200, keys_named("second")),
    ]
    expired = (400, "<Error><Code>ExpiredToken</Code></Error>")
    with (
        Peer.scripted(*answers, (500, "")) as agent,
        Peer.scripted(expired, (200, ""), expired, (200, "")) as service,
        RemoteClient({"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.url}) as client,
    ):
        assert [client.get_keys()["id"] for _ in range(3)] == ["old", "first", "first"]
        for _ in range(2):  # The second renewal fails, and the keys in hand still hold.
            client.send_request(method="POST", url=service.url, service="s3")
    signers = [seen.headers["Authorization"].split("=")[1].split("/")[0] for seen in service.seen]
    assert signers == ["first", "second", "second", "second"]
