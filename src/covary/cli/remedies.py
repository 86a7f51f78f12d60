"""Messages name Python's keywords. The command shows each as its own option: --encoding cp1252."""

import numbers
import shlex
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import cast

from typer import Context
from typer.core import TyperGroup, TyperOption

from covary.messages import Call, Cell, Option, worded

running: ContextVar[Context | None] = ContextVar("running", default=None)
"""Typer's context, which knows every command and which of them is running."""

_READERS = ("read", "scan", "inspect")
"""Every command that reads a file takes these functions' options."""


def for_command(message: str) -> str:
    """A message in the words of the running command."""
    context = running.get()
    if context is None:
        return message
    return worded(message, partial(_spelled, context))


def _spelled(context: Context, field: Option | Call | Cell) -> str:
    """A field as it would be typed. One that the command cannot express keeps Python's spelling."""
    match field:
        case Call():
            return field.command
        case Option():
            return _spell_option(context, field) or str(field)
    return str(field)


def _spell_option(context: Context, option: Option) -> str | None:
    running_command = context.invoked_subcommand or ""
    command = running_command if option.of is None or option.of in _READERS else option.of
    parameters = _named_parameters(context, command)
    parameter = parameters.get(_parameter_name(option, parameters))
    if parameter is None:
        return None

    words = _spell_setting(parameter, option)
    if words is None or command == running_command:
        return words
    return f"covary {command} {words}"


def _named_parameters(context: Context, command: str) -> dict[str | None, TyperOption]:
    """A command's options by keyword. There are none for a function that has no command."""
    commands = cast(TyperGroup, context.command).commands
    parameters = commands[command].params if command in commands else []
    return {parameter.name: parameter for parameter in parameters if isinstance(parameter, TyperOption)}


def _parameter_name(option: Option, parameters: Mapping[str | None, TyperOption]) -> str:
    """The reader's `missing=` is --missing-value, because --missing says what a statistic does with them."""
    if option.keyword != "missing":
        return option.keyword
    lists_spellings = isinstance(option.value, list | tuple)
    has_no_other_meaning = "missing" not in parameters and not option.has_value
    if option.of in _READERS or lists_spellings or has_no_other_meaning:
        return "missing_value"
    return "missing"


def _spell_setting(parameter: TyperOption, option: Option) -> str | None:
    """The flag with its value, or None if the command line has no way to give that value."""
    flag = parameter.opts[0]
    if not option.has_value:
        if option.key is not None:
            return f"{flag} for {option.key!r}"
        return " or ".join([flag, *parameter.secondary_opts])

    value = option.value if option.key is None else {option.key: option.value}
    if value is None:
        return None
    if value is True:
        return flag
    if parameter.is_flag:
        return parameter.secondary_opts[0] if value is False and parameter.secondary_opts else None
    return " ".join(f"{flag} {_shell_word(argument)}" for argument in _arguments(parameter, value)) or None


def _arguments(parameter: TyperOption, value: object) -> list[str]:
    """The text that follows each repetition of the flag."""
    if isinstance(value, Mapping):
        return [f"{_as_typed(column)}={_as_typed(setting)}" for column, setting in value.items()]
    if not isinstance(value, list | tuple):
        return [_as_typed(value)]
    takes_commas = "," in (parameter.metavar or "")
    if takes_commas and all(isinstance(item, numbers.Real) for item in value):
        return [_as_typed(value)]
    return [_as_typed(item) for item in value]


def _as_typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_as_typed, value))
    return str(value.value if isinstance(value, Cell) else value)


def _shell_word(text: str) -> str:
    # A bare . or , would pass for punctuation.
    return repr(text) if text in (".", ",") else shlex.quote(text)
