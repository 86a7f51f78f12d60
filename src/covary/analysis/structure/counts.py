"""The family that suits the target, and the size that a count is proportional to."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Vector
from covary.analysis.structure import names
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import COUNTS, EXPOSURE
from covary.analysis.wording import decimals
from covary.messages import Message, Option
from covary.report.picture import Picture

_NEWTON_STEPS = 8
_PICTURED_BINS = 5


class _Scaling(NamedTuple):
    """How a count grows with a size: as size to the power `elasticity`."""

    column: Column
    elasticity: float
    se: float
    explained: float
    """The share of Poisson's deviance that proportion alone explains."""


def find_exposure(preview: Preview, structure: Structure) -> Structure:
    stated = preview.stated
    target = preview.target
    if stated.exposure:
        return replace(structure, exposure=stated.exposure).setting_aside([stated.exposure], "the exposure")
    if target is None or structure.event or stated.family not in ("auto", "poisson", "negbin"):
        return structure
    if not _may_be_count(preview, target):
        return structure

    sizes = [column for column in preview.free(structure) if _may_be_size(preview, column)]
    scalings = [scaling for column in sizes if (scaling := _scaling(preview, target, column))]
    proportional = [scaling for scaling in scalings if _is_proportional(scaling)]
    if not proportional:
        return structure

    best = max(proportional, key=lambda scaling: (names.is_exposure(scaling.column.name), scaling.explained))
    name = best.column.name
    structure = replace(structure, exposure=name).setting_aside([name], "the exposure")
    return structure.telling(_decision(preview, target, best))


