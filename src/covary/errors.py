"""The error and the warning that covary raises, and the checks of options that every function shares."""

import contextlib
import functools
import math
import numbers
import os
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from covary.messages import Call, Message, Option, listed

P = ParamSpec("P")
T = TypeVar("T")

_is_silenced = ContextVar("is_silenced", default=False)
distrusts_first_rows = ContextVar("distrusts_first_rows", default=False)
"""Set while a call that overflowed is made again, with each column's unit found from all its rows."""


class _Coded(Exception):
    """Takes a Message, or the template, code and fields of one."""

    def __init__(self, text: str = "", /, *, code: str | None = None, **fields: Any) -> None:
        if code is not None:
            self.message = Message(text, code=code, **fields)
        elif isinstance(text, Message):
            self.message = text
        else:
            self.message = Message("{text}", code="text", text=text)
        super().__init__(self.message)

    @property
    def code(self) -> str:
        return self.message.code

    @property
    def fields(self) -> dict[str, Any]:
        return self.message.fields


class CovaryError(_Coded, ValueError):
    """Bad input. The message gives the place, the cause and the remedy.

    Attributes:
        code: the kind of fault, such as "unknown_column".
        fields: what the message is about, such as {"column": "agee"}.
    """


class CovaryWarning(_Coded, UserWarning):
    """Something that the caller should know about a result that is still right.

    Attributes:
        code, fields: as for CovaryError.
    """


@contextlib.contextmanager
def without_warnings() -> Iterator[None]:
    """Silence `warn` for this call alone. `warnings.catch_warnings` would act on every thread."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def warn(message: str) -> None:
    """Issue a Message as a CovaryWarning that points at the caller's line."""
    import inspect

    if _is_silenced.get():
        return
    package = os.path.dirname(__file__)
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        level += 1
    warnings.warn(CovaryWarning(message), stacklevel=level)


def suggestion(wanted: object, choices: Collection[object]) -> str:
    """A sentence that offers the nearest choice, or else lists the choices."""
    import difflib

    text = str(wanted).casefold().strip()
    folded = {str(choice).casefold(): choice for choice in choices}
    near = difflib.get_close_matches(text, folded, n=1) or [key for key in folded if text and text in key]
    if near:
        return f"Did you mean {folded[near[0]]!r}?"
    return f"The choices are {listed(choices, 12)}."


def cause_of(error: BaseException) -> str:
    """A library's message, cut to the one line that can stand inside our own sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def unknown_column(name: object, names: Collection[str], table: str = "the table") -> CovaryError:
    return CovaryError(
        "Column {column!r} is not in {table}. {suggestion}",
        code="unknown_column",
        column=name,
        table=table,
        suggestion=suggestion(name, names),
    )


def check_is_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise CovaryError(
            "A file is named by its path, not by a value of type {type}.",
            code="not_a_path",
            type=type(path).__name__,
        )


def check_choice(keyword: str, value: object, choices: Collection[object], *, key: str | None = None) -> None:
    """Require one of the choices. `key` names the entry, where the option is a dict."""
    if not any(_is_same(value, choice) for choice in choices):
        raise CovaryError(
            "{option} is not known. {suggestion}",
            code="unknown_choice",
            option=Option(keyword, value, key),
            suggestion=suggestion(value, choices),
        )


def _is_same(value: object, choice: object) -> bool:
    """NumPy's strings and Booleans count as Python's, but an array is never compared."""
    return value is choice or (choice is not None and isinstance(value, Hashable) and bool(value == choice))


def check_whole(keyword: str, value: object, least: int = 0, *, key: str | None = None) -> None:
    """Require an integer from `least` up that fits in 64 bits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise CovaryError(
            "{option} must be a whole number, {least} or more, not {value!r}.",
            code="not_whole",
            option=Option(keyword, key=key, bare=True),
            least=least,
            value=value,
        )
    if int(value) >= 2**63:
        raise CovaryError(
            "{option} is too large. Give a whole number below 2^63.",
            code="too_large",
            option=Option(keyword, key=key, bare=True),
        )


def check_between(
    keyword: str, value: object, low: float, high: float, *, ends: bool = True, key: str | None = None
) -> None:
    """Require a number from low to high; with ends=False the two ends are refused."""
    if isinstance(value, int) and value.bit_length() > 1023:
        raise CovaryError(
            "{option} is too large for a float. Give a smaller number.",
            code="too_large",
            option=Option(keyword, key=key, bare=True),
        )
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (ends and number in (low, high)):
            return
    raise CovaryError(
        "{option} must be a number {interval}, not {value!r}.",
        code="out_of_range",
        option=Option(keyword, key=key, bare=True),
        interval=_interval_text(low, high, ends),
        value=value,
    )


def _interval_text(low: float, high: float, ends: bool) -> str:
    if high == math.inf:
        return f"{low:g} or more" if ends else f"above {low:g}"
    return f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a public function: a misspelt option gets a CovaryError that offers the nearest one.

    To spare a pass, the first rows say whether a column needs rescaling. If later ones overflow, the call is
    repeated without that guess, so that the order of the rows cannot decide whether it works.
    """
    code = function.__code__
    keywords = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    def attempt(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except MemoryError:
            pass  # The error is raised outside, so that it does not keep the failed call's arrays alive.
        raise CovaryError(
            "{function}() ran out of memory. Use fewer columns or levels, or read the table with {scan}.",
            code="not_enough_memory",
            function=function.__name__,
            scan=Call("scan()", "--stream"),
        )

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        for keyword in kwargs:
            if keyword not in keywords:
                raise CovaryError(
                    "{function}() has no option {keyword!r}. {suggestion}",
                    code="unknown_option",
                    function=function.__name__,
                    keyword=keyword,
                    suggestion=suggestion(keyword, keywords),
                )
        try:
            return attempt(*args, **kwargs)
        except CovaryError as error:
            if error.code != "overflow" or distrusts_first_rows.get():
                raise

        token = distrusts_first_rows.set(True)
        try:
            return attempt(*args, **kwargs)
        finally:
            distrusts_first_rows.reset(token)

    return checked
