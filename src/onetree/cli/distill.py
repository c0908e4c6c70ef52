"""`onetree distill`."""

from typing import Any

import typer

from onetree.cli import common, flags


def register(app: typer.Typer) -> None:
    app.command()(distill)


@flags.with_distill_options()
def distill(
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
    """Turn a saved model into one audited tree.

    DATA holds rows like those that the model will meet. They need no labels.
    """
    folder = common.choose_folder(out, force, "onetree-out", inputs=[model_file, data, given["future"] or data])
    arguments = flags.distill_options(data, **given)
    with common.cluster(scheduler), common.progress():
        from onetree import make_report, progress
        from onetree.distillation.options import Options
        from onetree.distillation.pipeline import run_distill

        options = Options(**arguments)
        tree, teacher, rows = run_distill(common.open_model(model_file, trust_pickle), data, options, target)
        progress.tell("Writing the report")
        report = make_report(tree, teacher, fit_rows=rows, n_jobs=options.n_jobs)
        with common.filling(folder) as staging:
            common.save_results(staging, tree, report)
    common.print_results(tree, folder)
