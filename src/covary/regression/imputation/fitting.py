"""Fit a model to each imputed table, and pool the fits into one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from covary._display.result import Exactness
from covary._encode.design.features import Feature, Product
from covary._engine.memory import sample_of
from covary._engine.source import Source
from covary.errors import CovaryError, without_warnings
from covary.messages import Message, Option
from covary.regression.assembly.common import RARE_ROWS
from covary.regression.estimates import Estimates
from covary.regression.fit.first_pass import counts_text
from covary.regression.fit.problem import named_features
from covary.regression.fit.roles import find_role_columns
from covary.regression.imputation.identities import determined_columns
from covary.regression.imputation.tables import ImputedTables, impute
from covary.regression.model import Model
from covary.regression.pooling import pool
from covary.regression.results.ensemble import with_mean_figures
from covary.regression.specification import Specification

Fit = Callable[[Specification, Source], Model]

_MOST_ROWS = 1_000_000
_MOST_CELLS = 1 << 25
"""Of a stream or a Spark table, that are brought into memory."""
_NO_AIC = Message("There is no AIC or F: pooled fits have no one likelihood.", code="no_aic")


def fit_imputed(specification: Specification, source: Source, fit: Fit) -> Model:
    """`fit` takes a table without missing features. With nothing to impute, it is called just once."""
    most_rows = source.rows if source.in_memory else min(_MOST_ROWS, _MOST_CELLS // len(source.names))
    held = sample_of(source, most_rows)
    features = named_features(specification, held)
    if specification.terms is None and specification.features is not None:
        determined = determined_columns(held, features)
        features = [feature for feature in features if feature.name not in determined]
        kept = tuple(name for name in specification.features if name not in determined)
        specification = replace(specification, features=kept, skipped={**specification.skipped, **determined})
    tables = impute(held, features, find_role_columns(specification, held), specification.options.imputations)

    complete = replace(specification, options=replace(specification.options, missing="complete"))
    if not tables.columns:
        return fit(complete, source)

    first = fit(complete, next(iter(tables)))
    first._check_variances_fit("pool the imputations")
    assert first._specification is not None
    refits = partial(_refits, fit, first._specification, tables)
    others = _refits(fit, first._specification, islice(tables, 1, None))
    members = list(map(_without_rows, chain([first], others)))
    return replace(
        _pooled(first, members),
        gaps=first.gaps | tables.n_imputed,
        notes=[
            *_notes(tables, features),
            *(note for note in first.notes if not _is_about_aic(note)),
            _NO_AIC,
        ],
        exactness=first.exactness if held.rows == source.rows else _sampled(held.rows, source.rows),
        _library=source.library,
        _specification=replace(first._specification, options=specification.options),
        _members=members,
        _refits=refits,
        _fallback=_fallback(fit, complete, held, tables),
    )


def _refits(fit: Fit, specification: Specification, tables: Iterable[Source]) -> Iterator[Model]:
    for table in tables:
        with without_warnings():  # The first fit has warned.
            model = fit(specification, table)
        yield model


def _fallback(fit: Fit, specification: Specification, source: Source, tables: ImputedTables) -> Model | None:
    """A fit that flags the missing values, for new rows. They have no target to impute from."""
    flagged = [name for name, count in tables.n_imputed.items() if count >= RARE_ROWS]
    if not flagged or specification.features is None or specification.terms is not None:
        return None
    try:
        with without_warnings():
            model = fit(replace(specification, flagged=(*specification.flagged, *flagged)), source)
    except CovaryError:  # As with too few rows for the flags.
        return None
    return None if model.separated else _without_rows(model)


def _without_rows(model: Model) -> Model:
    return replace(model, notes=[], _fit_state=None, _means=None)


def _pooled(first: Model, members: Sequence[Model]) -> Model:
    each = [Estimates(model.terms, model.estimate, model.vcov, model.term_df) for model in members]
    estimates, missing_information = pool(each)
    slopes = [index for span in first._spans.values() for index in span]
    (overall,) = estimates.joint_tests({"all": slopes}).values()

    return replace(
        with_mean_figures(first, members),
        estimate=estimates.values,
        se=estimates.se,
        f=math.nan,
        aic=math.nan,
        model_p=overall.p,
        tests=estimates.joint_tests(first._spans),
        separated=list(dict.fromkeys(term for model in members for term in model.separated)),
        missing_information=missing_information,
        _term_df=np.asarray(estimates.df),
        _vcov=estimates.vcov,
    )


def _is_about_aic(note: str) -> bool:
    return isinstance(note, Message) and note.code == "no_aic"


def _notes(tables: ImputedTables, features: Sequence[Feature]) -> Iterator[Message]:
    yield Message(
        "Missing values in {columns} were imputed {count} times from the model's other columns, and the fits "
        "pooled. That is right if those columns explain why values are missing. {other} uses complete rows.",
        code="imputed",
        columns=counts_text(tables.n_imputed),
        count=len(tables.draws),
        other=Option("missing", "complete", of="regress"),
    )

    computed = [
        feature.name
        for feature in features
        if isinstance(feature, Product) and any(column.name in tables.n_imputed for column in feature.columns)
    ]
    if computed:
        yield Message(
            "The imputation knows only part of the shape of {terms:listed}, so it may be somewhat flattened.",
            code="imputed_shape",
            terms=computed,
        )


def _sampled(n_held: int, n_rows: int) -> Exactness:
    detail = Message(
        "Imputing needs the rows in memory, so the model rests on a seeded sample of {held:,} of the "
        "{rows:,}. {other} uses every complete row.",
        code="sampled",
        held=n_held,
        rows=n_rows,
        other=Option("missing", "complete", of="regress"),
    )
    return Exactness("sampled", detail=detail)
