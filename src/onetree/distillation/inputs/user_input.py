"""Read the rows and wrap the model. A file or a Dask frame is only another way to do this stage."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from onetree import progress
from onetree.data import frames
from onetree.data.schema import Column
from onetree.data.sources import is_source
from onetree.distillation.inputs.streamed import open_streamed
from onetree.distillation.inputs.wrapped import Inputs, check_future, read_future
from onetree.distillation.options import Options
from onetree.evaluation.rows import column_of
from onetree.teachers import Teacher, make_teacher
from onetree.teachers.model_columns import rows_for


def open_inputs(
    model: Any, X: Any, options: Options, target: str | None = None, also: Sequence[Column | str] = ()
) -> AbstractContextManager[Inputs]:
    """The inputs, for a `with` block: a cluster's workers hold the model only while it lasts.

    `also` are columns to read from a file even if the model does not take them.
    """
    if is_source(X):
        return open_streamed(model, X, options, target, also)
    progress.tell("Reading the model")
    X = rows_for(model.model if isinstance(model, Teacher) else model, X)
    table = frames.as_table(X)
    teacher = model
    if not isinstance(model, Teacher):
        teacher = make_teacher(model, X, threshold=options.threshold, task=options.task, output=options.output)
    future = read_future(options.future, options.sample_weight, table)
    check_future(teacher, future, options.by, options.class_names)
    if future is None and options.by is not None:
        column_of(table, options.by, "by")  # raises now, and not after the fit
    return nullcontext(Inputs(table, teacher, teacher, options.sample_weight, options.groups, options.by, future))