def _may_be_count(preview: Preview, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous") or names.is_amount(column.name):
        return False
    distribution = preview.distribution(column)
    return distribution.whole and distribution.low >= 0


def _may_be_size(preview: Preview, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous") or preview.distribution(column).low < 0:
        return False
    return names.is_exposure(column.name) or names.is_size(column.name)


def _scaling(preview: Preview, target: Column, column: Column) -> _Scaling | None:
    """A Poisson regression on the log of the size, with a sandwich error. None if it cannot be a size."""
    counts = preview.numbers(target)
    sizes = preview.numbers(column)
    if np.any(counts[sizes == 0] > 0):
        return None
    is_used = (sizes > 0) & ~np.isnan(counts)
    counts = counts[is_used]
    logs = np.log(sizes[is_used])
    if len(counts) < EXPOSURE.fewest_rows or logs.std() < EXPOSURE.least_log_sd or not np.ptp(counts):
        return None

    def means_at(elasticity: float) -> Vector:
        shape = np.exp(elasticity * (logs - logs.max()))
        return shape * counts.sum() / shape.sum()

    elasticity = 1.0
    for _ in range(_NEWTON_STEPS):
        means = means_at(elasticity)
        centred = logs - np.average(logs, weights=means)
        information = max(float(means @ centred**2), np.finfo(float).tiny)
        scores = centred * (counts - means)
        elasticity += float(np.clip(scores.sum() / information, -0.5, 0.5))

    explained = 1 - _deviance(counts, means_at(1)) / _deviance(counts, means_at(0))
    return _Scaling(column, elasticity, se=math.sqrt(scores @ scores) / information, explained=explained)


def _deviance(counts: Vector, means: Vector) -> float:
    """Half of Poisson's, for means that add up to the counts' total."""
    is_positive = counts > 0
    return float(counts[is_positive] @ np.log(counts[is_positive] / means[is_positive]))


def _is_proportional(scaling: _Scaling) -> bool:
    """Other columns may confound the elasticity, so a column that is named as an exposure need only rise."""
    if names.is_exposure(scaling.column.name):
        return scaling.elasticity > EXPOSURE.least_if_named or abs(scaling.elasticity - 1) < 2 * scaling.se
    is_near_one = abs(scaling.elasticity - 1) <= EXPOSURE.tolerance
    is_clear = scaling.elasticity >= EXPOSURE.least_ses * scaling.se
    return is_near_one and is_clear and scaling.explained >= EXPOSURE.least_explained


def _decision(preview: Preview, target: Column, scaling: _Scaling) -> Decision:
    size = scaling.column
    return Decision(
        kind="exposure",
        columns=[size.name, target.name],
        text=Message(
            "{target} is a count that grows with {size} (to the power {power}, where 1 is in proportion), "
            "so whatever goes with {size} goes with it. The rate is the question.",
            code="exposure",
            target=target.name,
            size=size.name,
            power=decimals(scaling.elasticity),
        ),
        action=Message(
            "The model explains {target} for each unit of {size}. To explain the count itself, pass {remedy}.",
            code="exposure_used",
            target=target.name,
            size=size.name,
            remedy=Option("keep", [size.name]),
        ),
        value=scaling.elasticity,
        importance=EXPOSURE.importance(),
        picture=_picture(preview, target, size),
    )


def _picture(preview: Preview, target: Column, size: Column) -> Picture:
    counts = preview.numbers(target)
    sizes = preview.numbers(size)
    rows = np.flatnonzero(~np.isnan(counts + sizes))
    bins = np.array_split(rows[np.lexsort((counts[rows], sizes[rows]))], _PICTURED_BINS)
    labels = [f"{sizes[part].mean():.3g}" for part in bins]
    return Picture("line", f"mean {target.name} by {size.name}", labels, [float(counts[part].mean()) for part in bins])


def choose_family(preview: Preview, structure: Structure) -> Structure:
    target = preview.target
    if target is None:
        return structure
    if preview.stated.family != "auto" or structure.event:
        return replace(structure, family=preview.stated.family)
    if target.kind == "binary":
        return replace(structure, family="logistic")
    if not target.has_numbers:
        return replace(structure, family="multinomial")
    if target.kind == "ordinal" and len(target.levels) <= COUNTS.most_grades:
        return _with_family(structure, target, "ordinal", "classes in order")
    if not (structure.exposure or _is_count(preview, target)):
        return replace(structure, family="linear")

    is_absorbed = structure.groups is not None and structure.groups.is_absorbed
    if not is_absorbed and _is_overdispersed(preview, target, structure.exposure):
        return _with_family(structure, target, "negbin", "counts that vary more than Poisson's")
    return _with_family(structure, target, "poisson", "counts")


def _is_count(preview: Preview, target: Column) -> bool:
    """Small whole numbers that start at 0, in ones, and have a long right tail."""
    if not _may_be_count(preview, target) or target.name in preview.source.declared:
        return False
    distribution = preview.distribution(target)
    if distribution.distinct < COUNTS.fewest_values or distribution.low > 0:
        return False
    values = preview.numbers(target)
    centred = values[~np.isnan(values)] - distribution.moments.mean
    is_skewed = np.mean(centred**3) > COUNTS.least_skewness * np.mean(centred**2) ** 1.5
    thins_out = distribution.counts[-1] < COUNTS.tail_share * distribution.counts.max()
    return bool(is_skewed and thins_out and distribution.values[2] <= COUNTS.most_third_value)


def _is_overdispersed(preview: Preview, target: Column, exposure: str | None) -> bool:
    """By Pearson's statistic about one common rate."""
    counts = preview.numbers(target)
    sizes = preview.numbers(preview.source.named(exposure)) if exposure else np.ones(len(counts))
    is_used = (sizes > 0) & ~np.isnan(counts)
    if not (preview.distribution(target).whole and counts[is_used].sum() > 0):
        return False
    means = sizes[is_used] * counts[is_used].sum() / sizes[is_used].sum()
    return bool(np.mean((counts[is_used] - means) ** 2 / means) > COUNTS.overdispersed)


def _with_family(structure: Structure, target: Column, family: str, holds: str) -> Structure:
    note = Message(
        "{target} holds {holds}, so the model has {chosen}. Name another in {option}.",
        code="family_chosen",
        target=target.name,
        holds=holds,
        chosen=Option("family", family),
        option=Option("family"),
    )
    return replace(structure, family=family, notes=(*structure.notes, note))
