"""The families that `family=` can name, and the one that suits a target."""

from collections.abc import Collection

import numpy as np

from covary._data.column import Column
from covary.errors import CovaryError
from covary.messages import Message, Option, concatenated
from covary.regression.families.base import Family
from covary.regression.families.binomial import Binomial
from covary.regression.families.classes import Multinomial, Ordinal
from covary.regression.families.cox import Cox
from covary.regression.families.glm import Glm
from covary.regression.families.linear import Linear
from covary.regression.families.logistic import Logistic
from covary.regression.families.negbin import NegativeBinomial
from covary.regression.families.poisson import Poisson
from covary.regression.families.quantile import Quantile

FAMILIES: dict[str, Family] = {}

_REQUIRED = ("name", "link", "support")
_DECISIVE_KEYWORDS = ("event", "quantile", "trials", "exposure", "log_target")
"""Each of these chooses the first family that takes it."""
_PROBE_TARGET = 1.0
_PROBE_MEAN = 0.4
"""A target and a mean that counts, amounts and probabilities all allow."""
_PROBE_STEP = 1e-5


def register(family: Family) -> None:
    """Let `family=` name it. One that is incomplete, or contradicts itself, is a TypeError."""
    required = (*_REQUIRED, "estimates_dispersion") if isinstance(family, Glm) else _REQUIRED
    lacking = [attribute for attribute in required if not hasattr(family, attribute)]
    if lacking:
        raise TypeError(f"{type(family).__name__} must set {', '.join(lacking)}.")
    if family.name in ("auto", *FAMILIES):
        raise TypeError(f"The family name {family.name!r} is taken.")
    if isinstance(family, Glm):
        _check_consistent(family)
    FAMILIES[family.name] = family


def _check_consistent(family: Glm) -> None:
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
register(NegativeBinomial())
register(Binomial())
register(Ordinal())
register(Multinomial())
register(Quantile())
register(Cox())


def choose_family(name: str, target: Column, keywords: Collection[str]) -> Family:
    """The named family, or for "auto" the one that suits, checked against the target and the options.

    `keywords` are those that were given and that only some families take, such as "exposure".
    """
    if name == "auto":
        name = _default_name(target, keywords)
    if name in (Logistic.name, Binomial.name):  # They are one model, of single trials or of several.
        name = Binomial.name if "trials" in keywords else Logistic.name
    family = FAMILIES[name]
    family.check_column(target)

    for keyword in keywords:
        if not _takes(family, keyword):
            raise CovaryError(
                "{option} does not apply to the {family} family. Leave it out, or use {remedies}.",
                code="option_does_not_apply",
                option=Option(keyword, bare=True),
                family=family.name,
                remedies=concatenated(map(_family_option, _takers(keyword)), " or "),
            )
    return family


def _takes(family: Family, keyword: str) -> bool:
    return getattr(family, f"takes_{keyword}")


def _family_option(name: str) -> Message:
    return Message("{option}", code="family", option=Option("family", name))


def _takers(keyword: str) -> list[str]:
    return [name for name, family in FAMILIES.items() if _takes(family, keyword)]


def _default_name(target: Column, keywords: Collection[str]) -> str:
    for keyword in _DECISIVE_KEYWORDS:
        if keyword in keywords:
            return _takers(keyword)[0]
    if target.kind == "nominal" and len(target.levels) > 2 and not keywords:
        return Multinomial.name
    has_two_classes = len(target.levels) == 2 and (target.labelled or target.levels == (0, 1))
    return Logistic.name if has_two_classes else Linear.name
