"""Assertions about AWS errors."""

from contextlib import contextmanager

import pytest
from botocore.exceptions import ClientError


@contextmanager
def refused(code, message="", status=None):
    """Expects an AWS error with this code, whose message contains `message`."""
    with pytest.raises(ClientError) as caught:
        yield caught
    response = caught.value.response
    assert response["Error"]["Code"] == code, response["Error"]
    assert message in (response["Error"].get("Message") or ""), response["Error"]
    assert status is None or status == response["ResponseMetadata"]["HTTPStatusCode"]
