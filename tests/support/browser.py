"""The console in Chromium, watched for anything that it must never do."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.server import KEY_ID, SECRET

# Chromium finds this name at the loopback address, but a page from it is not a secure context.
PLAIN_HOST = "calve.test"
# If it were ever taken for markup, it would add an element and make a request.
MARKUP = "<img src=x onerror=alert(1)></script><b>&amp;"
TIMEOUT_MS = 60_000
WIDE = {"width": 1360, "height": 900}
NARROW = {"width": 380, "height": 800}

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium():
    """The system's own, or that of $CALVE_CHROMIUM. It can resolve no other name than the two."""
    program = shutil.which(os.environ.get("CALVE_CHROMIUM", "chromium"))
    assert program, "Chromium is missing; `scripts/test console` installs it"
    rules = f"MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--no-proxy-server",
        f"--host-resolver-rules={rules}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


class Console:
    """One tab, in a profile of its own."""

    def __init__(self, browser, **options):
        self.origin = None
        self.context = browser.new_context(**{"viewport": WIDE} | options)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        self.requests = []
        self.faults = []
        self.page.on("request", lambda request: self.requests.append(request))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._note_message)

    def open(self, origin):
        self.origin = origin
        self.page.goto(f"{origin}/_calve/")
        return self

    def reset(self):
        """Makes the tab as good as new, which is far quicker than opening another."""
        self.page.evaluate("sessionStorage.clear(); localStorage.clear()")
        self.page.goto("about:blank")
        self.page.set_viewport_size(WIDE)
        self.page.emulate_media(color_scheme="light")
        self.requests.clear()

    def _note_message(self, message):
        """Chromium reports each violation of the policy so, and each refused request too."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def sign_in(self, keys=(KEY_ID, SECRET)):
        self.field("Access key ID").fill(keys[0])
        self.field("Secret access key").fill(keys[1])
        self.button("Sign in").click()
        expect(self.page.get_by_role("navigation", name="Main")).to_be_visible()
        return self

    def go(self, address):
        """Opens a page afresh, even the one that is shown."""
        self.page.evaluate(
            """address => {
                history.pushState(null, "", `#${address}`);
                dispatchEvent(new Event("hashchange"));
            }""",
            address,
        )

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def figure(self, label):
        return self.page.get_by_role("group", name=label, exact=True).locator("strong")

    def cells(self, label):
        """The text of a table's body, once it is there."""
        rows = self.page.get_by_role("group", name=label, exact=True).locator("tbody tr")
        expect(rows.first).to_be_visible()
        return rows.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")

    def says(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def settle(self):
        expect(self.page.locator(".loading, [aria-busy]")).to_have_count(0)

    def check_and_forget(self):
        """Fails on a script's error, a violation of the policy, or a request that went astray."""
        faults, requests = self.faults[:], self.requests[:]
        self.faults.clear()
        self.requests.clear()
        assert faults == []
        assert self.page.locator("main img[src='x']").count() == 0
        for request in requests:
            assert request.url.startswith(f"{self.origin}/")
            assert SECRET not in f"{request.url} {request.headers} {request.post_data}"
