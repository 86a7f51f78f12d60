"""What every model states, with or without a penalty."""

from dataclasses import replace
from typing import Any

import numpy as np

from covary._data.column import positive_notes
from covary._encode.design.expressions import Product
from covary._encode.design.matrix import DesignRows, FilledMeasure
from covary._engine.weights import WEIGHT_KINDS, Weights
from covary._numeric.arrays import Vector
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.messages import counted, listed
from covary.regression.fit.basis import Basis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.options import Options
from covary.regression.predictor import Predictor
from covary.regression.terms import Terms

RARE_ROWS = 10


def sample_size(survey: SufficientStats, options: Options) -> float:
    weight = float(survey.sums[0])
    return survey.rows if not options.repeats_rows else int(weight) if weight.is_integer() else weight


def term_units(survey: SufficientStats, terms: Terms) -> Vector:
    """What turns each coefficient from the reader's units into the user's."""
    with np.errstate(over="ignore"):
        units = survey.reader.unit[-1] / survey.by_coordinate(survey.reader.unit, 1.0)[terms.places]
    if not (fits := (units > 1e-305) & (units < 1e305)).all():
        name = terms.names[int(fits.argmin())]
        raise CovaryError(
            f"The estimate for {name!r} is beyond what a float can hold. Rescale it or the target."
        )
    return units


def standardised(survey: SufficientStats, terms: Terms, coefficients: Vector, n: float) -> Vector:
    """From coefficients in the reader's units."""
    is_linear = survey.roles.family.name == "linear"
    per = survey.spread[survey.design.target] if is_linear else survey.sums[0] * (1 - 1 / n)
    return np.where(terms.places > 0, coefficients * np.sqrt(survey.spread[terms.places] / per), np.nan)


def predictor(survey: SufficientStats, basis: Basis, coefficients: Vector) -> Predictor:
    design, roles, reader = survey.design, survey.roles, basis.reader
    absent = (survey.counts == 0) & (np.arange(design.size) > design.target)
    plain = Predictor(
        design=design,
        family=roles.family,
        exposure=roles.exposure,
        layout=survey.source.names,
        by_position=survey.source.library == "numpy",
        unit=reader.unit,
        origin=reader.origin,
        mix=basis.mix,
        places=basis.places,
        coefficients=coefficients,
        absent=absent,
    )
    if not roles.log_target:
        return plain
    full = basis.spread(coefficients)

    def summarise(rows: DesignRows) -> Total:
        return Total(rows.weighted(np.exp(rows.target - rows.linear(full))).sum())

    return replace(
        plain,
        smearing=float(basis.fold(survey.source, summarise, "Summing residuals").value / survey.sums[0]),
    )


def common_facts(survey: SufficientStats, terms: Terms, options: Options) -> dict[str, Any]:
    roles = survey.roles
    return {
        "target": roles.target.name,
        "family": roles.family.name,
        "features": list(terms.columns),
        "terms": terms.names,
        "se_kind": options.se,
        "confidence": options.confidence,
        "reference": terms.reference,
        "positive": roles.target.levels[1] if roles.family.name == "logistic" or _is_coded(survey) else None,
        "log_target": roles.log_target,
        "n": sample_size(survey, options),
        "dropped": survey.seen - survey.rows,
        "gaps": survey.gaps,
        "rare_levels": _rare_levels(survey, options),
        "_spans": terms.columns,
        "_library": survey.source.library,
    }


def _is_coded(survey: SufficientStats) -> bool:
    return survey.roles.target.kind == "binary" and survey.roles.target.labelled


def _rare_levels(survey: SufficientStats, options: Options) -> dict[str, int]:
    sizes = survey.level_sizes(options.repeats_rows)
    rare = {}
    for category in survey.design.categories:
        own = sizes[survey.design.spans[category]]
        for place in np.flatnonzero((own > 0) & (own < RARE_ROWS) & (own < own.sum() / 10)).tolist():
            rare[category.term(category.levels[place])] = int(np.ceil(own[place]))
    return rare


def common_notes(survey: SufficientStats, terms: Terms, options: Options) -> list[str]:
    roles, notes = survey.roles, []
    if survey.gaps:
        notes.append(
            f"Left out {survey.seen - survey.complete:,} of {survey.seen:,} rows for gaps in "
            f"{survey.gap_text()}."
        )
    notes += Weights(roles.weights, WEIGHT_KINDS[options.weight_kind]).notes()
    if survey.rows < survey.complete:
        notes.append(f"Left out {counted(survey.complete - survey.rows, 'row')} of weight 0.")
    if roles.exposure:
        notes.append(f"Rates are for one unit of {roles.exposure.name!r}.")
    if roles.family.name == "linear":
        notes += positive_notes([roles.target])
    if roles.target.kind == "ordinal":
        notes.append(f"The target counts by its position, from 1 for {roles.target.levels[0]!r}.")
    return [*notes, *_feature_notes(survey, terms)]


def _feature_notes(survey: SufficientStats, terms: Terms) -> list[str]:
    design, is_far = survey.design, not survey.source.in_memory
    columns = (*design.columns, survey.roles.target)
    named = {
        "Counted in days since 1970: {}.": [
            c.name for c in columns if c.storage == "datetime" and not c.labelled
        ],
        "Gaps in {} take the column's mean, and a flag estimates how those rows differ.": [
            feature.name for feature in design.numeric if isinstance(feature, FilledMeasure)
        ],
        "No term for {}: the complete rows hold one level only.": [
            feature.name for feature in design.categories if not terms.columns[feature.name]
        ],
        "To learn {}, all of a column's values were brought together in memory.": [
            feature.name
            for feature in design.numeric
            if is_far and isinstance(feature, Product) and feature.learns
        ],
    }
    return [sentence.format(listed(names)) for sentence, names in named.items() if names]
