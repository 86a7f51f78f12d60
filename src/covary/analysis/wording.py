"""Lists, numbers and labels, as the findings' sentences and pictures write them."""

from collections.abc import Iterable, Sequence, Sized

from covary._data.column import Column
from covary._display.blocks import fixed, minus
from covary._encode.codings import Coding

ALL_DIGITS = 15
"""Enough to show a level or a code as it was written."""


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
    """One of a column's numbers as the user knows it. For several, `column.notation.texts` is better."""
    return column.notation.texts([value], digits=digits)[0]


def short_labels(coding: Coding, codes: Iterable[int]) -> list[str]:
    """Each code's level or value, or where its bin starts."""
    labels = coding.starts()
    return [labels[code] for code in codes]
