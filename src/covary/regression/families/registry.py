"""The families that `family=` can name, and the one that suits a target."""

import numpy as np

from covary._data.column import Column
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.families.base import Family
from covary.regression.families.linear import Linear
from covary.regression.families.logistic import Logistic
from covary.regression.families.poisson import Poisson

FAMILIES: dict[str, Family] = {}

_REQUIRED = ("name", "link", "support", "estimates_dispersion")
_PROBE_TARGET = 1.0
_PROBE_MEAN = 0.4
"""A target and a mean that counts, amounts and probabilities all allow."""
_PROBE_STEP = 1e-5


def register(family: Family) -> None:
    """Let `family=` name it. One that is incomplete, or contradicts itself, is a TypeError."""
    lacking = [attribute for attribute in _REQUIRED if not hasattr(family, attribute)]
    if lacking:
        raise TypeError(f"{type(family).__name__} must set {', '.join(lacking)}.")
    if family.name in ("auto", *FAMILIES):
        raise TypeError(f"The family name {family.name!r} is taken.")
    _check_consistent(family)
    FAMILIES[family.name] = family


def _check_consistent(family: Family) -> None:
    """Test the derivatives at one point, since a mismatch would give wrong errors and no exception."""
    link = family.link
    target = np.full(3, _PROBE_TARGET)
    linear = link.linear(np.array(_PROBE_MEAN)) + np.array([0, -_PROBE_STEP, _PROBE_STEP])
    mean = link.mean(linear)
    slope = link.slope(mean)
    variance = family.variance(mean)
    rows = family.evaluate(target, linear)

    def derivative(values: np.ndarray) -> float:
        return (values[2] - values[1]) / (2 * _PROBE_STEP)

    must_agree = {
        "its link and that link's inverse": (mean[0], _PROBE_MEAN),
        "its link and that link's slope": (derivative(mean), slope[0]),
        "is_canonical and its link": (family.score_and_weight(target, mean)[1][0], (slope**2 / variance)[0]),
        "its working weight and its variance": (rows.weight[0], (slope**2 / variance)[0]),
        "its score and its variance": (rows.score[0], ((target - mean) * slope / variance)[0]),
        "its two deviances": (rows.deviance[0], family.unit_deviance(target, mean)[0]),
        "its deviance and its variance": (derivative(rows.deviance), -2 * rows.score[0]),
    }
    for pieces, (actual, expected) in must_agree.items():
        if not abs(actual - expected) <= 1e-6 * abs(expected):
            raise TypeError(f"In {type(family).__name__}, {pieces} disagree.")


register(Linear())
register(Logistic())
register(Poisson())


def choose_family(name: str, target: Column, *, log_target: bool, has_exposure: bool) -> Family:
    """The named family, or for "auto" the one that suits, checked against the target and the options."""
    if name == "auto":
        name = _default_name(target, log_target, has_exposure)
    family = FAMILIES[name]
    family.check_column(target)

    if log_target and not family.takes_log_target:
        raise CovaryError(
            "{option} is for the linear family; {family} has a log of its own. Leave it out.",
            code="option_does_not_apply",
            option=Option("log_target", bare=True),
            family=family.name,
        )
    if has_exposure and not family.takes_exposure:
        raise CovaryError(
            "{option} is for counts. Use {remedy}, or leave it out.",
            code="option_does_not_apply",
            option=Option("exposure", bare=True),
            remedy=Option("family", Poisson.name),
        )
    return family


def _default_name(target: Column, log_target: bool, has_exposure: bool) -> str:
    if has_exposure:
        return Poisson.name
    has_two_classes = len(target.levels) == 2 and (target.labelled or target.levels == (0, 1))
    return Logistic.name if has_two_classes and not log_target else Linear.name
