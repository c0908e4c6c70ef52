"""`onetree audit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onetree.cli import common
from onetree.errors import OneTreeError

if TYPE_CHECKING:
    from onetree.evaluation import Audit


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    tree_file: common.TreeFile,
    model_file: common.ModelFile,
    data: common.DataFile,
    target: common.Target = None,
    by: common.By = None,
    sample_weight: common.SampleWeight = None,
    min_fidelity: Annotated[
        float | None,
        typer.Option(metavar="F", help="Exit with 1 if agreement overall, or on any class of the model's, is below F."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give every figure as JSON.")] = False,
    out: common.OutFile = None,
    force: common.Force = False,
    trust_pickle: common.TrustPickle = False,
    scheduler: common.Scheduler = None,
    n_jobs: common.Jobs = None,
    encoding: common.Encoding = None,
) -> None:
    """Measure how far a tree follows its model on every row of DATA."""
    from onetree import evaluation

    if min_fidelity is not None and not 0 <= min_fidelity <= 1:
        raise OneTreeError(f"--min-fidelity must be between 0 and 1, such as 0.95, not {min_fidelity:g}.")
    common.check_file(out, force, inputs=[common.tree_path(tree_file), model_file, data])
    tree = common.open_tree(tree_file)
    with common.cluster(scheduler), common.progress():
        model = common.open_model(model_file, trust_pickle)
        found = evaluation.audit(tree, model, data, target, by, sample_weight, n_jobs=n_jobs)
    as_json = as_json or Path(out or "").suffix.lower() == ".json"
    common.emit(found.to_json() if as_json else f"{found}\n", out)
    if min_fidelity is not None and found.worst < min_fidelity:
        common.note(f"Below --min-fidelity {min_fidelity:g}: {'; '.join(_shortfalls(found, min_fidelity))}.")
        raise typer.Exit(1)


def _shortfalls(found: Audit, least: float) -> list[str]:
    from onetree.evaluation.text import figure
    from onetree.tree.conditions import readable

    figures = [("overall", found.fidelity), *((f"on class {readable(c.label)}", c.agreement) for c in found.per_class)]
    figures += [("on the classes that the tree lacks", 0.0)] * bool(found.other_rows)
    return [f"{figure(found, value)} {where}" for where, value in figures if value is not None and value < least]
