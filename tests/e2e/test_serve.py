"""The server as a process: its folder, its keys and its command line."""

import shlex
import stat

import pytest

from support.server import SECRET, run_calve

NO_ROOT_KEYS = {"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def exports(server):
    lines = run_calve("env", "--data", server.data).stdout.splitlines()
    return dict(shlex.split(line)[1].split("=", 1) for line in lines)


def test_health_needs_no_keys_and_the_rest_does(server):
    assert server.request("GET", "/_calve/health", service=None).json() == {"status": "ok"}
    assert server.request("GET", "/_calve/anything", service=None).status in (401, 403)
    assert server.request("GET", "/_calve/anything").status == 404


def test_root_keys_are_made_once_and_kept_private(start_server):
    server = start_server(env=NO_ROOT_KEYS)
    first = exports(server)
    keys = (first["AWS_ACCESS_KEY_ID"], first["AWS_SECRET_ACCESS_KEY"])
    assert first["AWS_ENDPOINT_URL"] == server.url

    server.restart()
    assert exports(server) == first
    assert server.request("GET", "/_calve/anything", keys=keys).status == 404
    assert server.request("GET", "/_calve/anything", keys=(keys[0], SECRET)).status in (401, 403)
    assert keys[1] not in server.log
    for path in server.data.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_second_server_is_refused(server):
    done = run_calve("serve", "--data", server.data, "--listen", "127.0.0.1:0", check=False)
    assert done.returncode == 1
    assert "another Calve server is using" in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("VERSION", "calve data directory 99\n", "use a newer Calve"),
        ("VERSION", "something else", "damaged"),
        ("thesis.txt", "mine", "not a Calve data directory"),
    ],
)
def test_a_folder_that_it_does_not_know_is_left_untouched(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    done = run_calve("serve", "--data", tmp_path, "--listen", "127.0.0.1:0", check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["serv"], 2, "did you mean serve?"),
        (["serve", "--lisen", "x"], 2, "did you mean --listen?"),
        (["serve", "--data"], 2, "--data needs a value"),
        (["serve", "extra"], 2, "did not expect 'extra'"),
        (["serve", "--memory", "lots"], 1, "--memory must be a size"),
        (["serve", "--account", "12"], 1, "twelve digits"),
        (["serve", "--quota", "tabels=3"], 1, "no quota named 'tabels'"),
        (["serve", "--strict-aws", "--quota", "registries=3"], 1, "AWS does not adjust"),
        (["env"], 1, "Start `calve serve` first"),
    ],
)
def test_wrong_usage_says_what_is_wrong(tmp_path, arguments, code, message):
    done = run_calve(*arguments, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert contents(tmp_path) == {}


def test_flags_are_also_variables(start_server):
    server = start_server(env={"CALVE_NO_AUTH": "true"})
    assert server.request("GET", "/_calve/anything", service=None).status == 404
