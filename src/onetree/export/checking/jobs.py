"""What a runner is given and gives back."""

import math
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onetree.data.schema import UNSEEN
from onetree.errors import OneTreeError
from onetree.export.program import Input, Program
from onetree.tree import Tree


class NoRuntime(OneTreeError):
    """What would run this export is not on this machine."""


class Results(NamedTuple):
    """What an export answered. Some formats give no leaves or probabilities."""

    answers: list[Any]
    leaves: list[int] | None = None
    probabilities: list[list[float]] | None = None


@dataclass
class Job:
    tree: Tree
    format: str
    options: dict[str, Any]
    matrix: np.ndarray  # the rows, with a column per schema column
    strict: bool = False  # whether a compiler's warning is a failure

    @cached_property
    def program(self) -> Program:
        return Program(self.tree, self.options.get("probabilities", True))

    def export(self, **more: Any) -> Any:
        return self.tree.export(self.format, **self.options | more)

    def values(self, source: Input) -> list[Any]:
        """A column as the user would hold it, with None for missing."""
        numbers, column = self.matrix[:, source.index].tolist(), source.column
        return [column.stranger if source.is_category and n == UNSEEN else column.decode(n) for n in numbers]

    def typed(self, source: Input) -> list[Any]:
        """A column for hosts that take text or None, or else a float. Dates are seconds."""
        if not source.is_category:
            return self.matrix[:, source.index].tolist()
        if source.kind == "text":
            return [None if value is None else str(value) for value in self.values(source)]
        return [math.nan if value is None else float(value) for value in self.values(source)]

    def rows(self) -> list[dict[str, Any]]:
        columns = {source.name: self.values(source) for source in self.program.inputs}
        return [{name: values[i] for name, values in columns.items()} for i in range(len(self.matrix))]


def find(*programs: str) -> str:
    for program in programs:
        if path := shutil.which(program):
            return path
    raise NoRuntime(f"This export is run with {programs[0]}, which is not on the PATH.")


def call(command: list[Any], folder: Path, feed: str = "", **options: Any) -> str:
    """A program's standard output."""
    done = subprocess.run(list(map(str, command)), cwd=folder, input=feed.encode(), capture_output=True, **options)
    if done.returncode:
        complaint = (done.stderr or done.stdout).decode(errors="replace").strip()[:2000]
        raise OneTreeError(f"{Path(command[0]).name} failed with exit code {done.returncode}:\n{complaint}")
    return done.stdout.decode()
