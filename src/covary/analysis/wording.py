"""Lists, numbers and labels, as the findings' sentences and pictures write them."""

from collections.abc import Iterable, Sequence, Sized

from covary._data.column import Column, shown_value
from covary._display.blocks import cell_text, fixed, minus
from covary._encode.codings import Coding

ALL_DIGITS = 15
"""Enough to show a level or a code as it was written."""
_LABEL_DIGITS = (3, 5, 8)


def joined(phrases: Sequence[str], most: int = 4, word: str = "and") -> str:
    """'a, b and c', or 'a, b, c, d and 5 more'. Never '1 more', which is no shorter than the phrase."""
    if len(phrases) > most + 1:
        return f"{', '.join(phrases[:most])} {word} {len(phrases) - most:,} more"
    return f" {word} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def agreeing(items: Sized, singular: str, plural: str) -> str:
    """The form of a word that agrees with the number of items."""
    return singular if len(items) == 1 else plural


def decimals(value: float, count: int = 2) -> str:
    return minus(fixed(value, count).text)


def signed(r: float) -> str:
    return minus(fixed(r, signed=True).text)


def value_text(column: Column, value: float, digits: int = 4) -> str:
    """One of a column's numbers as the user knows it: a date for a date."""
    shown = shown_value(column, value)
    if column.storage == "datetime" and shown != value:
        return f"{shown:%Y-%m-%d}"
    return minus(cell_text(shown, digits))


def short_labels(coding: Coding, codes: Iterable[int]) -> list[str]:
    """Each code's level or value, or where its bin starts. Rounded, so only for pictures and sentences."""
    if coding.cuts is None:
        return [cell_text(coding.column.levels[code], ALL_DIGITS) for code in codes]
    labels = _bin_starts(coding, [coding.low, *coding.cuts.tolist()])
    return [labels[code] for code in codes]


def _bin_starts(coding: Coding, starts: Sequence[float]) -> list[str]:
    """With the fewest digits that tell them apart."""
    for digits in _LABEL_DIGITS:
        labels = [value_text(coding.column, start, digits) for start in starts]
        if len(set(labels)) == len(labels):
            return labels
    return coding.labels()
