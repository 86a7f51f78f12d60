"""What the rows of a table have in common, against which a title, a header or a footnote stands out."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from covary._io.layout.cells import Kind, Row, kind_of
from covary._io.values.numbers import PLAIN, as_number

_SAMPLE_ROWS = 40
_YEARS = range(1700, 2201)


@dataclass(frozen=True)
class Shape:
    """`used` is the columns that hold anything, and `kinds` those of numbers or dates."""

    rows: Sequence[Row]
    used: list[int]
    kinds: dict[int, Kind]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Shape":
        """`rows` are not blank, and may include titles and footnotes."""
        plain = list(itertools.dropwhile(lambda row: row.cell(0).startswith("# "), rows)) or rows
        spread = plain[:: max(1, len(plain) // _SAMPLE_ROWS)]
        usual = sorted(len(row.filled) for row in spread)[len(spread) * 9 // 10]
        full = [row for row in spread if 2 * len(row.filled) > usual]
        used = sorted(set().union(*(row.filled for row in full)))
        below = full[len(full) > 1 :]
        columns = list(itertools.zip_longest(*(row.cells for row in below), fillvalue=""))
        kinds = {place: kind for place in used if place < len(columns) and (kind := _kind(columns[place]))}
        return cls(rows, used, kinds)

    def values(self, row: Row) -> list[str]:
        return [row.cell(place) for place, kind in self.kinds.items() if kind_of(row.cell(place)) == kind]

    def words(self, row: Row) -> list[str]:
        """The cells that stand among numbers or dates and are not such, nor missing."""
        return [
            row.cell(place)
            for place, kind in self.kinds.items()
            if kind_of(row.cell(place)) not in (kind, "blank", "marker")
        ]

    def has_values(self, row: Row) -> bool:
        return any(kind_of(row.cell(place)) == kind for place, kind in self.kinds.items())

    def has_numbers(self, row: Row) -> bool:
        return any(as_number(row.cell(place)) for place, kind in self.kinds.items() if kind == "number")

    def is_wide(self, row: Row) -> bool:
        return 2 * len(row.filled) > len(self.used)

    def is_names(self, row: Row) -> bool:
        """Whether the row could only be a header."""
        return self.is_wide(row) and not self.values(row) and len(set(self.words(row))) > 1

    def recurs(self, row: Row) -> bool:
        """Whether most of the row's words come again in their columns, as levels do and names do not."""
        places = [place for place in row.filled if kind_of(row.cell(place)) == "word"]
        if self.kinds:
            places = [place for place in places if place in self.kinds]
        others = [
            other
            for other in self.rows[: 5 * _SAMPLE_ROWS]
            if other.line > row.line and other.cells != row.cells and (not self.kinds or self.values(other))
        ]
        again = sum(any(other.cell(place) == row.cell(place) for other in others) for place in places)
        return 2 * again > len(places)

    def is_axis(self, row: Row, below: Sequence[Row]) -> bool:
        """Whether the row's numbers name the columns: years, or steps such as 0, 1, 2."""
        places = [place for place in row.filled if self.kinds.get(place) == "number"]
        labels = _numbers(row, places)
        if not labels or len(labels) < len(places):
            return False
        body = [number for later in below[:_SAMPLE_ROWS] for number in _numbers(later, places)]
        unlike_body = any(not number.is_integer() for number in body)
        steps = {later - earlier for earlier, later in itertools.pairwise(labels)}
        if all(len(row.cell(p)) == 4 and label in _YEARS for p, label in zip(places, labels, strict=True)):
            in_order = all(step > 0 for step in steps) or all(step < 0 for step in steps)
            among_years = 2 * sum(_YEARS.start <= number < _YEARS.stop for number in body) > len(body)
            clearly_years = steps in ({1}, {-1}) or unlike_body or max(body, default=0) < 1000
            return in_order and ((clearly_years and not among_years) or (len(labels) > 3 and len(steps) == 1))
        if len(steps) != 1 or min(steps) <= 0 or not all(row.cell(place).isdigit() for place in places):
            return False
        following = _numbers(below[0], places)
        if len(following) > 2 and len({b - a for a, b in itertools.pairwise(following)}) == 1:
            return False
        counts_columns = labels[:2] == [0, 1] and unlike_body
        return counts_columns or not row.cell(0) or len(labels) > (2 if unlike_body else 4)


def _kind(cells: Sequence[str]) -> Kind | None:
    """Whether a column holds numbers or dates."""
    if all(map(PLAIN.fullmatch, cells)):
        return "number"
    found = Counter(map(kind_of, map(str.strip, cells)))
    kind: Kind = "number" if found["number"] >= found["date"] else "date"
    # A row of units may be among the words.
    return kind if found[kind] and found[kind] >= found["word"] - 1 else None


def _numbers(row: Row, places: Sequence[int]) -> list[float]:
    return [number.value(".") for place in places if (number := as_number(row.cell(place)))]
