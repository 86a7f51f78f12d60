"""Messages name Python's keywords. The command shows each as its own option: --encoding cp1252."""

import ast
import re
import shlex
from contextvars import ContextVar
from typing import Any

from covary.messages import Call, Cell, Message, Option, worded

_CALLS = {
    "scan()": "--stream",
    "cv.scan(path)": "--stream",
    ".repaired()": "--repair",
    ".ridge_for(condition)": "--ridge-for",
    "nearest(data, queries)": "covary nearest --queries",
    'normalize(data, "percentile")': "covary normalize --method percentile",
    "distances(data, metric='mahalanobis').similarity": "covary distances --metric mahalanobis",
    "outliers()": "covary outliers",
    "a recipe's .save()": "covary prepare",
    "a model's .save()": "covary regress --save",
}
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NUMBER = r"-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
_INSIDE = rf"(?:{_QUOTED}|[^'\"{{}}])*?"
_VALUE = rf"{_QUOTED}|True|False|{_NUMBER}|\[{_INSIDE}\]|\{{{_INSIDE}\}}|"
_MENTION = (
    rf"(?P<call>{'|'.join(map(re.escape, _CALLS))})|(?<!\w){_QUOTED}|(?<![^\s(])(?P<name>[a-z][a-z0-9_]*)"
    rf"(?:(?:\[(?P<column>{_QUOTED})\])?=(?P<value>{_VALUE}))?(?=[.,;:)]*(?:\s|$))"
)

running: ContextVar[Any] = ContextVar("running", default=None)
"""Typer's context, which knows every command and which of them is running."""


def as_options(message: str, *, is_result: bool = False, prefix: str = "") -> str:
    """Quoted text stays as it is. So does k=3 or a bare name in a result, where it may mean a column."""

    if isinstance(message, Message) and message.code != "text":
        return prefix + worded(message, _spelled) if running.get() else prefix + message
    message = prefix + message

    def spelled(found: re.Match[str]) -> str:
        name, written = found["name"], found["value"]
        if name is None:
            return _CALLS.get(found["call"], found[0])
        if written is None:
            # Sentences start with capitals, unless with a keyword.
            is_keyword = "_" in name or message[: found.start()] in ("Error: ", "Warning: ")
            return (is_keyword and not is_result and _option(name, None)) or name
        if re.fullmatch(_NUMBER, written):
            return (not is_result and _option(name, written.replace(",", ""))) or found[0]
        try:
            value = ast.literal_eval(
                f"{{{found['column']}: {written}}}" if found["column"] else written or "None"
            )
        except (SyntaxError, ValueError):
            return found[0]
        return _option(name, value) or found[0]

    return re.sub(_MENTION, spelled, message) if running.get() else message


def _spelled(field: Option | Call | Cell) -> str:
    if isinstance(field, Call):
        return field.command
    if isinstance(field, Cell):
        return str(field)
    value = field.value if field.has_value else None
    if field.key is not None and field.has_value:
        value = {field.key: value}
    context = running.get()
    name = "missing_value" if field.keyword == "missing" and isinstance(value, list) else field.keyword
    title = field.of or context.invoked_subcommand
    for option in context.command.commands[title].params:
        if option.name == name and option.opts[0].startswith("--") and (written := _written(option, value)):
            return written if title == context.invoked_subcommand else f"covary {title} {written}"
    return str(field)


def _option(keyword: str, value: Any) -> str | None:
    """The running command's option, or else that of the one command that takes it."""
    context = running.get()
    name = "missing_value" if keyword == "missing" and isinstance(value, list) else keyword
    owners = {
        title: option
        for title, command in context.command.commands.items()
        for option in command.params
        if option.name == name and option.opts[0].startswith("--")
    }
    if context.invoked_subcommand in owners:
        return _written(owners[context.invoked_subcommand], value)
    if isinstance(value, str):
        owners = {
            title: option
            for title, option in owners.items()
            if re.search(rf"\b{re.escape(value)}\b", option.help)
        }
    if value is None or len(owners) != 1:
        return None
    ((title, option),) = owners.items()
    written = _written(option, value)
    return written and f"covary {title} {written}"


def _written(option: Any, value: Any) -> str | None:
    flag = option.opts[0]
    if value is None:
        return " or ".join([flag, *option.secondary_opts])
    if option.is_flag:
        return flag if value is True else next(iter(option.secondary_opts), None) if value is False else None
    if isinstance(value, dict):
        words = [f"{column}={_joined(setting)}" for column, setting in value.items()]
    else:
        words = list(map(str, value if isinstance(value, list) else [value]))
    # A bare . or , would pass for punctuation.
    return " ".join(f"{flag} {repr(word) if word in ('.', ',') else shlex.quote(word)}" for word in words)


def _joined(setting: Any) -> str:
    return ",".join(map(str, setting)) if isinstance(setting, list) else str(setting)
