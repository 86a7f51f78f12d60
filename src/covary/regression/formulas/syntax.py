"""Read a formula. Formulaic splits it into terms, and each factor may make only a few calls."""

import ast
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from covary._encode.design.expressions import (
    BASES,
    FUNCTIONS,
    OPERATORS,
    TRANSFORMS,
    CallNode,
    ColumnNode,
    Node,
    NumberNode,
    TransformNode,
    checked_options,
    import_formulaic,
)
from covary.errors import CovaryError, cause_of
from covary.messages import Option

_POSITIONAL_OPTIONS = {"poly": ("degree",), "bs": ("df",), "cr": ("df",), "cc": ("df",)}
_CATEGORY_CALLS = ("C", "factor")
_IN_OUR_WORDS = {
    "ns": "cr(x, df=4)",
    "s": "bs(x, df=5), or the additive model",
    "relevel": Option("reference"),
    "Surv": Option("event"),
    "cbind": Option("trials"),
    "strata": Option("strata"),
    "cluster": Option("cluster"),
}
"""What stands for each of R's other usual calls."""
_MOST_EXPANDED = 100_000
_HIGHEST_POWER = 20
"""2²⁰ already exceeds _MOST_EXPANDED, so no higher power need be worked out."""
_LONGEST_FACTOR = 300
"""In nodes of its syntax tree, which bounds how deep they nest."""

_LEFT_SIDE = re.compile(r"((?:`[^`]*`|[^~`])*)~")
_LONE_DOT = re.compile(r"(?<![\w.`])\.(?![\w.`])")
_WORD = re.compile(r"\w+")
_PYTHON_SPELLING = {"^": "**", "TRUE": "True", "FALSE": "False"}
_R_SPELLING = re.compile(r"""'[^']*'|"[^"]*"|\^|\b(?:TRUE|FALSE)\b""")
_AS_FACTOR = re.compile(r"\bas\.factor\(")
_BACKTICKED = re.compile("`([^`]*)`")


@dataclass(frozen=True)
class Factor:
    text: str
    node: Node
    is_category: bool = False
    """Written as C(column)."""

    @property
    def column(self) -> str | None:
        """Its name, if the factor is a column as it is."""
        return self.node.column if isinstance(self.node, ColumnNode) else None


FormulaTerm: TypeAlias = list[Factor]


class FormulaSides(NamedTuple):
    target: str | None
    """None if there is no left-hand side."""
    log_target: bool
    right: str


class ParsedTerms(NamedTuple):
    terms: list[FormulaTerm]
    has_intercept: bool


def split_formula(formula: object, target: object) -> FormulaSides:
    """The two sides. The left must agree with any `target` that is given beside the formula."""
    if not isinstance(formula, str):
        raise CovaryError(
            "{option} must be text, such as 'wait ~ age * sex + log(distance)'.",
            code="bad_formula",
            option=Option("formula", bare=True),
        )
    left_side = _LEFT_SIDE.match(formula)
    right = formula[left_side.end() :] if left_side else formula
    if not (left_side and left_side[1].strip()):
        return FormulaSides(target=None, log_target=False, right=right)

    name, is_logged = _parse_target(left_side[1])
    if target is not None and str(target) != name:
        raise CovaryError(
            "The formula explains {column!r}, but the target is {target!r}. Give only one of them.",
            code="conflicting_options",
            column=name,
            target=target,
        )
    return FormulaSides(target=name, log_target=is_logged, right=right)


def _parse_target(text: str) -> tuple[str, bool]:
    """The column, and whether it is logged."""
    match parse_terms(text, list).terms:
        case [[Factor(node=ColumnNode(name))]]:
            return name, False
        case [[Factor(node=CallNode("log", [ColumnNode(name)]))]]:
            return name, True
    raise CovaryError(
        "The left of a formula must be a column or its log, not {text!r}. Add that column first.",
        code="bad_formula",
        text=text.strip(),
    )


def parse_terms(text: str, other_columns: Callable[[], list[str]]) -> ParsedTerms:
    """One side of a formula, multiplied out. A dot stands for the `other_columns`."""
    formulaic = import_formulaic()
    text = _AS_FACTOR.sub("C(", text)  # Python cannot parse that name.
    available = other_columns() if _LONE_DOT.search(text) else []
    try:
        tree = formulaic.parser.DefaultFormulaParser().get_ast(text)
        if _expanded_size(tree, len(available)) > _MOST_EXPANDED:
            raise ValueError(f"it would multiply out to more than {_MOST_EXPANDED:,} terms")
        parsed = formulaic.Formula.from_spec(text, context={"__formulaic_variables_available__": available})
    except Exception as error:  # Besides its own errors, formulaic lets many of Python's through on odd text.
        raise CovaryError(
            "Cannot read the formula {text!r}: {cause}. Check it, and put odd names in backticks.",
            code="bad_formula",
            text=text.strip(),
            cause=cause_of(error),
        ) from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise CovaryError(
            "The formula {text!r} has several parts. Write one, as in 'y ~ a + b'.",
            code="bad_formula",
            text=text.strip(),
        )

    # Python's parser turns the µ of a keyboard into a Greek μ, and so would lose such a column.
    as_typed = {unicodedata.normalize("NFKC", word): word for word in _WORD.findall(text)}
    terms = [
        [_parse_factor(factor, as_typed) for factor in term.factors] for term in parsed if str(term) != "1"
    ]
    return ParsedTerms(terms, has_intercept=len(terms) < len(parsed))


