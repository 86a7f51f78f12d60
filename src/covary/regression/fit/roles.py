"""A specification's target, weights, exposure and clusters, as the columns of one table."""

from dataclasses import dataclass

from covary._data.column import Column
from covary._engine.source import Source
from covary._engine.weights import WEIGHT_KINDS, Weights, weight_column
from covary.errors import CovaryError
from covary.regression.families.base import Family
from covary.regression.specification import Specification


@dataclass(frozen=True, eq=False, kw_only=True)
class RoleColumns:
    """The columns that are not features, and how the target is read."""

    target: Column
    family: Family
    log_target: bool
    weights: Weights
    exposure: Column | None
    cluster: Column | None

    @property
    def columns(self) -> tuple[Column, ...]:
        """The target is first."""
        return tuple(filter(None, [self.target, self.weights.column, self.exposure, self.cluster]))


def find_role_columns(specification: Specification, source: Source) -> RoleColumns:
    """Clusters are found afresh, since other rows may come in other clusters."""
    roles = specification.roles
    weight_kind = WEIGHT_KINDS[specification.options.weight_kind]
    return RoleColumns(
        target=specification.target,
        family=specification.family,
        log_target=specification.log_target,
        weights=Weights(weight_column(source, roles.weights), weight_kind),
        exposure=None if roles.exposure is None else _exposure_column(source, roles.exposure),
        cluster=None if roles.cluster is None else source.category(roles.cluster),
    )


def _exposure_column(source: Source, name: str) -> Column:
    storage = source.storage(source.name(name))
    if storage not in ("float", "integer", "boolean"):
        raise CovaryError(
            "Cannot use {column!r} as exposure: it does not hold numbers. Name a numeric column.",
            code="not_numeric",
            column=name,
        )
    return Column(name, "continuous", storage)
