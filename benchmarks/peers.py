"""Other tree learners on the same rows, each against us at its own size or depth; and our time beside Trustee's."""

import multiprocessing
import warnings

import numpy as np
import pandas as pd

import onetree
from benchmarks.common import geometric_mean, markdown, timed
from benchmarks.fidelity import cases

CAP = 40  # seconds for one peer on one table
CONTREE_SECONDS = 15  # it returns its best tree so far


class Expert:
    """Trustee wants a table of numbers, and a model that takes it."""

    def __init__(self, case):
        self.model, self.dtypes = case.model, case.X.dtypes

    @staticmethod
    def numbers(X):
        return X.apply(lambda values: values.cat.codes if values.dtype == "category" else values)

    def predict(self, Z):
        columns = {
            name: pd.Categorical.from_codes(Z[name].astype(int), dtype=dtype)
            if dtype == "category"
            else Z[name].to_numpy()
            for name, dtype in self.dtypes.items()
        }
        return self.model.predict(pd.DataFrame(columns))


def fit_trustee(case, **options):
    from trustee import ClassificationTrustee, RegressionTrustee

    np.random.seed(0)
    trustee = (RegressionTrustee if case.is_regression else ClassificationTrustee)(Expert(case))
    # By default it draws 2,000 rows from 70% of the table, and fails if there are fewer.
    trustee.fit(Expert.numbers(case.X), case.answers, num_samples=min(2000, int(0.7 * len(case.X))), **options)
    return trustee


def trustee(case):
    return fit_trustee(case, max_leaf_nodes=16).explain()[0].predict(Expert.numbers(case.X_new).to_numpy())


def encoded(case):
    """One-hot rows with missing numbers filled in, as these learners take none; and classes without gaps."""
    X, X_new = (case.encoder.transform(rows) for rows in (case.X, case.X_new))
    X, X_new = (np.where(np.isnan(rows), np.nanmedian(X, axis=0), rows) for rows in (X, X_new))
    return X, X_new, *np.unique(case.answers, return_inverse=True)


def tao(case):
    from imodels import TaoTreeClassifier

    X, X_new, classes, y = encoded(case)
    model = TaoTreeClassifier(n_iters=5, model_args={"max_leaf_nodes": 16, "random_state": 0}).fit(X, y)
    return classes[model.predict(X_new).astype(int)]


def licketysplit(case):
    from licketysplit import LicketySPLITClassifier, ThresholdGuessBinarizer

    X, X_new, classes, y = encoded(case)
    binarizer = ThresholdGuessBinarizer(n_estimators=40, max_depth=3, random_state=0, column_elimination=False).fit(
        X, y
    )
    model = LicketySPLITClassifier(lambda_leaf=1e-4, depth_budget=4).fit(binarizer.transform(X), y)
    return classes[model.predict(binarizer.transform(X_new))]


def contree(case):
    from pycontree import ConTree

    X, X_new, classes, y = encoded(case)
    return classes[ConTree(max_depth=3, time_limit=CONTREE_SECONDS).fit(X, y).predict(X_new)]


def trustee_default(case):
    fit_trustee(case)


PEERS = {
    "Trustee, 16 leaves": (trustee, {"max_leaves": 16}, True),
    "imodels TAO, 16 leaves, 5 rounds": (tao, {"max_leaves": 16}, False),
    "LicketySPLIT, depth 4": (licketysplit, {"max_depth": 4}, False),
    "ConTree, depth 3": (contree, {"max_depth": 3}, False),
}


def timed_peer(peer, case):
    import imodels  # noqa: F401  imports are not timed
    import trustee  # noqa: F401

    warnings.simplefilter("ignore")
    return timed(lambda: peer(case))


class Runner:
    """Runs peers in another process, which is ended when one passes the cap."""

    def __init__(self, cap=CAP):
        self.cap, self.pool = cap, multiprocessing.get_context("spawn").Pool(1)

    def __call__(self, peer, case):
        try:
            return self.pool.apply_async(timed_peer, (peer, case)).get(self.cap)
        except multiprocessing.TimeoutError:
            self.pool.terminate()
            self.__init__(self.cap)
            return None, self.cap


def run(data, out, quick):
    runner, lines = Runner(), []
    for name, (peer, limits, does_regression) in PEERS.items():
        found = []
        for case in cases(data, quick, ["xgboost"]):
            if does_regression or not case.is_regression:
                answers, seconds = runner(peer, case)
                if answers is not None:
                    found.append((case.score(answers), *case.ours(**limits), seconds))
        theirs, ours, our_seconds, seconds = np.array(found).T
        means = [f"{geometric_mean(part):.2%}" for part in (theirs, ours)]
        times = [f"{geometric_mean(part):.1f}" for part in (seconds, our_seconds)]
        lines.append([name, len(found), *means, f"{np.sum(ours < theirs)} of {len(found)}", *times])
    header = ["Peer", "Tables", "Its infidelity", "Ours", "We lead on", "Its seconds", "Ours"]

    ratios = {}
    for case in cases(data, quick):
        ratios[case.name] = runner(trustee_default, case)[1] / timed(lambda c=case: onetree.distill(c.model, c.X))[1]
    runner.pool.terminate()
    slowest = min(ratios, key=ratios.get)
    speed = [
        ["Geometric mean", f"{geometric_mean(ratios.values()):.1f}x"],
        [f"Worst case ({slowest})", f"{ratios[slowest]:.1f}x"],
    ]
    title = "Default `distill` is faster than Trustee by"
    return f"{markdown(header, lines)}\n\n{markdown([title, 'Measured'], speed)}"
