"""Records as strict JSON values, and back by their annotated types.

A schema is a set of `Record` dataclasses, whose field names are the file's keys. A field may be:

- `str`, `bool`, `int`, None or a `Literal`;
- `float` or `Floats`, whose NaN and infinities are the texts that float() reads, or their `Finite` forms;
- `Temporal`: a date, a time or a datetime, written as {"date": "2024-01-31"};
- another record, a `list[...]` or a `dict[str, ...]`;
- a union of these, where records are told apart by their keys;
- `Any`, for JSON that belongs to another library.
"""

from __future__ import annotations

import datetime
import json
import math
import re
import reprlib
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Finite: TypeAlias = Annotated[float, "finite"]
FiniteFloats: TypeAlias = Annotated[Floats, "finite"]
Temporal: TypeAlias = datetime.date | datetime.time

# A datetime is also a date, so it comes first.
_TEMPORAL: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
_NOT_FINITE = ("nan", "inf", "-inf")
_INTEGER_LIMIT = 1e300
"""JSON's integers have no limit, and ours must survive arithmetic with floats."""
_SURROGATE = re.compile("[\ud800-\udfff]")

_field_types: Callable[[type], dict[str, Any]] = cache(partial(get_type_hints, include_extras=True))


class Record:
    """The base of a schema's dataclasses."""

    def validate(self) -> None:
        """`require` what the types cannot say. It is called on each record that is decoded."""


R = TypeVar("R", bound=Record)


class SchemaError(ValueError):
    """A value that does not fit its schema."""

    def __init__(self, fault: str) -> None:
        super().__init__(fault)
        self.fault = fault
        self.path: list[str | int] = []

    def __str__(self) -> str:
        location = "".join(f"[{key!r}]" for key in self.path)
        return f"at {location}, {self.fault}" if location else self.fault


def require(condition: object, fault: str) -> None:
    if not condition:
        raise SchemaError(fault)


def has_surrogate(text: str) -> bool:
    """Whether text holds half of a surrogate pair, which JSON can spell and nothing can print."""
    return not text.isascii() and _SURROGATE.search(text) is not None


def encode(value: object) -> Any:
    """A record, or a part of one, as dicts, lists, text, finite numbers and None."""
    match value:
        case float():
            return float(value) if math.isfinite(value) else str(value)
        case None | str() | int():
            return value
        case np.ndarray() if np.isfinite(value).all():
            return value.tolist()
        case np.ndarray() | np.generic():
            return encode(value.tolist())
        case list():
            return list(map(encode, value))
        case dict():
            return dict(zip(value, map(encode, value.values()), strict=True))
        case Record():
            return encode(vars(value))
        case datetime.date() | datetime.time():
            tag = next(tag for tag, kind in _TEMPORAL.items() if isinstance(value, kind))
            return {tag: value.isoformat()}
    raise TypeError(f"A schema cannot hold a value of type {type(value).__name__}.")


def decode(schema: type[R], value: object) -> R:
    """The record that `encode` would write as this value. Anything else raises a SchemaError."""
    return _record(schema, value)


def _decode_item(kind: Any, container: Any, key: str | int) -> Any:
    """One item of a list or a dict. Its key is added to the path of any error."""
    value = container[key]
    origin = get_origin(kind)
    if origin in (Union, UnionType):
        kind = _best_member(get_args(kind), value)
        origin = get_origin(kind)

    try:
        if origin is list:
            return _list(get_args(kind)[0], value)
        if origin is dict:
            return _dict(get_args(kind)[1], value)
        if origin is Literal:
            return _expect(value in get_args(kind), value, f"one of {get_args(kind)}")
        if kind in _LEAF_DECODERS:
            return _LEAF_DECODERS[kind](value)
        return _record(kind, value)
    except SchemaError as error:
        error.path.insert(0, key)
        raise


def _best_member(members: tuple[Any, ...], value: object) -> Any:
    """The member of a union that a value is meant as, or else the first, which will refuse it."""
    if isinstance(value, dict):
        records = [member for member in members if isinstance(member, type) and issubclass(member, Record)]
        if records:
            return min(records, key=lambda record: len(_field_types(record).keys() ^ value.keys()))
        if datetime.date in members:
            return datetime.date
    if type(value) in members:
        return type(value)
    if type(value) is float and Finite in members:
        return Finite
    return members[0]


def _record(schema: type[R], value: Any) -> R:
    _expect(isinstance(value, dict), value, "a record")
    field_types = _field_types(schema)
    fields = {}
    for key, kind in field_types.items():
        if key not in value:
            raise SchemaError(f"it lacks {key!r}")
        fields[key] = _decode_item(kind, value, key)
    for key in value:
        _expect(key in field_types, key, "a known key")

    record = schema(**fields)
    record.validate()
    return record


def _list(kind: Any, value: Any) -> list[Any]:
    _expect(isinstance(value, list), value, "a list")
    return [_decode_item(kind, value, index) for index in range(len(value))]


def _dict(kind: Any, value: Any) -> dict[str, Any]:
    _expect(isinstance(value, dict), value, "a mapping")
    return {_text(key): _decode_item(kind, value, key) for key in value}


def _expect(condition: object, value: Any, expected: str) -> Any:
    if not condition:
        raise SchemaError(f"{reprlib.repr(value)} is not {expected}")
    return value


def _text(value: object) -> str:
    return _expect(isinstance(value, str) and not has_surrogate(value), value, "text")


def _integer(value: object) -> int:
    return _expect(type(value) is int and abs(value) < _INTEGER_LIMIT, value, "a whole number in range")


def _number(value: Any) -> float:
    """A whole number stays one, so that a count of rows prints as it did."""
    if type(value) is int:
        return _integer(value)
    return float(_expect(type(value) is float or value in _NOT_FINITE, value, "a number"))


def _finite(value: object) -> float:
    number = float(_number(value))
    return _expect(math.isfinite(number), number, "a finite number")


def _floats(value: Any) -> Floats:
    """An array of any shape. A list of plain numbers, which may be long, is taken at once."""
    _expect(isinstance(value, list), value, "a list of numbers")
    item_types = set(map(type, value))
    if item_types <= {int, float}:
        return np.array(value, np.float64)
    if item_types == {list}:
        require(len(set(map(len, value))) == 1, "its rows differ in length")
        return np.array(_list(Floats, value))
    return np.array(_list(float, value), np.float64)


def _finite_floats(value: object) -> Floats:
    values = _floats(value)
    require(np.isfinite(values).all(), "its numbers are not all finite")
    return values


def _temporal(value: Any) -> Temporal:
    is_tagged = isinstance(value, dict) and len(value) == 1 and value.keys() <= _TEMPORAL.keys()
    _expect(is_tagged, value, "a date or a time")
    ((tag, text),) = value.items()
    return _TEMPORAL[tag].fromisoformat(_text(text))


def _any_json(value: object) -> object:
    return _expect(not has_surrogate(json.dumps(value, ensure_ascii=False)), value, "free of broken text")


_LEAF_DECODERS: dict[Any, Callable[[Any], object]] = {
    NoneType: lambda value: _expect(value is None, value, "null"),
    bool: lambda value: _expect(type(value) is bool, value, "true or false"),
    str: _text,
    int: _integer,
    float: _number,
    Finite: _finite,
    Floats: _floats,
    FiniteFloats: _finite_floats,
    datetime.date: _temporal,
    Any: _any_json,
}
