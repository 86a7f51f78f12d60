"""Columns of yes and no, or of true and false."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from covary._io.cells.classify import is_missing_marker

_VOCABULARIES = ({"yes": True, "no": False}, {"true": True, "false": False})
_COUNTRY_CODES = {"NO", "NA", ""}
"""Alone in a column, these are Norway and Namibia."""


@dataclass(frozen=True)
class BooleanParser:
    """Reads a column of Booleans in just the spellings that were seen."""

    spellings: tuple[tuple[str, bool], ...]

    @classmethod
    def infer(cls, cells: Collection[str]) -> BooleanParser | None:
        """None unless every cell is a Boolean or missing."""
        words = {cell: cell.strip().lower() for cell in cells}
        answers = {word for word in words.values() if word and not is_missing_marker(word)}
        if not answers or set(cells) <= _COUNTRY_CODES:
            return None
        for meanings in _VOCABULARIES:
            # Beside yes and no, 'none' is a third answer. Beside true and false, it is Python's None.
            has_third_answer = "yes" in meanings and "none" in words.values()
            if answers <= meanings.keys() and not has_third_answer:
                return cls(tuple((cell, meanings[word]) for cell, word in words.items() if word in answers))
        return None

    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.coalesce(pl.when(cells == spelling).then(meaning) for spelling, meaning in self.spellings)
