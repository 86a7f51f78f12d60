"""The arithmetic that a formula may do. An expression is a tree of plain values, and is never run as Python.

A node is {"column": name}, {"number": value} or {"call": name, "args": [...]}. A call that learns from the
rows, such as a spline, also has "options" and "state".
"""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.matrix import Numeric
from covary._numeric.arrays import Array, Matrix
from covary.errors import CovaryError, cause_of

Node: TypeAlias = dict[str, Any]

FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "minimum", "maximum")
}
OPERATORS: dict[str, np.ufunc] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "USub": np.negative,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
}
BASES = ("poly", "bs", "cr", "cc")
LEARNING = ("center", "scale", *BASES)
MOST_PRODUCTS = 1000
_LARGEST_BASIS = 100


def formulaic() -> Any:
    try:
        import formulaic
        import formulaic.transforms
    except ImportError:
        raise CovaryError(
            'Formulas need formulaic. In a clone of covary, run: pip install ".[formula]"'
        ) from None
    return formulaic


class Product(Numeric):
    """Every product of one term from each factor. A factor may also be {"column": name, "levels": places}."""

    def __init__(self, name: str, terms: list[str], columns: tuple[Column, ...], factors: list[Node]) -> None:
        self.name, self.terms, self.columns, self.factors = name, terms, columns, factors

    @property
    def learns(self) -> bool:
        return any(node.get("call") in LEARNING for factor in self.factors for node in nodes_in(factor))

    def compute(self, batch: Batch) -> Matrix:
        columns, product = {column.name: column for column in self.columns}, np.ones((1, batch.rows))
        for factor in self.factors:
            values = np.atleast_2d(evaluate(factor, columns, batch, self.name))
            product = (product[:, None] * values).reshape(len(product) * len(values), batch.rows)
        return product


def nodes_in(node: Node) -> Iterator[Node]:
    """Each argument before the call that takes it."""
    for argument in node.get("args", ()):
        yield from nodes_in(argument)
    yield node


def column_names(node: Node) -> list[str]:
    return [part["column"] for part in nodes_in(node) if "column" in part]


def arity(call: str) -> int:
    return 1 if call in LEARNING else (FUNCTIONS | OPERATORS)[call].nin


def checked_options(options: dict[str, Any]) -> dict[str, Any]:
    """A transform's options as plain JSON values. Anything else is a ValueError or a TypeError."""
    for option, value in options.items():
        if option.startswith("_"):
            raise ValueError(f"{option} is not an option")
        if option in ("degree", "df") and not (type(value) is int and 0 < value <= _LARGEST_BASIS):
            raise ValueError(f"{option} must be a whole number from 1 to {_LARGEST_BASIS}")
    return json.loads(json.dumps(options, allow_nan=False))


def checked_width(node: Node, columns: Mapping[str, Column]) -> int:
    """How many terms a node from a file gives. A ValueError, LookupError or TypeError means it is unsound."""
    match node:
        case {"column": name, "levels": places, **more} if not more and columns[name].labelled:
            return len(np.arange(len(columns[name].levels))[np.array(places, int).reshape(len(places))])
        case {"column": name, **more} if not more and name in columns:
            return 1
        case {"number": int() | float() as value, **more} if not more and math.isfinite(value):
            return 1
        case {"call": call, "args": list(arguments), **more} if len(arguments) == arity(call) and all(
            "levels" not in part and part.get("call") not in BASES and checked_width(part, columns)
            for part in arguments
        ):
            match more:
                case {"options": options, "state": dict(), "width": int(width)} if len(more) == 3:
                    checked_options(options)
                    if call in BASES or (call in LEARNING and width == 1):
                        return width
            if not more and call not in LEARNING:
                return 1
    raise ValueError("a formula's term is not well formed")


def evaluate(node: Node, columns: Mapping[str, Column], batch: Batch, text: str) -> Array:
    """The value in each row, or several for a basis or a category. `text` names the term in errors."""
    if "levels" in node:
        codes = batch.codes(columns[node["column"]])
        return np.where(codes < 0, np.nan, codes == np.array(node["levels"], int)[:, None])
    if "column" in node:
        return batch.numbers(columns[node["column"]])
    if "number" in node:
        return np.full(batch.rows, float(node["number"]))
    arguments = [evaluate(argument, columns, batch, text) for argument in node["args"]]
    present = ~np.isnan(arguments).any(axis=0)
    with np.errstate(all="ignore"):
        if node["call"] in LEARNING:
            values = np.full((node["width"], batch.rows), np.nan)
            if present.any():
                values[:, present] = learnt(node, arguments[0][present], text)
            values = values if node["call"] in BASES else values[0]
        else:
            values = np.where(present, (FUNCTIONS | OPERATORS)[node["call"]](*arguments), np.nan)
    undefined = present & ~np.isfinite(np.atleast_2d(values)).all(axis=0)
    if undefined.any():
        row = int(undefined.argmax())
        raise CovaryError(
            f"{text} is not a finite number for the value {arguments[-1][row]:g}{batch.row_hint(row)}. "
            "Remove such rows, or change the formula, as in log(x + 1)."
        )
    return values


def learnt(node: Node, values: Array, text: str) -> Matrix:
    """Apply one of formulaic's transforms. An empty state is filled from these values."""
    transform = formulaic().transforms.TRANSFORMS[node["call"]]
    saved = node["state"]
    try:
        state = {key: np.array(item) if isinstance(item, list) else item for key, item in saved.items()}
        result = transform(values, **node["options"], _state=state or saved)
        result = (
            np.array([*result.values()], float) if isinstance(result, dict) else np.asarray(result, float).T
        )
        return result.reshape(node.get("width", -1), len(values))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = cause_of(error)
        raise CovaryError(
            f"Cannot work out {text}: {cause}. Check its options and the column's range."
        ) from None
