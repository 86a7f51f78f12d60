"""The likelihood of a generalised linear model on a table's rows, with its null model and its start."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.families.glm import Glm
from covary.regression.families.records import LinearFit, NullFit
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.newton import Evaluation, maximise, not_converged
from covary.regression.fit.search import DesignLikelihood

TOLERANCE = 1e-9
ROUNDING = 1e-12
"""The share of the deviance's scale that is lost in rounding."""
_DIFFERENCE_STEP = 1e-5
"""As a share of the linear predictor's typical size. It leaves a central difference about 10 digits."""
_LEAST_CURVATURE = 1e-3
"""A row's observed information may be negative, so it is kept above this share of the expected."""


@dataclass(frozen=True, eq=False)
class GlmLikelihood(DesignLikelihood):
    """Each evaluation is the weighted cross-product of one IRLS step."""

    @property
    def has_exact_hessian(self) -> bool:
        return self.stats.glm.is_canonical

    @property
    def step_scale(self) -> Vector:
        return super().step_scale / self.stats.glm.link.typical_size(self.stats.target_totals.mean)

    def evaluate(self, coefficients: Vector) -> Evaluation:
        """With the observed information. Fisher scoring, on the expected, diverges on a skewed target."""
        if self.stats.glm.is_canonical:
            return self.evaluate_expected(coefficients)
        typical_size = self.stats.glm.link.typical_size(self.stats.target_totals.mean)
        return self._evaluate(coefficients, _DIFFERENCE_STEP * typical_size)

    def evaluate_expected(self, coefficients: Vector) -> Evaluation:
        """With the expected information, which errors and Pearson's χ² rest on."""
        return self._evaluate(coefficients, None)

    def _evaluate(self, coefficients: Vector, difference_step: float | None) -> Evaluation:
        design = self.stats.design
        summarise = partial(
            _irls_sums, design, self.stats.glm, self.basis.embed(coefficients), difference_step
        )
        gram, deviance = self.basis.fold(self.stats.source, summarise, "Fitting").parts

        products = gram.matrix(np.append(self.basis.coordinates, design.target))
        return Evaluation(
            deviance=deviance.value,
            gradient=products[-1, :-1],
            information=products[:-1, :-1],
            pearson=products[-1, -1],
        )

    def doubts(self, coefficients: Vector) -> Callable[[DesignRows], Mask]:
        family = self.stats.glm
        size = 1.0 if 1 in family.boundaries else self.stats.target_totals.mean
        return partial(_rows_in_doubt, family, self.basis.embed(coefficients), self.certainty * size)

    def products_in_doubt(self, coefficients: Vector) -> Matrix:
        doubts = self.doubts(coefficients)
        n_levels = self.stats.design.n_levels

        def summarise(rows: DesignRows) -> Gram:
            return Gram.of(rows.values, rows.codes, n_levels, doubts(rows)[0].astype(float))

        gram = self.basis.fold(self.stats.source, summarise, "Checking for separation")
        return gram.matrix(self.basis.coordinates)


def _rows_in_doubt(family: Glm, coefficients: Vector, certainty: float, rows: DesignRows) -> Mask:
    if not family.boundaries:
        return np.ones((1, rows.count), bool)
    fit = family.evaluate(rows.target, rows.linear_predictor(coefficients))
    return np.maximum(np.abs(fit.score), fit.weight)[None] > certainty


def _irls_sums(
    design: Design, family: Glm, coefficients: Vector, difference_step: float | None, rows: DesignRows
) -> SummaryTuple:
    """The information matrix with the gradient in the target's row, and the deviance.

    With a `difference_step` the information is the observed one, from a central difference of the score.
    """
    linear = rows.linear_predictor(coefficients)
    fit = family.evaluate(rows.target, linear)
    with np.errstate(over="ignore", invalid="ignore"):  # A step that goes too far is refused by its deviance.
        curvature = fit.weight
        if difference_step is not None:
            below = family.score(rows.target, linear - difference_step)
            above = family.score(rows.target, linear + difference_step)
            curvature = np.maximum((below - above) / (2 * difference_step), _LEAST_CURVATURE * fit.weight)

        weights = rows.weighted(curvature)
        gram = Gram.of(rows.values, rows.codes, design.n_levels, weights, rows.weighted(fit.score))
        return SummaryTuple((gram, Total(rows.weighted(fit.deviance).sum())))


def deviance_noise(stats: SufficientStats, deviance: float) -> float:
    """The rounding error of a deviance of about this size."""
    return ROUNDING * max(deviance, stats.glm.deviance_scale(stats.target_totals))


def fit_null(stats: SufficientStats, has_intercept: bool) -> NullFit:
    """The model without features. It costs passes unless the family has a closed form."""
    family = stats.glm
    closed_form = family.null_fit(stats.target_totals, has_intercept)
    if closed_form is not None:
        return closed_form

    likelihood = GlmLikelihood(stats, CoefficientBasis(stats.reader, np.zeros(1, np.intp)))
    start = family.link.linear(np.array([stats.target_totals.mean])) if has_intercept else np.zeros(1)
    deviance = likelihood.evaluate_expected(start).deviance
    if not (has_intercept and stats.roles.exposure):
        return NullFit(float(start[0]), deviance)

    noise = deviance_noise(stats, 0.0)
    optimum = maximise(
        likelihood, start, fallback=start, fallback_deviance=deviance, noise=noise, tolerance=TOLERANCE
    )
    if optimum.inverse_information is None:
        raise not_converged(family.name)
    return NullFit(float(optimum.coefficients[0]), optimum.evaluation.deviance)


def starting_coefficients(likelihood: GlmLikelihood, null: Vector, linear: Vector, rss: float) -> Vector:
    """From the least-squares coefficients `linear` if the family can use them, or else by one IRLS step."""
    stats = likelihood.stats
    basis = likelihood.basis
    mean = stats.target_totals.mean

    linear_fit = LinearFit(
        slopes=linear - mean * (basis.coordinates == 0),
        mean=mean,
        explained_variance=(stats.target_squares - rss) / stats.weight,
        residual_variance=rss / stats.weight,
        has_intercept=basis.has_intercept,
        has_exposure=stats.roles.exposure is not None,
    )
    change = stats.glm.starting_change(linear_fit)
    if change is not None:
        return null + change

    gram = basis.fold(stats.source, partial(_first_step_sums, stats.design, stats.glm, mean), "Fitting")
    products = gram.matrix(np.append(basis.coordinates, stats.design.target))
    return -pivoted_cholesky(products).residuals[-1, :-1]


def _first_step_sums(design: Design, family: Glm, overall_mean: float, rows: DesignRows) -> Gram:
    mean = family.starting_mean(rows.target, overall_mean)
    linear = family.link.linear(mean)
    if rows.offset is not None:
        linear = linear - rows.offset

    score, weight = family.score_and_weight(rows.target, mean)
    response = rows.weighted(weight * linear + score)
    return Gram.of(rows.values, rows.codes, design.n_levels, rows.weighted(weight), response)
