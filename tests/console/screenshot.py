"""Remakes docs/console.png from the demo, which it watches until the live charts are full.

Run it with `PYTHONPATH=tests python tests/console/screenshot.py`. It takes about four minutes.
"""

import re
import subprocess
from itertools import takewhile

from support.browser import Console, chromium
from support.paths import ROOT
from support.server import run_calve

WATCHED_MS = 200_000
SIZE = {"width": 1360, "height": 820}


def main():
    command = [ROOT / "scripts/demo", "--keep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            exports = run_calve("env", "--data", re.search(r"--data (\S+)\)", output)[1]).stdout
            env = dict(re.findall(r"(\w+)='(.*)'", exports))
            with chromium() as browser:
                console = Console(browser, viewport=SIZE).open(env["AWS_ENDPOINT_URL"])
                console.sign_in((env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"]))
                console.page.mouse.move(0, 0)
                console.page.wait_for_timeout(WATCHED_MS)
                console.page.screenshot(path=ROOT / "docs/console.png")
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
