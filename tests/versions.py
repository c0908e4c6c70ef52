"""For tests of what the oldest supported libraries cannot do."""

from importlib import import_module

from packaging.version import Version


def is_at_least(module, version):
    return Version(import_module(module).__version__) >= Version(version)
