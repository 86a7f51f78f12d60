"""The numbers of a fitted model: all that a file keeps, and what follows from them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from covary._data.column import Level
from covary._display.result import Result
from covary._io.typed_json import Record
from covary._numeric.arrays import Matrix, Vector
from covary.errors import CovaryError, suggestion
from covary.regression.estimates import Interval, JointTest, PointwiseEstimates
from covary.regression.families.base import Family
from covary.regression.results.group_effects import GroupEffects
from covary.regression.results.predictor import Predictor
from covary.regression.results.records import PenaltyPath, Posterior, Term

_COLUMNS = ("estimate", "se", "p", "ci_low", "ci_high", "standardized")
_RATIOS = ("ratio", "ratio_low", "ratio_high")
_LARGEST_SE = 1e140
"""Its square, and that of its reciprocal, leave room for sums and products."""


class Section(NamedTuple):
    estimator: str
    """The one whose `restore` reads it back."""
    record: Record


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ModelResults(Result):
    """The attributes of a Model, which describes them. The fields' order is that of `to_dict`."""

    target: str
    family: str
    features: list[str]
    terms: list[str]
    estimate: Vector
    se: Vector
    standardized: Vector
    se_kind: str
    confidence: float
    reference: dict[str, Level]
    positive: Level | None
    log_target: bool
    n: float
    dropped: int
    gaps: dict[str, int]
    r2: float
    deviance: float
    null_deviance: float
    df_residual: float
    df_tests: float = math.inf
    sigma: float = math.nan
    adj_r2: float = math.nan
    f: float = math.nan
    model_p: float = math.nan
    aic: float = math.nan
    dispersion: float = math.nan
    clusters: int | None = None
    tests: dict[str, JointTest] = field(default_factory=dict)
    vif: dict[str, float] = field(default_factory=dict)
    condition: float = math.nan
    identities: dict[str, str] = field(default_factory=dict)
    separated: list[str] = field(default_factory=list)
    rare_levels: dict[str, int] = field(default_factory=dict)
    penalty: str | None = None
    alpha: float | None = None
    l1_ratio: float | None = None
    path: PenaltyPath | None = None
    selection: Vector | None = None
    posterior: Posterior | None = None
    absorbed: list[str] = field(default_factory=list)
    within_r2: float = math.nan
    group_sd: dict[str, float] = field(default_factory=dict)
    group_correlation: Matrix | None = None
    group_effects: GroupEffects | None = None
    group_p: float = math.nan
    icc: float = math.nan
    theta: float = math.nan
    classes: list[Level] | None = None
    thresholds: Vector | None = None
    threshold_se: Vector | None = None
    proportional_odds: dict[str, JointTest] = field(default_factory=dict)
    quantile: float | None = None
    concordance: float = math.nan
    missing_information: Vector | None = None
    _members: Sequence[ModelResults] = ()
    """The fit to each imputed table. The other private fields are then the first one's."""
    _fallback: ModelResults | None = None
    """For a pooled model, what predicts the rows that lack an imputed column."""
    _term_df: Vector | None = None
    """None if `df_tests` holds for every term."""
    _vcov: Matrix | None = None
    _spans: dict[str, range]
    """The indices of each feature's terms."""
    _predictor: Predictor

    _derived: ClassVar = ("p", "ci_low", "ci_high", "aliased", *_RATIOS, "term_df", "exposure", "imputations")

    @property
    def vcov(self) -> Matrix:
        if self._vcov is None:
            return np.full((len(self.terms), len(self.terms)), np.nan)
        return self._vcov

    @property
    def term_df(self) -> Vector:
        return np.full(len(self.terms), float(self.df_tests)) if self._term_df is None else self._term_df

    @property
    def imputations(self) -> int:
        return len(self._members)

    @property
    def exposure(self) -> str | None:
        column = self._predictor.exposure
        return column.name if column else None

    @cached_property
    def p(self) -> Vector:
        return self._table.p

    @property
    def ci_low(self) -> Vector:
        return self._interval.low

    @property
    def ci_high(self) -> Vector:
        return self._interval.high

    @property
    def ratio(self) -> Vector:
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

    def __getitem__(self, term: str) -> Term:
        if term in self.terms:
            index = self.terms.index(term)
            return Term(term, *(float(getattr(self, name)[index]) for name in (*_COLUMNS, *_RATIOS)))
        if term in (f"{name}={level}" for name, level in self.reference.items()):
            return Term(term, estimate=0.0, standardized=0.0, ratio=1.0 if self._has_ratios else math.nan)
        raise CovaryError(
            "The model has no term {term!r}. {suggestion}",
            code="unknown_term",
            term=term,
            suggestion=suggestion(term, self.terms),
        )

    def __contains__(self, term: object) -> bool:
        return term in self.terms

    def _design_term(self, term: str) -> str:
        """The term's name without that of its equation, in a model that has several."""
        return term

    def _saved_section(self) -> Section | None:
        """What an estimator's subclass adds to the model's file."""
        return None

    def _check_variances_fit(self, purpose: str) -> None:
        """A fit rescales its columns, but what follows it works with variances in the user's units."""
        is_out_of_range = (self.se > _LARGEST_SE) | ((self.se > 0) & (self.se < 1 / _LARGEST_SE))
        if is_out_of_range.any():
            raise CovaryError(
                "Cannot {purpose}: the variance of {term!r} is beyond what a float can hold. "
                "Rescale it or the target.",
                code="overflow",
                purpose=purpose,
                term=self.terms[int(is_out_of_range.argmax())],
            )

    @property
    def _family(self) -> Family:
        return self._predictor.family

    @property
    def _quantity(self) -> str:
        """What a prediction is, in words."""
        if self._family.predicts_class:
            return f"probability of {self.target} = {self.positive}"
        if len(self._predictor.classes) > 1:
            return f"probability of each {self.target}"
        if self._family.takes_trials:
            return f"share of trials with {self.target}"
        return f"mean {self.target}"

    @property
    def _table(self) -> PointwiseEstimates:
        """Not `Estimates`: in the user's units, a variance can overflow where its root does not."""
        return PointwiseEstimates(self.estimate, self.se, self.term_df)

    @cached_property
    def _interval(self) -> Interval:
        return self._table.interval(self.confidence)

    @property
    def _has_ratios(self) -> bool:
        return self._family.ratio_of is not None or self.log_target

    def _as_ratio(self, values: Vector) -> Vector:
        if not self._has_ratios:
            return np.full(len(values), np.nan)
        with np.errstate(over="ignore"):
            return np.exp(values)

    def _tidy(self) -> Mapping[str, list[str] | Vector]:
        names = (*_COLUMNS, *_RATIOS) if self._has_ratios else _COLUMNS
        columns: dict[str, list[str] | Vector] = {"term": self.terms}
        columns |= {name: getattr(self, name) for name in names}
        if self.missing_information is not None:
            columns["missing_information"] = self.missing_information
        if self.selection is not None:
            columns["selection"] = self.selection
        if self.posterior:
            columns["posterior_low"] = self.posterior.low
            columns["posterior_high"] = self.posterior.high
        return columns
