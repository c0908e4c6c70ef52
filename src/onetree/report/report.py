"""`make_report`: from a tree, and what else is at hand, to one page."""

from dataclasses import dataclass
from html import escape
from typing import Any

from onetree import atomic
from onetree.tree import Tree


@dataclass(frozen=True, repr=False)
class Report:
    html: str

    def save(self, path: atomic.StrPath) -> None:
        atomic.write(path, self.html)


def make_report(tree: Tree, model: Any = None, X: Any = None, y: Any = None, **options: Any) -> Report:
    return Report(f"<!doctype html><meta charset=utf-8><pre>{escape(str(tree))}\n\n{escape(str(tree.audit))}</pre>")
