"""The columns of a model that are neither its target nor its features, checked against one another."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from covary.errors import CovaryError
from covary.messages import Option

Label: TypeAlias = Hashable
"""A column's name, or any single value whose text is that name."""

_MOST_CLUSTER_COLUMNS = 2


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Names of columns, under the keywords of `regress`."""

    weights: str | None = None
    exposure: str | None = None
    clusters: tuple[str, ...] = ()
    strata: str | None = None
    absorb: tuple[str, ...] = ()
    may_absorb: bool = True
    """Whether a category of many levels is absorbed unasked."""
    random: str | None = None
    random_slopes: tuple[str, ...] = ()
    trials: str | None = None
    event: str | None = None

    @property
    def grouping(self) -> list[str]:
        """The columns whose values name groups of rows."""
        names = [*self.clusters, self.strata, *self.absorb, self.random]
        return [name for name in dict.fromkeys(names) if name is not None]

    def check_against(self, target: str, *, is_penalised: bool) -> None:
        self._check_needs()
        self._check_conflicts(is_penalised)

        if target in (*self.absorb, self.random, self.strata, self.trials, self.event):
            raise CovaryError(
                "{column!r} is the target, and cannot have another role too. Name another column.",
                code="two_roles",
                column=target,
            )
        if len(self.clusters) > (1 if self.strata or is_penalised else _MOST_CLUSTER_COLUMNS):
            raise CovaryError(
                "{option} takes one or two columns, and only one beside strata or a penalty. "
                "Of columns that lie within one another, name the widest.",
                code="too_many_columns",
                option=Option("cluster", bare=True),
            )

    def _check_needs(self) -> None:
        if self.strata and not self.weights:
            raise CovaryError(
                "{option} describes a survey, and needs its weights. Name their column in {remedy}.",
                code="option_needs_another",
                option=Option("strata", bare=True),
                remedy=Option("weights"),
            )
        if self.random_slopes and not self.random:
            raise CovaryError(
                "{option} needs the column of groups. Name it in {remedy}.",
                code="option_needs_another",
                option=Option("random_slopes", bare=True),
                remedy=Option("random"),
            )

    def _check_conflicts(self, is_penalised: bool) -> None:
        exclusive = {"absorb": self.absorb, "random": self.random, "penalty": is_penalised}
        given = [keyword for keyword, value in exclusive.items() if value]
        if self.strata and is_penalised:
            given.append("strata")
        if len(given) > 1:
            raise CovaryError(
                "{first} cannot be combined with {second}. Leave one of them out.",
                code="conflicting_options",
                first=Option(given[0], bare=True),
                second=Option(given[1], bare=True),
            )
