"""The error and the warning that covary raises, and the checks that word them."""

import functools
import numbers
import os
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class CovaryError(ValueError):
    """Bad input. The message gives the place, the cause and the remedy."""


class CovaryWarning(UserWarning):
    """Something that the caller should know about a result that is still right."""


def warn(message: str) -> None:
    """Raise a CovaryWarning that points at the caller's line."""
    import inspect

    package, frame, level = os.path.dirname(__file__), inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CovaryWarning, stacklevel=level)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a sentence: 'a', 'b' and 'c', or 'a', 'b' and 12 more."""
    quoted = [repr(name) for name in names]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """A count with its noun: '1 row', '2,930 rows'."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def suggestion(wanted: object, choices: Collection[object]) -> str:
    """A sentence that offers the nearest choice, or else lists the choices."""
    import difflib

    text = str(wanted).casefold().strip()
    folded = {str(choice).casefold(): choice for choice in choices}
    near = difflib.get_close_matches(text, folded, n=1) or [key for key in folded if text and text in key]
    return f"Did you mean {folded[near[0]]!r}?" if near else f"The choices are {listed(choices, 12)}."


def cause_of(error: BaseException) -> str:
    """A library's message, cut to the one line that can stand inside our own sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".")


def unknown_column(name: object, names: Collection[str], place: str = "the table") -> CovaryError:
    return CovaryError(f"Column {name!r} is not in {place}. {suggestion(name, names)}")


def _is_same(value: object, choice: object) -> bool:
    """NumPy's strings and Booleans count as Python's, but an array is never compared."""
    return value is choice or (choice is not None and isinstance(value, Hashable) and bool(value == choice))


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    is_listed = value in choices if type(value) is str else any(_is_same(value, one) for one in choices)
    if not is_listed:
        raise CovaryError(f"{option}={value!r} is not known. {suggestion(value, choices)}")


def check_whole(option: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise CovaryError(f"{option} must be a whole number, {least} or more, not {value!r}.")
    if int(value) >= 2**63:
        raise CovaryError(f"{option} is too large. Give a whole number below 2^63.")


def check_between(option: str, value: object, low: float, high: float, *, ends: bool = True) -> None:
    """Require a number from low to high; with ends=False the two ends are refused."""
    if isinstance(value, int) and value.bit_length() > 1023:
        raise CovaryError(f"{option} is too large for a float. Give a smaller number.")
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (ends and number in (low, high)):
            return
    if high == float("inf"):
        wanted = f"{low:g} or more" if ends else f"above {low:g}"
    else:
        wanted = f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"
    raise CovaryError(f"{option} must be a number {wanted}, not {value!r}.")


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a public function: a misspelt option gets a CovaryError that offers the nearest one."""
    code = function.__code__
    options = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        for name in kwargs:
            if name not in options:
                raise CovaryError(
                    f"{function.__name__}() has no option {name!r}. {suggestion(name, options)}"
                )
        return function(*args, **kwargs)

    return checked
