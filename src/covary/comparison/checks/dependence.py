"""Rows that come in groups which `cluster=` does not name, so that the intervals are too narrow."""

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Integers, Vector
from covary.comparison.checks.sample import CheckedSample
from covary.comparison.fit.decomposition import through_coefficients
from covary.comparison.fit.estimation import Estimation
from covary.messages import Message, Option

_FEWEST_CLUSTERS = 8
_FEWEST_CROSSED_CLUSTERS = 20
"""A few levels that every group shares, such as grades, are something to hold fixed, and no sampled units."""
_LEAST_DESIGN_EFFECT = 1.5
_LEAST_Z = 4.5
_MOST_SMOOTHNESS = 0.4
_MOST_CONTRASTS = 5


def dependence_notes(estimation: Estimation, sample: CheckedSample, others: list[Column]) -> list[Message]:
    """On the column that would widen the intervals most as a cluster, if any would."""
    question = estimation.question
    columns = [column for column in others if column.labelled or column.storage in ("text", "integer")]
    columns += question.roles.absorbed
    if question.roles.clusters or not (columns and sample.rows.count):
        return []

    solution = estimation.solution
    by = solution.products.by
    weights = through_coefficients(solution, np.eye(by.stop)[by][:_MOST_CONTRASTS]).at(sample.rows)
    row_weights = np.sqrt(sample.weights) if question.roles.weights.are_counts else sample.weights
    scores = weights * row_weights * sample.residuals
    sampled_share = sample.rows.count / solution.products.stats.n_used

    effects = {}
    for column in columns:
        codes = question.sample.whole().codes(question.sample.category(column.name))
        codes = codes if sample.is_used is None else codes[sample.is_used]
        has_code = codes >= 0
        codes = codes[has_code]
        if _is_shared_category(codes, sample.groups[has_code]):
            continue
        if column.is_measure and _is_smooth(codes, sample.residuals[has_code]):
            continue
        excess = max(_excess_variance(codes, each[has_code]) for each in scores)
        effects[column.name] = 1 + excess / sampled_share

    if max(effects.values(), default=1) < _LEAST_DESIGN_EFFECT:
        return []
    name = max(effects, key=effects.__getitem__)
    note = Message(
        "Rows with the same {column!r} are alike, and so are not separate evidence. Allowing for that with "
        "{remedy} would make the intervals about {factor:.1f} times as wide.",
        code="unclustered",
        column=name,
        factor=np.sqrt(effects[name]),
        remedy=Option("cluster", name),
    )
    return [note]


def _is_shared_category(codes: Integers, groups: Integers) -> bool:
    """Whether it has few levels, of which most hold rows of more than one group."""
    sizes = np.bincount(codes)
    if np.count_nonzero(sizes) >= _FEWEST_CROSSED_CLUSTERS:
        return False
    one_group = np.zeros(len(sizes), groups.dtype)
    one_group[codes] = groups
    n_mixed = len(np.unique(codes[groups != one_group[codes]]))
    return bool(2 * n_mixed > np.count_nonzero(sizes))


def _is_smooth(codes: Integers, residuals: Vector) -> bool:
    """Whether neighbouring values have like residuals, as a measure's do and a code's do not."""
    sizes = np.bincount(codes)
    scores = np.bincount(codes, residuals)[sizes > 0] / np.sqrt(sizes[sizes > 0])
    return bool(scores[1:] @ scores[:-1] > _MOST_SMOOTHNESS * (scores @ scores))


def _excess_variance(codes: Integers, scores: Vector) -> float:
    """The clustered variance over the plain one, less 1. It is 0 unless that is beyond chance."""
    is_present = np.bincount(codes) > 0
    if not _FEWEST_CLUSTERS <= is_present.sum() < len(codes) or not scores.any():
        return 0.0

    scores = scores / np.abs(scores).max()
    sums = np.bincount(codes, scores)[is_present]
    squares = np.bincount(codes, scores**2)
    excess = sums @ sums - squares.sum()
    chance_variance = 2 * (squares @ squares - (scores**4).sum())
    if chance_variance <= 0 or excess <= _LEAST_Z * np.sqrt(chance_variance):
        return 0.0
    return excess / squares.sum()
