"""The options of `distill` as flags, for each command that ends in a distilled tree."""

from typing import Annotated, Any

import typer

from onetree.cli import common
from onetree.errors import OneTreeError

MaxDepth = Annotated[int | None, typer.Option("--max-depth", metavar="N", help="The most tests on a path.")]
Fidelity = Annotated[
    float | None,
    typer.Option("--fidelity", metavar="F", help="Give the smallest tree that reaches this, such as 0.95."),
]
Match = Annotated[
    str | None, typer.Option("--match", metavar="label|probability", help="What to follow. Default: the label.")
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="COLUMN", help="The tree may not test it. May be repeated.")
]
Monotonic = Annotated[
    list[str] | None,
    typer.Option(
        "--monotonic", metavar="COLUMN=1|-1", help="The answer only rises, or falls, with it. May be repeated."
    ),
]
MinSamplesLeaf = Annotated[
    int | None, typer.Option("--min-samples-leaf", metavar="N", help="The fewest real rows in a leaf.")
]
Synthetic = Annotated[
    str | None,
    typer.Option("--synthetic", metavar="N|auto", help="Made-up rows for the model to label. Default: auto."),
]
Criterion = Annotated[
    str | None, typer.Option("--criterion", metavar="NAME", help="auto (default), gini, entropy or squared_error.")
]
ClassWeight = Annotated[
    list[str] | None,
    typer.Option("--class-weight", metavar="CLASS=W|balanced", help="A weight for a class. May be repeated."),
]
TimeLimit = Annotated[
    float | None, typer.Option("--time-limit", metavar="SECONDS", help="Then give the best tree so far.")
]
SIGNS = {"1": 1, "+1": 1, "-1": -1}


def distill_options(data: str, **flags: Any) -> dict[str, Any]:
    """The flags that were given, as arguments of `distill`. Those that need no parsing pass as they are."""
    options = {name: value for name, value in flags.items() if value is not None and value != []}
    options |= common.leaf_limit(options.pop("max_leaves", None))
    if options.get("synthetic", "").isdecimal():
        options["synthetic"] = int(options["synthetic"])
    if "exclude" in options:
        options["exclude"] = common.column_list(options["exclude"], data)
    if "monotonic" in options:
        options["monotonic"] = _pairs("--monotonic", options["monotonic"], SIGNS.__getitem__, "income=1 or income=-1")
    if options.get("class_weight") == ["balanced"]:
        options["class_weight"] = "balanced"
    elif "class_weight" in options:
        options["class_weight"] = _pairs("--class-weight", options["class_weight"], float, "yes=5 or balanced")
    return options


def _pairs(flag: str, values: list[str], parse: Any, example: str) -> dict[str, Any]:
    """NAME=VALUE, or several with commas between. A name may hold a comma or an equals sign itself."""
    pairs = {}
    for value in values:
        parts = value.split(",")
        for part in parts if all("=" in part for part in parts) else [value]:
            name, _, text = part.rpartition("=")
            try:
                pairs[name.strip()] = parse(text.strip() if name else "")
            except (KeyError, ValueError):
                raise OneTreeError(f"{flag} takes values such as {example}, not {part!r}.") from None
    return pairs
