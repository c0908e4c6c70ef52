"""How time and memory grow with ten times the rows, columns and classes."""

import multiprocessing
import threading
import time

import numpy as np
import psutil
from xgboost import XGBClassifier

import onetree
from benchmarks.common import markdown, timed

BASE = {"rows": 20_000, "columns": 10, "classes": 10}
CHANGES = [{}, {"rows": 200_000}, {"rows": 2_000_000}, {"columns": 100}, {"columns": 1000}, {"classes": 100}]


def measure(rows, columns, classes):
    """Seconds and added peak megabytes for the default, then for the plain recipe."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), np.float32)
    y = (X[:5000, :10] @ rng.standard_normal((10, classes))).argmax(axis=1)
    y[:classes] = range(classes)
    model = XGBClassifier(n_estimators=10, max_bin=64).fit(X[:5000], y)
    onetree.distill(model, X[:500], max_leaves=4, synthetic=5000)  # loads the kernels
    process, figures = psutil.Process(), []
    for options in ({}, {"max_leaves": None, "synthetic": 0}):
        sizes, done = [process.memory_info().rss], threading.Event()

        def watch(sizes=sizes, done=done):
            while not done.is_set():
                sizes.append(process.memory_info().rss)
                time.sleep(0.02)

        threading.Thread(target=watch).start()
        seconds = timed(lambda options=options: onetree.distill(model, X, **options))[1]
        done.set()
        figures += f"{seconds:.1f}", f"{(max(sizes) - sizes[0]) / 2**20:,.0f}"
    return figures


def run(data, out, quick):
    lines = []
    for change in CHANGES[:2] if quick else CHANGES:
        shape = list((BASE | change).values())
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            lines.append([*(f"{size:,}" for size in shape), *pool.apply(measure, shape)])
    return markdown(["Rows", "Columns", "Classes", "Default: s", "MB", "Plain recipe: s", "MB"], lines)
