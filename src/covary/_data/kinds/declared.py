"""What the user says of a column with `kinds=`."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, get_args

from covary._data.column import Kind, Level, Storage
from covary.errors import CovaryError, check_choice

Declared: TypeAlias = str | Sequence[Level]
"""A kind, or an ordinal column's levels from low to high."""
Kinds: TypeAlias = Mapping[str, Declared]

_DECLARABLE = (*get_args(Kind), "numeric", "asymmetric")
_CATEGORIES = ("binary", "nominal", "ordinal", "asymmetric")
QUANTITIES = ("numeric", "discrete", "continuous")


def check_declared(name: str, declared: Declared, storage: Storage) -> None:
    if not isinstance(declared, str):
        if not isinstance(declared, list | tuple | range) or len(set(declared)) != len(declared):
            raise CovaryError(
                "The kind of {column!r} must be a word, or a list that names each level once.",
                code="bad_kind",
                column=name,
            )
        return

    check_choice("kinds", declared, _DECLARABLE, key=name)
    if storage == "text" and declared == "datetime":
        raise text_is_no_measure(name, declared)
    if declared == "datetime" and storage != "datetime":
        raise CovaryError(
            "Column {column!r} holds numbers, not dates. Convert it to a date type first.",
            code="wrong_type",
            column=name,
        )


def text_is_no_measure(name: str, declared: Declared | None) -> CovaryError:
    return CovaryError(
        "Column {column!r} holds text, so it cannot be {kind}. Convert its type first.",
        code="wrong_type",
        column=name,
        kind=declared,
    )


def is_labelled(storage: Storage, declared: Declared | None) -> bool:
    """Whether the column's values are read as labels rather than as numbers."""
    if storage == "text":
        return True
    return declared is not None and (not isinstance(declared, str) or declared in _CATEGORIES)
