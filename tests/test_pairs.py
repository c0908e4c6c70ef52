"""Each pair of options gives a tree that saves, exports, reports and refits, or is refused with the reason."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import onetree
from tests.pairs import MIXES, NEW, PAIRS, QUICK, REFUSED, X, boosting, probabilities, same

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::onetree.DataWarning")]


@pytest.mark.parametrize(("model", "names", "options"), PAIRS)
def test_a_pair_works_everywhere_or_is_refused(model, names, options, tmp_path):
    options = QUICK | options
    if names in REFUSED:
        with pytest.raises(onetree.OneTreeError):
            onetree.distill(model, X, **options)
        return
    tree = onetree.distill(model, X, **options)
    wanted = tree.predict(NEW)
    tree.save(tmp_path / "tree.json")
    loaded = onetree.load(tmp_path / "tree.json")
    assert str(loaded) == str(tree) and str(loaded.audit) == str(tree.audit)
    same(loaded.predict(NEW), wanted)
    same(onetree.from_text(tree.export("text"), X).predict(NEW), wanted)
    module = {}
    exec(tree.export("python"), module)
    same([module["predict"](row) for row in NEW.to_dict("records")], wanted)
    with closing(sqlite3.connect(":memory:")) as database:
        NEW.to_sql("data", database)
        same([row[0] for row in database.execute(tree.export("sql", dialect="sqlite"))], wanted)
    assert "<svg" in onetree.make_report(loaded, model, NEW).html
    assert onetree.refit(loaded, model, X, n_jobs=1).n_leaves == tree.n_leaves


@pytest.mark.parametrize(("model", "options"), MIXES)
def test_a_dask_frame_gives_the_tree_of_its_rows(model, options):
    dd = pytest.importorskip("dask.dataframe")
    rows, new = dd.from_pandas(X, npartitions=3), dd.from_pandas(NEW, npartitions=2)
    tree = onetree.distill(model, rows, **options)
    if "sample_weight" in options:  # a streamed column of weights is kept from a model that does without it
        wanted = onetree.distill(model, X.drop(columns="weight"), **options | {"sample_weight": X.weight})
    else:
        wanted = onetree.distill(model, X, **options)
    same(tree.predict(NEW), wanted.predict(NEW))
    same(tree.predict(new).compute(), wanted.predict(NEW))
    if tree.can_defer:
        same(tree.predict(new, fallback=model).compute(), wanted.predict(NEW, fallback=model))
    audits = (onetree.audit(tree, model, own, n_jobs=1) for own in (new, NEW))
    assert next(audits).fidelity == pytest.approx(next(audits).fidelity)


@pytest.mark.parametrize(("model", "options"), MIXES)
@pytest.mark.parametrize("has_teacher", [True, False])
def test_an_estimator_gives_the_tree_of_distill(model, options, has_teacher):
    is_classifier = model is probabilities
    y = model(X).argmax(axis=1) if is_classifier else model(X)
    kind = onetree.OneTreeClassifier if is_classifier else onetree.OneTreeRegressor
    teacher = boosting(model) if has_teacher else None
    if not has_teacher:
        options = {name: value for name, value in options.items() if name != "synthetic"}
    estimator = clone(kind(teacher and FrozenEstimator(teacher), holdout=0.15 * has_teacher, **options))
    try:
        estimator.fit(X, y)
    except onetree.OneTreeError as error:
        assert not has_teacher and "teacher" in str(error)
        return
    tree = onetree.distill(teacher, X, **options) if has_teacher else estimator.tree_
    wanted = tree.predict(NEW, fallback=teacher) if tree.can_defer else tree.predict(NEW)
    names = {name: label for label, name in options.get("class_names", {}).items()}
    same(pickle.loads(pickle.dumps(estimator)).predict(NEW), [names.get(answer, answer) for answer in wanted])
    if is_classifier:
        assert np.allclose(estimator.predict_proba(NEW).sum(axis=1), 1)
