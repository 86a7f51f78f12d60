"""From the text of an option to the value that a function takes."""

import datetime
import json
from collections.abc import Collection
from typing import Any

from covary.errors import CovaryError


def comma_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def names(texts: list[str] | None, known: Collection[str]) -> list[str] | None:
    """Names given one to an option, or several with commas. A known name that holds a comma stays whole."""
    if not texts:
        return None
    return [name for text in texts for name in ([text] if text in known else comma_list(text))]


def assignments(flag: str, texts: list[str] | None) -> dict[str, str]:
    """Parse COL=VALUE settings."""
    values = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise CovaryError(
                "{flag} takes COL=VALUE, not {text!r}.", code="bad_argument", flag=flag, text=text
            )
        values[name] = value
    return values


def number(flag: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CovaryError(
            "{flag} takes numbers, and {text!r} is not one.", code="bad_argument", flag=flag, text=text
        ) from None


def numbers(flag: str, text: str) -> list[float]:
    return [number(flag, part) for part in comma_list(text)]


def number_or_word(text: str | None) -> Any:
    """An int, a float or else the text. The function that gets it says which of them it takes."""
    if text is None:
        return None
    is_whole = text.strip().removeprefix("-").isdecimal()
    try:
        return int(text) if is_whole else float(text)
    except ValueError:
        return text


def numbers_or_dates(flag: str, text: str) -> list[Any]:
    parts = comma_list(text.removesuffix(","))
    for parse in (float, datetime.datetime.fromisoformat):
        try:
            return [parse(part) for part in parts]
        except ValueError:
            continue
    raise CovaryError(
        "{flag} takes numbers or dates with commas between them, not {text!r}.",
        code="bad_argument",
        flag=flag,
        text=text,
    )


def bins(texts: list[str] | None) -> Any:
    """A count or cut points, for every column or in a dict by column. None if there are none."""
    if not texts:
        return None
    if len(texts) == 1 and "=" not in texts[0]:
        return _count_or_cuts(texts[0])
    return {name: _count_or_cuts(text) for name, text in assignments("--bins", texts).items()}


def bounds(texts: list[str] | None) -> dict[str, Any] | None:
    if not texts:
        return None
    return {name: numbers_or_dates("--bounds", text) for name, text in assignments("--bounds", texts).items()}


def column_weights(texts: list[str] | None) -> dict[str, float] | None:
    if not texts:
        return None
    return {name: number("--weights", text) for name, text in assignments("--weights", texts).items()}


def steps(texts: list[str] | None) -> list[Any] | None:
    """A recipe's steps. Each text is names with commas between them, or JSON."""
    if not texts:
        return None
    return [step for text in texts for step in _steps_in(text)]


def record_pair(text: str | None) -> Any:
    """The two records that --explain names, each by its number or its key."""
    if text is None:
        return None
    records = comma_list(text)
    if len(records) != 2:
        raise CovaryError(
            "--explain takes two records, as in 0,1, not {text!r}.", code="bad_argument", text=text
        )
    return tuple(int(record) if record.isdecimal() else record for record in records)


def header_line(text: str | None) -> int | None:
    """The reader's `header`: a line's number, False for no header, or None to find it."""
    if text is None:
        return None
    if text.lower() in ("none", "false", "no"):
        return False
    if not text.isdecimal() or int(text) == 0:
        raise CovaryError(
            "--header must be a line's number from 1, or none, not {text!r}.", code="bad_argument", text=text
        )
    return int(text)


def _count_or_cuts(text: str) -> int | list[Any]:
    count = number_or_word(text)
    return count if isinstance(count, int) else numbers_or_dates("--bins", text)


def _steps_in(text: str) -> list[Any]:
    if not text.lstrip().startswith(("{", "[")):
        return comma_list(text)
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CovaryError(
            '--steps is not valid JSON: {cause}. Write it as {{"select": {{"k": 5}}}}.',
            code="bad_argument",
            cause=str(error),
        ) from None
    return parsed if isinstance(parsed, list) else [parsed]
