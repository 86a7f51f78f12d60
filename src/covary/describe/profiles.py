"""profile: what each column holds."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import overload

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import least_exact
from covary._engine.choosing import UNSUPPORTED, Choice, Names, checked_names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, infer_weights
from covary.describe.column_profile import ColumnProfile
from covary.describe.column_statistics import profile_distribution, profile_text
from covary.describe.profile_result import GroupedProfile, Profile
from covary.errors import CovaryError, public
from covary.messages import Message, Option


@overload
def profile(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    by: None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
) -> Profile: ...


@overload
def profile(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    by: str,
    weights: str | None = None,
    weight_kind: str | None = None,
) -> GroupedProfile: ...


@public
def profile(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    by: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
) -> Profile | GroupedProfile:
    """Describe each column: its kind, missing values, centre, spread, shape and commonest values.

    Args:
        data: the table.
        columns: the columns to describe. By default, all.
        exclude: columns to leave out.
        kinds: kinds that override the inferred ones.
        by: give a profile for each level of this column, in `.groups`.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling".

    Returns:
        A Profile, which holds a ColumnProfile for each column. With `by`, a GroupedProfile.

    Example:
        >>> import covary as cv
        >>> wait = cv.profile({"wait": [2, 4, 4, 9, None]})["wait"]
        >>> wait.n, wait.missing, wait.median
        (4, 1, 4.0)
    """
    source = open_source(data, kinds)
    row_weights = infer_weights(source, weights, weight_kind)
    groups = None if by is None else source.category(by)
    choice = _choose_columns(source, columns, exclude, besides=[row_weights.name, groups and groups.name])

    profile_rows = partial(profile_of, columns=choice.columns, weights=row_weights, skipped=choice.skipped)
    if groups is None:
        return profile_rows(source)
    return GroupedProfile._over(source, groups, profile_rows, choice.skipped)


def _choose_columns(
    source: Source, columns: Names | None, exclude: Names | None, besides: Collection[object]
) -> Choice:
    """Unlike `choose`, this keeps identifiers and free text."""
    if columns is None:
        candidates = [name for name in source.names if name not in besides]
    else:
        candidates = checked_names(source, columns)
    excluded = set(checked_names(source, exclude))
    names = [name for name in candidates if name not in excluded]

    source.anticipate(names)
    described = source.describe(names)
    skipped = {column.name: UNSUPPORTED for column in described if column.storage == "unsupported"}
    usable = [column for column in described if column.name not in skipped]
    if not usable:
        raise CovaryError(
            "There is no column of numbers, text or dates to describe. Name one in {option}.",
            code="no_usable_columns",
            option=Option("columns"),
        )
    if columns is not None:
        usable = [_as_named(source, column) for column in usable]
    return Choice(tuple(usable), skipped)


def _as_named(source: Source, column: Column) -> Column:
    """A numeric column that the user names gets its statistics, even if it looks like an identifier."""
    is_guess = column.kind == "identifier" and column.storage != "text" and column.name not in source.declared
    return source.named(column.name) if is_guess else column


def profile_of(source: Source, columns: Columns, weights: Weights, skipped: dict[str, str]) -> Profile:
    """The profile of columns that are already chosen."""
    texts = [column for column in columns if _is_only_counted(column)]
    others = [column for column in columns if not _is_only_counted(column)]

    describe = partial(profile_distribution, are_counts=weights.describe_a_sample, library=source.library)
    profiles = source.each_distribution(others, describe, weights=weights.column)
    if texts:
        for column, facts in zip(texts, source.label_facts(names_of(texts)), strict=True):
            profiles.append(profile_text(column, facts, rows=source.rows, library=source.library))

    by_name = {profile.name: profile for profile in profiles}
    return Profile(
        rows=source.rows,
        columns=names_of(columns),
        profiles={column.name: by_name[column.name] for column in columns},
        skipped=skipped,
        notes=[*_undefined_notes(profiles), *weights.notes()],
        exactness=least_exact(profile.exactness for profile in profiles),
        _library=source.library,
    )


def _is_only_counted(column: Column) -> bool:
    return column.storage == "text" and not column.labelled


def _undefined_notes(profiles: Iterable[ColumnProfile]) -> list[Message]:
    """Each of the columns' notes once, after the names of those that have it."""
    names_by_note: dict[str, list[str]] = {}
    for profile in profiles:
        for note in profile.notes:
            names_by_note.setdefault(note, []).append(profile.name)
    return [
        Message(
            "{columns:listed}: {remark}",
            code="undefined_statistics",
            columns=names,
            remark=note[0].lower() + note[1:],
        )
        for note, names in names_by_note.items()
    ]
