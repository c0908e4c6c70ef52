"""`onetree show`."""

from typing import Annotated

import typer

from onetree.cli import common


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    tree_file: common.TreeFile,
    everything: Annotated[bool, typer.Option("--all", help="Print every rule of a large tree.")] = False,
) -> None:
    """Print a tree's rules and its audit."""
    from onetree.tree.rules import describe

    tree = common.open_tree(tree_file)
    audit = tree.audit
    print(describe(tree, None) if everything else tree)
    if audit:
        print(f"\n{audit}")
