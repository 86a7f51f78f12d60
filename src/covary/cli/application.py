"""The Typer application, and the decorator that gives a command its file and the reader's options."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import covary
from covary.cli.input_file import InputFile

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"covary {covary.__version__}")
        raise typer.Exit


@app.callback()
def _covary(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """What relates to what in a table, what drives a target, and whether to trust the answer.

    Start with: covary analyze FILE --target COLUMN
    """


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. Its parameter `file: InputFile` becomes FILE and the options for reading it."""
    own = inspect.signature(function).parameters
    path, *reading = inspect.signature(InputFile).parameters.values()

    def run(**values: Any) -> None:
        file = InputFile(**{parameter.name: values.pop(parameter.name) for parameter in (path, *reading)})
        function(file=file, **values)

    parameters = [*(path if name == "file" else parameter for name, parameter in own.items()), *reading]
    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(function.__name__, help=function.__doc__)(run)
    return function
