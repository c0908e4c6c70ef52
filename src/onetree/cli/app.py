"""The list of commands, and the one place where a fault becomes a message and an exit code."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, NoReturn

import typer

from onetree.errors import OneTreeError
from onetree.version import __version__

MODULES = ("demo", "distill", "fit", "audit", "predict", "show", "export", "report", "exact")
BAD_INPUT = 2  # 1 is for a check that ran and failed


def make_app() -> typer.Typer:
    # Plain help: Rich takes longer to import than all the rest.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_options)
    for name in MODULES:
        if find_spec(f"onetree.cli.{name}"):
            import_module(f"onetree.cli.{name}").register(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"onetree {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Turn a forest or a boosted model into one audited decision tree. Start with: onetree demo"""


def main(args: Sequence[str] | None = None) -> None:
    """Run a command and exit."""
    try:
        make_app()(args, prog_name="onetree")
    except OneTreeError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this job.")
    except OSError as error:
        _fail(f"{os.strerror(error.errno) if error.errno else error}.")
    except KeyboardInterrupt:
        _fail("Stopped.", 128 + signal.SIGINT)


def _fail(message: str, code: int = BAD_INPUT) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)
