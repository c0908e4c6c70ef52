"""The command line: arguments in, one library call, output out. Heavy imports wait until a command runs."""

from onetree.cli.app import main, make_app

__all__ = ["main", "make_app"]
