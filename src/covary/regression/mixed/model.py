"""A fitted mixed model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from covary._display.blocks import Block
from covary._display.result import Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary.messages import Message
from covary.regression.mixed import display, schema
from covary.regression.mixed.effects import NEW_GROUP, LeagueErrors, ShrunkenEffects
from covary.regression.mixed.fit import SdError
from covary.regression.mixed.predictor import MixedPredictor
from covary.regression.model import Model
from covary.regression.results.group_effects import GroupEffects
from covary.regression.results.numbers import Section
from covary.regression.saving.predictor import column_from_schema, column_to_schema

if TYPE_CHECKING:
    from covary.regression.margins.averaging import Averages
    from covary.regression.margins.scenarios import Scenario

_NO_INTERVALS = Message(
    "Every effect is 0 and has no interval, since the groups' sd is estimated as 0.", code="no_group_variance"
)


class EffectTerms(NamedTuple):
    """The way from Z's orthonormal effects to the intercept and the slopes that the user named."""

    names: list[str]
    combinations: Matrix
    """Names × effects, in the reader's units."""
    units: Vector


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MixedModel(Model):
    _predictor: MixedPredictor
    _effect_terms: EffectTerms

    def _working(self) -> Working:
        from covary.regression.mixed.working import mixed_working

        return mixed_working(self, self._state_for("working"))

    def _average_one_fit(self, scenarios: Sequence[Scenario]) -> Averages:
        from covary.regression.margins.averaging import average

        return average(self._state_for_margins(), self._predictor.population, scenarios)

    def _blocks(self) -> Sequence[Block]:
        return display.mixed_blocks(self)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        """The league table comes first."""
        assert self.group_effects is not None
        inherited = {kind: draw for kind, draw in super()._charts().items() if kind != "leverage"}
        return {**self.group_effects._charts(), **inherited}

    def _saved_section(self) -> Section:
        effects = self._predictor.effects
        record = schema.Groups(
            column=column_to_schema(effects.group),
            sizes=effects.sizes,
            df=effects.df,
            random=effects.random,
            values=effects.values,
            variances=effects.variances,
            links=effects.links,
            league_variances=effects.league.variances,
            league_df=effects.league.df,
            terms=self._effect_terms.names,
            combinations=self._effect_terms.combinations,
            units=self._effect_terms.units,
            icc=self.icc,
            p=self.group_p,
        )
        return Section("mixed", record)


def with_saved_groups(model: Model, saved: schema.Groups) -> MixedModel:
    saved.check_against(model._predictor.design.size, len(model._predictor.coordinates))
    effects = ShrunkenEffects(
        group=column_from_schema(saved.column),
        sizes=saved.sizes,
        df=saved.df,
        random=saved.random,
        values=saved.values,
        variances=saved.variances,
        links=saved.links,
        league=LeagueErrors(saved.league_variances, saved.league_df),
    )
    terms = EffectTerms(saved.terms, saved.combinations, saved.units)
    return with_groups(replace(model, icc=saved.icc, group_p=saved.p), effects, terms)


def with_groups(
    model: Model, effects: ShrunkenEffects, terms: EffectTerms, sd_error: SdError | None = None
) -> MixedModel:
    """From a model of the coefficients alone."""
    covariance = terms.combinations @ effects.covariance @ terms.combinations.T
    sds = np.sqrt(np.maximum(covariance.diagonal(), 0))
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = (covariance / sds / sds[:, None]).clip(-1, 1)

    intercepts, *slopes = _league_tables(model, effects, terms, sds)
    return model._as(
        MixedModel,
        group_sd=dict(zip(terms.names, (sds * terms.units).tolist(), strict=True)),
        group_correlation=correlation,
        group_effects=replace(intercepts, slopes={table.term: table for table in slopes}),
        _predictor=MixedPredictor.of(model._predictor, effects, sd_error),
        _effect_terms=terms,
    )


def _league_tables(
    model: Model, effects: ShrunkenEffects, terms: EffectTerms, sds: Vector
) -> list[GroupEffects]:
    variances = effects.league.variances
    is_whole = (effects.sizes % 1 == 0).all()
    ratio_of = model._family.ratio_of
    scale = f"factor on {model.target}" if model.log_target else model.target
    if ratio_of:
        scale = f"{ratio_of} ratio"

    tables: list[GroupEffects] = []
    for name, combination, unit, sd in zip(*terms, sds, strict=True):
        se = np.sqrt(np.maximum(combination @ (combination @ variances), 0)) if sd else np.nan * effects.sizes
        table = GroupEffects(
            column=effects.group.name,
            term=name,
            sd=float(sd * unit),
            groups=list(effects.group.levels),
            n=effects.sizes.astype(np.int64) if is_whole else effects.sizes,
            estimate=combination @ effects.values[:, :NEW_GROUP] * unit + 0.0,
            se=se * unit,
            confidence=model.confidence,
            df=effects.league.df,
            scale=f"{scale} for one unit of {name}" if tables else scale,
            is_ratio=model._has_ratios,
            notes=[] if sd else [_NO_INTERVALS],
            _library=model._library,
        )
        tables.append(table)
    return tables
