"""Columns of true and false, which are Booleans, and of yes and no, which keep their words."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import polars as pl

from covary._io.cells.classify import is_missing_marker

_VOCABULARIES = ({"yes": True, "no": False}, {"true": True, "false": False})
_COUNTRY_CODES = {"NO", "NA", ""}
"""Alone in a column, these are Norway and Namibia."""


@dataclass(frozen=True)
class BooleanParser:
    """Reads a column of two answers in just the spellings that were seen."""

    spellings: tuple[tuple[str, bool | str], ...]

    @classmethod
    def infer(cls, cells: Counter[str]) -> BooleanParser | None:
        """None unless every cell is a Boolean or missing."""
        words = {cell: cell.strip().lower() for cell in cells}
        answers = {word for word in words.values() if word and not is_missing_marker(word)}
        if not answers or set(cells) <= _COUNTRY_CODES:
            return None
        for meanings in _VOCABULARIES:
            # Beside yes and no, 'none' is a third answer. Beside true and false, it is Python's None.
            has_third_answer = "yes" in meanings and "none" in words.values()
            if answers <= meanings.keys() and not has_third_answer:
                values = _commonest_spellings(cells) if "yes" in meanings else meanings
                return cls(tuple((cell, values[word]) for cell, word in words.items() if word in answers))
        return None

    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.coalesce(
            pl.when(cells == spelling).then(pl.lit(value)) for spelling, value in self.spellings
        )


def _commonest_spellings(cells: Counter[str]) -> dict[str, str]:
    """By the word in small letters. A tie goes to the first in sorted order."""
    ranked = sorted(cells, key=lambda cell: (-cells[cell], cell), reverse=True)
    return {cell.strip().lower(): cell.strip() for cell in ranked}
