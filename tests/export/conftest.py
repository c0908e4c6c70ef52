import os
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import onetree
from onetree.export.checking import NoRuntime
from onetree.export.checking.databases import postgres_server
from tests.export.servers import mysql_server, spark_session
from tests.samples import loans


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


def _started(server):
    with ExitStack() as stack:
        with _needing_runtime():
            running = stack.enter_context(server)
        yield running


@pytest.fixture(scope="session")
def postgres():
    yield from _started(postgres_server())


@pytest.fixture(scope="session")
def mysql():
    yield from _started(mysql_server())


@pytest.fixture(scope="session")
def spark():
    yield from _started(spark_session())


@pytest.fixture(scope="session")
def distilled():
    X, risk = loans(600)
    X = X.astype({"region": "category"})
    model = HistGradientBoostingClassifier(max_iter=10).fit(X, np.where(risk > 0.5, "bad", "good"))
    return onetree.distill(model, X, max_leaves=12, threshold=0.3, synthetic=0, n_jobs=1), loans(300, seed=1)[0]
