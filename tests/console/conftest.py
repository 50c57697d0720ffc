"""One browser, one server and one signed-in tab serve most tests, since each is slow to start."""

import pytest

from support.browser import Console, chromium
from support.server import Server

CLIPBOARD = ["clipboard-read", "clipboard-write"]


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
    return Console(browser, permissions=CLIPBOARD).open(server.url).sign_in()


@pytest.fixture
def console(shared_console):
    """The root's."""
    yield shared_console
    shared_console.go("/start")  # It does not poll.
    shared_console.check_and_forget()


@pytest.fixture(scope="session")
def spare_console(browser):
    return Console(browser, permissions=CLIPBOARD)


@pytest.fixture
def tab(spare_console):
    """One that is blank, and signed in nowhere."""
    yield spare_console
    try:
        spare_console.check_and_forget()
    finally:
        spare_console.reset()


@pytest.fixture
def own_tab(browser):
    """One for changes that cannot be undone. It trusts any certificate."""
    opened = Console(browser, ignore_https_errors=True)
    with opened.context:
        yield opened
        opened.check_and_forget()
