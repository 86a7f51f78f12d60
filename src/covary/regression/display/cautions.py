"""What a reader must know before trusting a model's table."""

import math
from collections.abc import Iterator

from covary._display.blocks import number
from covary.errors import warn
from covary.messages import counted, listed
from covary.regression.common_facts import RARE_ROWS
from covary.regression.fit.basis import Solution
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.inference.sandwich import Uncertainty
from covary.regression.model import Model

_MOST_IDENTITIES = 10
_HIGH_VIF = 10
_FEW_CLUSTERS = 30
_OVERDISPERSED = 1.5


def cautions(model: Model, survey: SufficientStats, solution: Solution, doubt: Uncertainty) -> Iterator[str]:
    if model.separated:
        warn(separation := _separation(model, solution.culprits))
        yield separation
    for term, equation in list(model.identities.items())[:_MOST_IDENTITIES]:
        yield f"No estimate for {term!r}, which is aliased: {equation}."
    if len(model.identities) > _MOST_IDENTITIES:
        yield f"{counted(len(model.identities) - _MOST_IDENTITIES, 'more term')} aliased; see .identities."
    if model.family == "linear" and solution.deviance == 0:
        yield (
            "The fit is exact, so there is no error to test against. Check whether a feature is "
            "made from the target."
        )
    if inflated := [name for name, vif in model.vif.items() if _is_inflated(vif, model.tests[name].df)]:
        yield (
            f"Other columns nearly determine {listed(inflated)} (VIF above {_HIGH_VIF} for each term), "
            "so their separate estimates are unstable. Predictions do not suffer."
        )
    if model.rare_levels:
        yield f"Levels with under {RARE_ROWS} rows have rough estimates: {listed(model.rare_levels, 6)}."
    yield from _about_errors(model, survey, doubt)


def _is_inflated(vif: float, terms: int) -> bool:
    return terms > 0 and math.isfinite(vif) and vif ** (1 / terms) > _HIGH_VIF


def _separation(model: Model, culprits: tuple[str, ...]) -> str:
    slopes = [term for term in model.separated if term != "intercept"]
    cause = listed(culprits) if culprits else f"a combination of {listed(slopes)}"
    return (
        f"Separation: {cause} {'predict' if len(culprits) > 1 else 'predicts'} {model.target!r} "
        "perfectly on some "
        f"or all rows, so there is no finite estimate for {listed(model.separated)}. Check for a leak; then "
        "drop or pool what separates, or use penalty='ridge'."
    )


def _about_errors(model: Model, survey: SufficientStats, doubt: Uncertainty) -> Iterator[str]:
    if doubt.unchecked:
        yield (
            f"For {counted(doubt.unchecked, 'row')} that a term fits by itself, the robust errors use the "
            "model's own variance in place of a residual of 0."
        )
    if doubt.clusters and doubt.clusters < _FEW_CLUSTERS:
        yield f"With only {doubt.clusters} clusters, clustered errors tend to be too small."
    if survey.roles.cluster and survey.roles.cluster.name in model.features:
        yield (
            f"Do not read the errors of {survey.roles.cluster.name!r} itself: each of its levels "
            "is one cluster."
        )
    if untested := [
        name for name, test in model.tests.items() if test.df > 1 and math.isnan(test.p) and model.deviance
    ]:
        yield (
            f"No joint test for {listed(untested)}: the covariance of the terms is singular, as "
            "with too few clusters."
        )
    if model.family == "poisson" and model.se_kind == "classical" and model.dispersion > _OVERDISPERSED:
        yield (
            f"The counts vary {number(model.dispersion, 2)} times as much as Poisson assumes, so "
            "these errors "
            "are too small. Leave se out for robust ones."
        )
    if math.isnan(model.aic):
        yield "There is no AIC: sampling weights, and Poisson targets that are not whole, have no likelihood."
