"""Results as strict JSON values."""

import dataclasses
import datetime
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def plain(value: object) -> Any:
    """Dicts, lists, text, numbers and None only. NaN and the infinities become None."""
    match value:
        case None | bool() | int():
            return value
        case str():
            return str(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case np.ndarray() if value.dtype.kind == "f":
            return np.ma.masked_invalid(value).tolist()
        case np.ndarray() if value.dtype.kind in "biu":
            return value.tolist()
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case Mapping():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple() | range():
            return [plain(item) for item in value]
        case datetime.date() | datetime.time():
            return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in _exported_names(value)}
    return str(value)


def _exported_names(record: "DataclassInstance | type[DataclassInstance]") -> list[str]:
    """The public fields, and the properties that the class lists in `_derived`."""
    fields = [field.name for field in dataclasses.fields(record) if not field.name.startswith("_")]
    return [*fields, *getattr(record, "_derived", ())]
