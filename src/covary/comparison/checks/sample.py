"""The sampled rows that the checks look at, and the columns that the question leaves out."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, names_of
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Vector
from covary.comparison.fit.estimation import Estimation
from covary.comparison.fit.influence import residual_form
from covary.comparison.question import Question
from covary.errors import CovaryError


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckedSample:
    """Its usable rows, in the reader's units."""

    rows: DesignRows
    is_used: Mask | None
    groups: Integers
    weights: Vector
    residuals: Vector
    """Of the adjusted fit on all the rows."""

    @classmethod
    def of(cls, estimation: Estimation) -> CheckedSample:
        reader = estimation.solution.products.stats.reader
        rows, _, is_used = reader.read(estimation.question.sample.whole())
        return cls(
            rows=rows,
            is_used=is_used,
            groups=estimation.groups.indices(rows),
            weights=rows.weighted(np.ones(rows.count)),
            residuals=residual_form(estimation.solution).at(rows)[0],
        )


def other_columns(question: Question, excluded: Collection[str]) -> list[Column]:
    """Those with no role. One that cannot be read, as when it holds an infinity, must not stop the answer."""
    sample = question.sample
    used = {*names_of(question.roles.columns), *question.held, question.by.name, *excluded}
    columns = []
    for name in sample.names:
        if name in used or sample.storage(name) == "unsupported":
            continue
        try:
            (column,) = sample.describe([name], roughly=True)
            sample.whole().refuse_infinities([column])
        except CovaryError:
            continue
        columns.append(column)
    return columns
