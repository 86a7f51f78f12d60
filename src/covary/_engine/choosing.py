"""Which columns a function uses, and why it skips the rest."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

from covary._data.column import Column
from covary._engine.linked_keys import with_linked_keys
from covary._engine.source import Source
from covary.errors import CovaryError
from covary.messages import Message, Option, concatenated

Names: TypeAlias = str | Iterable[str]

UNSUPPORTED = "lists, bytes or other values that cannot be compared"
UNORDERED = "text with no order"
_REASON_OF_KIND = {"identifier": "an identifier", "text": "free text"}
_MOST_REASONS_SHOWN = 5
_EXAMPLE_LEVELS = 3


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
        others = [
            column for column in self.columns if column.name != target_name and column.name not in excluded
        ]
        if not others:
            raise CovaryError(
                "There is no column to {job} {target!r}. Name others in {option}.",
                code="too_few_columns",
                job=job,
                target=target_name,
                option=Option("columns"),
            )
        return others


def is_label(source: Source, value: object) -> bool:
    """Whether a value can name a column, as a number or a date can and an array cannot."""
    is_scalar = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    is_nested_name = isinstance(value, tuple) and str(value) in source.names  # From a pandas MultiIndex.
    return isinstance(value, Hashable) and (is_scalar or is_nested_name)


def role_name(source: Source, keyword: str, label: object) -> str | None:
    """The name of the one column that an option such as `weights=` gives, or None if it gives none."""
    if label is None:
        return None
    if not is_label(source, label):
        raise CovaryError(
            "{option} must be the name of one column, and is of type {type}. Add it to the table first.",
            code="not_a_column_name",
            option=Option(keyword, bare=True),
            type=type(label).__name__,
        )
    return source.name(label)


def role_names(source: Source, keyword: str, labels: Names | None) -> tuple[str, ...]:
    """The names of the one or more columns that an option such as `cluster=` gives."""
    if labels is None:
        return ()
    if is_label(source, labels):
        return (source.name(labels),)

    several = list(labels) if isinstance(labels, Iterable) else []
    if len(several) > len(source.names) or not isinstance(labels, Iterable):
        raise CovaryError(
            "{option} must be the name of one column or several, and not their values. "
            "Add them to the table first.",
            code="not_a_column_name",
            option=Option(keyword, bare=True),
        )
    return tuple(checked_names(source, several))


def checked_names(source: Source, names: Names | None) -> list[str]:
    """One name or several, as a list of names that are in the table."""
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]

    checked = [source.name(name) for name in names]
    if len(set(checked)) < len(checked):
        raise CovaryError(
            "Column {columns:listed} is named twice. Name each column once.",
            code="repeated_column",
            columns=[name for name, count in Counter(checked).items() if count > 1],
        )
    return checked


def choose(
    source: Source,
    names: Names | None = None,
    *,
    exclude: Names | None = None,
    numeric: bool = False,
    constants: bool = True,
    besides: Iterable[str | None] = (),
    target: Column | None = None,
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
        target: a column that is named like a key is used if it is linked with this one.
        least: the fewest columns that the job needs.
        sorts: the job will want their distributions, which a stream can gather while it finds their kinds.
        roughly: the job treats discrete columns as continuous, as every `numeric` one does.
    """
    roughly = roughly or numeric
    excluded = set(checked_names(source, exclude))
    candidates = source.names if names is None else checked_names(source, names)
    candidates = [name for name in candidates if name not in excluded]
    if sorts:
        source.anticipate(candidates)

    if names is None:
        other_roles = set(besides)
        candidates = [name for name in candidates if name not in other_roles]
        choice = _choose_suitable(
            source, candidates, target, numeric=numeric, constants=constants, roughly=roughly
        )
    else:
        choice = _choose_named(source, candidates, numeric=numeric, roughly=roughly)

    if len(choice.columns) < least:
        raise _too_few_columns(choice, least, numeric)
    return choice


def number_named(source: Source, name: object) -> Column:
    """A column that the user asked for, which must count as numbers."""
    column = source.named(name)
    if not column.has_numbers and column.kind != "constant":
        raise CovaryError(
            "Column {column!r} is a category with no order, and this needs numbers. "
            "Give its order, as in {remedy}, or use associate, which takes any kind.",
            code="unordered_column",
            column=column.name,
            remedy=Option("kinds", {column.name: list(column.levels[:_EXAMPLE_LEVELS])}),
        )
    return column


def _choose_named(source: Source, names: list[str], *, numeric: bool, roughly: bool) -> Choice:
    named = partial(number_named, source) if numeric else source.named
    columns = source.describe(names, roughly=roughly)
    return Choice(tuple(column if column.is_measure else named(column.name) for column in columns), {})


def _choose_suitable(
    source: Source, names: list[str], target: Column | None, *, numeric: bool, constants: bool, roughly: bool
) -> Choice:
    texts = [name for name in names if source.storage(name) == "text"] if numeric else []
    reasons = {name: UNORDERED for name in texts if source.is_plainly_unordered(name)}

    columns = source.describe([name for name in names if name not in reasons], roughly=roughly)
    if target:
        columns = with_linked_keys(source, columns, target)
    for column in columns:
        if column.kind == "continuous":
            continue
        is_declared = column.name in source.declared
        if reason := _reason_to_skip(column, numeric=numeric, constants=constants, is_declared=is_declared):
            reasons[column.name] = reason

    if not reasons:
        return Choice(columns, {})
    kept = tuple(column for column in columns if column.name not in reasons)
    return Choice(kept, {name: reasons[name] for name in names if name in reasons})


def _reason_to_skip(column: Column, *, numeric: bool, constants: bool, is_declared: bool) -> str | None:
    if column.storage == "unsupported":
        return UNSUPPORTED
    if column.kind in _REASON_OF_KIND:
        # The reason must not depend on whether the first rows showed that the text has no order.
        is_unordered = numeric and column.storage == "text" and not is_declared
        return UNORDERED if is_unordered else _REASON_OF_KIND[column.kind]
    if column.kind == "constant" and not constants:
        return "constant" if column.levels else "without values"
    if numeric and not column.has_numbers:
        return UNORDERED if column.storage == "text" else "a category with no order"
    return None


def _too_few_columns(choice: Choice, least: int, numeric: bool) -> CovaryError:
    reasons = [
        Message("{column!r} is {reason}", code="skipped", column=name, reason=reason)
        for name, reason in islice(choice.skipped.items(), _MOST_REASONS_SHOWN)
    ]
    skipped = Message(" ({reasons})", code="skipped", reasons=concatenated(reasons, "; ")) if reasons else ""
    noun = "column" if least == 1 else "columns"
    return CovaryError(
        "This needs at least {least} usable {noun}, and has {count}{skipped}. "
        "Name the columns, or set their kinds.",
        code="too_few_columns",
        least=least,
        noun=f"numeric {noun}" if numeric else noun,
        count=len(choice.columns),
        skipped=skipped,
    )
