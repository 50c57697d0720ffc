import pytest

from support.interop import start_spark


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One session for the whole run. See support.interop.attach."""
    session = start_spark(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()
