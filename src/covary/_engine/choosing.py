"""Which columns a function uses, and why it skips the rest."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from covary._data.column import Column
from covary._data.kinds.head import first_labels
from covary._engine.source import Source
from covary.errors import CovaryError
from covary.messages import listed

Names: TypeAlias = str | Iterable[str]

UNSUPPORTED = "lists, bytes or other values that cannot be compared"
UNORDERED = "text with no order"
_REASONS = {"identifier": "an identifier", "text": "free text"}


@dataclass(frozen=True)
class Choice:
    columns: tuple[Column, ...]
    skipped: dict[str, str]
    """From a column to its reason, which is a phrase such as 'an identifier'."""

    def without(self, names: Collection[str], reason: str) -> "Choice":
        kept = tuple(column for column in self.columns if column.name not in names)
        return Choice(kept, self.skipped | dict.fromkeys(names, reason))

    def partners(self, target: Column | None, job: str, excluded: Collection[str] = ()) -> list[Column]:
        """The columns other than the target. `job` words the error if there is none, as in 'pair with'."""
        target_name = target.name if target else None
        others = [c for c in self.columns if c.name != target_name and c.name not in excluded]
        if not others:
            raise CovaryError(f"There is no column to {job} {target_name!r}. Name others in columns=.")
        return others


def checked_names(source: Source, names: Names | None) -> list[str]:
    """One name or several, as a list of names that are in the table."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    checked = [source.name(name) for name in (names if several else [names])]
    if len(set(checked)) < len(checked):
        repeated = [name for name, count in Counter(checked).items() if count > 1]
        raise CovaryError(f"Column {listed(repeated)} is named twice. Name each column once.")
    return checked


def choose(
    source: Source,
    names: Names | None = None,
    *,
    exclude: Names | None = None,
    numeric: bool = False,
    constants: bool = True,
    besides: Iterable[str | None] = (),
    least: int = 1,
    sorts: bool = False,
    roughly: bool = False,
) -> Choice:
    """The named columns, or else all that suit.

    Args:
        exclude: columns that the user left out, from `names` or from all.
        numeric: take only columns that count as numbers.
        constants: whether to keep constant columns.
        besides: columns with another role, such as the target. They are left out without a reason.
        least: the fewest columns that the job needs.
        sorts: the job will want their distributions, which a stream can gather while it finds their kinds.
        roughly: the job treats discrete columns as continuous, as every `numeric` one does.
    """
    roughly = roughly or numeric
    excluded = set(checked_names(source, exclude))
    candidates = source.names if names is None else checked_names(source, names)
    wanted = [name for name in candidates if name not in excluded]
    if sorts:
        source.anticipate(wanted)
    if names is None:
        left_out = set(besides)
        choice = _suitable(
            source, [name for name in wanted if name not in left_out], numeric, constants, roughly
        )
    else:
        named = partial(number_named, source) if numeric else source.named
        described = source.describe(wanted, roughly=roughly)
        choice = Choice(tuple(c if c.is_measure else named(c.name) for c in described), {})
    if len(choice.columns) < least:
        found = "; ".join(f"{name!r} is {reason}" for name, reason in list(choice.skipped.items())[:5])
        raise CovaryError(
            f"This needs at least {least} usable {'numeric ' * numeric}column{'s' * (least > 1)}, "
            "and has "
            f"{len(choice.columns)}{f' ({found})' if found else ''}. Name the columns, or set their kinds."
        )
    return choice


def number_named(source: Source, name: object) -> Column:
    """A column that the user asked for, which must count as numbers."""
    column = source.named(name)
    if not column.has_numbers and column.kind != "constant":
        raise CovaryError(
            f"Column {column.name!r} is a category with no order, and this needs numbers. "
            f"Give its order, as in kinds={{{column.name!r}: {list(column.levels[:3])}}}, "
            "or use associate, which takes any kind."
        )
    return column


def _suitable(source: Source, names: list[str], numeric: bool, constants: bool, roughly: bool) -> Choice:
    words = [name for name in names if source.storage(name) == "text"] if numeric else []
    reasons = {name: UNORDERED for name in words if _is_plainly_unordered(source, name)}
    described = source.describe([name for name in names if name not in reasons], roughly=roughly)
    for column in described:
        if column.kind != "continuous" and (reason := _reason_to_skip(column, numeric, constants)):
            reasons[column.name] = reason
    if not reasons:
        return Choice(described, {})
    kept = tuple(column for column in described if column.name not in reasons)
    return Choice(kept, {name: reasons[name] for name in names if name in reasons})


def _is_plainly_unordered(source: Source, name: str) -> bool:
    """Spares encoding a long text column only to skip it."""
    head = source.head()
    return (
        name not in source.declared and not head.table.store(name).order and len(first_labels(head, name)) > 2
    )


def _reason_to_skip(column: Column, numeric: bool, constants: bool) -> str | None:
    if column.storage == "unsupported":
        return UNSUPPORTED
    if column.kind in _REASONS:
        return _REASONS[column.kind]
    if column.kind == "constant" and not constants:
        return "constant" if column.levels else "without values"
    if numeric and not column.has_numbers:
        return UNORDERED if column.storage == "text" else "a category with no order"
    return None
