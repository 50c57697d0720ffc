"""One browser, one server and one signed-in tab serve most tests, since each is slow to start."""

import pytest

from support.browser import Console, chromium
from support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def shared_console(browser, server):
    return Console(browser, server.url, permissions=["clipboard-read", "clipboard-write"]).sign_in()


@pytest.fixture
def console(shared_console):
    """The root's."""
    yield shared_console
    shared_console.go("/start")  # It does not poll.
    shared_console.check_and_forget()


@pytest.fixture
def open_console(browser):
    """Opens tabs of the test's own, which are not signed in."""
    opened = []

    def open_one(origin, **options):
        opened.append(Console(browser, origin, **options))
        return opened[-1]

    yield open_one
    for each in opened:
        try:
            each.check_and_forget()
        finally:
            each.context.close()
