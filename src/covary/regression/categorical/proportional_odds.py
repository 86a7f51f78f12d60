"""Check proportional odds, by Brant's (1990) comparison of a logistic model at each cut."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from covary._data.column import Level
from covary._display.blocks import number
from covary._numeric.arrays import Integers, Mask, Vector
from covary.messages import Cell, Message, Option
from covary.regression.categorical.each_cut import fit_each_cut
from covary.regression.categorical.ordinal import OrdinalLikelihood
from covary.regression.estimates import Estimates, JointTest
from covary.regression.fit.search import Maximum
from covary.regression.terms import Terms

_MOST_CUTS = 4
_MOST_TERMS = 500
"""Beyond this the check would cost far more than the fit."""
_FEWEST_ROWS = 20
"""On each side of a cut that is compared."""
_ROUGH_SE = 0.7
"""In log odds. A larger error rests on a handful of rows, too few for a normal test."""
_PLAIN_P = 0.01
"""Over all the columns."""
_PLAIN_FACTOR = 1.5
"""Between two cuts' odds ratios for a level or two sds. A large table shows smaller departures too."""
_FEW_ROWS = "too few rows lie on both sides of two thresholds"


class OddsCheck(NamedTuple):
    tests: dict[str, JointTest]
    """For each feature, that its terms are the same at every cut."""
    notes: list[Message]


def check_proportional_odds(
    maximum: Maximum[OrdinalLikelihood], terms: Terms, estimable: Integers, se_kind: str
) -> OddsCheck:
    """`estimable` has the indices of the terms that were fitted."""
    likelihood = maximum.likelihood
    stats = likelihood.stats
    basis = likelihood.basis
    n_terms = len(estimable)
    if n_terms == 1 or len(likelihood.class_weights) == 2:
        return OddsCheck({}, [])
    if n_terms > _MOST_TERMS:
        return _unchecked(f"there are over {_MOST_TERMS} terms")
    cuts = _choose_cuts(likelihood.class_weights * (stats.n / stats.weight))
    if len(cuts) < 2 or stats.n <= len(cuts) * n_terms:
        return _unchecked(_FEW_ROWS)

    by_cut, variance = fit_each_cut(maximum, cuts, se_kind)
    to_terms = np.kron(np.eye(len(cuts)), basis.to_terms(np.eye(n_terms)))
    slopes = Estimates([], by_cut, variance.vcov, variance.df).mapped(lambda values: to_terms @ values, [])

    # A level's step is 1, and two sds of a number are about as wide a contrast.
    sd = np.sqrt(stats.centred_squares[basis.coordinates] / stats.weight)
    steps = np.where(basis.is_numeric, 2 * sd, 1)
    is_usable = slopes.se.reshape(len(cuts), n_terms) * steps < _ROUGH_SE
    is_usable[:, maximum.separation.is_separated[:n_terms]] = False

    features = {name: np.flatnonzero(np.isin(estimable, span)) for name, span in terms.spans.items()}
    tests = _test_differences(slopes, is_usable, features, variance.max_rank)
    if not tests:
        return _unchecked(_FEW_ROWS)

    usable = np.ma.array(slopes.values.reshape(is_usable.shape), mask=~is_usable)
    departures = np.ma.ptp(usable * steps, axis=0).filled(0)
    failed = [
        name
        for name, test in tests.items()
        if test.p < _PLAIN_P / len(tests) and departures[features[name]].max() > np.log(_PLAIN_FACTOR)
    ]
    if not failed:
        return OddsCheck(tests, [])

    worst = max(np.concatenate([features[name] for name in failed]), key=lambda index: departures[index])
    in_own_units = usable[:, worst].compressed() / stats.reader.coordinate_units[basis.coordinates[worst]]
    levels = [stats.roles.target.levels[cut] for cut in cuts[is_usable[:, worst]]]
    return OddsCheck(tests, [_failure(failed, terms.names[estimable[worst]], in_own_units, levels)])


def _choose_cuts(class_sizes: Vector) -> Integers:
    """Those with enough rows on both sides; of many, a few that are evenly spread."""
    below = np.cumsum(class_sizes)[:-1]
    cuts = np.flatnonzero(np.minimum(below, class_sizes.sum() - below) >= _FEWEST_ROWS)
    if len(cuts) <= _MOST_CUTS:
        return cuts
    wanted = class_sizes.sum() * (np.arange(_MOST_CUTS) + 0.5) / _MOST_CUTS
    nearest = np.unique(np.abs(below[cuts] - wanted[:, None]).argmin(axis=1))
    return cuts[nearest] if len(nearest) > 1 else cuts[[0, -1]]


def _test_differences(
    slopes: Estimates, is_usable: Mask, features: Mapping[str, Integers], max_rank: float
) -> dict[str, JointTest]:
    """Wald's test, for each feature, of the differences between its terms' usable cuts."""
    indices = np.arange(is_usable.size).reshape(is_usable.shape)
    pairs: list[tuple[int, int]] = []
    groups = {}
    for name, terms in features.items():
        start = len(pairs)
        for term in terms:
            pairs += pairwise(indices[is_usable[:, term], term])
        if len(pairs) > start:
            groups[name] = range(start, len(pairs))

    lower, upper = np.array(pairs, np.intp).reshape(-1, 2).T
    return slopes.mapped(lambda values: values[upper] - values[lower], []).joint_tests(groups, max_rank)


def _unchecked(cause: str) -> OddsCheck:
    note = Message(
        "Proportional odds are assumed, and not checked: {cause}.", code="odds_not_checked", cause=cause
    )
    return OddsCheck({}, [note])


def _failure(columns: list[str], term: str, slopes: Vector, levels: list[Level]) -> Message:
    """With the two most different of one term's slopes, which are for being above these levels."""
    first, second = sorted([slopes.argmin(), slopes.argmax()])
    return Message(
        "Proportional odds fail for {columns:listed}, so one odds ratio hides real differences: that of "
        "{term!r} is about {first_ratio} for being above {first_level}, but {second_ratio} for being above "
        "{second_level}. {remedy} fits each class apart.",
        code="odds_not_proportional",
        columns=columns,
        term=term,
        first_ratio=_ratio_text(slopes[first]),
        first_level=Cell(levels[first]),
        second_ratio=_ratio_text(slopes[second]),
        second_level=Cell(levels[second]),
        remedy=Option("family", "multinomial"),
    )


def _ratio_text(slope: float) -> str:
    """With about two digits of its distance from 1."""
    digits = 1 - np.log10(np.clip(abs(slope), np.finfo(float).eps, 0.1))
    with np.errstate(over="ignore"):
        return number(np.exp(slope), int(np.ceil(digits)))
