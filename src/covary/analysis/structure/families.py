"""The family of model that suits the target."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary.analysis.structure import names
from covary.analysis.structure.dependence import skewness
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Structure
from covary.analysis.thresholds.structure import COUNTS
from covary.messages import Message, Option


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
    if not (structure.exposure or is_count(preview, target)):
        return replace(structure, family="linear")

    is_absorbed = structure.groups is not None and structure.groups.is_absorbed
    if not is_absorbed and _is_overdispersed(preview, target, structure.exposure):
        return _with_family(structure, target, "negbin", "counts that vary more than Poisson's")
    return _with_family(structure, target, "poisson", "counts")


def may_be_count(preview: Preview, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous") or names.is_amount(column.name):
        return False
    distribution = preview.distribution(column)
    return distribution.whole and distribution.low >= 0


def is_count(preview: Preview, target: Column) -> bool:
    """Small whole numbers that start at 0, in ones, and have a long right tail."""
    if not may_be_count(preview, target) or target.name in preview.source.declared:
        return False
    distribution = preview.distribution(target)
    if distribution.distinct < COUNTS.fewest_values or distribution.low > 0:
        return False
    values = preview.numbers(target)
    varies_as_poisson = np.nanvar(values) >= COUNTS.least_dispersion * distribution.moments.mean
    is_skewed = skewness(values) > (
        COUNTS.least_poisson_skewness if varies_as_poisson else COUNTS.least_skewness
    )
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
