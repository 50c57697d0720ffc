"""Runs the examples of a page of the manual, as a reader who pasted them into one shell would.

The blocks marked sh, python and sql (for DuckDB's shell) run in order, and each must succeed. Each
line of a text block must be in the output of the block before it. A block that cannot run here has
`<!-- not run: WHY -->` on the line above.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from support.cluster import free_port
from support.paths import ROOT, TOOLS
from support.server import KEY_ID, SECRET

USUAL_ADDRESS = "127.0.0.1:4566"
DUCKDB_SETUP = "SET autoinstall_known_extensions = false; " + "".join(
    f"LOAD '{TOOLS}/duckdb/{name}.duckdb_extension'; " for name in ("httpfs", "avro", "iceberg")
)
AS_SHELL = {
    "sh": "{}",
    "python": "python - <<'BLOCK'\n{}BLOCK\n",
    "sql": f"{TOOLS}/duckdb/duckdb -no-init -bail <<'BLOCK'\n{DUCKDB_SETUP}\n{{}}BLOCK\n",
}


@dataclass
class Block:
    language: str
    text: str


def blocks(page):
    pattern = r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$"
    found = re.findall(pattern, (ROOT / page).read_text(), re.MULTILINE)
    return [Block(language, text) for is_left_out, language, text in found if not is_left_out]


def engine_settings(first_key, server, warehouse, keys=(KEY_ID, SECRET)):
    """The properties that the guide gives an engine, with this server's address and keys."""
    [text] = [
        each.text for each in blocks("docs/guides/engines.md") if each.text.startswith(first_key)
    ]
    text = text.replace(f"http://{USUAL_ADDRESS}", server.url)
    text = text.replace("warehouse=lake", f"warehouse={warehouse}")
    text = text.replace("SECRET", keys[1]).replace("KEY_ID", keys[0])
    return dict(line.split("=", 1) for line in text.splitlines())


def shell_script(page_blocks, address):
    lines = ["set -eo pipefail", "trap 'kill $(jobs -p) || true; wait' EXIT"]
    for number, block in enumerate(page_blocks):
        if block.language in AS_SHELL:
            commands = AS_SHELL[block.language].format(block.text.replace(USUAL_ADDRESS, address))
            lines.append(f"{{\n{commands}}} >.output{number} 2>&1")
    return "\n".join(lines)


def reader_environment(programs, address):
    """No endpoint is set, so a proxy that nobody serves keeps a client without one from AWS."""
    env = {name: value for name, value in os.environ.items() if name != "AWS_ENDPOINT_URL"}
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), env["PATH"]])
    return env | {"PATH": path, "CALVE_LISTEN": address, "https_proxy": "http://127.0.0.1:9"}


def spaced_alike(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def run_page(page, folder, programs, env=None, until=None, **options):
    """Runs in `folder`, with the `calve` that is in the folder `programs`.

    It stops short of the first block that holds the text `until`.
    """
    page_blocks = list(takewhile(lambda block: not until or until not in block.text, blocks(page)))
    address = f"127.0.0.1:{free_port()}"
    shell = subprocess.Popen(
        ["bash", "-c", shell_script(page_blocks, address)],
        cwd=folder,
        env=reader_environment(programs, address) | (env or {}),
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )
    try:
        code = shell.wait(240)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    outputs = {int(path.name[7:]): path.read_text() for path in folder.glob(".output*")}
    assert outputs, f"{page} has nothing to run"
    assert code == 0, f"{page_blocks[max(outputs)].text}\n{outputs[max(outputs)]}"
    for number, block in enumerate(page_blocks):
        if block.language == "text":
            shown = outputs[number - 1]
            assert set(spaced_alike(block.text)) <= set(spaced_alike(shown)), shown
