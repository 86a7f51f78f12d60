"""Which columns `normalize` and `discretize` change, and why they skip the rest."""

from itertools import islice

from covary._data.column import Column
from covary._engine.choosing import Choice, Names, checked_names, choose
from covary._engine.source import Source
from covary.errors import CovaryError
from covary.messages import Message, concatenated

_REASON_BY_STORAGE = {"boolean": "a flag", "datetime": "a date"}
_MOST_REASONS_QUOTED = 5


def choose_numbers(
    source: Source,
    columns: Names | None,
    *,
    exclude: Names | None,
    target: str | None,
    sorts: bool,
    allow_empty: bool = False,
) -> Choice:
    """The named columns, or else the plain numbers.

    Args:
        sorts: the job will want their distributions, which a stream can gather while it finds their kinds.
        allow_empty: whether columns without values count as plain numbers.
    """
    left_out = {*checked_names(source, exclude), *checked_names(source, target)}
    names = source.names if columns is None else checked_names(source, columns)
    if sorts:
        source.anticipate(names)

    if columns is not None:
        named = choose(source, [name for name in names if name not in left_out], numeric=True, least=0)
        for column in named.columns:
            _refuse_text(column)
        return named

    choice = choose(source, numeric=True, besides=left_out, least=0)
    reasons = dict(choice.skipped)
    for column in choice.columns:
        if reason := _reason_to_skip(column, allow_empty):
            reasons[column.name] = reason
    if not reasons:
        return choice
    used = tuple(column for column in choice.columns if column.name not in reasons)
    return Choice(used, {name: reasons[name] for name in source.names if name in reasons})


def _refuse_text(column: Column) -> None:
    """`choose` lets any constant column through."""
    if column.storage == "text" and column.kind == "constant":
        raise CovaryError(
            "Column {column!r} holds text, and this needs numbers. Leave it out.",
            code="not_numeric",
            column=column.name,
        )


def _reason_to_skip(column: Column, allow_empty: bool) -> str | None:
    if column.labelled:
        return "a category"
    if column.is_empty and not allow_empty:
        return "without values"
    return _REASON_BY_STORAGE.get(column.storage)


def require_some(choice: Choice, job: str) -> None:
    """Refuse a choice of no columns. `job` words the error, as in 'cut into bins'."""
    if choice.columns:
        return
    clauses = [
        Message("{column!r} is {reason}", code="skipped", column=name, reason=reason)
        for name, reason in islice(choice.skipped.items(), _MOST_REASONS_QUOTED)
    ]
    reasons = Message(" ({clauses})", code="skipped", clauses=concatenated(clauses, "; "))
    raise CovaryError(
        "There is no numeric column to {job}{reasons}. Name the columns, or set their kinds.",
        code="no_usable_columns",
        job=job,
        reasons=reasons if clauses else "",
    )
