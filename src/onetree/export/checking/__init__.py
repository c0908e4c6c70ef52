"""Running an export in its own runtime, and comparing its answers with the tree's."""

from onetree.export.checking.compare import Check, check
from onetree.export.checking.jobs import NoRuntime

__all__ = ["Check", "NoRuntime", "check"]
