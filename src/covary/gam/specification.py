"""What an additive model is to be fitted to: the keywords, checked against the table."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from covary._data.column import Column
from covary._data.kinds.identifiers import UNIQUE_SHARE
from covary._engine.choosing import Choice, Names, checked_names, choose, number_named, role_name
from covary._engine.roles import check_not_the_target, constant_target
from covary._engine.source import Source
from covary._engine.weights import Weights, weight_column, weight_kind_named
from covary.errors import CovaryError, check_choice, check_whole, suggestion
from covary.gam.data.folds import FoldGroups
from covary.gam.data.reader import AdditiveReader
from covary.gam.fit.response import FAMILIES, LOGISTIC, AdditiveFamily
from covary.messages import Call, Option

Pairs: TypeAlias = str | int | Iterable[Sequence[str]] | None

MOST_PAIRS = 12
MOST_FEATURES = 500
MOST_CLASSES = 20


@dataclass(frozen=True, kw_only=True)
class AdditiveSpecification:
    reader: AdditiveReader
    family: AdditiveFamily | None
    """None leaves a number's link to the data."""
    pairs: int | list[tuple[str, str]]
    """The most to choose, or else the pairs themselves."""
    skipped: dict[str, str]
    least_pair_gain: float = 0.0
    """Spares the search pairs that promise less than this share of the target's variation."""

    @property
    def positives(self) -> list[int | None]:
        """The code of each class that gets a fit, or None for the one fit of a number."""
        if not self.reader.has_classes:
            return [None]
        count = len(self.reader.target.levels)
        return [1] if count == 2 else list(range(count))


def specify(
    source: Source,
    target: str,
    features: Names | None = None,
    *,
    exclude: Names | None = None,
    pairs: Pairs = "auto",
    family: str = "auto",
    cluster: str | None = None,
    time: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
) -> AdditiveSpecification:
    """The keywords are those of `additive`."""
    check_choice("family", family, ("auto", *FAMILIES))
    weighting = Weights(weight_column(source, weights), weight_kind_named(weight_kind, weights is not None))
    target = source.name(target)
    cluster = role_name(source, "cluster", cluster)
    time = role_name(source, "time", time)

    named = None if features is None else checked_names(source, features)
    check_not_the_target(
        target, {"features": named or [], "cluster": [cluster], "time": [time], "weights": [weighting.name]}
    )
    excluded = checked_names(source, exclude)
    if not source.in_memory:  # One pass then finds every kind.
        source.describe(
            [target, *(name for name in named or source.names if name not in excluded)], roughly=True
        )

    column = _target_column(source, target, family)
    has_classes = family == "logistic" or (family == "auto" and column.kind in ("binary", "nominal"))
    roles = [target, cluster, weighting.name]
    choice = choose(
        source, named, exclude=excluded, constants=False, besides=roles, target=column, roughly=True
    )
    if named is None:
        choice = _without_row_names(source, choice)
    _check_width(choice)

    groups = _groups(source, cluster, time)
    reader = AdditiveReader(
        features=choice.columns, target=column, has_classes=has_classes, weights=weighting, groups=groups
    )
    return AdditiveSpecification(
        reader=reader,
        family=LOGISTIC if has_classes else FAMILIES.get(family),
        pairs=_checked_pairs(pairs),
        skipped=choice.skipped,
    )


def check_pairs_named(pairs: Sequence[tuple[str, str]], features: Sequence[str]) -> None:
    if unknown := [name for pair in pairs for name in pair if name not in features]:
        raise CovaryError(
            "{option} names {column!r}, which is not a feature of the model. {suggestion}",
            code="unknown_column",
            option=Option("pairs", bare=True),
            column=unknown[0],
            suggestion=suggestion(unknown[0], features),
        )


def _target_column(source: Source, name: str, family: str) -> Column:
    column = source.named(name)
    if column.is_empty:
        raise CovaryError(
            "The target {column!r} has no values. Choose another.", code="no_values", column=name
        )
    if column.kind == "constant":
        raise constant_target(name)
    if family == "logistic" and column.kind != "binary":
        column = source.category(name)
    elif not column.has_numbers and family != "auto":
        raise CovaryError(
            "{option} needs numbers, and the target {column!r} holds classes. Leave the option out.",
            code="option_does_not_apply",
            option=Option("family", family),
            column=name,
        )

    if len(column.levels) > MOST_CLASSES and (family == "logistic" or column.kind == "nominal"):
        raise CovaryError(
            "The target {column!r} has {count:,} classes, and an additive model takes at most {most}. "
            "Group the rarer ones.",
            code="too_many_classes",
            column=name,
            count=len(column.levels),
            most=MOST_CLASSES,
        )
    return column


def _without_row_names(source: Source, choice: Choice) -> Choice:
    """In a table too short to prove an identifier, a level for each row still cannot be told from noise."""
    names = [
        column.name
        for column in choice.columns
        if column.kind == "nominal" and len(column.levels) >= UNIQUE_SHARE * source.rows
    ]
    return choice.without(names, "a different value in nearly every row")


def _check_width(choice: Choice) -> None:
    if not choice.columns:
        raise CovaryError(
            "No column is left to explain the target by: {columns:listed} cannot be used. "
            "Name some in {option}.",
            code="too_few_columns",
            columns=list(choice.skipped),
            option=Option("features"),
        )
    if len(choice.columns) > MOST_FEATURES:
        raise CovaryError(
            "An additive model takes at most {most} features, and there are {count:,}. "
            "Name fewer in {option}.",
            code="too_many_columns",
            most=MOST_FEATURES,
            count=len(choice.columns),
            option=Option("features"),
        )


def _groups(source: Source, cluster: str | None, time: str | None) -> FoldGroups | None:
    """Clusters come first: a panel's units are held out whole, with all their times."""
    if cluster is not None:
        return FoldGroups.of_clusters(source, cluster)
    return None if time is None else FoldGroups.of_periods(source, number_named(source, time))


def _checked_pairs(pairs: Pairs) -> int | list[tuple[str, str]]:
    if pairs is None or pairs is False:
        return 0
    if isinstance(pairs, str):
        check_choice("pairs", pairs, ("auto", "none"))
        return MOST_PAIRS if pairs == "auto" else 0
    if isinstance(pairs, numbers.Integral) or not isinstance(pairs, Iterable):
        check_whole("pairs", pairs)
        return int(pairs)

    checked: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        names = [str(name) for name in pair] if isinstance(pair, tuple | list) else []
        if len(names) != 2 or names[0] == names[1]:
            raise CovaryError(
                "Each of {option} must be two different columns, as in {example}, and one is {pair!r}.",
                code="not_a_pair",
                option=Option("pairs", bare=True),
                example=Call("[('hour', 'weekday')]", "--pair hour,weekday"),
                pair=pair,
            )
        checked[frozenset(names)] = (names[0], names[1])
    return list(checked.values())