def _expanded_size(tree: Any, dot_size: int) -> float:
    """The most terms that formulaic will go through, which grows exponentially with `*` and `**`."""
    if not hasattr(tree, "operator"):
        return 1
    symbol = tree.operator.symbol
    sizes = [_expanded_size(argument, dot_size) for argument in tree.args]

    if symbol == ".":
        return dot_size
    if symbol in ("*", ":"):
        return sum(sizes) + math.prod(sizes)
    if symbol in ("**", "^"):
        exponent = str(tree.args[1])
        power = int(exponent) if exponent.isdecimal() else _MOST_EXPANDED
        return max(sizes[0] ** min(power, _HIGHEST_POWER), power)
    return sum(sizes)


def _parse_factor(factor: Any, as_typed: dict[str, str]) -> Factor:
    """From one of formulaic's factors. `as_typed` gives back each word that Python has normalised."""
    text = factor.expr
    if factor.eval_method.value == "lookup":
        return Factor(text, ColumnNode(text))

    text = _WORD.sub(lambda word: as_typed.get(word[0], word[0]), text)
    code = _BACKTICKED.sub(lambda quoted: f"Q({quoted[1]!r})", text)
    try:
        tree = ast.parse(_in_python(code), mode="eval").body
        if sum(1 for _ in ast.walk(tree)) > _LONGEST_FACTOR:
            raise ValueError("it is too long")
        for part in ast.walk(tree):
            if isinstance(part, ast.Name):
                part.id = as_typed.get(part.id, part.id)
        if isinstance(tree, ast.Call) and _callee(tree) in _CATEGORY_CALLS:
            return _category_factor(tree)
        return Factor(text.replace("`", ""), _node(tree, is_top=True))
    except (ValueError, TypeError, SyntaxError, OverflowError, RecursionError) as error:
        raise CovaryError(
            "Cannot use {text!r} in a formula: {cause}. "
            "A term may use + - * / **, comparisons, and {allowed:listed 30}.",
            code="bad_formula",
            text=text,
            cause=error.message if isinstance(error, CovaryError) else str(error),
            allowed=["I", "C", *FUNCTIONS, *TRANSFORMS],
        ) from None


def _in_python(code: str) -> str:
    """With R's ^ and TRUE as Python writes them. Names in quotes are left alone."""
    return _R_SPELLING.sub(lambda match: _PYTHON_SPELLING.get(match[0], match[0]), code.strip())


def _category_factor(call: ast.Call) -> Factor:
    if len(call.args) == 1 and not call.keywords:
        node = _node(call.args[0])
        if isinstance(node, ColumnNode):
            return Factor(node.column, node, is_category=True)
    raise CovaryError(
        "C takes one column; choose its reference with {remedy}",
        code="bad_formula",
        remedy=Option("reference"),
    )


def _callee(call: ast.Call) -> str:
    return ast.unparse(call.func).removeprefix("np.")


def _node(tree: ast.expr, is_top: bool = False) -> Node:
    """A basis gives several terms, so it is allowed only at the top."""
    match tree:
        case ast.Constant(int() | float() as value) if math.isfinite(value):
            return NumberNode(value)
        case ast.Name() | ast.Attribute():
            return ColumnNode(ast.unparse(tree))
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            name = type(operator).__name__
            if name in OPERATORS:
                return CallNode(name, [_node(left), _node(right)])
        case ast.UnaryOp(ast.USub(), operand):
            return CallNode("USub", [_node(operand)])
        case ast.Call():
            return _call_node(tree, is_top)
    raise ValueError(f"{ast.unparse(tree)!r} is not allowed")


def _call_node(call: ast.Call, is_top: bool) -> Node:
    name = _callee(call)
    arguments = call.args
    if name in _IN_OUR_WORDS:
        raise CovaryError(
            "for R's {call}(), use {ours}", code="bad_formula", call=name, ours=_IN_OUR_WORDS[name]
        )
    if name in TRANSFORMS and arguments and (is_top or name not in BASES):
        return TransformNode(name, [_node(arguments[0])], _transform_options(name, call))

    arity = FUNCTIONS[name].nin if name in FUNCTIONS else 1
    if call.keywords or len(arguments) != arity or name not in ("I", "Q", *FUNCTIONS):
        raise ValueError(f"{ast.unparse(call)!r} is not allowed there")
    if name == "Q":
        return ColumnNode(str(ast.literal_eval(arguments[0])))
    if name == "I":
        return _node(arguments[0])
    return CallNode(name, [_node(argument) for argument in arguments])


def _transform_options(name: str, call: ast.Call) -> dict[str, Any]:
    positional = _POSITIONAL_OPTIONS.get(name, ())
    if len(call.args) > 1 + len(positional):
        raise ValueError(f"give the options of {name} by name")

    given = dict(zip(positional, call.args[1:], strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    return checked_options({option: ast.literal_eval(value) for option, value in given.items()})
