"""What to fit, apart from the rows that it is fitted on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from covary._data.column import Column, Level
from covary._engine.choosing import Names, checked_names, choose, role_name
from covary._engine.roles import constant_target
from covary._engine.source import Source
from covary.errors import CovaryError, check_choice
from covary.lifetimes.columns import event_column
from covary.messages import Call, Message, Option
from covary.regression.families.base import Family
from covary.regression.families.registry import FAMILIES, choose_family
from covary.regression.options import ModelOptions
from covary.regression.roles import Label, Roles
from covary.regression.terms import Terms


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification:
    """It holds no rows. With neither `features` nor `formula`, the features are all the columns that suit.

    A fitted model's also has `terms`. Fitting that again keeps them, with their levels, references, knots
    and fill values, so that the estimates of both fits mean the same.
    """

    target: Column
    family: Family
    options: ModelOptions
    log_target: bool = False
    features: tuple[str, ...] | None = None
    formula: str | None = None
    """The right-hand side."""
    exclude: tuple[str, ...] = ()
    reference: Mapping[str, Level] = field(default_factory=dict)
    """The reference levels that the user chose."""
    roles: Roles = field(default_factory=Roles)
    event: Column | None = None
    """The column of `roles.event`, which reads as 1 where the time ended."""
    terms: Terms | None = None
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The columns that were passed over when the terms were chosen, and why."""
    flagged: tuple[str, ...] = ()
    """The features whose missing values get a level or a flag, whatever is done about the others'."""
    notes: tuple[Message, ...] = ()
    """On what was decided for the user."""
    absorbed_by_default: tuple[str, ...] = ()
    """Those of `roles.absorb` that were features, until their levels proved too many to list."""

    @property
    def absorbs_large_categories(self) -> bool:
        return self.roles.may_absorb and self.family.takes_absorb and self.estimator in ("glm", "absorbed")

    @property
    def se_kind(self) -> str:
        return self.options.se or self.family.default_se

    @property
    def estimator(self) -> str:
        """What fits it, as in `estimators.py`."""
        if self.options.penalty:
            return "penalised"
        if self.roles.random:
            return "mixed"
        if self.roles.absorb:
            return "absorbed"
        return self.family.estimator


def specify(
    source: Source,
    target: Label | None,
    options: ModelOptions,
    *,
    features: Names | None,
    formula: str | None,
    exclude: Names | None,
    family: str,
    positive: Level | None,
    log_target: bool,
    reference: Mapping[str, Level] | None,
    roles: Roles,
) -> Specification:
    """Check the keywords of `regress` against the table, and choose the family."""
    check_choice("family", family, ("auto", *FAMILIES))
    check_choice("log_target", log_target, (True, False))
    excluded = checked_names(source, exclude)
    named = None if features is None else tuple(checked_names(source, features))
    target_name = role_name(source, "target", target)
    if target_name is None:
        raise CovaryError("A model needs a target. Name the column to explain.", code="no_target")

    if formula is None:
        # On a stream, each call that finds kinds costs a pass.
        used = {*(source.names if named is None else named), target_name}.difference(excluded)
        source.describe([name for name in source.names if name in used], roughly=True)

    if roles.event is None:  # Otherwise `positive` is the event's.
        source = source.with_positive(positive, target_name)
    (column,) = choose(source, target_name, roughly=True).columns
    has_denominator = roles.trials or roles.exposure  # A share or a rate may vary where its count does not.
    if column.kind == "constant" and not (has_denominator and column.levels):
        raise constant_target(target_name, "" if column.levels else " (it has no values)")
    restricted = {
        "log_target": log_target,
        "penalty": options.penalty,
        "quantile": options.quantile,
        "exposure": roles.exposure,
        "absorb": roles.absorb,
        "random": roles.random,
        "trials": roles.trials,
        "event": roles.event,
    }
    chosen = choose_family(family, column, [keyword for keyword, value in restricted.items() if value])
    if chosen.reads_classes and not column.labelled:
        column = source.category(target_name)
    roles.check_against(target_name, is_penalised=options.penalty is not None)

    return Specification(
        target=chosen.coded(column),
        family=chosen,
        options=options,
        log_target=log_target,
        features=named,
        formula=formula,
        exclude=tuple(excluded),
        reference=_checked_reference(source, reference),
        roles=roles,
        event=None if roles.event is None else event_column(source, roles.event, positive),
    )


def _checked_reference(source: Source, reference: Mapping[str, Level] | None) -> dict[str, Level]:
    if reference is None:
        return {}
    if not isinstance(reference, Mapping) or not all(isinstance(v, Hashable) for v in reference.values()):
        raise CovaryError(
            "{option} must be a dict from column to level, such as {example}.",
            code="not_a_dict",
            option=Option("reference", bare=True),
            example=Call("{'site': 'North'}", "site=North"),
        )
    return {source.name(name): level for name, level in reference.items()}
