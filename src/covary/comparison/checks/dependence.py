"""Rows that come in groups which `cluster=` does not name, so that the intervals are too narrow."""

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Integers, Vector
from covary.comparison.checks.sample import Sample
from covary.comparison.fit.decomposition import through_coefficients
from covary.comparison.fit.estimation import Estimation
from covary.messages import Message, Option

_FEWEST_CLUSTERS = 8
_LEAST_DESIGN_EFFECT = 1.5
_LEAST_Z = 4.5
_MOST_SMOOTHNESS = 0.4
_MOST_CONTRASTS = 5


def dependence_notes(estimation: Estimation, sample: Sample, others: list[Column]) -> list[Message]:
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
        if column.is_measure and _is_smooth(codes, sample.residuals[has_code]):
            continue
        excess = max(_excess_variance(codes, each[has_code]) for each in scores)
        effects[column.name] = 1 + excess / sampled_share

    if max(effects.values(), default=1) < _LEAST_DESIGN_EFFECT:
        return []
    name = max(effects, key=effects.__getitem__)
    note = Message(
        "Rows come in groups by {column!r}, and those of a group err together. Allowing for that would make "
        "the intervals about {factor:.1f} times as wide. To do so, pass {remedy}.",
        code="unclustered",
        column=name,
        factor=np.sqrt(effects[name]),
        remedy=Option("cluster", name),
    )
    return [note]


def _is_smooth(codes: Integers, residuals: Vector) -> bool:
    """Whether neighbouring values have like residuals, as a measure's do and a code's do not."""
    sums = np.bincount(codes, residuals)[np.bincount(codes) > 0]
    return bool(sums[1:] @ sums[:-1] > _MOST_SMOOTHNESS * (sums @ sums))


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
