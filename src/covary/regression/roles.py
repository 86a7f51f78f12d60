"""The target and its family, and the columns of weights, exposures and clusters."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from covary._data.column import Column
from covary._data.kinds.rules import with_positive
from covary._engine.choosing import choose
from covary._engine.source import Source
from covary._engine.weights import weight_column
from covary.errors import CovaryError, check_choice
from covary.messages import listed
from covary.regression.families import FAMILIES, LINEAR, LOGISTIC, POISSON, Family


@dataclass(frozen=True, eq=False)
class Roles:
    """The columns that are not features."""

    target: Column
    family: Family
    log_target: bool = False
    weights: Column | None = None
    exposure: Column | None = None
    cluster: Column | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(filter(None, [self.target, self.weights, self.exposure, self.cluster]))


def assign_roles(
    source: Source,
    target: Any,
    family: str,
    *,
    positive: Any,
    log_target: bool,
    weights: Any,
    exposure: Any,
    cluster: Any,
) -> Roles:
    check_choice("family", family, ("auto", *FAMILIES))
    check_choice("log_target", log_target, (True, False))
    if target is None:
        raise CovaryError("A model needs a target. Name the column to explain.")
    name = _name(source, "target", target)
    (column,) = choose(source.with_positive(positive, name), name, roughly=True).columns
    if column.kind == "constant":
        raise constant_target(name, "" if column.levels else " (it has no values)")
    chosen = _family(column, family, log_target, exposure is not None)
    return Roles(
        _as_outcome(column, chosen),
        chosen,
        log_target,
        weight_column(source, weights),
        _exposure_column(source, exposure),
        None if cluster is None else source.category(_name(source, "cluster", cluster)),
    )


def constant_target(name: str, where: str = "") -> CovaryError:
    return CovaryError(
        f"The target {name!r} is constant{where}, so there is nothing to explain. Choose one that varies."
    )


def _family(target: Column, asked: str, log_target: bool, has_exposure: bool) -> Family:
    is_two_class = len(target.levels) == 2 and (target.labelled or target.levels == (0, 1))
    family = FAMILIES.get(asked) or (
        POISSON if has_exposure else LOGISTIC if is_two_class and not log_target else LINEAR
    )
    if target.kind == "nominal" and len(target.levels) != 2:
        raise CovaryError(
            f"The target {target.name!r} has {len(target.levels):,} classes with no order "
            f"({listed(target.levels, 4)}), "
            "and a model needs numbers or two classes. Make a flag for one class against the rest, give the "
            "order in kinds=, or use analyze, which fits each class against the rest."
        )
    if family is LOGISTIC and len(target.levels) != 2:
        raise CovaryError(
            f"A logistic model needs a target of two values, and {target.name!r} has more. "
            "Make a flag from it, or use family='linear'."
        )
    if log_target and family is not LINEAR:
        raise CovaryError(
            f"log_target is for the linear family; {family.name} has a log of its own. Leave it out."
        )
    if has_exposure and family is not POISSON:
        raise CovaryError("exposure is for counts. Use family='poisson', or leave it out.")
    return family


def _as_outcome(column: Column, family: Family) -> Column:
    """Two classes count as 0 and 1."""
    needs_coding = len(column.levels) == 2 and (
        column.labelled or (family is LOGISTIC and column.levels != (0, 1))
    )
    return with_positive(column, column.levels[1]) if needs_coding else column


def _name(source: Source, option: str, name: Any) -> str:
    if not isinstance(name, str | Integral):
        raise CovaryError(
            f"{option} must be the name of one column, and is of type {type(name).__name__}. "
            "Add it to the table first."
        )
    return source.name(name)


def _exposure_column(source: Source, exposure: Any) -> Column | None:
    if exposure is None:
        return None
    name = _name(source, "exposure", exposure)
    storage = source.storage(name)
    if storage not in ("float", "integer", "boolean"):
        raise CovaryError(
            f"Cannot use {name!r} as exposure: it does not hold numbers. Name a numeric column."
        )
    return Column(name, "continuous", storage)
