"""libcalve, installed and used as a device's maker would."""

import os
import re
import subprocess

import pytest

from support.faulty_proxy import FaultyProxy, is_commit
from support.iceberg import Warehouse
from support.paths import BUILD, ROOT


def output_of(*command, env=None):
    return subprocess.check_output(command, text=True, env=os.environ | (env or {}))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", prefix, "--component", "library")
    (path,) = prefix.rglob("libcalve.so")
    return path


def compiled(library, source):
    cache = (BUILD / "CMakeCache.txt").read_text()
    compiler = re.search(r"^CMAKE_C_COMPILER:\w+=(.*)", cache, re.MULTILINE)[1]
    sanitizers = re.search(r"^CALVE_SANITIZE:\w+=(.*)", cache, re.MULTILINE)[1]
    env = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "--libs", "calve", env=env).split()
    flags += ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    flags += [f"-Wl,-rpath,{library.parent}", *([f"-fsanitize={sanitizers}"] * bool(sanitizers))]
    program = library.parent / source.stem
    output_of(compiler, source, *flags, "-o", program)
    return program


@pytest.fixture(scope="module")
def example(library):
    return compiled(library, ROOT / "examples/readings.c")


def test_it_exports_its_header_and_holds_no_server(library):
    declared = re.findall(r"CALVE_API [^(]*(calve_\w+)\(", (ROOT / "include/calve.h").read_text())
    exported = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    assert sorted(exported.split()) == sorted(declared)
    assert not re.search(r"sqlite|libpq|libuv|nghttp2|llhttp", output_of("readelf", "-d", library))
    assert not re.search(r" (meta_|sqlite3_|uv_|llhttp_)", output_of("nm", library))


def readings(lake):
    table = lake.pyiceberg().load_table("plant.readings")
    return sorted((row["temp"], row["ok"]) for row in table.scan().to_arrow().to_pylist())


def test_the_example(server, example):
    lake = Warehouse(server)
    (skipped,) = output_of(example, lake.arn, "plant.readings", env=server.env()).splitlines()
    assert re.fullmatch(r'Skipped \{"ts": "just now".*\}: ts: .+', skipped)
    assert readings(lake) == [(20, None), (20.5, True)]


def test_committing_again_after_a_lost_answer_doubles_nothing(server, example):
    lake = Warehouse(server)
    faults = []

    def lose_the_first_answer(method, path):
        if is_commit(method, path) and not faults:
            faults.append("drop after")
        elif len(faults) == 1:
            faults.append("403")  # So that the library cannot find out what happened.
        else:
            return None
        return faults[-1]

    with FaultyProxy(server, lose_the_first_answer) as proxy:
        output_of(
            example, lake.arn, "plant.readings", env=server.env() | {"AWS_ENDPOINT_URL": proxy.url}
        )
    assert len(faults) == 2
    assert readings(lake) == [(20, None), (20.5, True)]


def test_a_lost_answer_whose_snapshot_has_expired_doubles_nothing(server, example):
    lake = Warehouse(server)
    faults = []

    def expire_the_unanswered(method, path):
        if is_commit(method, path) and not faults:
            faults.append("drop after")
        elif len(faults) == 1:
            table = lake.pyiceberg().load_table("plant.readings")
            unanswered = table.current_snapshot().snapshot_id
            table.append(table.scan().to_arrow().slice(0, 0))
            table.maintenance.expire_snapshots().by_id(unanswered).commit()
            faults.append("403")
        else:
            return None
        return faults[-1]

    with FaultyProxy(server, expire_the_unanswered) as proxy:
        env = os.environ | server.env() | {"AWS_ENDPOINT_URL": proxy.url}
        command = [example, lake.arn, "plant.readings"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    stored = lake.pyiceberg().load_table("plant.readings").scan().to_arrow()
    assert stored["temp"].to_pylist() == [20]
    assert "has expired" in done.stderr


WRITES_TOO_MUCH = r"""
#include <calve.h>
#include <stdio.h>
#include <string.h>

static char many[20 << 20];

int main(int argc, char **argv) {
    const char *options[] = {"table-bucket-arn", argv[argc - 1], NULL};
    const char *row = "{\"temp\": 1, \"ok\": true}\n";
    size_t size = 0;
    for (; size + strlen(row) <= sizeof many; size += strlen(row))
        memcpy(many + size, row, strlen(row));

    calve_table *table;
    printf("%d", calve_open("plant.readings", options, &table));
    printf(" %d", calve_write(table, row, strlen(row)));
    printf(" %d", calve_write(table, many, size));
    printf(" %d", calve_write(table, row, strlen(row)));
    printf(" %d", calve_commit(table));
    calve_close(table);
}
"""


def test_a_write_that_fails_holds_none_of_its_rows(server, library, tmp_path):
    lake = Warehouse(server)
    source = tmp_path / "too_much.c"
    source.write_text(WRITES_TOO_MUCH)
    env = server.env() | {"TMPDIR": str(tmp_path / "missing")}
    statuses = output_of(compiled(library, source), lake.arn, env=env)
    assert readings(lake) == [(1, True)] * 2
    assert statuses == "0 0 7 0 0"


def test_a_failure_says_why(server, example):
    env = os.environ | server.env()
    done = subprocess.run([example, "lake", "a.b"], env=env, capture_output=True, check=False)
    assert (done.returncode, b"arn:aws:s3tables:" in done.stderr) == (1, True)
