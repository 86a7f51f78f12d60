"""Columns of text, and their levels that differ only in case or spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from covary._io.cells.formulas import FORMULA

MOST_LEVELS = 60
"""With more, spellings that differ in case are not merged."""
_ALWAYS_FEW_LEVELS = 3
_LEAST_ROWS_PER_LEVEL = 2
_THREE_LETTERS = re.compile(r"[^\W\d_]{3}")
_LETTER_BESIDE_DIGIT = re.compile(r"[^\W\d_][-_]?\d|\d[^\W\d_]")


@dataclass(frozen=True)
class TextParser:
    """Reads text. Blank cells are missing, and a formula loses the apostrophe that guards it."""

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


def find_merges(counts: Mapping[str, int]) -> dict[str, str]:
    """Each rarer spelling of a level, with the commonest. Codes keep their case."""
    if len(set(map(_normalize_case, counts))) == len(counts):
        return {}

    groups = _group_spellings(counts, _normalize_level)
    most_levels = min(MOST_LEVELS, max(_ALWAYS_FEW_LEVELS, sum(counts.values()) / _LEAST_ROWS_PER_LEVEL))
    case_has_meaning = any(len(group) > 1 and any(map(_has_odd_case, group)) for group in groups)
    if len(groups) > most_levels or case_has_meaning:
        groups = _group_spellings(counts, _normalize_spaces)

    merges = {}
    for group in groups:
        if len(group) > 1:
            level = _commonest_spelling(group, counts)
            merges.update({cell: level for cell in group if cell != level})
    return merges


def _group_spellings(cells: Iterable[str], normalize: Callable[[str], str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for cell in cells:
        if key := normalize(cell):
            groups.setdefault(key, []).append(cell)
    return list(groups.values())


def _commonest_spelling(group: list[str], counts: Mapping[str, int]) -> str:
    """Trimmed. A tie goes to the one that is capitalized."""
    trimmed: Counter[str] = Counter()
    for cell in group:
        trimmed[cell.strip()] += counts[cell]
    return max(trimmed, key=lambda cell: (trimmed[cell], cell == cell.capitalize(), cell))


def _normalize_level(cell: str) -> str:
    return _normalize_spaces(cell) if _is_code(cell) else _normalize_case(cell)


def _normalize_spaces(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ").strip()


def _normalize_case(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower()


def _is_code(cell: str) -> bool:
    """Such as 'Aa', 'mM' or 'ab12', where case can be the whole difference."""
    if cell.strip().lower() == "no":
        return False
    return not _THREE_LETTERS.search(cell) or bool(_LETTER_BESIDE_DIGIT.search(cell))


def _has_odd_case(cell: str) -> bool:
    """Such as the genotype 'AaBb'. A name such as 'McDonald' has a longer run of small letters."""
    word = cell.strip()
    is_usual = word in (word.lower(), word.upper(), word.capitalize(), word.capitalize().swapcase())
    return word.isalpha() and not is_usual and not re.search("[a-z]{3}", word)
