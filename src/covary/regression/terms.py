"""The terms of a model: which coordinates of its design it estimates, and what they are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Level
from covary._encode.design.features import Category
from covary._encode.design.matrix import Design
from covary._numeric.arrays import Integers, Vector
from covary.errors import CovaryError, suggestion

INTERCEPT = "intercept"


@dataclass(frozen=True, eq=False)
class Terms:
    design: Design
    names: list[str]
    coordinates: Integers
    """Each term's coordinate in the design."""
    spans: dict[str, range]
    """The indices of each feature's terms."""
    reference: dict[str, Level]

    @property
    def has_intercept(self) -> bool:
        """If so, it is the first term."""
        return bool(self.coordinates[0] == 0)


def lay_out_terms(
    design: Design,
    level_sizes: Vector,
    *,
    intercept: bool,
    chosen_reference: Mapping[str, Level],
    keeps_every_level: bool,
) -> Terms:
    """Treatment coding of the levels that have rows, whose `level_sizes` go by coordinate.

    Without an intercept, the first category keeps its reference level and so stands in for one.
    """
    names = [INTERCEPT] if intercept else []
    coordinates = [0] if intercept else []
    spans = {}
    reference = {}
    has_baseline = intercept

    for feature in design.features:
        span = design.spans[feature]
        start = len(names)
        if isinstance(feature, Category):
            levels = feature.levels
            sizes = level_sizes[span.start : span.stop]
            base = reference_index(feature.name, levels, sizes, chosen_reference)
            present = np.flatnonzero(sizes).tolist()
            if has_baseline and not keeps_every_level:
                reference[feature.name] = levels[base]
                present.remove(base)
            has_baseline = True
            names += [feature.term(levels[index]) for index in present]
            coordinates += [span[index] for index in present]
        else:
            names += feature.terms
            coordinates += span
        spans[feature.name] = range(start, len(names))

    if not names:
        raise CovaryError(
            "The model has no terms. Name some features, or keep the intercept.", code="no_terms"
        )
    return Terms(design, _made_distinct(names), np.array(coordinates), spans, reference)


def reference_index(name: str, levels: Sequence[Level], sizes: Vector, chosen: Mapping[str, Level]) -> int:
    """The index of the level that is `chosen` for this column, or else of the first most frequent."""
    if name not in chosen:
        return int(np.argmax(sizes))

    present = {levels[index]: index for index in np.flatnonzero(sizes).tolist()}
    for level, index in present.items():
        # The command line can only give text.
        if level == chosen[name] or str(level) == chosen[name]:
            return index
    raise CovaryError(
        "The reference {level!r} is not a level of {column!r} among the complete rows. {suggestion}",
        code="unknown_level",
        level=chosen[name],
        column=name,
        suggestion=suggestion(chosen[name], present),
    )


def _made_distinct(names: list[str]) -> list[str]:
    """A column may be named 'intercept', or like another's level."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)
