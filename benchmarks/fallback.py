"""The time of a deferring tree with its model as the fallback, beside that of the model alone."""

import timeit

import joblib

import onetree
from benchmarks.common import load_table, markdown, train_teacher

SINGLE_ROWS = 100
TIMED = "adult", "electricity", "covertype"


def least_time(predict, batches):
    """Seconds for all the batches, after one pass to warm up."""
    return min(timeit.repeat(lambda: [predict(rows) for rows in batches], number=1, repeat=4)[1:])


def timing(data, out, name, teacher, leaves, quick):
    """In bulk, and for one row at a time. The tree's share is all but the model's own time on the deferred rows."""
    X, y, X_new, _ = load_table(data, name).split()
    most = 30_000 if quick else 100_000 if teacher == "forest" else len(X)
    X, y, path = X[:most], y[:most], out / f"deferring-{name}-{teacher}-{most}.joblib"
    if not path.exists():  # training is not what is measured
        joblib.dump(train_teacher(teacher, X, y, False), path)
    model = joblib.load(path)
    tree = onetree.distill(model, X, defer=0.01, max_leaves=leaves, holdout=0)
    line = [name, teacher, leaves, f"{1 - tree.defers(X_new).mean():.0%}"]
    for batches in [X_new], [X_new[i : i + 1] for i in range(SINGLE_ROWS // (10 if quick else 1))]:
        deferred = [rows[mask] for rows in batches if (mask := tree.defers(rows)).any()]
        alone, asked = least_time(model.predict, batches), least_time(model.predict, deferred)
        both = least_time(lambda rows: tree.predict(rows, fallback=model), batches)
        line += [f"{1000 * seconds / len(batches):,.2f}" for seconds in (alone, both)]
        line.append(f"{max(0, 1 - asked / both):.0%}")
    return line


def run(data, out, quick):
    cases = [(name, teacher, 256) for name in TIMED[: 1 if quick else None] for teacher in ("xgboost", "forest")]
    lines = [timing(data, out, *case, quick) for case in cases]
    columns = ["Model alone: ms", "Tree and model: ms", "Tree's share of that"]
    header = [
        "Table",
        "Teacher",
        "Leaves",
        "Answered",
        *(f"{kind}. {c}" for kind in ("Bulk", "One row") for c in columns),
    ]
    return markdown(header, lines)
