"""Choose a fit's kind of errors. Those for independent rows are here: classical, HC1 and HC3."""

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.messages import Message
from covary.regression.inference.clusters import clustered_variance
from covary.regression.inference.equations import (
    LEAST_RESIDUAL_SHARE,
    EstimatingEquations,
    ScaledRows,
    embedded,
    n_coordinates,
    precision_weights,
)
from covary.regression.inference.survey import survey_variance
from covary.regression.variance import SamplingVariance


def sampling_variance(equations: EstimatingEquations, se_kind: str) -> SamplingVariance:
    """The covariance that `se_kind` and the roles of the columns ask for. An exact fit's is 0."""
    roles = equations.stats.roles
    if roles.strata:
        return survey_variance(equations)
    if roles.clusters:
        return clustered_variance(equations, se_kind)
    if se_kind == "classical" or equations.dispersion == 0:
        vcov = equations.dispersion * equations.bread
        return SamplingVariance(kind=se_kind, vcov=vcov, df=equations.df_tests)

    meat, n_self_fitted = _row_meat(equations, uses_leverage=se_kind == "hc3")
    correction = equations.n / equations.df_residual if se_kind == "hc1" else 1.0
    return SamplingVariance(
        kind=se_kind,
        vcov=correction * equations.sandwich(meat),
        df=equations.df_tests,
        notes=[_self_fitted_note(n_self_fitted)] if n_self_fitted else [],
    )


def _row_meat(equations: EstimatingEquations, uses_leverage: bool) -> tuple[Matrix, int]:
    """The cross-products of the rows' scores, and how many rows a term fits by itself."""
    row_scores = equations.row_scores
    n_levels = equations.n_levels
    coordinates = equations.coordinates
    bread = equations.bread
    dispersion = equations.dispersion
    are_counts = equations.stats.roles.weights.are_counts
    is_singleton = equations.stats.level_sizes == 1

    def summarise(rows: DesignRows) -> SummaryTuple:
        scored, score = row_scores.scores(rows)
        precision = precision_weights(rows, are_counts)
        if uses_leverage:
            full_bread = embedded(bread, coordinates, n_coordinates(scored, n_levels))
            parts = row_scores.information(rows)
            leverage = precision * sum(weight * part.quadratic_form(full_bread) for part, weight in parts)
            is_self_fitted = np.asarray(leverage > 1 - LEAST_RESIDUAL_SHARE)
            score = score / np.where(is_self_fitted, 1.0, 1 - leverage)
        elif is_singleton.any():
            is_self_fitted = is_singleton[rows.codes].any(axis=0)
        else:
            is_self_fitted = np.zeros(rows.count, bool)

        def products(owner: DesignRows, scaled: ScaledRows) -> Gram:
            return Gram.of(scaled.rows.values, scaled.rows.codes, n_levels, owner.weighted(scaled.factor))

        gram = products(rows, ScaledRows(scored, np.where(is_self_fitted, 0.0, precision * score * score)))
        if is_self_fitted.any():
            # Such a row's score is 0 whatever its variance, so the model's own variance stands in.
            for part, weight in row_scores.information(rows):
                gram = gram.merge(products(rows, ScaledRows(part, dispersion * weight * is_self_fitted)))
        return SummaryTuple((gram, Total(int(np.count_nonzero(is_self_fitted)))))

    gram, n_self_fitted = equations.summarise(summarise, "Summing residuals").parts
    return gram.matrix(coordinates), n_self_fitted.value


def _self_fitted_note(n_rows: int) -> Message:
    return Message(
        "For {rows:counted row} that a term fits by itself, the robust errors use the model's own "
        "variance in place of a residual of 0.",
        code="self_fitted_rows",
        rows=n_rows,
    )
