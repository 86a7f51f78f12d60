"""Measure the association of two columns before and after a third is held fixed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._data.column import Column
from covary._encode.ranks import Ranked
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.inference import normal_quantile
from covary._summaries.level_effects import LevelEffects
from covary._summaries.level_sums import LevelSums
from covary.analysis.searches.third_column.link_terms import Link, Terms, column_terms, fit_controls
from covary.analysis.study import Study
from covary.analysis.thresholds.target import CONFOUNDED, REVERSAL, THIRD_COLUMN

_KNOTS = np.array([0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97])
"""The percentiles at which a linear spline in the third column bends."""


@dataclass(frozen=True)
class AdjustedAssociation:
    """The link of x with y, before and after z is held fixed. With a category it has no sign."""

    x: Column
    y: Column
    z: Column
    before: float
    after: float
    n: int
    df_used: int
    attenuation: float
    """The factor by which flags shrink a correlation, and so the least that is worth telling."""
    sample_clause: str = ""
    """Words for the rows that were used, if they are a sample."""
    is_ranked: bool = False

    @property
    def is_signed(self) -> bool:
        return self.x.has_numbers and self.y.has_numbers

    @property
    def se(self) -> float:
        """Of Fisher's z."""
        return 1 / math.sqrt(max(self.n - self.df_used - 3, 1))

    @property
    def changes_sign(self) -> bool:
        return self.before * self.after < 0

    @property
    def has_clear_sign(self) -> bool:
        least = max(THIRD_COLUMN.least_link * self.attenuation, THIRD_COLUMN.clear_ses * self.se)
        return abs(self.before) >= least

    def reverses(self, critical: float) -> bool:
        """Whether the link changes sign, and then lies `critical` standard errors from 0."""
        least = max(REVERSAL.least_link * self.attenuation, critical * self.se)
        return self.has_clear_sign and self.changes_sign and abs(self.after) >= least

    def vanishes(self) -> bool:
        """Whether a notable link falls to a small part of itself, or to within noise."""
        before = abs(self.before)
        least = max(
            CONFOUNDED.least_link * self.attenuation, THIRD_COLUMN.least_link, CONFOUNDED.least_ses * self.se
        )
        if not (self.has_clear_sign and before >= least):
            return False

        # A link that is barely clear of noise is also soon back within it, which shows nothing.
        noise_counts = self.changes_sign or before >= CONFOUNDED.far_from_noise_ses * self.se
        noise = CONFOUNDED.noise_ses * self.se if noise_counts else 0
        negligible = max(CONFOUNDED.small_share * before, noise)
        return abs(self.after) <= min(negligible, THIRD_COLUMN.most_share * before, CONFOUNDED.most_left)

    @property
    def remainder(self) -> float:
        """What is left in the link's first direction. Lower is a better explanation."""
        return self.after * math.copysign(1, self.before) + THIRD_COLUMN.cost_per_df * (self.df_used - 1)


def screen(
    study: Study, links: Sequence[Link], candidates: Sequence[Column]
) -> list[list[AdjustedAssociation]]:
    """For each link, the candidates that halve or reverse it, on the sample with means for missing values."""
    ends = list(dict.fromkeys(column for link in links for column in link))
    columns = dict.fromkeys([*ends, *candidates])
    terms = Terms.stack({column: column_terms(study, column, study.sample) for column in columns})
    scatter = terms.mean_imputed_scatter()
    befores = scatter.measure(links, scatter.leading(ends))
    attenuations = [attenuation(study, x, y) for x, y in links]

    changes: list[list[AdjustedAssociation]] = [[] for _ in links]
    for z in candidates:
        others = [index for index, (x, y) in enumerate(links) if z is not x and z is not y]
        afters = scatter.measure([links[index] for index in others], scatter.given(z, ends))
        for index, after in zip(others, afters, strict=True):
            before = befores[index]
            if after * before <= THIRD_COLUMN.most_share * before**2:
                change = AdjustedAssociation(
                    *links[index],
                    z,
                    before=before,
                    after=after,
                    n=scatter.n,
                    df_used=scatter.width(z),
                    attenuation=attenuations[index],
                )
                changes[index].append(change)
    return changes


