"""Does the default audit tell the fidelity on new rows, whether or not the model was trained on X?"""

from pathlib import Path

import numpy as np

import onetree
from benchmarks.common import catalogue, load_table, markdown, table_names, train_teacher
from onetree.evaluation import audit_rows
from onetree.teachers import make_teacher

TARGET_POINTS = 2.5
DRAWS = 10


def given_training_rows(model, X, X_new):
    """The default audit, and the fidelity on new rows by a plain count."""
    tree = onetree.distill(model, X)
    return tree.audit, float(np.mean(tree.predict(X_new) == model.predict(X_new)))


def given_new_rows(model, X_new, draws):
    """Audits of holdouts that are new to the model, and the truth: the fidelity on all rows they are drawn from."""
    half = len(X_new) // 2
    tree, pool = onetree.distill(model, X_new.iloc[:half], holdout=0), X_new.iloc[half:]
    teacher, rng = make_teacher(model, X_new), np.random.default_rng(0)
    holdouts = (pool.iloc[rng.integers(len(pool), size=int(0.15 * len(X_new)))] for _ in range(draws))
    audits = [audit_rows(tree, teacher, rows, source="holdout") for rows in holdouts]
    return audits, float(np.mean(tree.predict(pool) == model.predict(pool)))


def covers(audit, truth):
    return audit.interval[0] <= truth <= audit.interval[1]


def run(data: Path, out: Path, quick: bool) -> str:
    names = [name for name in table_names(data) if catalogue(data)[name]["task"] != "regression"]
    lines, gaps, covered, misled = [], {"forest": [], "xgboost": []}, [], []
    for name in ["titanic", "wine_quality"] if quick else names:
        X, y, X_new, _ = load_table(data, name).split()
        for kind in gaps:
            model = train_teacher(kind, X, y, is_regression=False)
            audit, truth = given_training_rows(model, X, X_new)
            gaps[kind].append((100 * abs(audit.fidelity - truth), 100 * abs(audit.plain.fidelity - truth)))
            audits, pooled = given_new_rows(model, X_new, 3 if quick else DRAWS)
            covered += [covers(each, pooled) for each in audits]
            misled += [each.estimated for each in audits]
            figures = (f"{share:.1%}" for share in (audit.plain.fidelity, audit.blended.fidelity, truth))
            leads = "blended" if audit.estimated else "plain"
            lines.append([name, kind, *figures, leads, f"{sum(covered[-len(audits) :])} of {len(audits)}"])
    summary = [
        [f"Given training rows, {kind}: mean gap to new rows", f"at most {TARGET_POINTS} points"]
        + ["{:.1f} points (plain holdout: {:.1f})".format(*np.mean(pairs, axis=0))]
        for kind, pairs in gaps.items()
    ]
    summary.append(["Given new rows: the interval covers", "95%", f"{np.mean(covered):.1%} of {len(covered)} holdouts"])
    summary.append(["Given new rows: the blended figure leads", "rarely", f"{sum(misled)} of {len(misled)}"])
    header = ["Table", "Teacher", "Plain holdout", "Blended", "New rows", "Headline", "Covered, given new rows"]
    return markdown(["Measure", "Target", "Measured"], summary) + "\n\n" + markdown(header, lines)
