"""What every command has in common: help, --json, usage errors, completions and the terminal."""

import functools
import json
import os
import pty
import re
import shlex
import subprocess
import tty

import pytest

from support.paths import CALVE
from support.server import run_calve, unique

# These print data or run for good, so they have no report to give as JSON.
WITHOUT_REPORT = {"completions", "man", "operations", "scan", "serve", "tail"}
HOSTILE = "a\x1b]52;c;eA==\x07b\x9b2Jc\x7fd\ré"


@functools.cache
def commands():
    listing = run_calve("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = [line.split()[0] for line in listing.splitlines()]
    return {name: run_calve(name, "--help").stdout for name in names}


def flags_in(text):
    return set(re.findall(r"^  (--[a-z0-9-]+)", text, re.MULTILINE))


def verbs_in(name, text):
    return re.findall(rf"^  calve {name} ([a-z]+)\b.*\n      \S", text, re.MULTILINE)


def candidates(*words):
    lines = run_calve("completions", "after", "--", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines]


def refusal(*words):
    done = run_calve(*words, check=False, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def test_every_command_has_the_same_manner():
    assert candidates("") == list(commands())
    for name, text in commands().items():
        flags, verbs = flags_in(text), verbs_in(name, text)
        assert ("--json" in flags) == (name not in WITHOUT_REPORT), name
        assert set(candidates(name, "--")) == flags | {"--help"}
        assert candidates(name, "") == verbs
        assert f"did you mean {name}?" in refusal(name + "x")
        for flag in sorted(flags)[:1]:
            assert f"did you mean {flag}?" in refusal(name, flag + "x")
        for verb in verbs[:1]:
            assert f"did you mean {verb}?" in refusal(name, verb + "x")


def test_examples_use_only_flags_that_exist():
    for name, text in commands().items():
        examples = text.split("\nExamples:\n")[1]
        assert f"calve {name}" in examples
        for used, rest in re.findall(r"\bcalve (\w+)([^|\n]*)", examples):
            assert set(re.findall(r" (--[a-z0-9-]+)", rest)) <= flags_in(commands()[used]), rest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dlq", "expected list, show, replay or purge"),
        ("dlq purge", "the form is: calve dlq purge [FLAGS] CHANNEL"),
        ("destination list --bucket b", "--bucket is only for `add` or `edit`"),
        ("sql x --format cvs", "must be table, csv or json, not 'cvs'; did you mean csv?"),
    ],
)
def test_verbs_and_choices_are_checked_before_anything_is_done(words, message):
    assert message in refusal(*words.split())


def test_the_man_page_has_every_command_and_flag():
    shown = subprocess.run(
        ["mandoc", "-T", "ascii", "-O", "width=200", "-W", "error"],
        input=run_calve("man").stdout,
        capture_output=True,
        text=True,
        check=True,
    )
    page = re.sub(".\b", "", shown.stdout)
    assert "The command line does not fit the usage" in page
    for name, text in commands().items():
        examples = text.split("\nExamples:\n")[1].splitlines()
        for part in (f"calve {name}", *flags_in(text), *examples):
            assert part.strip() in page


SHELL_PROBES = {
    "bash": """source <(calve completions bash)
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _calve calve; printf '%s\\n' "${{COMPREPLY[@]}}" """,
    "fish": "calve completions fish | source; complete --do-complete '{line}' | cut -f1",
    # Its completion system needs a line editor, so these stand in for the two calls into it.
    "zsh": """compdef() {{ }}; _describe() {{ print -l -- ${{${{(P)2}}%%:*}} }}
        source <(calve completions zsh); words=({line}); CURRENT=$#words; _calve""",
}


