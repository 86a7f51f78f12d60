"""Averages of an absorbed model's predictions, with errors that allow for every level's effect.

An average has a gradient in the slopes and another in the effects. Solving the levels' equations for the
second gives one direction that stands for all of them, so the errors are those of the fit with dummies.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from covary._data.column import Column, Level
from covary._data.table import Batch
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._summaries.level_totals import LevelTotals
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Call, Option
from covary.regression.absorbed.errors import JointVariance, dispersion_of, joint_variance
from covary.regression.absorbed.levels.peeling import Fate
from covary.regression.absorbed.predictor import AbsorbedPredictor
from covary.regression.absorbed.solution import AbsorbedSolution, WithinFit
from covary.regression.absorbed.spanning import orthonormal, values_on
from covary.regression.fit.reading import DesignReader
from covary.regression.margins.averaging import Averages, averaging_weights
from covary.regression.margins.questions import MarginQuestion
from covary.regression.margins.scenarios import AtValue, Scenario, ScenarioChange
from covary.regression.terms import reference_index

MOST_LEVELS = 200
_TOLERANCE = 1e-16
_OFF_THE_DESIGN = 1e-6


def level_question(
    solution: AbsorbedSolution, column: Column, kind: str, reference: Level | None
) -> MarginQuestion:
    """The means or the contrasts of an absorbed column itself, for the levels that have a finite effect."""
    levels = solution.effects.levels
    span = levels.spans[levels.columns.index(column)]
    sizes = solution.effects.row_counts[span]
    sizes[~np.isfinite(solution.effects.values[span])] = 0
    fitted = [level for level, size in zip(column.levels, sizes, strict=True) if size]
    if len(fitted) > MOST_LEVELS:
        raise CovaryError(
            "{column!r} is absorbed, and its {count:,} levels are too many to compare: the limit is {limit}. "
            "{effects} lists their effects, and {random} ranks them with intervals.",
            code="too_many_levels",
            column=column.name,
            count=len(fitted),
            limit=MOST_LEVELS,
            effects=Call(".absorbed_effects()", "Python's .absorbed_effects()"),
            random=Option("random", column.name, of="regress"),
        )

    scenarios: dict[Level, Scenario] = {level: AtValue(column.name, level) for level in fitted}
    if kind == "contrasts":
        chosen = {} if reference is None else {column.name: reference}
        reference = column.levels[reference_index(column.name, column.levels, sizes, chosen)]
        scenarios = {
            level: ScenarioChange(column.name, reference, level) for level in fitted if level != reference
        }
    return MarginQuestion(kind=kind, column=column, scenarios=scenarios, reference=reference)


def average(
    fit: WithinFit, predictor: AbsorbedPredictor, scenarios: Sequence[Scenario], se_kind: str
) -> Averages:
    """One pass for the averages and their gradients, and one more for robust errors."""
    reader = replace(fit.stats.reader, cache=None)
    summarise = partial(_summarise, reader, predictor, scenarios)
    parts = [part.parts for part in reader.fold_batches(fit.stats.source, summarise, "Averaging").parts]
    weights, values, sizes = np.array([totals.value for totals, _, _ in parts]).T
    of_terms = np.array([gradient.value for _, gradient, _ in parts])[:, fit.layout.coordinates]
    of_levels = np.vstack([by_level.sums() for _, _, by_level in parts])

    values = values / weights + predictor.baseline * np.array([isinstance(s, AtValue) for s in scenarios])
    is_known = np.isfinite(values)
    of_terms = np.nan_to_num(of_terms * is_known[:, None] / weights[:, None])
    of_levels = np.nan_to_num(of_levels * is_known[:, None] / weights[:, None])
    of_demeaned = of_terms - of_levels @ fit.projection.effects[:-1].T
    is_known &= _keeps_identities(fit, of_terms, of_demeaned, sizes / weights)

    directions = fit.solver.fit(of_levels, _TOLERANCE * (of_levels**2 @ fit.solver.inverse_weights)).effects
    joint = joint_variance(fit, se_kind, orthonormal(directions, of_levels))

    along = of_levels @ joint.directions.T
    gradients = np.hstack([of_demeaned[:, fit.is_estimable], along])
    estimates = joint.variance.of([""] * len(values), values, lambda parameters: gradients @ parameters)
    estimates.vcov[:] += dispersion_of(fit) * _unmeasured(fit, joint, directions, of_levels)
    estimates.vcov[:] += predictor.smearing_variance * np.outer(values, values)
    return Averages(estimates.among(estimates.names, np.arange(len(values)), is_known), is_known)


def _unmeasured(fit: WithinFit, joint: JointVariance, directions: Matrix, of_levels: Matrix) -> Matrix:
    """The part of the covariance that no residual measures, for which the model's own variance stands in.

    That is the singletons' part, or else whatever lies beyond the directions that the errors have covered.
    """
    along = of_levels @ joint.directions.T
    beyond = of_levels @ directions.T - along @ along.T
    if joint.variance.kind in ("classical", "jackknife") or not len(joint.directions):
        return (beyond + beyond.T) / 2
    cells = fit.solver.cells
    singletons = cells.where(fit.census.peeling.fates(cells.codes) == Fate.ALONE)
    values = values_on(singletons, directions)
    return (values * singletons.weights) @ values.T


def _keeps_identities(fit: WithinFit, of_terms: Matrix, of_demeaned: Matrix, sizes: Vector) -> Mask:
    """Whether each average is the same whichever aliased term gives way."""
    identities = fit.aliasing.residuals[~fit.aliasing.independent]
    sd = np.sqrt(fit.stats.centred_squares[fit.layout.coordinates] / fit.stats.weight)
    scale = (np.abs(of_terms) + np.outer(sizes, sd)) @ np.abs(identities).T
    return np.logical_not((np.abs(of_demeaned @ identities.T) > _OFF_THE_DESIGN * scale).any(axis=1))


def _summarise(
    reader: DesignReader, predictor: AbsorbedPredictor, scenarios: Sequence[Scenario], batch: Batch
) -> SummaryTuple:
    weights = averaging_weights(reader, batch, None)
    return SummaryTuple(tuple(_sum_scenario(predictor, scenario, batch, weights) for scenario in scenarios))


def _sum_scenario(
    predictor: AbsorbedPredictor, scenario: Scenario, batch: Batch, row_weights: Vector
) -> SummaryTuple:
    """The weight, the predictions' sum and its gradient's size; that gradient by term; and by level."""
    design = predictor.design
    total = 0.0
    gradient = np.zeros(design.size)
    by_level: list[tuple[Integers, Vector]] = []

    for changed, factor in scenario.parts(batch):
        used = np.flatnonzero((row_weights > 0) & np.isfinite(factor))  # A missing value has no slope.
        weights = (row_weights * factor)[used]
        rows = replace(design.encode(changed), offset=predictor.offset(changed, refuse_unseen=False)).take(
            used
        )
        rows.shift(predictor.unit, predictor.origin)
        means, derivatives = predictor.means_and_derivatives(rows)
        total += float(weights @ means)
        gradient += rows.weighted_sum(weights * derivatives, design.size)

        # Parts on the same levels are added first, so that what should cancel does so exactly.
        codes = predictor.codes(changed)[0].take(used, axis=1)
        net = weights * derivatives
        if by_level and np.array_equal(by_level[-1][0], codes):
            net += by_level.pop()[1]
        by_level.append((codes, net))

    n_levels = predictor.effects.levels.count
    totals = np.array([row_weights[used].sum(), total, sum(np.abs(net).sum() for _, net in by_level)])
    sums = reduce(LevelTotals.merge, (LevelTotals.of(n_levels, codes, net[None]) for codes, net in by_level))
    return SummaryTuple((Total(totals), Total(gradient), sums))
