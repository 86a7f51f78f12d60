"""The Typer application, and the decorator that gives commands the options that they share."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

import covary
from covary._io.inputs import own_inputs
from covary.cli import remedies
from covary.cli.output import check_destinations, print_output

_OPTION_GROUPS = ("file", "out")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(requested: bool) -> None:
    if requested:
        print_output(f"covary {covary.__version__}")
        raise typer.Exit


@app.callback()
def _covary(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """What relates to what in a table, what drives a target, and whether to trust the answer.

    Start with: covary analyze FILE --target COL
    """
    remedies.running.set(context)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. Its parameters `file` and `out` are dataclasses, whose fields become options."""
    declared = inspect.signature(function).parameters
    groups = {name: declared[name].annotation for name in _OPTION_GROUPS if name in declared}
    fields = {name: list(inspect.signature(group).parameters.values()) for name, group in groups.items()}

    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields[name]})
        with own_inputs():
            if "out" in arguments:
                check_destinations(inputs=[arguments["file"].path], tables=[arguments["out"].output])
            function(**arguments)

    parameters = _flatten_parameters(declared, fields)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(function.__name__, help=function.__doc__)(run)
    return function


def _flatten_parameters(
    declared: Mapping[str, inspect.Parameter], fields: Mapping[str, list[inspect.Parameter]]
) -> list[inspect.Parameter]:
    """FILE keeps its position among the arguments, and the help ends with the options for reading it."""
    file = fields.get("file", [])
    leading = [file[0] if name == "file" else each for name, each in declared.items() if name != "out"]
    return [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in [*leading, *fields.get("out", []), *file[1:]]
    ]
