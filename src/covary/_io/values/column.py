"""Settle one column's type: guess from the first rows, then revise for every cell that the guess misses."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from covary._io.layout.cells import is_marker, kind_of
from covary._io.log import excerpt
from covary._io.options import ReadOptions
from covary._io.values.dates import Dates, Stamp, as_stamp, day_order, why_not_dates
from covary._io.values.levels import MOST_LEVELS, Flags, Text, merged_levels
from covary._io.values.numbers import Number, Numbers, as_number, decimal_mark, why_codes

MOST_MISFITS = 1000
"""More distinct words than this are never 'a few'."""
_WORD_SHARE = 0.1
_SCALE_POINTS = 25
_CODE = re.compile(r"[A-Za-z]+[-_/]?[0-9]+|[0-9]+[A-Za-z]|[0-9]+([.,][0-9]+){2,}")


@dataclass(frozen=True)
class Either:
    """Reads only what two conventions both accept, so that a cell that tells them apart shows up."""

    one: Numbers | Dates
    other: Numbers | Dates

    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.when(self.other.parse(cells).is_not_null()).then(self.one.parse(cells))


Parser = Numbers | Dates | Either | Flags | Text


@dataclass
class Tally:
    """What one pass over a column found. With no parser, every cell is a misfit."""

    parsed: int = 0
    misfits: Counter[str] = field(default_factory=Counter)
    lines: dict[str, list[int]] = field(default_factory=dict)
    overflowed: bool = False
    least: str = "~"
    days: set[date] = field(default_factory=set)
    values: pl.Series | None = None
    """The parsed column, where the whole table is in memory."""


@dataclass
class Column:
    """`seen` is the evidence: the first rows' cells, and the misfits of each pass."""

    key: str
    name: str
    seen: Counter[str]
    options: ReadOptions
    family: str | None = None
    parser: Parser | None = None
    settled: bool = False
    tally: Tally = field(default_factory=Tally)
    decimal: str | None = None
    day_first: bool | None = None
    why_text: str | None = None

    def __post_init__(self) -> None:
        self.decimal, self.day_first = self.options.decimal, self.options.day_first
        self.family = _family(self.seen)
        self.propose()

    def numbers(self) -> list[Number]:
        return [number for cell in self.seen if (number := as_number(cell.strip()))]

    def stamps(self) -> list[Stamp]:
        return [stamp for cell in self.seen if (stamp := as_stamp(cell.strip()))]

    def propose(self) -> None:
        """Take the parser that the evidence calls for. If it is a new one, it needs a pass."""
        parser = None
        if self.family and not self.why_text:
            parser = self._for_numbers() if self.family == "number" else self._for_dates()
        if self.why_text:
            parser = self.family = None
        self.settled = parser is not None and parser == self.parser
        self.parser = parser

    def has_many_levels(self) -> bool:
        return len(self.seen) > 2 * MOST_LEVELS

    def revise(self, tally: Tally) -> None:
        self.tally = tally
        if self.parser is None:
            self._revise_words()
            return
        self.settled = isinstance(self.parser, Flags) or tally.misfits.keys() <= self.seen.keys()
        self.seen |= tally.misfits
        if not self.settled:
            self.propose()
        if self.settled:
            self._check_words()

    def _revise_words(self) -> None:
        counts = self.tally.misfits
        if not self.why_text and (family := _family(counts)):
            self.seen, self.family = Counter(counts), family
            self.propose()
        elif self.tally.overflowed:
            self._settle_as_text()
        elif flags := Flags.spelled_like(counts):
            self.parser = flags
        elif _only_markers(counts) and not self.why_text:
            self.parser, self.family, self.seen = None, "number", Counter(counts)
            self.propose()
        else:
            self._settle_as_text()

    def _settle_as_text(self) -> None:
        cells = self.seen if self.tally.overflowed else self.tally.misfits
        trim = 2 * sum(count for cell, count in cells.items() if cell != cell.strip(" ")) > cells.total()
        self.seen = Counter()
        if not self.tally.overflowed:
            for cell, count in cells.items():
                self.seen[cell.strip() if trim else cell] += count
        merges = tuple(sorted(merged_levels(self.seen).items()))
        # Blanks and apostrophes sort before letters and digits, so the least cell shows if there are any.
        self.parser = Text(merges, trim, is_plain=self.tally.least >= "(" and not trim)
        self.settled, self.tally = True, Tally()

    def _for_numbers(self) -> Parser:
        numbers = self.numbers()
        self.why_text = why_codes(numbers)
        if decimal := self.decimal or decimal_mark(numbers):
            return Numbers.spelled_like(self.seen, decimal)
        point = Numbers.spelled_like(self.seen, ".")
        is_open = any("." in number.digits or "," in number.digits for number in numbers)
        return Either(point, Numbers.spelled_like(self.seen, ",")) if is_open else point

    def _for_dates(self) -> Parser:
        stamps = self.stamps()
        self.why_text = why_not_dates([c.strip() for c in self.seen if as_stamp(c.strip())], self.day_first)
        order = day_order(stamps) if self.day_first is None else self.day_first
        one, other = (Dates.spelled_like(self.seen, day_first) for day_first in (order is not False, False))
        return Either(one, other) if order is None and one != other else one

    def _check_words(self) -> None:
        """Go back to text unless the words among the values are few, and are slips rather than levels."""
        words = Counter(
            {c: n for c, n in self.tally.misfits.items() if c.strip() and not is_marker(c.strip())}
        )
        if words and (self.tally.overflowed or not self._are_slips(words)):
            cell = min(words, key=lambda word: self.tally.lines[word][0])
            self.why_text = (
                f"it holds values such as {excerpt([cell], 30)!r} (line {self.tally.lines[cell][0]})"
            )
            self.propose()

    def _are_slips(self, words: Counter[str]) -> bool:
        count, parsed = words.total(), self.tally.parsed
        distinct = len(self.seen) - len(self.tally.misfits)
        if isinstance(self.parser, Dates) and self.parser.family == "time":
            return False  # Such as 25:30, which makes them all durations.
        if isinstance(self.parser, Numbers):
            codes = sum(n for cell, n in words.items() if _CODE.fullmatch(cell.strip()))
            if codes >= parsed / 100 and (self.parser.whole or codes > 1):
                return False
            # On a short scale, a word as common as '3+' among 0, 1 and 2 is one of its points.
            is_scale = self.parser.whole and distinct <= _SCALE_POINTS
            if is_scale and max(words.values()) >= max(5, parsed / max(distinct, 1) / 4):
                return False
        has_few_spellings = len(words) <= 3 and all(kind_of(cell.strip()) == "word" for cell in words)
        return count <= _WORD_SHARE * (count + parsed) or (
            parsed > 2 * count and (has_few_spellings or count < 3)
        )


def _family(cells: Counter[str]) -> str | None:
    """'number' or 'date' if most of the cells are such."""
    kinds: Counter[str] = Counter()
    for cell, count in cells.items():
        kinds[kind_of(cell.strip())] += count
    family = max(("number", "date"), key=kinds.__getitem__)
    return family if 2 * kinds[family] > kinds["number"] + kinds["date"] + kinds["word"] else None


def _only_markers(cells: Counter[str]) -> bool:
    return all(
        kind_of(cell.strip()) in ("blank", "marker") and cell.strip().lower() != "none" for cell in cells
    )
