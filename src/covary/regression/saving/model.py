"""Convert a model to the records of its file, and back.

Each field is named on both sides, so that a rename in the code is a type error and never a new key.
"""

from __future__ import annotations

import os
from typing import TypeVar

import numpy as np

from covary._display.result import Exactness
from covary._io.typed_json import encode
from covary._numeric.arrays import Array, Matrix
from covary.regression import schema
from covary.regression.estimates import JointTest
from covary.regression.estimators import estimator_named
from covary.regression.fit.basis import plain_coefficients
from covary.regression.results.ensemble import with_mean_figures
from covary.regression.results.numbers import ModelResults
from covary.regression.results.predictor import Predictor
from covary.regression.results.records import PenaltyPath, Posterior
from covary.regression.saving.predictor import (
    level_to_schema,
    lower_triangle,
    predictor_from_schema,
    predictor_to_schema,
    symmetric,
)

M = TypeVar("M", bound=ModelResults)


def save(model: ModelResults, path: str | os.PathLike[str]) -> None:
    schema.FORMAT.save(path, _model_to_schema(model))


def load(path: str | os.PathLike[str], model_class: type[M]) -> M:
    return schema.FORMAT.load(path, lambda saved: _model_from_schema(model_class, saved))


def _model_to_schema(model: ModelResults) -> schema.Model:
    return schema.Model(results=_results_to_schema(model), predictor=predictor_to_schema(model._predictor))


def _results_to_schema(model: ModelResults) -> schema.Results:
    exactness = model.exactness
    section = model._saved_section()
    tests = {
        name: schema.JointTest(statistic=test.statistic, df=test.df, p=test.p)
        for name, test in model.tests.items()
    }
    return schema.Results(
        skipped={name: str(reason) for name, reason in model.skipped.items()},
        notes=[str(note) for note in model.notes],
        exactness=schema.Exactness(method=exactness.method, bound=exactness.bound, detail=exactness.detail),
        target=model.target,
        family=model.family,
        features=model.features,
        terms=model.terms,
        estimate=model.estimate,
        se=model.se,
        standardized=model.standardized,
        se_kind=model.se_kind,
        confidence=model.confidence,
        reference={name: level_to_schema(level) for name, level in model.reference.items()},
        positive=None if model.positive is None else level_to_schema(model.positive),
        log_target=model.log_target,
        n=model.n,
        dropped=model.dropped,
        gaps=model.gaps,
        r2=model.r2,
        deviance=model.deviance,
        null_deviance=model.null_deviance,
        df_residual=model.df_residual,
        df_tests=model.df_tests,
        sigma=model.sigma,
        adj_r2=model.adj_r2,
        f=model.f,
        model_p=model.model_p,
        aic=model.aic,
        dispersion=model.dispersion,
        clusters=model.clusters,
        tests=tests,
        vif=model.vif,
        condition=model.condition,
        identities=model.identities,
        separated=model.separated,
        rare_levels=model.rare_levels,
        penalty=model.penalty,
        alpha=model.alpha,
        l1_ratio=model.l1_ratio,
        path=None if model.path is None else _path_to_schema(model.path),
        selection=model.selection,
        posterior=None if model.posterior is None else _posterior_to_schema(model.posterior),
        spans={name: [span.start, span.stop] for name, span in model._spans.items()},
        term_df=model._term_df,
        vcov=None if model._vcov is None else lower_triangle(model._vcov),
        section=section and schema.Section(estimator=section.estimator, content=encode(section.record)),
        missing_information=model.missing_information,
        imputations=[_model_to_schema(member) for member in model._members],
        fallback=None if model._fallback is None else _model_to_schema(model._fallback),
    )


