"""What the commands share: options, opening inputs, and writing results."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onetree import atomic
from onetree.cli.outputs import RESULTS as RESULTS
from onetree.cli.outputs import OutputFolder
from onetree.cli.outputs import check_file as check_file
from onetree.cli.outputs import choose_folder as choose_folder
from onetree.cli.outputs import filling as filling
from onetree.errors import OneTreeError

if TYPE_CHECKING:
    import pandas as pd

    from onetree.data.schema import Schema
    from onetree.report import Report
    from onetree.tree import Tree

_allow_other_version = ContextVar("allow_other_version", default=False)

TreeFile = Annotated[Path, typer.Argument(metavar="TREE", help="A tree.json, or the folder that holds it.")]
ModelFile = Annotated[
    Path,
    typer.Argument(metavar="MODEL", help="An XGBoost, LightGBM, CatBoost, ONNX or skops file, or an MLflow folder."),
]
DataFile = Annotated[
    str, typer.Argument(metavar="DATA", help="A table such as CSV or Parquet, a folder of them, or a quoted glob.")
]
TrustPickle = Annotated[
    bool, typer.Option("--trust-pickle", help="Open a model that holds a pickle, which runs any code that is in it.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace results that already exist.")]
OutFile = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write here, not to standard output.")]
OutFolder = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="The folder for the results. Default: a new one.")
]
Target = Annotated[str | None, typer.Option("--target", metavar="COLUMN", help="The column of true labels.")]
FutureTarget = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="True labels: never fitted, but scored on the future rows.")
]
Threshold = Annotated[
    float | None, typer.Option("--threshold", metavar="P", help="Your cut-off on a binary model's probability.")
]
By = Annotated[
    str | None, typer.Option("--by", metavar="COLUMN", help="Also audit each value of this column; dates by month.")
]
SampleWeight = Annotated[str | None, typer.Option("--sample-weight", metavar="COLUMN", help="A column of row weights.")]
Jobs = Annotated[int | None, typer.Option("--n-jobs", metavar="N", help="Threads to use. Default: every core.")]
Seed = Annotated[int, typer.Option("--random-state", "--seed", metavar="N", help="The seed.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]


def _use_encoding(context: typer.Context, name: str | None) -> None:
    if name is not None:
        from onetree.data.files import text_encoding

        context.with_resource(text_encoding(name))


# It takes effect by itself, for the whole command, whose own parameter stays None.
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        callback=_use_encoding,
        help="Of text tables that are not Unicode, such as cp1252.",
    ),
]


def add_implied_options(command: Any) -> None:
    """Give a command that reads tables or models the flags that go with that. They take effect by themselves."""
    flags = {flag for parameter in command.params for flag in parameter.opts}
    if "--trust-pickle" in flags:
        help = "Open a model that another minor version of scikit-learn saved, though its answers may differ."
        command.params.append(_implied_option("--allow-other-version", _use_other_version, help))
    if "--encoding" in flags:
        flag = "--data-header" if "--header" in flags else "--header"  # C has headers
        help = "Whether the first row of a text table or sheet names the columns. Default: judged from the rows."
        command.params.append(_implied_option(f"{flag}/--no-header", _use_header, help))


@cache
def _implied_option(flags: str, callback: Any, help: str) -> Any:
    option = typer.Option(None, flags, callback=callback, expose_value=False, help=help)

    def holder(value: bool | None = option) -> None:
        """Typer makes options only from the parameters of a function."""

    app = typer.Typer(add_completion=False)
    app.command()(holder)
    parameter = typer.main.get_command(app).params[0]
    parameter.name = callback.__name__  # each of a command's parameters needs a name of its own
    return parameter


def _use_other_version(context: typer.Context, is_allowed: bool | None) -> None:
    context.call_on_close(partial(_allow_other_version.reset, _allow_other_version.set(bool(is_allowed))))


def _use_header(context: typer.Context, has_header: bool | None) -> None:
    if has_header is not None:
        from onetree.data.files import table_header

        context.with_resource(table_header(has_header))


def leaf_limit(text: str | None) -> dict[str, int | None]:
    """`--max-leaves` as keyword arguments: none if the flag was not given."""
    if text is None:
        return {}
    if text.lower() != "none" and not text.isdecimal():
        raise OneTreeError(f"--max-leaves must be a whole number or none, not {text!r}.")
    return {"max_leaves": None if text.lower() == "none" else int(text)}


def column_list(values: list[str] | None, data: str) -> list[str]:
    """Columns from a flag that may be repeated or list them with commas. A name with a comma in it stays whole."""
    if not any("," in value for value in values or ()):
        return values or []
    from onetree.data.files import read_names

    names = read_names(data)
    return [name.strip() for value in values or () for name in ([value] if value in names else value.split(","))]


def tree_path(path: Path) -> Path:
    return path / "tree.json" if path.is_dir() else path


def open_tree(path: Path, data: str | None = None) -> Tree:
    """A tree.json or its folder. With `data` to show the columns, also a tree's text form."""
    from onetree.tree import load

    if path.suffix.lower() != ".txt":
        return load(tree_path(path))
    if data is None:
        raise OneTreeError(f"{path} is text. Make a tree of it first: onetree from-text {path} DATA --out tree.json")
    return read_tree_text(path, data)


def read_tree_text(path: Path, data: str) -> Tree:
    from onetree.tree.editing import from_text

    try:
        return from_text(path.read_text(encoding="utf-8-sig"), data)
    except UnicodeDecodeError:
        raise OneTreeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OneTreeError as error:
        raise type(error)(f"{path}: {error}") from None


def open_model(path: Path, trust_pickle: bool) -> Any:
    from onetree.teachers import load_model

    return load_model(path, trust_pickle=trust_pickle, allow_other_version=_allow_other_version.get())


def read_rows(source: str | Path, schema: Schema) -> pd.DataFrame:
    """A whole table in memory, with a tree's columns read as it knows them."""
    from onetree.data.sources import Files

    return Files(source, schema).whole()


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr)


def progress() -> AbstractContextManager[None]:
    """Show on standard error what the library is doing. Print results after the block, not inside it."""
    from onetree.cli.bars import showing

    return showing()


def cluster(scheduler: str | None) -> AbstractContextManager[Any]:
    """Work on the Dask cluster at this address, if one is given. The block gets its client, or None."""
    from onetree.data.cluster import on_cluster

    return nullcontext() if scheduler is None else on_cluster(scheduler)


def emit(content: str | bytes, out: Path | None) -> None:
    """A result, to the file that `check_file` passed or else to standard output."""
    if out is not None:
        atomic.write(out, content)
        note(f"Wrote {out}")
    elif isinstance(content, bytes):
        sys.stdout.buffer.write(content)
    else:
        print(content.removesuffix("\n"))


def print_results(tree: Tree, folder: OutputFolder) -> None:
    print(tree if tree.audit_record is None else f"{tree}\n\n{tree.audit}", flush=True)
    note(f"\nWrote tree.json, audit.json and report.html to {folder}")


def save_results(folder: Path, tree: Tree, report: Report) -> None:
    """Write the files of RESULTS into the folder that `filling` gave. A tree with no audit has `null` for it."""
    audit = tree.audit
    report.save(folder / "report.html")
    atomic.write(folder / "audit.json", audit.to_json() if audit else "null\n")
    tree.save(folder / "tree.json")
