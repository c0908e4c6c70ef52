"""Calls from many threads, and after a fork, give what one call gives."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import onetree


@cache
def inputs():
    X = np.random.default_rng(0).normal(size=(40_000, 4))
    return RandomForestClassifier(5, max_depth=5, random_state=0).fit(X[:500], X[:500, 0] > X[:500, 1] ** 2), X


def job(_=None):
    model, X = inputs()
    tree = onetree.distill(model, X[:1000], max_leaves=6, synthetic=2000, n_jobs=2)
    return tree.to_json(), tree.predict(X).tobytes(), onetree.audit(tree, model, X[-2000:]).to_dict()


def test_many_threads():
    expected = job()
    with ThreadPoolExecutor(6) as pool:
        assert all(found == expected for found in pool.map(job, range(6)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork_while_another_thread_is_asking_a_model():
    expected, (model, X) = job(), inputs()
    tree, asking, forked = onetree.distill(model, X[:500], synthetic=0), threading.Event(), threading.Event()

    def slow(rows):
        asking.set()
        forked.wait(120)
        return model.predict(rows)

    other = threading.Thread(target=onetree.audit, args=(tree, slow, X[:100]))
    other.start()
    try:
        assert asking.wait(60)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            forked.set()
            assert pool.apply_async(job).get(90) == expected
    finally:
        forked.set()
        other.join()
