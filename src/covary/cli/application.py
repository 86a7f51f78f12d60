"""The Typer application, and the decorator that gives commands the options that they share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import covary
from covary.cli import remedies
from covary.cli.output import check_destinations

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
    own = inspect.signature(function).parameters
    groups = {name: own[name].annotation for name in own if name in ("file", "out")}
    fields = {name: list(inspect.signature(group).parameters.values()) for name, group in groups.items()}

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields[name]})
        if "out" in values:
            check_destinations([values["file"].path], [values["out"].output])
        function(**values)

    # FILE keeps its place among the arguments, and the help ends with the options for reading it.
    path, *reading = fields["file"]
    first = [path if name == "file" else own[name] for name in own if name != "out"]
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in [*first, *fields.get("out", []), *reading]
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(function.__name__, help=function.__doc__)(run)
    return function
