"""Which links to try, and which third columns may explain them."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np

from covary._data.column import Column
from covary.analysis.searches.third_column.adjustment import attenuation
from covary.analysis.searches.third_column.link_terms import Link
from covary.analysis.study import Study
from covary.analysis.thresholds.target import THIRD_COLUMN


def links_to_try(study: Study, leaks: Collection[str]) -> list[Link]:
    """The target's links, or without one the strongest correlations. Those between numbers come first."""
    if study.target is None:
        links = study.strongest_pairs(np.abs(study.associations.pearson), THIRD_COLUMN.most_pairs)
    else:
        links = _target_links(study, study.target, leaks)
    links = [link for link in links if min(map(study.coverage, link)) >= THIRD_COLUMN.least_link_coverage]

    linear = [(x, y) for x, y in links if _is_robust_correlation(study, x, y)]
    unsigned = [(x, y) for x, y in links if not (x.has_numbers and y.has_numbers)]
    categorical = [(x, y) for x, y in unsigned if len(x.levels) <= THIRD_COLUMN.most_levels]
    return linear[: THIRD_COLUMN.most_links] + categorical[: THIRD_COLUMN.most_category_links]


def _target_links(study: Study, y: Column, leaks: Collection[str]) -> list[Link]:
    # A third column can all but hide a link, so a faint one is tried too.
    least_chi2 = THIRD_COLUMN.clear_ses**2
    faint = [x for x in study.features if study.pearson(x, y) ** 2 * study.shared_rows(x, y) >= least_chi2]
    tried = dict.fromkeys([*study.real_drivers, *faint])
    return [(x, y) for x in tried if x.name not in leaks or len(leaks) > 1]


def _is_robust_correlation(study: Study, x: Column, y: Column) -> bool:
    """Whether Pearson's r is large enough to try, and is not the work of a few outliers."""
    r = study.pearson(x, y)
    ranks_agree = study.spearman(x, y) * math.copysign(1, r) >= abs(r) * THIRD_COLUMN.least_rho_share
    return abs(r) >= THIRD_COLUMN.least_link * attenuation(study, x, y) and ranks_agree


def third_columns(study: Study, links: Sequence[Link]) -> list[Column]:
    """The features that are most closely tied to both ends of some link."""
    columns = [column for column in study.features if study.coverage(column) >= THIRD_COLUMN.least_coverage]
    if not links or not columns:
        return []

    xs = study.indices(x for x, _ in links)
    ys = study.indices(y for _, y in links)
    strengths = study.associations.matrix
    with_both_ends = np.nan_to_num(np.minimum(strengths[xs], strengths[ys]))
    with_both_ends[np.arange(len(links)), [xs, ys]] = 0  # An end is no third column of its own link.

    best = with_both_ends.max(axis=0)[study.indices(columns)]
    order = np.argsort(-best, kind="stable")[: THIRD_COLUMN.most_candidates]
    return [columns[index] for index in order if best[index] >= THIRD_COLUMN.least_strength]


def columns_between(study: Study, x: Column, y: Column, candidates: Sequence[Column]) -> list[Column]:
    """The candidates about as close to both ends as these are to each other, in any shape. Closest first."""
    strengths = {
        z: (study.strength(x, z), study.strength(y, z))
        for z in candidates
        if z is not x and z is not y and not study.is_thin(z)
    }
    least = THIRD_COLUMN.between_share * study.strength(x, y)
    between = [z for z in strengths if min(strengths[z]) >= least]
    return sorted(between, key=lambda z: -math.prod(strengths[z]))


def is_near_copy(study: Study, z: Column, link: Link, *, is_leak: bool) -> bool:
    """Whether z is all but one of the ends. If all three are about as close, it may still lie behind both."""
    for near, far in (link, link[::-1]):
        r_near = study.best_correlation(z, near)
        r_far = study.best_correlation(z, far)
        is_close = max(r_near, study.strength(z, near)) >= THIRD_COLUMN.near_copy
        if (is_close or is_leak) and not _is_balanced(r_near, r_far):
            return True
    return False


def _is_balanced(r_near: float, r_far: float) -> bool:
    if min(r_near, r_far) < THIRD_COLUMN.balanced_r or r_near >= THIRD_COLUMN.exact_copy:
        return False
    least_ratio = THIRD_COLUMN.balance_of_copies if r_far >= THIRD_COLUMN.near_copy else THIRD_COLUMN.balance
    return 1 - r_near**2 >= least_ratio * (1 - r_far**2)
