"""Linear leaves on the regression tables: beside CART, beside CLARITree, and their time beside constant leaves."""

from importlib.util import find_spec

import numpy as np
from sklearn.preprocessing import StandardScaler

import onetree
from benchmarks.common import catalogue, geometric_mean, markdown, table_names, timed
from benchmarks.fidelity import load_case
from benchmarks.peers import Runner

CAP = 100  # seconds for CLARITree on one table


def claritree(case):
    """Its answers at depth 3, with every column in each leaf. It takes no missing values."""
    from clari_tree import CLARITree

    X, X_new = (case.encoder.transform(rows) for rows in (case.X, case.X_new))
    X, X_new = (np.where(np.isnan(rows), np.nanmedian(X, axis=0), rows) for rows in (X, X_new))
    # Columns of 0 and 1 would be left out of its formulas, and standardised ones are not.
    X, X_new = map(StandardScaler().fit(X).transform, (X, X_new))
    model = CLARITree(depth=3, lambda_=0.0, kappa=0.001, n_thresholds=20, verbose=False)
    model.fit(X, case.answers.astype(float))
    return np.asarray(model.predict(X_new))


def ours(case, leaves, terms):
    """The infidelity, the tree's terms in all, and the seconds."""
    options = {"max_leaves": leaves, "leaf_model": "linear", "leaf_terms": terms, "holdout": 0}
    tree, seconds = timed(lambda: onetree.distill(case.model, case.X, **options))
    return case.score(tree.predict(case.X_new)), tree.n_terms, seconds


def beside_cart(cases):
    figures = {}
    for case in cases:
        cart = case.cart(case.X, case.answers, max_leaf_nodes=32)
        constant, constant_seconds = case.ours(max_leaves=32)
        large, _, seconds = ours(case, 32, 3)
        small, terms, _ = ours(case, 8, 3)
        equal = case.cart(case.X, case.answers, max_leaf_nodes=terms + 1)
        figures[case.name] = constant / cart, large / cart, small / equal, seconds / constant_seconds
    figures["**Geometric mean**"] = [geometric_mean(column) for column in zip(*figures.values(), strict=True)]
    header = [
        "Share of CART's infidelity",
        "32 constant leaves",
        "32 linear leaves",
        "8 linear leaves, at equal terms",
        "Time of linear over constant leaves",
    ]
    lines = [[name, *(f"{value:.3f}" for value in values)] for name, values in figures.items()]
    return markdown(header, lines)


def beside_claritree(cases):
    if find_spec("clari_tree") is None:
        return "CLARITree was not run. Install Eigen 3 (Debian's libeigen3-dev), then `pip install claritree`."
    lines, runner = [], Runner(CAP)
    for case in cases:
        cart = case.cart(case.X, case.answers, max_leaf_nodes=32)
        (answers, their_seconds), (own, _, seconds) = runner(claritree, case), ours(case, 8, 6)
        theirs = "stopped" if answers is None else f"{case.score(answers) / cart:.2f}"
        lines.append([case.name, theirs, f"{own / cart:.2f}", f"{their_seconds:.0f}", f"{seconds:.1f}"])
    runner.pool.terminate()
    header = ["8 leaves, over CART's 32", "CLARITree, all columns", "onetree, six terms", "Its seconds", "Ours"]
    return markdown(header, lines)


def run(data, out, quick):
    names = [name for name in table_names(data) if catalogue(data)[name]["task"] == "regression"]
    cases = [load_case(data, name, "xgboost") for name in names]
    for options in {}, {"leaf_model": "linear"}:  # compiling is not timed
        onetree.distill(cases[0].model, cases[0].X[:2000], max_leaves=4, **options)
    return beside_cart(cases) + "\n\n" + beside_claritree(cases[:1] if quick else cases)
