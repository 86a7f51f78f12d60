"""A metric with its ranges, weights and covariance fitted, ready to measure any records."""

import numpy as np

from covary._data.kinds.rules import unit_for
from covary._numeric import threads
from covary._numeric.arrays import Array, Matrix, Vector
from covary.distance.extent import Extent
from covary.distance.fitting.features import Features
from covary.distance.fitting.whitening import Whitening
from covary.distance.kernels import rules
from covary.distance.kernels.lanes import MANTISSA_BITS
from covary.distance.kernels.panels import scale_to_unit_length, to_block, to_compact_panels
from covary.distance.metrics import ANGULAR_METRICS, MEAN_METRICS, MINKOWSKI_ORDERS

_MOST_UNPACKED_FLAGS = 16
"""More flags than this are packed into bits. A tree prunes fewer better than bits would speed them up."""
_FLAGS_PACKED_AT_ONCE = 1 << 16
"""Few records are packed several words at a time. This bounds the copy that it takes."""
_NEGLIGIBLE = 1e-200
"""Jaccard's weight for a shared absence. It matters only to two records of zeros, which are then alike."""
_NO_AXES = np.empty((0, 0))


class FittedMetric:
    """Small enough to send to a Spark worker.

    Attributes:
        rule, terms: the metric as the kernels take it.
        ranges: for a mean of parts, each feature's range in its unit.
        units: what each feature is divided by, if a mean of parts has extreme values.
    """

    def __init__(
        self, name: str, p: float, features: Features, extent: Extent, whitening: Whitening | None = None
    ) -> None:
        self.name = name
        self.p = p
        self.features = features
        self.whitening = whitening
        self.has_missing = extent.has_missing
        self.units: Vector | None = None
        self.weights = self._scaled_weights()
        self.terms = self._initial_terms()

        is_partial = extent.has_missing
        if name in MEAN_METRICS:
            self._fit_ranges(extent)
            is_partial |= self._discount_shared_absences()
        if is_partial and whitening is None:
            is_discounted = self.terms["absent_weight"] < self.weights
            self.terms["is_partial"] = (extent.n < extent.records) | is_discounted

        # Summed in the kernel's order, so that a pair with every feature is not reweighted at all.
        total_weight = len(self.weights) if features.weights is None else self.weights.cumsum()[-1]
        is_weighted = name in MEAN_METRICS or (name in MINKOWSKI_ORDERS and features.weights is not None)
        fields = (self._choose_form(extent), p, total_weight, is_partial, is_weighted)
        self.rule: rules.Rule = np.array(fields, rules.RULE_DTYPE)[()]

    def _scaled_weights(self) -> Vector:
        """Extreme weights are brought near 1, for a metric that only their ratios affect."""
        weights = self.features.weights
        if weights is None:
            return np.ones(len(self.features.names))
        if self.name in MINKOWSKI_ORDERS:
            return weights
        return weights / unit_for(weights.max())

    def _initial_terms(self) -> Array:
        n_terms = len(self.weights)
        if self.whitening is not None:
            n_terms = len(self.whitening.kept) * (2 if self.has_missing else 1)
        # Coordinates of unit length have the weights in them already.
        is_unweighted = self.whitening is not None or (self.name in ANGULAR_METRICS and not self.has_missing)

        terms = np.zeros(n_terms, rules.TERM_DTYPE)
        terms["weight"] = terms["factor"] = terms["absent_weight"] = 1.0 if is_unweighted else self.weights
        return terms

    def _fit_ranges(self, extent: Extent) -> None:
        """Scale each feature's part to [0, 1]."""
        terms = self.terms
        terms["is_nominal"] = self.features.nominal if self.name in ("gower", "ordinal") else True

        low, high = extent.low, extent.high
        if extent.is_extreme:
            self.units = extent.units()
            low, high = low / self.units, high / self.units
        ranges = high - low if self.features.ranges is None else self.features.ranges
        self.ranges = ranges.clip(0)
        terms["factor"] /= np.where(terms["is_nominal"] | (ranges <= 0), 1.0, ranges)

    def _discount_shared_absences(self) -> bool:
        """Leave a flag out of each pair that both lack it. Returns whether any flag is so treated."""
        if self.name == "jaccard":
            self.terms["absent_weight"] *= _NEGLIGIBLE
            return True
        self.terms["absent_weight"] *= np.logical_not(self.features.asymmetric)
        return bool(np.any(self.features.asymmetric))

    def _choose_form(self, extent: Extent) -> int:
        is_plain = self.features.weights is None and not extent.has_missing
        if self.name == "jaccard" and is_plain and len(self.weights) > _MOST_UNPACKED_FLAGS:
            return rules.FLAGS
        if self.name in MEAN_METRICS:
            return rules.MEAN
        if self.name in ANGULAR_METRICS:
            if not extent.has_missing:
                return rules.CHORD
            return rules.COSINE if self.name == "cosine" else rules.CORRELATION
        if self.whitening is not None:
            return rules.MARGINAL if extent.has_missing else rules.SQUARES
        if self.p == 2 and not extent.is_extreme:
            return rules.SQUARES
        return {1: rules.SUM, np.inf: rules.LARGEST}.get(self.p, rules.POWERS)

    def coordinates(self, block: Matrix) -> Matrix:
        """A block of features × records, as the kernels compare it."""
        if self.whitening is not None:
            return self.whitening.apply(block, has_missing=self.has_missing)
        if self.rule["form"] == rules.FLAGS:
            return _pack_flags(block)
        if self.name == "jaccard":
            return np.abs(np.sign(block))
        if self.name in ANGULAR_METRICS and self.has_missing:
            # Each record is scaled exactly, by a power of two, so that its squares stay in range.
            _, exponents = np.frexp(np.fmax.reduce(np.abs(block), axis=0, initial=0))
            return np.ldexp(block, -exponents)
        if self.name in ANGULAR_METRICS:
            panels = to_compact_panels(block)
            scale_to_unit_length(panels, self.weights, centred=self.name == "correlation")
            return to_block(panels, n_records=block.shape[1])
        return block if self.units is None else block / self.units[:, None]

    def axes(self) -> Matrix:
        """The whitened axes, if any. Each thread needs its own copy, since the kernels work in it."""
        return _NO_AXES if self.whitening is None else self.whitening.axes()


def _pack_flags(block: Matrix) -> Matrix:
    """Which values are not 0, as the bits of whole numbers that a float holds exactly: words × records."""
    n_flags, n_records = block.shape
    in_whole_words = n_flags - n_flags % MANTISSA_BITS
    words_at_once = max(_FLAGS_PACKED_AT_ONCE // (MANTISSA_BITS * n_records), 1)
    spans = threads.spans(in_whole_words, words_at_once * MANTISSA_BITS)
    if in_whole_words < n_flags:
        spans.append((in_whole_words, n_flags))

    words = []
    for start, stop in spans:
        word_size = min(stop - start, MANTISSA_BITS)
        is_present = (block[start:stop] != 0).reshape(-1, word_size, n_records)
        words.append(2.0 ** np.arange(word_size) @ is_present)
    return np.concatenate(words)
