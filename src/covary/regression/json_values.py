"""A model's values as strict JSON, and back by their annotated types."""

import dataclasses
import datetime
import math
import reprlib
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from covary._data.column import Level
from covary._numeric.arrays import Vector
from covary.errors import CovaryError

_LEVEL_TYPES: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
_type_hints = cache(get_type_hints)


def as_json(value: Any) -> Any:
    """Strict JSON that loses nothing: NaN and the infinities are the texts that float() reads."""
    match value:
        case float():
            return float(value) if math.isfinite(value) else str(value)
        case None | str() | int():
            return value
        case np.ndarray() if np.isfinite(value).all():
            return value.tolist()
        case np.ndarray() | np.generic():
            return as_json(value.tolist())
        case dict():
            return {key: as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [*map(as_json, value)]
        case datetime.date() | datetime.time():
            name = next(name for name, kind in _LEVEL_TYPES.items() if isinstance(value, kind))
            return {name: value.isoformat()}
    if dataclasses.is_dataclass(value):
        return as_json({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    raise CovaryError(
        f"Cannot save the level {value!r}: it is not text, a number or a date. Convert its column."
    )


def from_json(kind: Any, saved: Any) -> Any:
    """The value of this annotated type that `as_json` would write so. Anything else is damage."""
    origin, parts = get_origin(kind), get_args(kind)
    match saved:
        case _ if origin in (Union, UnionType):
            return None if saved is None else from_json(parts[0], saved)
        case list() if kind == Vector:
            return np.array(saved, np.float64)
        case list() if origin in (list, tuple):
            return origin(from_json(parts[0], item) for item in saved)
        case [start, stop] if kind is range:
            return range(start, stop)
        case dict() if origin is dict:
            return {name: from_json(parts[1], item) for name, item in saved.items()}
        case dict() if kind is Level:
            ((name, text),) = saved.items()
            return _LEVEL_TYPES[name].fromisoformat(text)
        case dict() if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            hints = _type_hints(kind)
            return kind(**{name: from_json(hints[name], item) for name, item in saved.items()})
        case "nan" | "inf" | "-inf" if kind is float:
            return float(saved)
        case int() if kind in (int, float) and abs(saved) < 1e300:
            return saved
        case str() | int() | float() if kind is Level or (origin is Literal and saved in parts):
            return saved
        case str() if kind is str:
            return saved.encode().decode()  # JSON can spell half of a character, which no table holds.
        case bool() | float() if type(saved) is kind:
            return saved
    raise ValueError(f"it holds {reprlib.repr(saved)} where that cannot be")
