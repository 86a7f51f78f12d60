"""Groups that barely overlap, so that an adjusted difference rests on few rows or on extrapolation."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Level
from covary._display.blocks import percent
from covary._encode.design.features import Category, Feature
from covary._numeric.arrays import Vector
from covary.comparison.checks.sample import CheckedSample
from covary.comparison.fit.estimation import Estimation
from covary.comparison.records import group_names
from covary.messages import Message

_MOST_OUTSIDE = 1 / 3
_FEWEST_OUTSIDE = 5
_FEWEST_IN_REFERENCE = 20
_TAIL = 0.01
"""The reference's range leaves out this share at each end."""
_MOST_PREDICTED = 2 / 3
"""Of the variance of being in a group. It triples the difference's variance."""


def find_poor_overlap(estimation: Estimation, sample: CheckedSample) -> dict[Level, Message]:
    """From each group that has little overlap with the reference, the worst first, to what shows it."""
    found = []
    outside = dict(_shares_outside(estimation, sample))
    predicted = _predicted_shares(estimation)
    for index, level in enumerate(estimation.differences):
        if not estimation.solution.is_estimable[index]:
            continue
        share, column = max(((shares[index + 1], name) for name, shares in outside.items()), default=(0, ""))
        if share > _MOST_OUTSIDE:
            sign = Message(
                "{share} of the rows of {level} have values of {column!r} that {reference} "
                "seldom or never has",
                code="rows_outside",
                share=percent(share).text,
                level=group_names(level),
                column=column,
                reference=group_names(estimation.groups.levels[0]),
            )
            found.append((share, level, sign))
        elif predicted[index] > _MOST_PREDICTED:
            sign = Message(
                "what is held fixed predicts {share} of the variance of {level}",
                code="group_predicted",
                share=percent(predicted[index]).text,
                level=repr(level) if estimation.question.is_slope else group_names(level),
            )
            found.append((predicted[index], level, sign))
    return {level: sign for _, level, sign in sorted(found, key=lambda each: -each[0])}


def overlap_notes(overlap: dict[Level, Message]) -> list[Message]:
    """One note for all the groups, which tells of the worst."""
    if not overlap:
        return []
    worst, *others = overlap
    note = Message(
        "There is little overlap: {sign}. So the adjusted figure rests on few rows, or on "
        "extrapolation.{also}",
        code="poor_overlap",
        sign=overlap[worst],
        also=Message(" The same goes for {levels}.", code="also", levels=group_names(*others))
        if others
        else "",
    )
    return [note]


def _predicted_shares(estimation: Estimation) -> Vector:
    """The adjusted R² of each of the group's terms on what is held fixed."""
    solution = estimation.solution
    adjusted = solution.adjusted.bread.diagonal()[solution.products.by] * solution.df
    crude = solution.crude.bread.diagonal() * solution.df_crude
    return 1 - crude / np.where(adjusted > 0, adjusted, np.nan)


def _shares_outside(estimation: Estimation, sample: CheckedSample) -> Iterator[tuple[str, Vector]]:
    """For each given column, each group's share of rows that lie where the reference has next to none."""
    n_groups = len(estimation.groups)
    sizes = np.bincount(sample.groups, minlength=n_groups)
    if estimation.question.is_slope or sizes[0] < _FEWEST_IN_REFERENCE:
        return
    for feature in estimation.question.given:
        counts = np.bincount(sample.groups[_is_outside(estimation, sample, feature)], minlength=n_groups)
        yield feature.name, np.where(counts >= _FEWEST_OUTSIDE, counts / np.maximum(sizes, 1), 0.0)


def _is_outside(estimation: Estimation, sample: CheckedSample, feature: Feature) -> np.ndarray:
    stats = estimation.solution.products.stats
    if isinstance(feature, Category):
        lacks_reference = stats.products[estimation.groups.coordinates[0]] == 0
        return lacks_reference.take(sample.rows.codes[stats.design.categories.index(feature)])

    values = sample.rows.values[stats.design.spans[feature].start - 1]
    ordered = np.sort(values.compress(sample.groups == 0))
    n_in_tail = int(_TAIL * len(ordered))
    return (values < ordered[n_in_tail]) | (values > ordered[-1 - n_in_tail])
