"""What is explained, as numbers with weights and a link: a mean, a share, a rate or a hazard."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column
from covary._display.blocks import number, percent
from covary._numeric.arrays import Vector
from covary.analysis.model.rows import ModelRows
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.study import MODEL
from covary.analysis.thresholds.target import OUTLIERS
from covary.analysis.wording import value_text
from covary.lifetimes.hazard import nelson_aalen
from covary.regression.families.links import Identity, Link, Log, Logit
from covary.report.picture import Picture


@dataclass(frozen=True, eq=False, kw_only=True)
class Response:
    """One value for each of the model's rows. A row that lacks it has a weight of 0."""

    column: Column
    name: str
    """Such as "mean price" or "share with died = yes"."""
    values: Vector
    weights: Vector
    link: Link
    is_share: bool = False
    is_derived: bool = False
    """Whether it is a rate or a hazard, so that the column's own links would mislead."""
    is_tamed: bool = False
    """Whether a few wild rows held most of the variance, so that they were pulled in or the log was taken."""
    is_logged: bool = False

    @classmethod
    def of(cls, study: Study, rows: ModelRows, column: Column) -> Response:
        """Of many classes it takes the commonest."""
        structure = study.structure
        values = rows.values(column)
        weights = np.ones(len(rows))
        if structure.weights:
            weights = rows.values(study.source.named(structure.weights))

        name = f"mean {column.name}"
        link: Link = Identity()
        is_tamed = is_logged = False
        is_share = column.kind == "binary" or not column.has_numbers
        is_derived = column is study.target and bool(structure.event or structure.exposure)
        if is_derived:
            name, counts, exposure = _counts_and_exposure(study, rows, column)
            values = counts / np.where(exposure > 0, exposure, np.nan)
            weights = weights * exposure
            link = Log()
        elif is_share:
            code = 1 if column.kind == "binary" else int(study.commonest(column, 1)[0])
            name = f"share with {column.name} = {column.levels[code]}"
            values = np.where(np.isnan(values), np.nan, rows.source.whole().codes(column) == code)
            link = Logit()
        elif column is study.target and structure.family in ("poisson", "negbin"):
            link = Log()
        elif column.labelled:
            values = values + column.first_number
        elif is_tamed := _has_wild_rows(values):
            is_logged = bool(np.nanmin(values) > 0) and not _has_wild_rows(
                np.log(values), MODEL.wild_share_of_log
            )
            values = np.log(values) if is_logged else _within_fences(values)
            name = f"typical {column.name}" if is_logged else name

        is_present = ~np.isnan(values + weights)
        weights = np.where(is_present, weights, 0)
        return cls(
            column=column,
            name=name,
            values=np.where(is_present, values, 0),
            weights=weights / (weights.max(initial=0) or 1),
            link=link,
            is_share=is_share and not is_derived,
            is_derived=is_derived,
            is_tamed=is_tamed,
            is_logged=is_logged,
        )

    @property
    def n(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def observed(self) -> Vector:
        """The values, with NaN for the rows that lack one."""
        return np.where(self.weights > 0, self.values, np.nan)

    @property
    def informative_rows(self) -> float:
        """What limits a model's size: the rows, or for a share twice those of the rarer class."""
        if not self.is_share:
            return self.n
        positives = int(np.count_nonzero(self.values * self.weights))
        return 2 * min(positives, self.n - positives)

    def in_units(self, means: Vector) -> Vector:
        """Fitted means in the column's own units, and within the values that were seen."""
        seen = self.values[self.weights > 0]
        means = np.clip(means, seen.min(), seen.max())
        if self.is_share or self.is_derived:
            return means
        return (np.exp(means) if self.is_logged else means) * self.column.unit

    def difference_bars(self, title: str, differences: Mapping[str, float]) -> Picture:
        picture = value_bars(title, differences)
        if self.is_share or self.is_derived:
            return picture
        return picture._in_units_of(self.column, are_differences=True)

    def text(self, mean: float) -> str:
        if self.is_share:
            return percent(mean).text
        return number(mean, 3) if self.is_derived else value_text(self.column, mean, 3)


def _has_wild_rows(values: Vector, share: float = MODEL.wild_share) -> bool:
    """Whether a very few rows hold more than this share of the variance."""
    present = values[~np.isnan(values)]
    if len(present) < MODEL.fewest_to_tame:
        return False
    few = int(np.clip(len(present) // MODEL.rows_per_wild, *MODEL.wild_rows))
    squares = (present - present.mean()) ** 2
    return bool(np.partition(squares, -few)[-few:].sum() > share * squares.sum())


def _within_fences(values: Vector) -> Vector:
    """Tukey's outer fences, unless most of the values are the same."""
    q1, q3 = np.nanquantile(values, [0.25, 0.75])
    margin = OUTLIERS.fence_iqrs * (q3 - q1)
    return np.clip(values, q1 - margin, q3 + margin) if margin else values


def _counts_and_exposure(study: Study, rows: ModelRows, target: Column) -> tuple[str, Vector, Vector]:
    """Cox's model is close to Poisson's for the events, with the cumulative hazard as their exposure."""
    structure = study.structure
    if structure.exposure:
        exposure = rows.source.whole().numbers(study.source.named(structure.exposure))
        return f"{target.name} per {structure.exposure}", rows.values(target), exposure

    event = study.source.category(structure.event)
    codes = rows.source.whole().codes(event)
    ended = np.where(codes < 0, np.nan, codes == event.level_indices.get(structure.event_level, 1))
    return "relative hazard", ended, nelson_aalen(rows.values(target), ended == 1)


def winsorised(values: Vector) -> Vector:
    """With only wild values pulled in: those that lie several spans beyond the bulk."""
    present = values[~np.isnan(values)]
    if not len(present):
        return values
    low, high = np.quantile(present, [MODEL.bulk_tail, 1 - MODEL.bulk_tail])
    margin = MODEL.wild_spans * (high - low)
    return np.clip(values, low - margin, high + margin) if margin else values
