"""Fit a model without a penalty, and work out its table."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import chi2_p, f_p
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.errors import CovaryError
from covary.messages import counted
from covary.regression import common_facts as common
from covary.regression.display.cautions import cautions
from covary.regression.fit.basis import Solution, choose_basis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares, is_small, solve
from covary.regression.fit.newton import maximise, null_model
from covary.regression.inference.collinearity import collinearity, identities
from covary.regression.inference.diagnostics import Evidence
from covary.regression.inference.sandwich import uncertainty
from covary.regression.model import Model
from covary.regression.options import Options
from covary.regression.records import JointTest
from covary.regression.terms import Terms

_FEW_TERMS = 200


def fit_unpenalised(
    survey: SufficientStats, terms: Terms, options: Options, skipped: dict[str, str]
) -> Model:
    n = common.sample_size(survey, options)
    if len(terms.names) > _FEW_TERMS:
        _check_rows(n, len(terms.names))
    solved = solve(survey, terms, options.intercept)
    _check_rows(n, int(solved.estimable.sum()))
    solution = _solution(survey, terms, solved)
    doubt = uncertainty(survey, solution, options, n)
    estimates, covariance = _by_term(survey, solved, solution, doubt.covariance)
    units = common.term_units(survey, terms)
    vif, condition = collinearity(survey, terms, solved)
    predictor = replace(
        common.predictor(survey, solution.basis, solution.coefficients),
        covariance=None if solution.separated.any() else doubt.covariance,
        variance=solution.deviance / (n - len(solution.coefficients)),
        df=doubt.df,
    )
    model = Model(
        **common.common_facts(survey, terms, options),
        **_goodness(survey, solved, solution, options, n),
        estimate=estimates * units + 0.0,
        se=np.sqrt(np.maximum(covariance.diagonal(), 0)) * units,
        standardized=common.standardised(survey, terms, estimates, n),
        df_tests=doubt.df,
        clusters=doubt.clusters,
        tests=_joint_tests(terms, estimates, covariance, doubt.df, doubt.clusters),
        vif=vif,
        condition=condition,
        identities=identities(
            survey, terms, solved, survey.by_coordinate(survey.reader.unit, 1.0)[terms.places]
        ),
        separated=[terms.names[place] for place in np.flatnonzero(solved.estimable)[solution.separated]],
        skipped=skipped,
        notes=common.common_notes(survey, terms, options),
        _predictor=predictor,
        _evidence=Evidence(survey, terms, options, solution, solved),
    )
    model.notes.extend(cautions(model, survey, solution, doubt))
    return model


def _check_rows(n: float, terms: int) -> None:
    if terms == 0:
        raise CovaryError("Every term is 0 on the complete rows. Keep the intercept, or name other features.")
    if n <= terms:
        raise CovaryError(
            f"Too few rows: {counted(n, 'complete row')} cannot give "
            f"{counted(terms, 'estimate')} or more and "
            "their errors. Name fewer features, add rows, or use penalty='ridge'."
        )


def _solution(survey: SufficientStats, terms: Terms, solved: LeastSquares) -> Solution:
    basis, coefficients, inverse = choose_basis(solved)
    if survey.roles.family.name == "linear":
        return Solution(
            basis, coefficients, inverse, solved.rss, solved.rss, np.zeros(len(coefficients), bool)
        )
    return maximise(survey, basis, coefficients, solved.rss, 1e-13 if is_small(survey, terms) else 1e-9)


def _by_term(
    survey: SufficientStats, solved: LeastSquares, solution: Solution, covariance: Matrix
) -> tuple[Vector, Matrix]:
    """The estimates and their covariance in the reader's units, with NaN for terms that have none."""
    basis = solution.basis
    if survey.roles.family.name == "linear":
        known = solved.coefficients
        if basis.places[0] == 0:
            known[0] = -solved.constants[-1]
    else:
        known = basis.unmixed(solution.coefficients)
    covariance = basis.unmixed(basis.unmixed(covariance).T)
    finite, terms = ~solution.separated, len(solved.estimable)
    if len(known) == terms and finite.all():
        return known, covariance
    places = np.flatnonzero(solved.estimable)[finite]
    estimates, padded = np.full(terms, np.nan), np.full((terms, terms), np.nan)
    estimates[places], padded[np.ix_(places, places)] = known[finite], covariance[np.ix_(finite, finite)]
    return estimates, padded


def _goodness(
    survey: SufficientStats, solved: LeastSquares, solution: Solution, options: Options, n: float
) -> dict[str, Any]:
    family, rank, deviance = survey.roles.family, len(solution.coefficients), solution.deviance
    df, df_model = n - rank, rank - options.intercept
    facts: dict[str, Any]
    if family.name != "linear":
        null = null_model(survey, options.intercept)[1]
        facts = {
            "deviance": deviance,
            "null_deviance": null,
            "dispersion": solution.pearson / df,
            "model_p": chi2_p(null - deviance, df_model),
            "aic": deviance - 2 * family.saturated(survey.constants) + 2 * rank,
        }
    else:
        null = survey.spread[survey.design.target] if options.intercept else solved.products[-1, -1]
        unit, variance = float(survey.reader.unit[-1]), deviance / df
        explained = max(null - deviance, 0) / (df_model or math.nan)
        f = explained / variance if deviance else explained * math.inf
        log_weights = 0.0 if options.repeats_rows else survey.constants[0]
        log_variance = math.log(deviance / n) + 2 * math.log(unit) if deviance else -math.inf
        facts = {
            "deviance": deviance * unit * unit,
            "null_deviance": float(null) * unit * unit,
            "sigma": math.sqrt(variance) * unit,
            "adj_r2": 1 - variance / null * (n - options.intercept),
            "f": f,
            "model_p": f_p(f, df_model, df),
            "aic": n * (math.log(2 * math.pi) + 1 + log_variance) - log_weights + 2 * (rank + 1),
        }
    if options.weight_kind == "sampling":
        # These take the weights for precisions or counts.
        facts |= dict.fromkeys(["f", "model_p", "aic"], math.nan)
    facts["r2"] = max(1 - deviance / null, 0.0) if df_model and null > 0 else 0.0
    return {name: float(value) for name, value in facts.items()} | {"df_residual": df}


def _joint_tests(
    terms: Terms, estimates: Vector, covariance: Matrix, df: float, clusters: int | None
) -> dict[str, JointTest]:
    is_known, variances = np.isfinite(estimates).tolist(), covariance.diagonal()
    singles = (estimates**2 / np.where(variances > 0, variances, np.nan)).tolist()
    counts, statistics = [], []
    for span in terms.columns.values():
        own = [place for place in span if is_known[place]]
        counts.append(len(own))
        if len(own) == 1:
            statistics.append(singles[own[0]])
        elif own and len(own) < (clusters or math.inf):
            statistics.append(_wald(estimates[own], covariance[np.ix_(own, own)]) / len(own))
        else:
            statistics.append(math.nan)
    f, sizes = np.array(statistics), np.array(counts)
    p = chi2_p(f * sizes, sizes) if math.isinf(df) else f_p(f, sizes, df)
    return dict(zip(terms.columns, map(JointTest, statistics, counts, p.tolist()), strict=True))


def _wald(estimates: Vector, covariance: Matrix) -> float:
    found = pivoted_cholesky(covariance, 1e-13)
    return float(((found.inverse_root() @ estimates) ** 2).sum()) if found.independent.all() else math.nan
