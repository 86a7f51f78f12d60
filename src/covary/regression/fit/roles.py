"""A specification's target, weights, groups and other roles, as the columns of one table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._data.column import MISSING, Column, names_of
from covary._data.table import Batch
from covary._encode.design.features import MISSING_LEVEL, Category
from covary._engine.source import Source
from covary._engine.weights import Weights, weight_column
from covary._numeric.arrays import Integers
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.families.base import Family
from covary.regression.families.glm import Glm
from covary.regression.features import as_features
from covary.regression.specification import Specification


@dataclass(frozen=True, eq=False, kw_only=True)
class RoleColumns:
    """The columns that are not features, and how the target is read."""

    target: Column
    family: Family
    log_target: bool
    weights: Weights
    exposure: Column | None
    clusters: tuple[Column, ...] = ()
    strata: Column | None = None
    absorbed: tuple[Column, ...] = ()
    random: Column | None = None
    trials: Column | None = None
    event: Column | None = None

    @property
    def glm(self) -> Glm:
        """The family, in code that only a generalised linear model reaches."""
        assert isinstance(self.family, Glm)
        return self.family

    @property
    def cluster(self) -> Column | None:
        """The first."""
        return self.clusters[0] if self.clusters else None

    @property
    def penalty_remedy(self) -> str:
        """A sentence to end a remedy with, if a penalty could be added to this model."""
        if not self.family.takes_penalty or self.absorbed or self.random or self.strata:
            return ""
        return Message(" Or use {remedy}.", code="penalty", remedy=Option("penalty", "ridge", of="regress"))

    def absorbing(self, categories: Iterable[Category]) -> RoleColumns:
        """With these absorbed too. Missing values are a level if they are kept, and name no cluster."""
        designed = names_of([*self.clusters, *filter(None, [self.strata])])
        columns = [
            replace(each.column, levels=each.levels)
            if each.keeps_missing and each.name not in designed
            else each.column
            for each in categories
        ]
        return replace(self, absorbed=(*self.absorbed, *columns))

    @cached_property
    def grouping(self) -> tuple[Column, ...]:
        """Those that are read as codes. Each is here once, however many roles it has."""
        columns = filter(None, [*self.clusters, self.strata, *self.absorbed, self.random])
        return tuple({column.name: column for column in columns}.values())

    @cached_property
    def numbers(self) -> tuple[Column, ...]:
        """Those that complete the target."""
        return tuple(filter(None, [self.trials, self.event]))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The target is first."""
        return (
            *filter(None, [self.target, self.weights.column, self.exposure]),
            *self.numbers,
            *self.grouping,
        )


def find_role_columns(specification: Specification, source: Source) -> RoleColumns:
    """Groups are found afresh, since other rows may come in other groups."""
    roles = specification.roles
    groups = {name: source.category(name) for name in roles.grouping}
    flagged = roles.absorb if specification.options.missing == "indicator" else specification.flagged
    absorbed = as_features(source, [groups[name] for name in roles.absorb], roles.absorb, flagged=flagged)
    columns = RoleColumns(
        target=specification.target,
        family=specification.family,
        log_target=specification.log_target,
        weights=Weights(weight_column(source, roles.weights), specification.options.weight_kind),
        exposure=_number_column(source, roles.exposure, "exposure"),
        clusters=tuple(groups[name] for name in roles.clusters),
        strata=None if roles.strata is None else groups[roles.strata],
        random=None if roles.random is None else groups[roles.random],
        trials=_number_column(source, roles.trials, "trials"),
        event=specification.event,
    )
    return columns.absorbing(each for each in absorbed if isinstance(each, Category))


def group_codes(batch: Batch, column: Column) -> Integers:
    """As `Batch.codes`, but a missing value has the last level if the column has one for it."""
    codes = batch.codes(column)
    if column.levels[-1:] != (MISSING_LEVEL,):
        return codes
    return np.where(codes == MISSING, np.int32(len(column.levels) - 1), codes)


def _number_column(source: Source, name: str | None, role: str) -> Column | None:
    if name is None:
        return None
    storage = source.storage(source.name(name))
    if storage not in ("float", "integer", "boolean"):
        raise CovaryError(
            "Cannot use {column!r} as {role}: it does not hold numbers. Name a numeric column.",
            code="not_numeric",
            column=name,
            role=role,
        )
    return Column(name, "continuous", storage)
