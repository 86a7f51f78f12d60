"""What every result of comparing records has."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from covary._display.result import Result
from covary._numeric.arrays import Array, Integers
from covary.distance.inputs.facts import InputFacts
from covary.distance.metrics import metric_title, to_similarity, why_undefined
from covary.distance.options import DistanceOptions
from covary.distance.results.pair import Pair
from covary.distance.spaces.space import MetricSpace
from covary.errors import CovaryError, unknown_column
from covary.messages import Message

SHOWN_ROWS = 10

RecordKey: TypeAlias = SupportsIndex | str
"""A record's position, or its label if records are columns or items."""

_DISTANCES_PER_COUNT = 2**22
"""Counting one row at a time would be slow, and all at once would add an eighth to the memory."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DistanceResult(Result):
    """The base of Distances, Neighbours and ClosePairs.

    Attributes:
        metric: the metric's name.
        p: the order of minkowski, and None for any other metric.
        n: the number of records in `data`.
        columns: the columns that were compared.
        labels: the names of the records of `data` if they are columns or items, and otherwise None.
        other_labels: the same for the second table, or for `data` if there is none.
    """

    metric: str
    p: float | None
    n: int
    columns: list[str]
    labels: list[str] | None
    other_labels: list[str] | None
    _space: MetricSpace | None

    _derived = ("similarity",)

    @property
    def _title(self) -> str:
        return metric_title(self.metric, self.p)

    @property
    def _is_self_join(self) -> bool:
        return self._space is not None and self._space.is_self_join

    def _pair(self, record: RecordKey, other_record: RecordKey) -> Pair:
        space = self._space
        if space is None:
            raise CovaryError(
                "A streamed table's rows are not kept. Load the rows that matter, and use distances on them.",
                code="needs_memory",
            )
        row = _record_index(record, self.labels, space.n_records)
        other_row = _record_index(other_record, self.other_labels, space.n_other)

        is_same_record = space.is_self_join and row == other_row
        distance = 0.0 if is_same_record else space.distance(row, other_row)
        notes: list[str] = []
        if np.isnan(distance):
            reason = why_undefined(self.metric)
            notes.append(Message("The distance is NaN: {reason}.", code="undefined_distance", reason=reason))
        return Pair(
            names=self._pair_names(row, other_row),
            distance=distance,
            similarity=to_similarity(distance, self.metric),
            notes=notes,
            _indices=(row, other_row),
            _metric=self.metric,
            _p=self.p,
            _space=space,
            _library=self._library,
        )

    def _pair_names(self, row: int, other_row: int) -> tuple[str, str]:
        if self.labels and self.other_labels:
            return self.labels[row], self.other_labels[other_row]
        other = "row" if self._is_self_join else "other row"
        return f"row {row}", f"{other} {other_row}"


def base_fields(
    space: MetricSpace | None, n: int, options: DistanceOptions, facts: InputFacts
) -> dict[str, Any]:
    """The keywords that every DistanceResult is made with."""
    return {
        "metric": options.metric,
        "p": options.order if options.metric == "minkowski" else None,
        "n": n,
        "columns": facts.columns,
        "labels": facts.labels,
        "other_labels": facts.other_labels,
        "skipped": facts.skipped,
        "notes": facts.notes,
        "exactness": facts.exactness,
        "_library": facts.library,
        "_space": space,
    }


def undefined_notes(distances: Array, metric: str, *, is_symmetric: bool = False) -> list[str]:
    """How many pairs have a NaN or infinite distance, and why. A symmetric matrix has each twice."""
    if distances.max(initial=0) < np.inf:
        return []
    parts = np.array_split(distances, distances.size // _DISTANCES_PER_COUNT + 1)
    faults = [
        (np.isnan, "NaN", why_undefined(metric)),
        (np.isinf, "infinite", "that is past the largest float"),
    ]

    notes: list[str] = []
    for is_faulty, value, reason in faults:
        count = sum(int(np.count_nonzero(is_faulty(part))) for part in parts)
        if is_symmetric:
            count //= 2
        if count:
            notes.append(
                Message(
                    "The distance is {value} for {count:counted pair}: {reason}.",
                    code="undefined_distance",
                    value=value,
                    count=count,
                    reason=reason,
                )
            )
    return notes


def unpack_pair(index: tuple[RecordKey, RecordKey]) -> tuple[RecordKey, RecordKey]:
    """The two records of `result[i, j]`."""
    if not isinstance(index, tuple) or len(index) != 2:
        raise CovaryError("Name two records, as in result[0, 1].", code="bad_argument")
    return index


def _record_index(record: RecordKey, labels: list[str] | None, n_records: int) -> int:
    if labels is not None and isinstance(record, str):
        if record not in labels:
            raise unknown_column(record, labels, "the result")
        return labels.index(record)
    if not isinstance(record, numbers.Integral) or not -n_records <= int(record) < n_records:
        raise CovaryError(
            "There is no row {row!r}. Give a position from 0 to {last:,}.",
            code="unknown_row",
            row=record,
            last=n_records - 1,
        )
    return int(record) % n_records


def label_records(indices: Integers, labels: Sequence[object] | Array | None) -> Integers | list[Any]:
    """The records' labels, in the shape of `indices`, or the indices themselves if there are none."""
    if labels is None:
        return indices
    return np.array(labels, dtype=object)[indices].tolist()


def with_remainder(rows: Iterable[Sequence[object]], total: int) -> list[Sequence[object]]:
    """The first rows of a printed table, each headed by text, and then a row that counts the rest."""
    shown: list[Sequence[object]] = [[str(heading), *cells] for heading, *cells in rows]
    if total > len(shown):
        blanks = (None for _ in shown[0][1:])
        shown.append([f"… {total - len(shown):,} more", *blanks])
    return shown
