"""Fit a metric to blocks of records, and note what a user should know of the fit."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._summaries.cross_product import CrossProduct
from covary._summaries.summary import Summary
from covary.distance.extent import Extent
from covary.distance.fitting.features import Features
from covary.distance.fitting.metric import FittedMetric
from covary.distance.fitting.whitening import Whitening
from covary.distance.metrics import MINKOWSKI_ORDERS
from covary.distance.options import DistanceOptions
from covary.messages import Message, Option

S = TypeVar("S", bound=Summary)

_DOMINANT_SHARE = 0.9
_MOST_SHARE_SHOWN = 0.99
"""Another feature varies too, so 100% would be untrue."""


class BlockFold(Protocol):
    """Summarises every block of the first table, as features × records, and merges the summaries."""

    def __call__(self, summarise: Callable[[Matrix], S], /) -> S: ...


class MetricFit(NamedTuple):
    metric: FittedMetric
    skipped: dict[str, str]
    notes: list[str]


def fit_metric(
    fold: BlockFold, other: Matrix | None, features: Features, options: DistanceOptions
) -> MetricFit:
    """Ranges cover both tables, and a covariance comes from the first."""
    first_extent = extent = fold(Extent.of)
    if other is not None:
        extent = first_extent.merge(Extent.of(other))

    whitening = None
    skipped = {}
    if options.metric == "mahalanobis":
        whitening = Whitening.of(fold(partial(_cross_product, first_extent.units())))
        skipped = {features.names[index]: reason for index, reason in whitening.skip_reasons().items()}

    metric = FittedMetric(options.metric, options.order, features, extent, whitening)
    return MetricFit(metric, skipped, _notes(metric, extent, options))


def _cross_product(units: Vector, block: Matrix) -> CrossProduct:
    return CrossProduct.of(block.copy(), units)


def _notes(metric: FittedMetric, extent: Extent, options: DistanceOptions) -> list[str]:
    notes: list[str] = []
    if metric.whitening is not None and metric.whitening.products.dropped:
        notes.append(
            Message(
                "The covariance comes from the {rows:counted row} without a missing value.",
                code="covariance_of_complete_rows",
                rows=metric.whitening.products.rows,
            )
        )
    if extent.has_missing:
        incomplete = np.flatnonzero(extent.n < extent.records).tolist()
        notes.append(
            Message(
                "There are missing values in {names:listed}. "
                "Each pair uses the {features} that both fill, reweighted.",
                code="pairs_reweighted",
                names=[metric.features.names[index] for index in incomplete],
                features="columns" if options.axis == "rows" else "rows",
            )
        )
    if options.metric in MINKOWSKI_ORDERS and options.normalize is None and options.axis == "rows":
        notes += _dominance_notes(metric, extent)
    if options.metric == "chebyshev" and metric.features.weights is not None:
        notes.append(
            Message(
                "Chebyshev takes the largest difference, so all weights above 0 act alike.",
                code="weights_act_alike",
            )
        )
    return notes


def _dominance_notes(metric: FittedMetric, extent: Extent) -> list[str]:
    """A note, if one feature's units make up nearly all of a distance that is not scaled."""
    sds = extent.sd.tolist()
    largest_sd = max(sds)
    if sum(sd > 0 for sd in sds) < 2:
        return []

    power = min(metric.p, 2)
    weights = metric.weights.tolist()
    parts = [weight * (sd / largest_sd) ** power for weight, sd in zip(weights, sds, strict=True)]
    dominant = parts.index(max(parts))
    share = parts[dominant] / sum(parts)
    if share < _DOMINANT_SHARE or sds[dominant] < largest_sd:
        return []

    note = Message(
        "{column!r} dominates these distances: its units make up {percent}% or more of them. "
        "To give every column a say, use {normalize} or {gower}.",
        code="column_dominates",
        column=metric.features.names[dominant],
        percent=int(min(share, _MOST_SHARE_SHOWN) * 100),
        normalize=Option("normalize", "zscore"),
        gower=Option("metric", "gower"),
    )
    return [note]
