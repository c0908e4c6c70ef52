"""On a real cluster of separate processes, results equal those of one machine."""

import os
import socket
import sys
from pathlib import Path

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import onetree
from onetree import ModelError, OneTreeError
from onetree.cli import main
from onetree.data import cluster as clusters
from onetree.teachers import save_model


@pytest.fixture(scope="module")
def cluster():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import the tests
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


class Watched:
    """A model that logs where it is unpickled and asked, and can end one worker midway."""

    def __init__(self, model, log, ends_worker=False):
        self.inner, self.log, self.ends_worker, self.home, self.calls = model, str(log), ends_worker, os.getpid(), 0
        self.classes_, self.feature_names_in_ = model.classes_, model.feature_names_in_

    def __setstate__(self, state):
        self.__dict__.update(state, calls=0)
        self.write("arrived", 1)

    def write(self, event, count):
        if os.getpid() != self.home:
            with open(self.log, "a") as file:
                file.write(f"{event},{os.getpid()},{count}\n")

    def predict_proba(self, X):
        return self.inner.predict_proba(X)

    def predict(self, X):
        self.write("asked", len(X))
        self.calls += 1
        if self.ends_worker and self.calls == 3 and os.getpid() != self.home:
            try:
                Path(f"{self.log}.ended").touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return self.inner.predict(X)

    def events(self, event):
        return pd.read_csv(self.log, names=["event", "worker", "count"]).query("event == @event")


def test_distill_labels_on_the_workers_and_sends_the_model_once(client, large, small_limits, tmp_path):
    model = Watched(large.model, tmp_path / "log")
    options = {"max_leaves": 8, "synthetic": 9000, "threshold": float(large.table.score.iloc[-300])}
    expected = onetree.distill(model, large.parts, future=(large.parts, "y"), **options)
    assert not (tmp_path / "log").exists()
    frame = dd.read_parquet(large.parts)
    tree = onetree.distill(model, frame, future=(frame, "y"), **options)
    assert (str(tree), tree.audit) == (str(expected), expected.audit)
    assert model.events("arrived").worker.value_counts().tolist() == [1, 1]
    assert not any("onetree" in str(names) for names in client.run(lambda dask_worker: [*dask_worker.plugins]).values())


def test_workers_label_real_and_synthetic_rows(client, large, tmp_path):
    model = Watched(large.model, tmp_path / "log")
    onetree.distill(model, dd.from_pandas(large.table[::10], 3), max_leaves=None, synthetic=9000, holdout=0)
    assert model.events("asked")["count"].sum() >= 2000 + 9000


def test_predict(client, large):
    found = onetree.predict(large.tree, dd.read_parquet(large.parts), keep=["id"], reasons=1).compute()
    expected = onetree.predict(large.tree, large.table, keep=["id"], reasons=1)
    assert found.to_numpy().tolist() == expected.to_numpy().tolist()


def test_the_commands_take_a_scheduler(cluster, large, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(large.model, "model.skops")

    def run(*line):
        with pytest.raises(SystemExit, match="^0$"):
            main([str(word) for word in line])
        return capsys.readouterr().out

    for line in (
        ("distill", "model.skops", large.parts, "--max-leaves", 4, "--synthetic", 2000, "--out", "t", "--force"),
        ("audit", "t", "model.skops", large.parts, "--json"),
        ("predict", "t", large.parts, "--keep", "id"),
    ):
        tasks = cluster.scheduler.n_tasks
        assert run(*line) == run(*line, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > tasks


def test_a_model_that_fails_on_a_worker_is_named(client, large):
    home = os.getpid()

    def model(X):
        return np.full(len(X), "no") if os.getpid() == home else 1 / 0

    with pytest.raises(ModelError, match="division by zero"):
        onetree.audit(large.tree, model, dd.read_parquet(large.parts))


@pytest.mark.parametrize("is_frame", [True, False])
def test_the_audit_is_the_same_when_a_worker_ends_midway(client, large, tmp_path, is_frame):
    options = {"y": "y", "by": "region", "sample_weight": "debt ratio"}
    model = Watched(large.model, tmp_path / "log", ends_worker=True)
    with onetree.on_cluster(client):
        found = onetree.audit(large.tree, model, dd.read_parquet(large.parts) if is_frame else large.parts, **options)
    assert (tmp_path / "log.ended").exists() and model.events("arrived").worker.is_unique
    assert found == onetree.audit(large.tree, large.model, large.table, **options)


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound, so that the port is nobody else's, but not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(OneTreeError, match="No Dask scheduler answers"), onetree.on_cluster(address):
            pass
