"""The numbers of a fitted model: all that a file keeps, and what follows from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from covary._data.column import Level
from covary._display.result import Result
from covary._numeric.arrays import Vector
from covary._numeric.inference import critical_value, normal_p, t_p
from covary.errors import CovaryError, suggestion
from covary.regression.predictor import Predictor
from covary.regression.records import JointTest, Path, Posterior, Term

_ROW = ("estimate", "se", "p", "ci_low", "ci_high", "standardized")
_RATIOS = ("ratio", "ratio_low", "ratio_high")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ModelResults(Result):
    """A fit's numbers. Arrays are in the order of `terms`, and what does not apply is NaN or None."""

    target: str
    family: str
    features: list[str]
    terms: list[str]
    estimate: Vector
    se: Vector
    standardized: Vector
    """The change for one sd of the term: in the target's sds, or in log odds or log rate."""
    se_kind: str
    """classical, hc1, hc3, cluster, or none under a penalty."""
    confidence: float
    reference: dict[str, Level]
    positive: Level | None
    log_target: bool
    n: float
    dropped: int
    gaps: dict[str, int]
    """The columns that cost rows, and how many gaps each has."""
    r2: float
    """The share of the null deviance that is explained: R², or McFadden's for a logistic model."""
    deviance: float
    null_deviance: float
    df_residual: float
    df_tests: float = math.inf
    """The degrees of freedom of the t tests; infinite for z tests."""
    sigma: float = math.nan
    adj_r2: float = math.nan
    f: float = math.nan
    model_p: float = math.nan
    """Of the classical F test or the likelihood-ratio test against no features."""
    aic: float = math.nan
    dispersion: float = math.nan
    clusters: int | None = None
    tests: dict[str, JointTest] = field(default_factory=dict)
    vif: dict[str, float] = field(default_factory=dict)
    condition: float = math.nan
    """The condition number of the standardised design."""
    identities: dict[str, str] = field(default_factory=dict)
    """For each aliased term, how the others determine it."""
    separated: list[str] = field(default_factory=list)
    rare_levels: dict[str, int] = field(default_factory=dict)
    penalty: str | None = None
    alpha: float | None = None
    l1_ratio: float | None = None
    path: Path | None = None
    selection: Vector | None = None
    """The share of resamples in which each term is not 0."""
    posterior: Posterior | None = None
    _spans: dict[str, range]
    _predictor: Predictor

    _derived: ClassVar = ("p", "ci_low", "ci_high", "aliased", *_RATIOS)

    @cached_property
    def p(self) -> Vector:
        statistic = self.estimate / np.where(self.se > 0, self.se, np.nan)
        return normal_p(statistic) if math.isinf(self.df_tests) else t_p(statistic, self.df_tests)

    @cached_property
    def ci_low(self) -> Vector:
        return self._limit(-1)

    @cached_property
    def ci_high(self) -> Vector:
        return self._limit(1)

    def _limit(self, side: int) -> Vector:
        with np.errstate(over="ignore"):
            return self.estimate + side * critical_value(self.confidence, self.df_tests) * self.se

    @property
    def ratio(self) -> Vector:
        """Odds ratios, rate ratios, or the factors on a logged target."""
        return self._as_ratio(self.estimate)

    @property
    def ratio_low(self) -> Vector:
        return self._as_ratio(self.ci_low)

    @property
    def ratio_high(self) -> Vector:
        return self._as_ratio(self.ci_high)

    @property
    def aliased(self) -> list[str]:
        return list(self.identities)

    @property
    def _has_ratios(self) -> bool:
        return self.family != "linear" or self.log_target

    def _as_ratio(self, values: Vector) -> Vector:
        with np.errstate(over="ignore"):
            return np.exp(values) if self._has_ratios else np.full(len(values), np.nan)

    def __getitem__(self, term: str) -> Term:
        if term not in self.terms:
            if term in (f"{name}={level}" for name, level in self.reference.items()):
                ratio = 1.0 if self._has_ratios else math.nan
                return Term(term, 0.0, *[math.nan] * 4, 0.0, ratio, math.nan, math.nan)  # type: ignore[call-arg]
            raise CovaryError(f"The model has no term {term!r}. {suggestion(term, self.terms)}")
        place = self.terms.index(term)
        return Term(term, *(float(getattr(self, name)[place]) for name in (*_ROW, *_RATIOS)))

    def __contains__(self, term: object) -> bool:
        return term in self.terms

    def _tidy(self) -> Mapping[str, Any]:
        names = (*_ROW, *_RATIOS) if self._has_ratios else _ROW
        columns = {"term": self.terms} | {name: getattr(self, name) for name in names}
        if self.selection is not None:
            columns["selection"] = self.selection
        if self.posterior:
            columns |= {"posterior_low": self.posterior.low, "posterior_high": self.posterior.high}
        return columns