@pytest.mark.parametrize("shell", SHELL_PROBES)
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("calve pipe", ["pipeline"]),
        ("calve pipeline --region eu-west-1 de", ["delete"]),
        ("calve pipeline delete x --w", ["--with-stream"]),
        ("calve convert --compression z", ["zstd"]),
    ],
)
def test_shells_complete(shell, line, expected, tmp_path):
    env = {"PATH": f"{CALVE.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    quiet = {"fish": ["--no-config"]}.get(shell, [])
    command = [shell, *quiet, "-c", SHELL_PROBES[shell].format(line=line)]
    assert subprocess.check_output(command, text=True, env=env).split() == expected


class OnTerminal:
    """A command whose standard output and error are a terminal."""

    def __init__(self, env, *words):
        self.screen, far_end = pty.openpty()
        tty.setraw(far_end)
        self.process = subprocess.Popen(
            [CALVE, *words],
            stdin=subprocess.PIPE,
            stdout=far_end,
            stderr=far_end,
            env=os.environ | env | {"TERM": "xterm"},
        )
        os.close(far_end)
        self.shown = b""

    def read_until(self, text):
        while text.encode() not in self.shown:
            self.shown += os.read(self.screen, 65536)

    def finish(self):
        self.process.stdin.close()
        try:
            self.read_until("what never comes")
        except OSError:  # The other end has closed.
            os.close(self.screen)
        self.process.wait()
        return self.shown.decode()


@pytest.fixture(scope="module")
def hostile(server):
    """A pipeline whose record, column, value and dead letter all hold escape sequences."""
    name = unique()
    server.calve("pipeline", "create", name)
    row = json.dumps({"text": HOSTILE * 3000}, ensure_ascii=False)
    server.calve("put", name, input=f"{row}\n{HOSTILE}\n".encode())
    server.calve("flush", name)
    return name


@pytest.mark.parametrize(
    "line",
    [
        "tail {} --from oldest --no-follow",
        "scan lake.streams.{}",
        "dlq show {}",
        f"scan '{HOSTILE}/.parquet'",
        f"'{HOSTILE}'",
    ],
    ids=["tail", "scan", "dlq", "failure", "usage"],
)
def test_control_characters_never_reach_the_terminal(server, hostile, line):
    shown = OnTerminal(server.env(), *shlex.split(line.format(hostile))).finish()
    assert "]52;c;" in shown
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", shown)
    if line.startswith("scan lake"):
        assert json.loads(shown)["text"] == HOSTILE * 3000


def test_data_for_a_pipe_is_not_changed(server, hostile):
    done = server.calve("tail", hostile, "--from", "oldest", "--no-follow", text=False)
    assert "b\x9b2Jc\x7fd".encode() in done.stdout
    assert b"\x1b]52" in done.stdout


def test_long_work_shows_progress_on_a_terminal_and_wipes_it(server, hostile):
    putting = OnTerminal(server.env(), "put", hostile)
    putting.process.stdin.write(b'{"n": 1}\n')
    putting.process.stdin.flush()
    putting.read_until("standard input  9 B")
    assert putting.finish().endswith(f"\r\x1b[KPut 1 record in {hostile}.\n")


def test_json_reports(server, tmp_path):
    name = unique()
    table = f"lake.streams.{name}"
    rows = tmp_path / "rows.jsonl"
    rows.write_text('{"n": 1}\n{"n": 2}\n3\n')
    set_aside = ("--bad-rows", tmp_path / "bad")
    steps = [
        (("pipeline", "create", name), {"table": table}),
        (("put", name, rows), {"records": 3, "malformed": 1}),
        (("flush", name), {"channels": 1}),
        (("dlq", "list", name), {"data": "3"}),
        (("dlq", "replay", name), {"letters": 1, "deliveredRows": 0, "deadLetters": 1}),
        (("sql", f"SELECT sum(n) AS total FROM {table}"), {"total": 3}),
        (("write", table, rows, *set_aside), {"rows": 2, "badRows": 1, "madeTable": False}),
        (("convert", rows, tmp_path / "out.parquet", *set_aside), {"rows": 2, "badRows": 1}),
        (("widen", table, "n"), {"widenedColumns": ["n"]}),
        (("restore", table), {"filesRestored": 0}),
        (("pipeline", "delete", name), {"name": name}),
        (("drop", table), {"dropped": table}),
    ]
    for words, expected in steps:
        done = server.calve(*words, "--json")
        assert expected.items() <= json.loads(done.stdout).items(), words


def test_wait_gives_up_with_the_reason(tmp_path):
    done = run_calve("wait", "--timeout", 0, check=False, cwd=tmp_path)
    assert (done.returncode, "127.0.0.1:9" in done.stderr) == (1, True), done.stderr
