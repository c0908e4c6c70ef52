"""The `Tree` that a plot shows, from what the user gave."""

from __future__ import annotations

from typing import Any

from onetree.errors import OneTreeError
from onetree.teachers.single_tree import read_member
from onetree.tree import Tree


def as_tree(source: Any, member: int | None, X: Any, owner: Any = None) -> Tree:
    if isinstance(source, Tree) and member is not None:
        raise OneTreeError("member picks one tree of an ensemble, but this is a single tree already.")
    return source if isinstance(source, Tree) else read_member(source, member, X, owner)


def checked_tree(tree: Any) -> Tree:
    if not isinstance(tree, Tree):
        raise OneTreeError(f"This plot takes a Tree, not {type(tree).__name__}. Make one with onetree.distill.")
    return tree
