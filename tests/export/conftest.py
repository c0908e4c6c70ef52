import os
from contextlib import ExitStack, contextmanager

import pytest

from onetree.export.checking import NoRuntime
from onetree.export.checking.databases import postgres_server


@contextmanager
def _needing_runtime():
    try:
        yield
    except NoRuntime as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def runtime():
    """A block in which a missing runtime skips the test, or fails it in CI."""
    return _needing_runtime


@pytest.fixture(scope="session")
def postgres():
    with ExitStack() as stack:
        with _needing_runtime():
            server = stack.enter_context(postgres_server())
        yield server
