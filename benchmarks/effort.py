"""What `effort` buys: infidelity and time, over those at the usual effort, with the XGBoost teacher."""

from benchmarks.common import geometric_mean, markdown
from benchmarks.fidelity import cases

EFFORTS = (0, 0.25, 1, 4)


def run(data, out, quick):
    chosen, lines = cases(data, quick, teachers=["xgboost"]), []
    for leaves in ["auto"] if quick else ["auto", 64]:
        runs = {effort: [case.ours(max_leaves=leaves, effort=effort) for case in chosen] for effort in EFFORTS}
        means = {effort: [geometric_mean(part) for part in zip(*own, strict=True)] for effort, own in runs.items()}
        usual, seconds = means[1]
        lines.append([leaves, *(f"{error / usual:.3f} in {time / seconds:.1f}x" for error, time in means.values())])
    return markdown(["Leaves", *(f"`effort={effort}`" for effort in EFFORTS)], lines)
