"""With every pair of options, the commands do to a file what the library does to its rows."""

import io
import json
from itertools import cycle
from pathlib import Path

import pandas as pd
import pytest
import skops.io

import onetree
from tests.pairs import MIXES, NEW, X, boosting, same

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::onetree.DataWarning")]


def flags(options):
    for name, value in options.items():
        if name == "start":
            value.save("start.json")
            value = "start.json"
        for text in [f"{key}={own}" for key, own in value.items()] if isinstance(value, dict) else [value]:
            yield f"--{name.replace('_', '-')}={text}"


BY_TURNS = [pytest.param(*mix.values, suffix, id=mix.id) for mix, suffix in zip(MIXES, cycle(["csv", "parquet"]))]


@pytest.mark.parametrize(("model", "options", "suffix"), BY_TURNS)
def test_the_commands_match_the_library(run, model, options, suffix):
    def output(*arguments):
        done = run(*arguments)
        assert done.code == 0, done.err
        return done.out

    model, old, new = boosting(model), f"old.{suffix}", f"new.{suffix}"
    skops.io.dump(model, "model.skops")
    for path, rows in (old, X), (new, NEW):
        getattr(rows, f"to_{suffix}")(path, index=False)
    wanted = onetree.distill(model, getattr(pd, f"read_{suffix}")(old), **options)
    output("distill", "model.skops", old, "--out", "made", *flags(options))
    same(onetree.load("made/tree.json").predict(NEW), wanted.predict(NEW))

    fallback = ["--fallback", "model.skops"] * wanted.can_defer
    answers = pd.read_csv(io.StringIO(output("predict", "made", new, "--leaf", "--reasons", 1, *fallback)))
    same(answers.prediction, wanted.predict(NEW, **{"fallback": model} if fallback else {}))
    output("audit", "made", "model.skops", new, "--out", "audit.json")
    fidelity = onetree.audit(wanted, model, NEW, n_jobs=1).fidelity
    assert json.loads(Path("audit.json").read_text())["fidelity"] == pytest.approx(fidelity)
    output("export", "made", "--out", "tree.txt")
    output("refit", "tree.txt", "model.skops", old, "--out", "again", "--n-jobs", 1)
    same(onetree.load("again/tree.json").apply(NEW), wanted.apply(NEW))
