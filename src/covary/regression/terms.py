"""The terms of a model: which coordinates it estimates, and what they are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.column import Level
from covary._encode.design.matrix import Category
from covary._numeric.arrays import Integers, Vector
from covary.errors import CovaryError, suggestion
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.options import Options

INTERCEPT = "intercept"


@dataclass(frozen=True, eq=False)
class Terms:
    names: list[str]
    places: Integers
    """Each term's coordinate in the design."""
    columns: dict[str, range]
    """Each feature's terms."""
    reference: dict[str, Level]


def lay_out(survey: SufficientStats, options: Options) -> Terms:
    """A category drops its reference level, unless it is penalised or stands in for the intercept."""
    names, places = ([INTERCEPT], [0]) if options.intercept else ([], [])
    columns, reference, has_baseline = {}, {}, options.intercept
    sizes = survey.level_sizes(options.repeats_rows)
    for feature in survey.design.features:
        span, start = survey.design.spans[feature], len(names)
        if isinstance(feature, Category):
            levels, counts = feature.levels, sizes[span.start : span.stop]
            base = reference_place(feature.name, levels, counts, options.reference)
            present = np.flatnonzero(counts).tolist()
            if has_baseline and not options.penalty:
                reference[feature.name] = levels[base]
                present.remove(base)
            has_baseline = True
            names += [feature.term(levels[place]) for place in present]
            places += [span[place] for place in present]
        else:
            names += feature.terms
            places += span
        columns[feature.name] = range(start, len(names))
    if not names:
        raise CovaryError("The model has no terms. Name some features, or keep the intercept.")
    return Terms(_distinct(names), np.array(places), columns, reference)


def reference_place(name: str, levels: Sequence[Level], counts: Vector, chosen: dict[str, Any]) -> int:
    """The level that the user chose, or else the first of the most frequent."""
    if name not in chosen:
        return int(np.argmax(counts))
    present = {levels[place]: place for place in np.flatnonzero(counts).tolist()}
    # The command line can only give text.
    for level, place in present.items():
        if level == chosen[name] or str(level) == chosen[name]:
            return place
    raise CovaryError(
        f"The reference {chosen[name]!r} is not a level of {name!r} among the complete rows. "
        f"{suggestion(chosen[name], present)}"
    )


def _distinct(names: list[str]) -> list[str]:
    """A column may be named 'intercept', or like another's level."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)
