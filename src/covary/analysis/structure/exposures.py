"""The size that a count is proportional to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Integers, Vector
from covary.analysis.structure import names
from covary.analysis.structure.families import is_count, may_be_count
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import COUNTS, EXPOSURE
from covary.analysis.wording import decimals
from covary.messages import Message, Option
from covary.report.picture import Picture

_NEWTON_STEPS = 8
_PICTURED_BINS = 5
_TINY = 1e-100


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
    if not may_be_count(preview, target) or _is_rounded(preview, target):
        return structure

    sizes = [column for column in preview.free(structure) if _may_be_size(preview, target, column)]
    scalings = [next(_proportions(preview, target, column), None) for column in sizes]
    proportional = list(filter(None, scalings))
    if not proportional:
        return structure

    best = max(
        proportional,
        key=lambda scaling: (
            names.is_exposure(scaling.column.name),
            names.is_size(scaling.column.name),
            scaling.explained,
        ),
    )
    name = best.column.name
    structure = replace(structure, exposure=name).setting_aside([name], "the exposure")
    return structure.telling(_decision(preview, target, best))


def _is_rounded(preview: Preview, target: Column) -> bool:
    """An amount that people report heaps at round numbers, as a count of events does not."""
    distribution = preview.distribution(target)
    is_positive = distribution.values > 0
    counts = distribution.counts[is_positive]
    is_round = distribution.values[is_positive] % EXPOSURE.round_step == 0
    return bool(counts[is_round].sum() > max(EXPOSURE.most_round * counts.sum(), EXPOSURE.fewest_rows))


def _may_be_size(preview: Preview, target: Column, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous") or preview.distribution(column).low < 0:
        return False
    if names.is_exposure(column.name):
        return True
    sizes = preview.distribution(column)
    counts = preview.distribution(target)
    are_rare = counts.low <= COUNTS.most_third_value
    if names.is_size(column.name):
        return are_rare or not sizes.whole or counts.moments.mean < EXPOSURE.most_rate * sizes.moments.mean
    return is_count(preview, target) and sizes.low > 0 and not names.is_amount(column.name)


def _proportions(preview: Preview, target: Column, size: Column) -> Iterator[_Scaling]:
    """The scalings that are in proportion: overall, and for a named size within one category's levels."""
    strata: list[Integers] = [np.zeros(preview.sample.rows, np.int32)]
    if names.is_exposure(size.name) or names.is_size(size.name):
        coarse = [
            other
            for other in preview.varying
            if preview.distribution(other).distinct <= min(EXPOSURE.most_strata, preview.sample.rows / 2)
        ]
        strata += [preview.codes(other) + 1 for other in coarse[: EXPOSURE.most_held] if other is not size]
    for codes in strata:
        if (scaling := _scaling(preview, target, size, codes)) and _is_proportional(scaling):
            yield scaling


def _scaling(preview: Preview, target: Column, column: Column, strata: Integers) -> _Scaling | None:
    """Poisson regression on the log of the size within strata, with a sandwich error. None if no size."""
    counts = preview.numbers(target)
    sizes = preview.numbers(column)
    if np.any(counts[sizes == 0] > 0):
        return None
    is_used = (sizes > 0) & ~np.isnan(counts)
    counts = counts[is_used]
    logs = np.log(sizes[is_used])
    logs -= logs.min(initial=np.inf)
    strata = np.unique(strata[is_used], return_inverse=True)[1]
    if len(counts) < EXPOSURE.fewest_rows or logs.std() < EXPOSURE.least_log_sd or not np.ptp(counts):
        return None

    def totals(values: Vector) -> Vector:
        return np.maximum(np.bincount(strata, values), _TINY)[strata]

    def means_at(elasticity: float) -> Vector:
        shape = np.exp(elasticity * (logs - logs.max()))
        return shape * totals(counts) / totals(shape)

    elasticity = 1.0
    for _ in range(_NEWTON_STEPS):
        means = means_at(elasticity)
        centred = logs - totals(means * logs) / totals(means)
        information = max(float(means @ centred**2), _TINY)
        scores = centred * (counts - means)
        elasticity += float(np.clip(scores.sum() / information, -0.5, 0.5))

    explained = 1 - _deviance(counts, means_at(1)) / max(_deviance(counts, means_at(0)), _TINY)
    return _Scaling(column, elasticity, se=math.sqrt(scores @ scores) / information, explained=explained)


def _deviance(counts: Vector, means: Vector) -> float:
    """Half of Poisson's, for means that add up to the counts' total."""
    is_positive = counts > 0
    return float(counts[is_positive] @ np.log(counts[is_positive] / means[is_positive]))


def _is_proportional(scaling: _Scaling) -> bool:
    """Other columns may confound the elasticity, so a column that is named as an exposure need only rise."""
    if names.is_exposure(scaling.column.name):
        is_rising = EXPOSURE.least_if_named < scaling.elasticity < EXPOSURE.most_if_named
        return is_rising or abs(scaling.elasticity - 1) < 2 * scaling.se
    if not names.is_size(scaling.column.name):
        is_near_one = abs(scaling.elasticity - 1) <= EXPOSURE.unnamed_tolerance
        return is_near_one and scaling.explained >= EXPOSURE.least_unnamed_explained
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
            "The model explains {target} for each unit of {size}. For the count itself, pass {remedy}.",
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
    return Picture(
        "line", f"mean {target.name} by {size.name}", labels, [float(counts[part].mean()) for part in bins]
    )
