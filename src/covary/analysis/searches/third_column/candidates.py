"""Which links to try, and which third columns may explain them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._numeric.inference import normal_quantile
from covary.analysis.model.fit import ModelFit
from covary.analysis.study import Study
from covary.analysis.thresholds.target import THIRD_COLUMN


class ThirdCandidates(NamedTuple):
    """The link of x with y, and the third columns to hold fixed, the likeliest first."""

    x: Column
    y: Column
    thirds: list[Column]


def target_trials(study: Study, y: Column, fit: ModelFit) -> Iterator[ThirdCandidates]:
    """Every feature against the groups and the best predictors: only what moves the target can confound."""
    strongest = [column for column in study.real_drivers if column in fit.features]
    drivers = [study.described[name] for name in fit.drivers]
    strongest = [
        z
        for z in strongest
        if all(study.best_correlation(z, each) < THIRD_COLUMN.near_copy for each in drivers if each is not z)
    ]
    thirds = [*drivers[: THIRD_COLUMN.most_drivers], *strongest[: THIRD_COLUMN.most_strongest]]
    groups = study.structure.groups
    if groups and groups.name in study.associations.columns:
        thirds.insert(0, study.described[groups.name])

    most = max(THIRD_COLUMN.most_links, THIRD_COLUMN.tried_cells // len(fit.rows or [None]))
    for x in sorted(fit.features, key=lambda column: -study.relevance(column))[:most]:
        yield ThirdCandidates(x, y, [z for z in dict.fromkeys(thirds) if _may_explain(study, z, x, y)])


def pair_trials(study: Study) -> Iterator[ThirdCandidates]:
    """The strongest correlations, each against the columns most closely tied to both its ends."""
    for x, y in study.strongest_pairs(np.abs(study.associations.pearson), THIRD_COLUMN.most_pairs):
        ties = {z: study.strength(x, z) * study.strength(y, z) for z in study.columns}
        closest = (z for z in sorted(ties, key=lambda z: -ties[z]) if _may_explain(study, z, x, y))
        yield ThirdCandidates(
            x, y, [z for z, _ in zip(closest, range(THIRD_COLUMN.most_for_pair), strict=False)]
        )


def _may_explain(study: Study, z: Column, x: Column, y: Column) -> bool:
    if z is x or z is y or study.is_thin(z):
        return False
    if min(study.coverage(x), study.coverage(z)) < THIRD_COLUMN.least_coverage:
        return False
    time = study.structure.time
    if time and time.is_series and {x.name, y.name}.issubset(time.drifting):  # That is told as `trend`.
        return False
    return bool(study.associations.p[study.index(x), study.index(z)] < THIRD_COLUMN.alpha_of_tie)


def is_near_copy(study: Study, z: Column, near: Column, far: Column) -> bool:
    """Whether z is all but the `near` end. If all three are about as close, it may still lie behind both."""
    r_near = study.best_correlation(z, near)
    is_close = max(r_near, study.strength(z, near)) >= THIRD_COLUMN.near_copy
    return is_close and not _is_balanced(r_near, study.best_correlation(z, far))


def _is_balanced(r_near: float, r_far: float) -> bool:
    if min(r_near, r_far) < THIRD_COLUMN.balanced_r or r_near >= THIRD_COLUMN.exact_copy:
        return False
    least_ratio = THIRD_COLUMN.balance_of_copies if r_far >= THIRD_COLUMN.near_copy else THIRD_COLUMN.balance
    return 1 - r_near**2 >= least_ratio * (1 - r_far**2)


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
