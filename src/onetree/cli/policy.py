"""`onetree from-text`, `onetree refit` and `onetree compare`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from onetree.cli import common, flags

REFIT_FLAGS = ("future", "synthetic", "holdout", "groups", "by", "sample_weight", "random_state", "n_jobs")
COMPARE_FLAGS = (
    *("max_leaves", "tolerance", "threshold", "output", "exclude", "class_names", "labels"),
    *("synthetic", "holdout", "random_state", "n_jobs"),
)


def register(app: typer.Typer) -> None:
    app.command("from-text")(from_text)
    app.command()(refit)
    app.command()(compare)


def from_text(
    text_file: Annotated[Path, typer.Argument(metavar="TEXT", help="A tree as text, exported or written by hand.")],
    data: common.DataFile,
    out: common.OutFile = None,
    force: common.Force = False,
    encoding: common.Encoding = None,
) -> None:
    """Turn the text form of a tree into a tree.json, with no model.

    DATA shows the names, kinds and categories of the columns.
    """
    common.check_file(out, force, inputs=[text_file, data])
    common.emit(common.read_tree_text(text_file, data).to_json(), out)


@flags.with_distill_options(*(name for name in flags.FLAGS if name not in REFIT_FLAGS))
def refit(
    tree_file: Annotated[
        Path, typer.Argument(metavar="TREE", help="A tree.json, its folder, or its text form (.txt).")
    ],
    model_file: common.ModelFile,
    data: common.DataFile,
    target: common.FutureTarget = None,
    *,
    scheduler: common.Scheduler = None,
    trust_pickle: common.TrustPickle = False,
    out: common.OutFolder = None,
    force: common.Force = False,
    encoding: common.Encoding = None,
    **given: Any,
) -> None:
    """Keep a tree's tests, and renew its counts, answers and audit.

    Answers that a person set stay as they are.
    """
    inputs = [common.tree_path(tree_file), model_file, data, given["future"] or data]
    folder = common.choose_folder(out, force, "onetree-out", inputs=inputs)
    with common.cluster(scheduler), common.progress():
        from onetree import make_report
        from onetree.policy.refitting import run_refit

        earlier, model = common.open_tree(tree_file, data), common.open_model(model_file, trust_pickle)
        tree, teacher, rows = run_refit(earlier, model, data, flags.distill_options(data, **given), target)
        report = make_report(tree, teacher, fit_rows=rows, n_jobs=given["n_jobs"])
        with common.filling(folder) as staging:
            common.save_results(staging, tree, report)
    common.print_results(tree, folder)


@flags.with_distill_options(*(name for name in flags.FLAGS if name not in COMPARE_FLAGS))
def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="The first model or tree, such as the old one.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="The second.")],
    data: common.DataFile,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="True labels, which neither is given.")] = None,
    *,
    scheduler: common.Scheduler = None,
    trust_pickle: common.TrustPickle = False,
    out: common.OutFolder = None,
    force: common.Force = False,
    encoding: common.Encoding = None,
    **given: Any,
) -> None:
    """Find how often two models or trees differ, where, and in which direction."""
    inputs: list[str | Path] = [common.tree_path(first), common.tree_path(second), data]
    folder = common.choose_folder(out, force, "onetree-comparison", inputs=inputs)
    with common.cluster(scheduler), common.progress():
        import onetree

        a, b = (_open_either(path, trust_pickle) for path in (first, second))
        comparison = onetree.compare(a, b, data, target=target, **flags.distill_options(data, **given))
        report = onetree.make_report(comparison)
        with common.filling(folder) as staging:
            common.save_results(staging, comparison.tree, report)
    print(comparison, flush=True)
    common.note(f"\nWrote tree.json, audit.json and report.html to {folder}")


def _open_either(path: Path, trust_pickle: bool) -> Any:
    """`load_model` opens a tree.json too. A .txt file may be LightGBM's, so a tree's text needs `from-text` first."""
    is_tree_folder = path.is_dir() and common.tree_path(path).exists()
    return common.open_model(common.tree_path(path) if is_tree_folder else path, trust_pickle)
