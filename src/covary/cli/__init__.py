"""The `covary` command. Each module in `commands` adds its own; heavy imports wait until one runs."""

import importlib
import sys
import warnings
from typing import NoReturn

from covary.cli.process import dedicated_process
from covary.errors import CovaryError, CovaryWarning
from covary.messages import Message

_COMMAND_MODULES = (
    "analyze",
    "compare",
    "describe",
    "drift",
    "association",
    "regression",
    "table",
    "survival",
    "additive",
    "segments",
    "recipes",
    "geometry",
    "distance",
)
"""In the order of the help."""

_FAILURE_STATUS = 2


def program() -> None:
    """The entry point: `main`, in a process that does nothing else."""
    with dedicated_process():
        main()


def main(arguments: list[str] | None = None) -> None:
    """Run the command that the arguments name, and exit with its status."""
    from covary._numeric import progress
    from covary.cli.application import app

    for module in _COMMAND_MODULES:
        importlib.import_module(f"covary.cli.commands.{module}")
    progress.show_always()

    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # On Windows Typer would expand even a quoted pattern, which the reader must get whole.
            app(arguments, prog_name="covary", windows_expand_args=False)
    except CovaryError as error:
        _fail(error.message)
    except MemoryError:
        _fail(
            Message(
                "there is not enough memory. Use fewer columns, or add --stream.", code="not_enough_memory"
            )
        )
    except OSError as error:
        _fail(Message("{cause}.", code="system_error", cause=str(error)))


def _show_warning(message: Warning | str, *location: object, **details: object) -> None:
    from covary.cli.output import note

    note(message.message if isinstance(message, CovaryWarning) else str(message), prefix="Warning: ")


def _fail(message: str) -> NoReturn:
    from covary.cli.output import note

    note(message, prefix="Error: ")
    sys.exit(_FAILURE_STATUS)
