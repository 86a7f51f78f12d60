"""The `covary` command. Each module in `commands` adds its own; heavy imports wait until one runs."""

import gc
import importlib
import os
import sys
import warnings

from covary.errors import CovaryError

_COMMAND_MODULES = ("analyze", "describe", "association", "regression", "recipes", "geometry", "distance")
"""In the order of the help."""


def program() -> None:
    """`main` in a process of its own. Loading libraries makes many objects and little garbage."""
    gc.set_threshold(1_000_000, 20, 20)
    # Idle BLAS threads would otherwise spin for a tenth of a second, as each library loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        main()
    finally:
        gc.freeze()  # Spares a last collection over everything on the way out.


def main(arguments: list[str] | None = None) -> None:
    from covary._numeric import progress
    from covary.cli.application import app
    from covary.cli.output import note

    for module in _COMMAND_MODULES:
        importlib.import_module(f"covary.cli.commands.{module}")
    progress.show_always()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_, **__: note(
                getattr(warning, "message", str(warning)), "Warning: "
            )
            app(arguments, prog_name="covary")
    except CovaryError as error:
        note(error.message, "Error: ")
        sys.exit(2)
    except MemoryError:
        note("Error: there is not enough memory. Use fewer columns, or add --stream.")
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
