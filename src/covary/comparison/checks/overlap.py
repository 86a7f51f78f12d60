"""Groups that barely overlap, so that an adjusted difference rests on few rows or on extrapolation."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Level
from covary._display.blocks import percent
from covary._encode.design.features import Category, Feature
from covary._numeric.arrays import Vector
from covary.comparison.checks.sample import Sample
from covary.comparison.fit.estimation import Estimation
from covary.messages import Cell, Message

_MOST_OUTSIDE = 1 / 3
_FEWEST_OUTSIDE = 5
_FEWEST_IN_REFERENCE = 20
_TAIL = 0.01
"""The reference's range leaves out this share at each end."""
_MOST_PREDICTED = 2 / 3
"""Of the variance of being in a group. It triples the difference's variance."""


def overlap_notes(estimation: Estimation, sample: Sample) -> dict[Level, Message]:
    """One for each group that has an adjusted difference and little overlap with the reference."""
    notes = {}
    outside = dict(_shares_outside(estimation, sample))
    predicted = _predicted_shares(estimation)
    for index, level in enumerate(estimation.differences):
        if not estimation.solution.is_estimable[index]:
            continue
        share, column = max(((shares[index + 1], name) for name, shares in outside.items()), default=(0, ""))
        if share > _MOST_OUTSIDE:
            notes[level] = Message(
                "The groups barely overlap: {share} of {level} have values of {column!r} that {reference} "
                "seldom or never has. So the adjusted difference rests on few rows, or on extrapolation.",
                code="poor_overlap",
                share=percent(share).text,
                level=Cell(level),
                column=column,
                reference=Cell(estimation.groups.levels[0]),
            )
        elif predicted[index] > _MOST_PREDICTED:
            notes[level] = Message(
                "There is little overlap: what is held fixed predicts {share} of the variance of {level}. "
                "So the adjusted figure rests on few rows, or on extrapolation.",
                code="poor_overlap",
                share=percent(predicted[index]).text,
                level=repr(level) if estimation.question.is_slope else Cell(level),
            )
    return notes


def _predicted_shares(estimation: Estimation) -> Vector:
    """The adjusted R² of each of the group's terms on what is held fixed."""
    solution = estimation.solution
    adjusted = solution.adjusted.bread.diagonal()[solution.products.by] * solution.df
    crude = solution.crude.bread.diagonal() * solution.df_crude
    return 1 - crude / np.where(adjusted > 0, adjusted, np.nan)


def _shares_outside(estimation: Estimation, sample: Sample) -> Iterator[tuple[str, Vector]]:
    """For each given column, each group's share of rows that lie where the reference has next to none."""
    n_groups = len(estimation.groups)
    sizes = np.bincount(sample.groups, minlength=n_groups)
    if estimation.question.is_slope or sizes[0] < _FEWEST_IN_REFERENCE:
        return
    for feature in estimation.question.given:
        counts = np.bincount(sample.groups[_is_outside(estimation, sample, feature)], minlength=n_groups)
        yield feature.name, np.where(counts >= _FEWEST_OUTSIDE, counts / np.maximum(sizes, 1), 0.0)


def _is_outside(estimation: Estimation, sample: Sample, feature: Feature) -> np.ndarray:
    stats = estimation.solution.products.stats
    if isinstance(feature, Category):
        lacks_reference = stats.products[estimation.groups.coordinates[0]] == 0
        return lacks_reference.take(sample.rows.codes[stats.design.categories.index(feature)])

    values = sample.rows.values[stats.design.spans[feature].start - 1]
    ordered = np.sort(values.compress(sample.groups == 0))
    n_in_tail = int(_TAIL * len(ordered))
    return (values < ordered[n_in_tail]) | (values > ordered[-1 - n_in_tail])
