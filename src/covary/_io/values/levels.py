"""Columns of words: yes and no, and levels that differ only in case or spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from covary._io.layout.cells import is_marker

MOST_LEVELS = 60
FORMULA = r"'*[-=+@\t\r]"
"""The start of text that a spreadsheet would run. Files carry it behind an apostrophe."""
_FLAGS = ({"yes": True, "no": False}, {"true": True, "false": False})


@dataclass(frozen=True)
class Flags:
    """Reads yes and no, or true and false."""

    spellings: tuple[tuple[str, bool], ...]

    @classmethod
    def spelled_like(cls, cells: Mapping[str, int]) -> "Flags | None":
        """None unless every cell is a flag or missing."""
        words = {cell: cell.strip().lower() for cell in cells}
        # Beside yes and no, 'none' is a third answer; beside true and false it is Python's gap.
        answers = {word for word in words.values() if word and not is_marker(word)}
        for meanings in _FLAGS:
            is_third = "yes" in meanings and "none" in words.values()
            if answers and answers <= meanings.keys() and not is_third and set(cells) - {"NO", "NA", ""}:
                return cls(tuple((cell, meanings[word]) for cell, word in words.items() if word in answers))
        return None

    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.coalesce(pl.when(cells == spelling).then(meaning) for spelling, meaning in self.spellings)


def merged_levels(counts: Mapping[str, int]) -> dict[str, str]:
    """Each rarer spelling of a level, with the commonest. Codes keep their case."""
    if len(set(map(_folded, counts))) == len(counts):
        return {}
    spaced = _twins(counts, {cell: _spaced(cell) for cell in counts})
    folded = _twins(counts, {cell: _spaced(cell) if _is_code(cell) else _folded(cell) for cell in counts})
    is_few = len(folded) <= min(MOST_LEVELS, max(3, sum(counts.values()) / 2))
    has_case_codes = any(len(twins) > 1 and any(map(_has_odd_case, twins)) for twins in folded)
    merges = {}
    for twins in folded if is_few and not has_case_codes else spaced:
        if len(twins) > 1:
            trimmed: Counter[str] = Counter()
            for cell in twins:
                trimmed[cell.strip()] += counts[cell]
            level = max(trimmed, key=lambda cell: (trimmed[cell], cell == cell.capitalize(), cell))
            merges.update({cell: level for cell in twins if cell != level})
    return merges


def _twins(counts: Mapping[str, int], keys: Mapping[str, str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for cell in counts:
        if keys[cell]:
            groups.setdefault(keys[cell], []).append(cell)
    return list(groups.values())


def _spaced(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ").strip()


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower()


def _is_code(cell: str) -> bool:
    """Such as 'Aa', 'mM' or 'ab12', where case can be the whole difference."""
    if cell.strip().lower() == "no":
        return False
    return not re.search(r"[^\W\d_]{3}", cell) or bool(re.search(r"[^\W\d_][-_]?\d|\d[^\W\d_]", cell))


def _has_odd_case(cell: str) -> bool:
    """Such as the genotype 'AaBb'. A name such as 'McDonald' has a longer run of small letters."""
    word = cell.strip()
    is_usual = word in (word.lower(), word.upper(), word.capitalize(), word.capitalize().swapcase())
    return word.isalpha() and not is_usual and not re.search("[a-z]{3}", word)


@dataclass(frozen=True)
class Text:
    """Reads text. Blank cells are gaps."""

    merges: tuple[tuple[str, str], ...] = ()
    trim: bool = False
    is_plain: bool = False
    """Whether the column is known to hold no blank cell and no guarded formula."""

    def parse(self, cells: pl.Expr) -> pl.Expr:
        if self.trim:
            cells = cells.str.strip_chars()
        if self.merges:
            cells = cells.replace(dict(self.merges))
        if self.is_plain:
            return cells
        cells = pl.when(cells.str.strip_chars_start(" \t\r\n") != "").then(cells)
        guarded = pl.when(cells.str.starts_with("'")).then(cells)
        return pl.coalesce(guarded.str.replace(f"^'({FORMULA})", "$1"), cells)
