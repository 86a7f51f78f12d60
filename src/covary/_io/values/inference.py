"""Infer one column's type: guess from its census, then revise for every cell that the guess misses."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import TypeAlias

import polars as pl

from covary._io.cells.classify import ValueType, cell_type, is_missing_marker
from covary._io.cells.dates import DateFormat, detect_date_format, vote_on_day_first
from covary._io.cells.numbers import WrittenNumber, parse_number, vote_on_decimal
from covary._io.log import cell_excerpt
from covary._io.values.booleans import BooleanParser
from covary._io.values.census import CellCensus
from covary._io.values.dates import DateParser, why_not_dates
from covary._io.values.levels import TextParser, find_merges
from covary._io.values.numbers import NumberParser, why_not_numbers
from covary.errors import CovaryError
from covary.messages import Message

MOST_MISFITS = 1000
"""More distinct words than this are never 'a few'."""

# Words among values are read as missing up to the first share, or below the second if of few spellings.
_WORD_SHARE = 0.1
_FEW_SPELLINGS_SHARE = 1 / 3
_FEW_SPELLINGS = 3
_FEW_WORDS = 2

_CODE = re.compile(r"[A-Za-z]+[-_/]?[0-9]+|[0-9]+[A-Za-z]|[0-9]+([.,][0-9]+){2,}")
_MOST_NUMBERS_PER_CODE = 100

# A word is a point of a short scale if it has this many cells, and this share of those of a usual point.
_MOST_SCALE_POINTS = 25
_FEWEST_CELLS_OF_POINT = 5
_LEAST_SHARE_OF_POINT = 0.25


@dataclass(frozen=True)
class UndecidedParser:
    """Reads only what two conventions both accept, so that a cell that tells them apart is a misfit."""

    default: NumberParser | DateParser
    alternative: NumberParser | DateParser

    def parse(self, cells: pl.Expr) -> pl.Expr:
        return pl.when(self.alternative.parse(cells).is_not_null()).then(self.default.parse(cells))


Parser: TypeAlias = NumberParser | DateParser | UndecidedParser | BooleanParser | TextParser


@dataclass
class ParseTally:
    """What one pass over a column found."""

    parsed_count: int = 0
    misfits: Counter[str] = field(default_factory=Counter)
    """The cells that the parser could not read."""
    misfit_lines: dict[str, list[int]] = field(default_factory=dict)
    overflowed: bool = False
    """Whether there were too many distinct misfits to count."""
    days: set[date] = field(default_factory=set)
    """The distinct dates, read day first, where the order is undecided."""
    last_year: int = 0
    """The latest year, where years have two digits."""
    values: pl.Series | None = None
    """The parsed column, where the whole table is in memory."""


@dataclass(kw_only=True)
class ColumnInference:
    """The search for one column's parser. `propose` and `revise` take turns until it `is_settled`."""

    key: str
    name: str
    census: CellCensus
    evidence: Counter[str]
    """The commonest cells of the census, and the misfits of each pass."""
    decimal: str | None
    day_first: bool | None
    was_numbers: bool = False
    """A model learnt it as numbers, so that words do not outvote those of a few new rows."""
    is_unused: bool = False
    """A model has no use for it, so that it must not stop the reading."""

    value_type: ValueType | None = field(init=False)
    parser: Parser = field(init=False, default=TextParser())
    is_settled: bool = field(init=False, default=False)
    tally: ParseTally = field(init=False, default_factory=ParseTally)
    why_text: Message | None = field(init=False, default=None)
    """Why the column stays text, though most of its cells are values."""

    def __post_init__(self) -> None:
        self.value_type = _majority_type(self.evidence)
        if not self.value_type and not self.census.is_complete:
            # One common word that happens to be in the sample must not outvote it.
            self.value_type = _majority_type(Counter(self.evidence.keys()))
        if self.census.is_complete and _are_all_missing(self.census.counts):
            self.value_type = "number"
        if self.was_numbers and self.numbers():
            self.value_type = "number"
        self.propose()

    def numbers(self) -> list[WrittenNumber]:
        return list(filter(None, (parse_number(cell.strip()) for cell in self.evidence)))

    def date_formats(self) -> list[DateFormat]:
        return list(filter(None, (detect_date_format(cell.strip()) for cell in self.evidence)))

    def propose(self) -> None:
        """Take the parser that the evidence calls for. If it is a new one, it needs a pass."""
        parser: Parser | None = None
        if self.value_type and not self.why_text:
            parser = self._propose_numbers() if self.value_type == "number" else self._propose_dates()
        elif self.census.is_complete:
            parser = BooleanParser.infer(self.census.counts)

        if parser is None or self.why_text:
            self._settle_as_text()
        else:
            self.is_settled = parser == self.parser
            self.parser = parser

    def revise(self, tally: ParseTally) -> None:
        """Learn from a pass over every row."""
        self.tally = tally
        self.is_settled = (
            isinstance(self.parser, BooleanParser) or tally.misfits.keys() <= self.evidence.keys()
        )
        self.evidence.update(dict.fromkeys(sorted(tally.misfits.keys() - self.evidence.keys()), 1))
        if not self.is_settled:
            self.propose()
        if self.is_settled:
            self._check_words()

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """For a block that picks a convention, or refuses to. An unused column is then left as text."""
        try:
            yield
        except CovaryError:
            if not self.is_unused:
                raise
            self.why_text = Message("its values can be read in two ways", code="ambiguous_values")
        self.propose()

    def _propose_numbers(self) -> Parser:
        numbers = self.numbers()
        self.why_text = why_not_numbers(numbers)
        if decimal := self.decimal or vote_on_decimal(numbers):
            return NumberParser.infer(self.evidence, decimal)

        with_point = NumberParser.infer(self.evidence, ".")
        if any("." in number.digits or "," in number.digits for number in numbers):
            return UndecidedParser(with_point, NumberParser.infer(self.evidence, ","))
        return with_point

    def _propose_dates(self) -> Parser:
        date_cells = list(filter(detect_date_format, map(str.strip, self.evidence)))
        self.why_text = why_not_dates(date_cells, self.day_first)
        day_first = vote_on_day_first(self.date_formats()) if self.day_first is None else self.day_first
        if day_first is not None:
            return DateParser.infer(self.evidence, day_first=day_first)

        by_day = DateParser.infer(self.evidence, day_first=True)
        by_month = DateParser.infer(self.evidence, day_first=False)
        return by_day if by_day == by_month else UndecidedParser(by_day, by_month)

    def _settle_as_text(self) -> None:
        """Leave in `evidence` the count of each level, if they were few enough to count."""
        counts = self.census.counts
        trim = sum(count for cell, count in counts.items() if cell != cell.strip(" ")) > counts.total() / 2
        self.evidence = Counter()
        if self.census.is_complete:
            for cell, count in counts.items():
                self.evidence[cell.strip() if trim else cell] += count

        merges = tuple(sorted(find_merges(self.evidence).items()))
        # Blanks and apostrophes sort before letters and digits, so the least cell shows if there are any.
        is_plain = self.census.least_cell >= "(" and not trim
        self.parser = TextParser(merges, trim=trim, is_plain=is_plain)
        self.value_type = None
        self.is_settled = True
        self.tally = ParseTally()

    def _check_words(self) -> None:
        """Go back to text unless the words among the values are few, and are slips rather than levels."""
        words = Counter({cell: count for cell, count in self.tally.misfits.items() if _is_word(cell.strip())})
        if not words or (not self.tally.overflowed and (self.was_numbers or self._are_slips(words))):
            return
        lines = self.tally.misfit_lines
        first_word = min(words, key=lambda word: lines[word][0])
        self.why_text = Message(
            "it holds values such as {value} (line {line})",
            code="words_among_values",
            value=cell_excerpt(first_word),
            line=lines[first_word][0],
        )
        self.propose()

    def _are_slips(self, words: Counter[str]) -> bool:
        if isinstance(self.parser, DateParser) and self.parser.time_type == "time of day":
            return False  # Such as 25:30, which makes them all durations.
        if isinstance(self.parser, NumberParser):
            if self._has_codes(words, is_whole=self.parser.is_whole):
                return False
            if self.parser.is_whole and self._has_scale_point(words):
                return False

        share = words.total() / (words.total() + self.tally.parsed_count)
        if share <= _WORD_SHARE:
            return True
        has_few_spellings = len(words) <= _FEW_SPELLINGS and all(
            cell_type(cell.strip()) == "word" for cell in words
        )
        return share < _FEW_SPELLINGS_SHARE and (has_few_spellings or words.total() <= _FEW_WORDS)

    def _has_codes(self, words: Counter[str], *, is_whole: bool) -> bool:
        """Whether words such as 'A12', among 101 and 102, show that the numbers are codes too."""
        codes = sum(count for cell, count in words.items() if _CODE.fullmatch(cell.strip()))
        return codes * _MOST_NUMBERS_PER_CODE >= self.tally.parsed_count and (is_whole or codes > 1)

    def _has_scale_point(self, words: Counter[str]) -> bool:
        """Whether a word is as common as '3+' among 0, 1 and 2, and so is a point of a short scale."""
        points = len(self.census.counts) - len(self.tally.misfits)
        cells_per_point = self.tally.parsed_count / max(points, 1)
        fewest_cells = max(_FEWEST_CELLS_OF_POINT, _LEAST_SHARE_OF_POINT * cells_per_point)
        is_short = self.census.is_complete and points <= _MOST_SCALE_POINTS
        return is_short and max(words.values()) >= fewest_cells


def _majority_type(counts: Counter[str]) -> ValueType | None:
    """'number' or 'date', if most of the cells that are not missing are such."""
    types: Counter[str] = Counter()
    for cell, count in counts.items():
        types[cell_type(cell.strip())] += count
    value_type: ValueType = "number" if types["number"] >= types["date"] else "date"
    present = types["number"] + types["date"] + types["word"]
    return value_type if types[value_type] > present / 2 else None


def _is_word(misfit: str) -> bool:
    return bool(misfit) and not is_missing_marker(misfit)


def _are_all_missing(counts: Counter[str]) -> bool:
    """'None' alone is a level."""
    cells = map(str.strip, counts)
    return all(cell_type(cell) in ("blank", "marker") and cell.lower() != "none" for cell in cells)