def _model_from_schema(model_class: type[M], document: schema.Model) -> M:
    saved = document.results
    exactness = saved.exactness
    tests = {
        name: JointTest(statistic=test.statistic, df=test.df, p=test.p) for name, test in saved.tests.items()
    }
    predictor = predictor_from_schema(document.predictor)
    model = model_class(
        skipped=saved.skipped,
        notes=saved.notes,
        exactness=Exactness(method=exactness.method, bound=exactness.bound, detail=exactness.detail),
        target=saved.target,
        family=saved.family,
        features=saved.features,
        terms=saved.terms,
        estimate=saved.estimate,
        se=saved.se,
        standardized=saved.standardized,
        se_kind=saved.se_kind,
        confidence=saved.confidence,
        reference=dict(saved.reference),
        positive=saved.positive,
        log_target=saved.log_target,
        n=saved.n,
        dropped=saved.dropped,
        gaps=saved.gaps,
        r2=saved.r2,
        deviance=saved.deviance,
        null_deviance=saved.null_deviance,
        df_residual=saved.df_residual,
        df_tests=saved.df_tests,
        sigma=saved.sigma,
        adj_r2=saved.adj_r2,
        f=saved.f,
        model_p=saved.model_p,
        aic=saved.aic,
        dispersion=saved.dispersion,
        clusters=saved.clusters,
        tests=tests,
        vif=saved.vif,
        condition=saved.condition,
        identities=saved.identities,
        separated=saved.separated,
        rare_levels=saved.rare_levels,
        penalty=saved.penalty,
        alpha=saved.alpha,
        l1_ratio=saved.l1_ratio,
        path=None if saved.path is None else _path_from_schema(saved.path),
        selection=saved.selection,
        posterior=None if saved.posterior is None else _posterior_from_schema(saved.posterior),
        _spans={name: range(start, stop) for name, (start, stop) in saved.spans.items()},
        _predictor=predictor,
        missing_information=saved.missing_information,
        _members=[_model_from_schema(model_class, member) for member in saved.imputations],
        _fallback=None if saved.fallback is None else _model_from_schema(model_class, saved.fallback),
        _term_df=saved.term_df,
        _vcov=_vcov_from_schema(saved, predictor),
    )
    if saved.section is not None:
        model = estimator_named(saved.section.estimator).restore(model, saved.section.content)
    return with_mean_figures(model, model._members) if model._members else model


def _vcov_from_schema(saved: schema.Results, predictor: Predictor) -> Matrix | None:
    if saved.vcov is not None:
        return symmetric(saved.vcov, len(saved.terms))
    if predictor.vcov is None:
        return None

    def to_terms(coefficients: Array) -> Array:
        return plain_coefficients(coefficients, predictor.coordinates, predictor.origin, predictor.mix)

    units = np.ones(predictor.design.size)
    units[1 : 1 + len(predictor.unit)] = predictor.unit
    scale = predictor.unit[-1] / units[predictor.coordinates]
    is_estimated = np.isfinite(saved.estimate)
    vcov = np.full((len(saved.terms), len(saved.terms)), np.nan)
    with np.errstate(over="ignore"):
        vcov[np.ix_(is_estimated, is_estimated)] = to_terms(to_terms(predictor.vcov).T) * np.outer(
            scale, scale
        )
    return vcov


def _path_to_schema(path: PenaltyPath) -> schema.Path:
    return schema.Path(
        alphas=path.alphas,
        estimates=path.estimates,
        standardized=path.standardized,
        loss=path.loss,
        loss_se=path.loss_se,
    )


def _path_from_schema(saved: schema.Path) -> PenaltyPath:
    return PenaltyPath(
        alphas=saved.alphas,
        estimates=saved.estimates,
        standardized=saved.standardized,
        loss=saved.loss,
        loss_se=saved.loss_se,
    )


def _posterior_to_schema(posterior: Posterior) -> schema.Posterior:
    return schema.Posterior(
        prior_sd=posterior.prior_sd, sd=posterior.sd, low=posterior.low, high=posterior.high
    )


def _posterior_from_schema(saved: schema.Posterior) -> Posterior:
    return Posterior(prior_sd=saved.prior_sd, sd=saved.sd, low=saved.low, high=saved.high)
