"""The arithmetic that a formula may do. An expression is a tree of records, and is never run as Python."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._numeric.arrays import Array, Matrix, Vector
from covary.errors import CovaryError, cause_of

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
"""By the names of Python's syntax tree."""
BASES = ("poly", "bs", "cr", "cc")
"""The transforms that give several terms."""
TRANSFORMS = ("center", "scale", *BASES)

_UFUNCS = FUNCTIONS | OPERATORS
_LARGEST_BASIS = 100


@dataclass(frozen=True)
class ColumnNode:
    column: str


@dataclass(frozen=True)
class DummiesNode:
    column: str
    levels: list[int]
    """The indices of the levels that get a dummy."""


@dataclass(frozen=True)
class NumberNode:
    number: float


@dataclass(frozen=True)
class CallNode:
    """One of the FUNCTIONS or OPERATORS."""

    call: str
    args: list[Node]


@dataclass(frozen=True)
class TransformNode:
    """One of formulaic's stateful TRANSFORMS, such as a spline. Its options and state are formulaic's."""

    call: str
    args: list[Node]
    options: dict[str, Any]
    state: dict[str, Any] = field(default_factory=dict)
    width: int = -1
    """How many terms it gives, or −1 until it is fitted."""


Node: TypeAlias = ColumnNode | DummiesNode | NumberNode | CallNode | TransformNode


def import_formulaic() -> ModuleType:
    try:
        import formulaic
        import formulaic.transforms
    except ImportError:
        raise CovaryError(
            'Formulas need formulaic. In a clone of covary, run: pip install ".[formula]"',
            code="missing_package",
        ) from None
    return formulaic


def nodes_in(node: Node) -> Iterator[Node]:
    """Each argument before the call that takes it."""
    if isinstance(node, CallNode | TransformNode):
        for argument in node.args:
            yield from nodes_in(argument)
    yield node


def column_names(node: Node) -> list[str]:
    return [part.column for part in nodes_in(node) if isinstance(part, ColumnNode | DummiesNode)]


def is_basis(node: Node) -> bool:
    return isinstance(node, TransformNode) and node.call in BASES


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
        case DummiesNode(name, levels) if columns[name].labelled:
            if all(0 <= index < len(columns[name].levels) for index in levels):
                return len(levels)
        case ColumnNode(name) if name in columns:
            return 1
        case NumberNode(number) if math.isfinite(number):
            return 1
        case CallNode(call, arguments) if len(arguments) == _UFUNCS[call].nin:
            if all(_is_one_term(argument, columns) for argument in arguments):
                return 1
        case TransformNode(call, [argument], options) if call in TRANSFORMS:
            checked_options(options)
            if _is_one_term(argument, columns) and (call in BASES or node.width == 1):
                return node.width
    raise ValueError("a formula's term is not well formed")


def _is_one_term(node: Node, columns: Mapping[str, Column]) -> bool:
    return not (isinstance(node, DummiesNode) or is_basis(node)) and checked_width(node, columns) == 1


def evaluate(node: Node, columns: Mapping[str, Column], batch: Batch, term: str) -> Array:
    """The value in each row, or terms × rows for a basis or dummies. Errors name the `term`."""
    if isinstance(node, DummiesNode):
        codes = batch.codes(columns[node.column])
        return np.where(codes < 0, np.nan, codes == np.array(node.levels, int)[:, None])
    if isinstance(node, ColumnNode):
        return batch.numbers(columns[node.column])
    if isinstance(node, NumberNode):
        return np.full(batch.rows, float(node.number))

    arguments = [evaluate(argument, columns, batch, term) for argument in node.args]
    present = np.logical_not(np.isnan(arguments).any(axis=0))
    with np.errstate(all="ignore"):
        if isinstance(node, CallNode):
            values = np.where(present, _UFUNCS[node.call](*arguments), np.nan)
        else:
            values = _transform_present(node, arguments[0], present, term)

    undefined = present & ~np.isfinite(np.atleast_2d(values)).all(axis=0)
    if undefined.any():
        row = int(undefined.argmax())
        raise CovaryError(
            "{term} is not a finite number for the value {value:g}{row_hint}. "
            "Remove such rows, or change the formula, as in log(x + 1).",
            code="undefined_term",
            term=term,
            value=float(arguments[-1][row]),
            row_hint=batch.row_hint(row),
        )
    return values


def fit_transform(node: TransformNode, values: Vector, term: str) -> TransformNode:
    """The node with the state, such as knots, that formulaic finds from all of its argument's values."""
    state: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        width = len(_transform(replace(node, state=state), values, term))
    return replace(node, state=_as_lists(state), width=width)


def _transform_present(node: TransformNode, argument: Vector, present: Array, term: str) -> Array:
    values = np.full((node.width, len(argument)), np.nan)
    if present.any():
        values[:, present] = _transform(node, argument[present], term)
    return values if is_basis(node) else values[0]


def _transform(node: TransformNode, values: Vector, term: str) -> Matrix:
    """Terms × values. Formulaic fills an empty state in place."""
    transform = import_formulaic().transforms.TRANSFORMS[node.call]
    try:
        state = {key: np.array(item) if isinstance(item, list) else item for key, item in node.state.items()}
        result = transform(values, **node.options, _state=state or node.state)
        if isinstance(result, dict):
            matrix = np.array([*result.values()], float)
        else:
            matrix = np.asarray(result, float).T
        return matrix.reshape(node.width, len(values))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise CovaryError(
            "Cannot work out {term}: {cause}. Check its options and the column's range.",
            code="transform_failed",
            term=term,
            cause=cause_of(error),
        ) from None


def _as_lists(state: Any) -> Any:
    """In the form that a saved model gives back: tables keyed 0, 1, 2, ... become lists."""
    if not isinstance(state, dict):
        return np.asarray(state).tolist()
    if state and set(state) == set(range(len(state))):
        return [_as_lists(state[index]) for index in range(len(state))]
    return {key: _as_lists(value) for key, value in state.items()}
