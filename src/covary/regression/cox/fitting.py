"""Maximise the partial likelihood, and find the terms along which it rises without end."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.regression.cox.cohort import Cohort
from covary.regression.cox.likelihood import PartialLikelihood
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.fit.newton import Evaluation, maximise
from covary.regression.fit.unpenalised import UnpenalisedSolution

_TOLERANCE = 1e-7
"""The step after one of this size would be lost in rounding."""
_ROUNDING = 1e-12
_FLAT = 1e-4
"""The likelihood is flat where it has under this share of the information that the terms' spread gives."""
_NEGLIGIBLE_PART = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class CoxSolution(UnpenalisedSolution):
    """Its first coefficient is an intercept that is not estimated, but only says whose risk is 1."""

    information: Matrix
    """Of the slopes."""

    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def embedded(self) -> Vector:
        return self.basis.embed(self.coefficients)


def fit_cox(stats: SufficientStats, cohort: Cohort, solved: LeastSquares, inverse: Matrix) -> CoxSolution:
    """`inverse` is of the cross-products in the cohort's basis."""
    basis = cohort.basis
    events = cohort.times.events.sum()
    squares = stats.centred_squares[basis.coordinates] if basis.mix is None else 1.0
    sds = np.where(basis.is_numeric, np.sqrt(squares / stats.weight), 1.0)
    likelihood = PartialLikelihood(cohort, step_scale=sds[1:], typical_row=_median_row(stats, basis)[1:])
    # In these coordinates the information would be about the identity, if no term mattered.
    root = np.linalg.cholesky(inverse[1:, 1:] * (stats.weight / events))

    zeros = np.zeros(len(root))
    null = likelihood.evaluate(zeros)
    try:
        coefficients, evaluation, bread = maximise(
            likelihood,
            zeros,
            fallback=zeros,
            fallback_deviance=null.deviance,
            noise=_ROUNDING * max(abs(null.deviance), events),
            tolerance=_TOLERANCE,
        )
    except CovaryError as error:
        if error.code != "not_converged" or likelihood.best is None:
            raise
        raise _runs_away(stats, cohort, likelihood.best[0]) from None

    is_separated = np.zeros(len(root), bool)
    if bread is None or _has_flat_direction(evaluation, root):
        bread, is_separated = _without_flat_directions(stats, cohort, evaluation, root)
    return CoxSolution(
        basis=basis,
        coefficients=likelihood.with_intercept(coefficients),
        deviance=evaluation.deviance,
        null_deviance=null.deviance,
        df_residual=stats.n - len(root),
        pearson=np.nan,
        information=evaluation.information,
        least_squares=solved,
        bread=np.pad(bread, (1, 0)),
        is_separated=np.append(False, is_separated),
        separation_causes=_causes(stats, cohort, is_separated) if is_separated.any() else (),
    )


def _median_row(stats: SufficientStats, basis: CoefficientBasis) -> Vector:
    """Of the numeric terms in the first rows."""
    rows = replace(basis.reader, cache=None).rows(stats.source.head()).mixed(basis.mix)
    medians = np.zeros(stats.design.size)
    if rows.count:
        medians[1 : 1 + len(rows.values)] = np.median(rows.values, axis=1)
    return medians[basis.coordinates]


def _causes(stats: SufficientStats, cohort: Cohort, is_separated: Mask) -> tuple[str, ...]:
    """The levels in which no time ended, or else the term if it is the only one."""
    size = stats.design.size
    events = cohort.fold(
        lambda rows: Total(rows.weighted_sum(rows.ended.astype(float), size)), "Counting events"
    ).value
    causes: Integers = np.flatnonzero((stats.level_counts > 0) & (events == 0))
    if not len(causes) and is_separated.sum() == 1:
        causes = cohort.basis.coordinates[1:][is_separated]
    return tuple(stats.design.names[coordinate] for coordinate in causes)


def _has_flat_direction(evaluation: Evaluation, root: Matrix) -> bool:
    """As when a term varies only among rows that left before any event. Rounding hides that from Newton."""
    return bool(np.linalg.eigvalsh(root.T @ evaluation.information @ root)[0] < _ROUNDING)


def _without_flat_directions(
    stats: SufficientStats, cohort: Cohort, evaluation: Evaluation, root: Matrix
) -> tuple[Matrix, Mask]:
    """The inverse of the information apart from them, and the terms that take part in them."""
    shares, axes = np.linalg.eigh(root.T @ evaluation.information @ root)
    is_flat = shares < _FLAT
    informed = root @ axes[:, ~is_flat] / np.sqrt(shares[~is_flat])

    parts = _term_parts(stats, cohort, root @ axes[:, is_flat])
    return informed @ informed.T, (parts > _NEGLIGIBLE_PART * parts.max(axis=0)).any(axis=1)


def _term_parts(stats: SufficientStats, cohort: Cohort, directions: Matrix) -> Matrix:
    """Slopes × directions: how far each term typically moves a row's linear predictor."""
    basis = cohort.basis
    in_terms = basis.to_terms(np.pad(directions, [(1, 0), (0, 0)]))
    sizes = np.where(basis.is_numeric, np.sqrt(stats.centred_squares[basis.coordinates] / stats.weight), 1.0)
    return (np.abs(in_terms) * sizes[:, None])[1:]


def _runs_away(stats: SufficientStats, cohort: Cohort, reached: Vector) -> CovaryError:
    names = [stats.design.names[coordinate] for coordinate in cohort.basis.coordinates[1:]]
    parts = _term_parts(stats, cohort, reached[:, None])[:, 0]
    return CovaryError(
        "The Cox fit has no finite estimates: the order of the events in {column!r} follows {terms:listed 4} "
        "almost exactly. Leave out whatever is made from the time, or is known only once it has ended.",
        code="not_converged",
        column=stats.roles.target.name,
        terms=list(compress(names, parts >= _NEGLIGIBLE_PART * parts.max())),
    )
