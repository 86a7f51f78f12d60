"""What every result of comparing records has, and one pair of them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._display.blocks import Block, Heading, number
from covary._display.result import Result, Working
from covary._numeric.arrays import Array, Integers
from covary.distance.metrics import Options, similarity_formula, similarity_of, title, why_undefined
from covary.distance.space import About, Space
from covary.errors import CovaryError, unknown_column
from covary.messages import counted

SHOWN_ROWS = 10


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Result):
    metric: str
    p: float | None
    n: int
    """The records of `data`."""
    columns: list[str]
    labels: list[str] | None
    """The names of the records of `data`, when they are columns or items."""
    other_labels: list[str] | None
    _space: Space | None

    _derived = ("similarity",)

    @property
    def _title(self) -> str:
        return title(self.metric, self.p)

    def _pair(self, row: Any, other_row: Any) -> Pair:
        space = self._space
        if space is None:
            raise CovaryError(
                "A streamed table's rows are not kept. Load the rows that matter, and use distances on them."
            )
        i, j = _place(row, self.labels, space.rows), _place(other_row, self.other_labels, space.other_rows)
        if self.labels and self.other_labels:
            names = self.labels[i], self.other_labels[j]
        else:
            names = f"row {i}", f"{'row' if space.own else 'other row'} {j}"
        distance = 0.0 if space.own and i == j else space.distance(i, j)
        notes = [f"The distance is NaN: {why_undefined(self.metric)}."] if np.isnan(distance) else []
        return Pair(
            names,
            distance,
            similarity_of(distance, self.metric),
            (i, j),
            self,
            notes=notes,
            _library=self._library,
        )


def common_fields(space: Space | None, n: int, options: Options, about: About) -> dict[str, Any]:
    labels, other_labels = about.labels or (None, None)
    return {
        "metric": options.metric,
        "p": options.order if options.metric == "minkowski" else None,
        "n": n,
        "columns": about.columns,
        "labels": labels,
        "other_labels": other_labels,
        "skipped": about.skipped,
        "notes": about.notes,
        "exactness": about.exactness,
        "_library": about.library,
        "_space": space,
    }


def undefined_notes(distances: Array, metric: str, repeats: int = 1) -> list[str]:
    if distances.max(initial=0) < np.inf:
        return []
    # One row at a time would be slow, and all at once would add an eighth to the memory.
    parts = np.array_split(distances, distances.size // 2**22 + 1) if distances.size > 2**22 else [distances]
    reasons = (
        (np.isnan, "NaN", why_undefined(metric)),
        (np.isinf, "infinite", "that is past the largest float"),
    )
    return [
        f"The distance is {value} for {counted(count, 'pair')}: {reason}."
        for test, value, reason in reasons
        if (count := sum(int(np.count_nonzero(test(part))) for part in parts) // repeats)
    ]


def _place(record: Any, labels: list[str] | None, count: int) -> int:
    if labels is not None and isinstance(record, str):
        if record not in labels:
            raise unknown_column(record, labels, "the result")
        return labels.index(record)
    if not isinstance(record, numbers.Integral) or not -count <= int(record) < count:
        raise CovaryError(f"There is no row {record!r}. Give a position from 0 to {count - 1:,}.")
    return int(record) % count


def two_records(index: Any) -> tuple[Any, Any]:
    if not isinstance(index, tuple) or len(index) != 2:
        raise CovaryError("Name two records, as in result[0, 1].")
    return index


def named(places: Integers, labels: Sequence[Any] | Array | None) -> Any:
    return places if labels is None else np.array(labels, dtype=object)[places].tolist()


def first_rows(rows: Iterable[Sequence[object]], total: int) -> list[Sequence[object]]:
    shown = [[str(row[0]), *row[1:]] for row in rows]
    rest = [[f"… {total - len(shown):,} more", *[None] * (len(shown[0]) - 1)]] if total > len(shown) else []
    return [*shown, *rest]


@dataclass(frozen=True, repr=False, eq=False)
class Pair(Result):
    """Two records, from `result[i, j]`."""

    names: tuple[str, str]
    distance: float
    similarity: float
    _places: tuple[int, int]
    _whole: Comparison

    def __float__(self) -> float:
        return self.distance

    def explain(self) -> Working:
        """Each column's part in the distance."""
        whole = self._whole
        assert whole._space is not None
        heading = Heading(f"{whole._title} distance between {self.names[0]} and {self.names[1]}")
        outcome = (
            f"The distance is {number(self.distance, 6)}. "
            f"The similarity is {similarity_formula(whole.metric)} = {number(self.similarity, 6)}."
        )
        return Working(
            [heading, *whole._space.working(*self._places, self.names), *(self.notes or [outcome])]
        )

    def _blocks(self) -> Sequence[Block]:
        return [
            f"{self._whole._title} distance between {self.names[0]} and {self.names[1]}: "
            f"{number(self.distance)} (similarity {number(self.similarity)})."
        ]

    def _tidy(self) -> Mapping[str, Any]:
        return {
            "a": [self.names[0]],
            "b": [self.names[1]],
            "distance": [self.distance],
            "similarity": [self.similarity],
        }