def on_complete_rows(study: Study, change: AdjustedAssociation) -> AdjustedAssociation:
    """The same change, measured on the rows that have all three columns."""
    link = (change.x, change.y)
    columns = (*link, change.z)
    width = sum(map(_most_terms, columns))
    rows = study.rows if study.rows.rows * width <= THIRD_COLUMN.most_measured_cells else study.sample

    terms = Terms.stack({column: column_terms(study, column, rows) for column in columns})
    scatter = terms.complete_scatter()
    (before,) = scatter.measure([link], scatter.leading(link))
    (after,) = scatter.measure([link], scatter.given(change.z, link))
    return replace(change, before=before, after=after, n=scatter.n, sample_clause=study.sample_clause(rows))


def _most_terms(column: Column) -> int:
    return 1 if column.has_numbers else min(len(column.levels), THIRD_COLUMN.most_levels)


def on_ranks(study: Study, x: Column, y: Column, z: Column) -> AdjustedAssociation:
    """The change in the ranks' link, with z held by a linear spline or by all its levels."""
    is_complete = np.asarray(~np.isnan(study.block([x, y, z])).any(axis=0))
    n = int(np.count_nonzero(is_complete))
    if n <= 2 * len(_KNOTS):
        return AdjustedAssociation(x, y, z, before=math.nan, after=math.nan, n=n, df_used=0, attenuation=1)

    terms = Terms.stack({end: _ranked_terms(study, end, is_complete) for end in (x, y)})
    scatter = terms.scatter()
    hold_fixed = _hold_levels if z.labelled else _hold_spline
    residuals, df_used = hold_fixed(study, z, is_complete, terms.values)
    (before,) = scatter.measure([(x, y)], scatter.products)
    (after,) = scatter.measure([(x, y)], residuals @ residuals.T, df_used)
    return AdjustedAssociation(
        x,
        y,
        z,
        before=before,
        after=after,
        n=n,
        df_used=df_used,
        attenuation=attenuation(study, x, y),
        sample_clause=study.sample_clause(study.sample),
        is_ranked=True,
    )


def _ranked_terms(study: Study, column: Column, rows: Mask) -> Matrix:
    if column.has_numbers:
        return _percentiles(study.numbers(column)[rows])[None]
    return column_terms(study, column, study.sample).compress(rows, axis=1)


def _hold_levels(study: Study, z: Column, rows: Mask, terms: Matrix) -> tuple[Matrix, int]:
    """The terms less their means in each level of z, and the degrees of freedom used. Overwrites them."""
    codes = study.sample.whole().codes(z)[rows].astype(np.int32, copy=False)[None]
    effects = LevelEffects.fit(LevelSums.of(codes, (len(z.levels),), terms, np.ones(terms.shape[1])))
    effects.subtract(codes, terms)
    return terms, effects.df_used


def _hold_spline(study: Study, z: Column, rows: Mask, terms: Matrix) -> tuple[Matrix, int]:
    """The residuals of the terms on a linear spline in z's percentiles, and the degrees of freedom used."""
    spline = np.maximum(_percentiles(study.numbers(z)[rows]) - np.append(0, _KNOTS)[:, None], 0)
    spline -= spline.mean(axis=1, keepdims=True)
    coefficients = fit_controls(spline @ spline.T, spline @ terms.T).coefficients()
    df_used = min(len(spline), int(study.distribution(z).distinct) - 1)
    return terms - coefficients.T @ spline, df_used


def _percentiles(values: Vector) -> Vector:
    ranked = Ranked.of(values)
    return (ranked.mid_ranks() / len(values))[ranked.codes]


def attenuation(study: Study, x: Column, y: Column) -> float:
    """What is left of a weak correlation once its ends are cut into flags: 0.8 for each, and less if rare.

    It is the ratio of the point-biserial correlation to the biserial.
    """
    factor = 1.0
    for column in (x, y):
        if column.kind != "binary":
            continue
        distribution = study.distribution(column)
        share = distribution.counts[0] / distribution.n
        if 0 < share < 1:
            threshold = float(normal_quantile(share))
            factor *= math.exp(-(threshold**2) / 2) / math.sqrt(math.tau * share * (1 - share))
    return factor
