"""What a reader must know before trusting an unpenalised model's table."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np

from covary.messages import Message, listed
from covary.regression.assembly.common import RARE_ROWS
from covary.regression.fit.roles import RoleColumns
from covary.regression.results.numbers import ModelResults
from covary.regression.terms import INTERCEPT
from covary.regression.variance import SamplingVariance

_MOST_IDENTITIES = 10
_HIGH_VIF = 10


def separation_caution(model: ModelResults, roles: RoleColumns, causes: tuple[str, ...]) -> Message:
    slopes = [term for term in model.separated if term != INTERCEPT]
    return Message(
        "Separation: {cause} {predict} {target!r} perfectly on some or all rows, so there is no finite "
        "estimate for {terms:listed}. Check for a leak; then drop or pool what separates.{penalty}",
        code="separation",
        cause=listed(causes) if causes else f"a combination of {listed(slopes)}",
        predict="predict" if len(causes) > 1 else "predicts",
        target=model.target,
        terms=model.separated,
        penalty=roles.penalty_remedy,
    )


def estimate_cautions(model: ModelResults, is_exact: bool) -> Iterator[Message]:
    for term, equation in list(model.identities.items())[:_MOST_IDENTITIES]:
        yield Message(
            "No estimate for {term!r}, which is aliased: {equation}.",
            code="aliased",
            term=term,
            equation=equation,
        )
    if len(model.identities) > _MOST_IDENTITIES:
        yield Message(
            "{count:counted more term} aliased; see .identities.",
            code="aliased",
            count=len(model.identities) - _MOST_IDENTITIES,
        )

    if is_exact:
        yield Message(
            "The fit is exact, so there is no error to test against. "
            "Check whether a feature is made from the target.",
            code="exact_fit",
        )

    inflated = [name for name, vif in model.vif.items() if _is_inflated(vif, model.tests[name].df)]
    if inflated:
        yield Message(
            "Other columns nearly determine {columns:listed} (VIF above {limit} for each term), "
            "so their separate estimates are unstable. Predictions do not suffer.",
            code="high_vif",
            columns=inflated,
            limit=_HIGH_VIF,
        )

    if model.rare_levels:
        yield Message(
            "Levels with under {limit} rows have rough estimates: {terms:listed 6}.",
            code="rare_levels",
            limit=RARE_ROWS,
            terms=list(model.rare_levels),
        )


def _is_inflated(vif: float, n_terms: int) -> bool:
    return n_terms > 0 and math.isfinite(vif) and vif ** (1 / n_terms) > _HIGH_VIF


def error_cautions(model: ModelResults, variance: SamplingVariance) -> Iterator[Message]:
    yield from variance.notes

    has_no_error = np.isfinite(model.estimate) & np.isnan(model.se)
    if has_no_error.any():
        yield Message(
            "No error or test for {terms:listed}: {cause}.",
            code="no_standard_error",
            terms=list(compress(model.terms, has_no_error)),
            cause=variance.failure,
        )

    untested = [name for name, test in model.tests.items() if test.df > 1 and math.isnan(test.p)]
    if untested and model.deviance:
        yield Message(
            "No joint test for {columns:listed}: the covariance of the terms is singular, as with too few "
            "clusters.",
            code="no_joint_test",
            columns=untested,
        )
