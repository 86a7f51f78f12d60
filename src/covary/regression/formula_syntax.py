"""Read a formula. Formulaic splits it into terms, and each factor may make only a few calls."""

import ast
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from covary._encode.design.expressions import (
    BASES,
    FUNCTIONS,
    LEARNING,
    OPERATORS,
    Node,
    arity,
    checked_options,
    formulaic,
)
from covary.errors import CovaryError, cause_of
from covary.messages import listed

_POSITIONAL = {"poly": ("degree",), "bs": ("df",), "cr": ("df",), "cc": ("df",)}
_MOST_EXPANDED = 100_000
_LONGEST_FACTOR = 300
"""In nodes of its syntax tree, which bounds how deep they nest."""


@dataclass(frozen=True)
class Factor:
    text: str
    node: Node
    is_category: bool = False
    """Written as C(column)."""


def split_formula(formula: Any, target: Any) -> tuple[Any, bool, str]:
    """The target, whether it is logged, and the right-hand side."""
    if not isinstance(formula, str):
        raise CovaryError("formula must be text, such as 'wait ~ age * sex + log(distance)'.")
    left, right = re.fullmatch(r"(?:((?:`[^`]*`|[^~`])*)~)?(.*)", formula, re.DOTALL).groups()  # type: ignore[union-attr]
    if not (left or "").strip():
        return target, False, right
    terms, _ = parse_terms(left, list)
    node = terms[0][0].node if len(terms) == len(terms[0] if terms else ()) == 1 else {}
    is_logged = node.get("call") == "log"
    name = (node["args"][0] if is_logged else node).get("column")
    if name is None:
        raise CovaryError(
            f"The left of a formula must be a column or its log, not {left.strip()!r}. Add that column first."
        )
    if target is not None and str(target) != name:
        raise CovaryError(
            f"The formula explains {name!r}, but the target is {target!r}. Give only one of them."
        )
    return name, is_logged, right


def parse_terms(text: str, others: Callable[[], list[str]]) -> tuple[list[list[Factor]], bool]:
    """Each term's factors, and whether there is an intercept. A dot stands for the `others`."""
    library = formulaic()
    has_dot = re.search(r"(?<![\w.`])\.(?![\w.`])", text)
    available = others() if has_dot else []
    try:
        if _expanded(library.parser.DefaultFormulaParser().get_ast(text), len(available)) > _MOST_EXPANDED:
            raise ValueError(f"it would multiply out to more than {_MOST_EXPANDED:,} terms")
        parsed = library.Formula.from_spec(text, context={"__formulaic_variables_available__": available})
    except Exception as error:  # Besides its own errors, formulaic lets many of Python's through on odd text.
        cause = cause_of(error)
        raise CovaryError(
            f"Cannot read the formula {text.strip()!r}: {cause}. Check it, and put odd names in backticks."
        ) from None
    if not isinstance(parsed, library.SimpleFormula):
        raise CovaryError(f"The formula {text.strip()!r} has several parts. Write one, as in 'y ~ a + b'.")
    terms = [term.factors for term in parsed if str(term) != "1"]
    return [[*map(_factor, factors)] for factors in terms], len(terms) < len(parsed)


def _expanded(tree: Any, dot: int) -> float:
    """The most terms that formulaic will go through, which grows exponentially with `*` and `**`."""
    if not hasattr(tree, "operator"):
        return 1
    symbol, sizes = tree.operator.symbol, [_expanded(argument, dot) for argument in tree.args]
    if symbol in ("**", "^"):
        power = int(str(tree.args[1])) if str(tree.args[1]).isdecimal() else _MOST_EXPANDED
        return max(sizes[0] ** min(power, 20), power)
    return dot if symbol == "." else sum(sizes) + math.prod(sizes) * (symbol in ("*", ":"))


def _factor(factor: Any) -> Factor:
    if factor.eval_method.value == "lookup":
        return Factor(factor.expr, {"column": factor.expr})
    quoted = re.findall("`([^`]*)`", factor.expr)
    code = re.sub("`([^`]*)`", lambda found: f"Q({found.group(1)!r})", factor.expr) if quoted else factor.expr
    try:
        tree = ast.parse(code.strip(), mode="eval").body
        if sum(1 for _ in ast.walk(tree)) > _LONGEST_FACTOR:
            raise ValueError("it is too long")
        if isinstance(tree, ast.Call) and _callee(tree) == "C":
            if len(tree.args) != 1 or tree.keywords or "column" not in (node := _node(tree.args[0])):
                raise ValueError("C takes one column; choose its reference with reference=")
            return Factor(node["column"], node, is_category=True)
        return Factor(factor.expr.replace("`", ""), _node(tree, is_top=True))
    except (ValueError, TypeError, SyntaxError, OverflowError, RecursionError) as error:
        raise CovaryError(
            f"Cannot use {factor.expr!r} in a formula: {error}. A term may use + - * / **, comparisons, and "
            f"{listed(['I', 'C', *FUNCTIONS, *LEARNING], 30)}."
        ) from None


def _callee(call: ast.Call) -> str:
    return ast.unparse(call.func).removeprefix("np.")


def _node(tree: ast.expr, is_top: bool = False) -> Node:
    match tree:
        case ast.Constant(int() | float() as value) if math.isfinite(value):
            return {"number": value}
        case ast.Name() | ast.Attribute():
            return {"column": ast.unparse(tree)}
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
            type(operator).__name__ in OPERATORS
        ):
            return {"call": type(operator).__name__, "args": [_node(left), _node(right)]}
        case ast.UnaryOp(ast.USub(), operand):
            return {"call": "USub", "args": [_node(operand)]}
        case ast.Call():
            return _call(tree, is_top)
    raise ValueError(f"{ast.unparse(tree)!r} is not allowed")


def _call(call: ast.Call, is_top: bool) -> Node:
    name, arguments = _callee(call), call.args
    if name in LEARNING and arguments and (is_top or name not in BASES):
        return {"call": name, "args": [_node(arguments[0])], "options": _options(name, call), "state": {}}
    takes = arity(name) if name in FUNCTIONS else 1
    if call.keywords or len(arguments) != takes or name not in ("I", "Q", *FUNCTIONS):
        raise ValueError(f"{ast.unparse(call)!r} is not allowed there")
    if name == "Q":
        return {"column": str(ast.literal_eval(arguments[0]))}
    return _node(arguments[0]) if name == "I" else {"call": name, "args": [*map(_node, arguments)]}


def _options(name: str, call: ast.Call) -> dict[str, Any]:
    if len(call.args) > 1 + len(_POSITIONAL.get(name, ())):
        raise ValueError(f"give the options of {name} by name")
    given = dict(zip(_POSITIONAL.get(name, ()), call.args[1:], strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    return checked_options({option: ast.literal_eval(value) for option, value in given.items()})
