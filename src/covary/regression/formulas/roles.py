"""The parts of a formula that give roles: `| state`, `(1 + days | school)` and `offset(log(years))`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from covary._engine.source import Source
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.roles import Roles

T = TypeVar("T")

_TOKEN = re.compile(r"`[^`]*`|.", re.DOTALL)
_OFFSET = re.compile(r"offset\((.*)\)", re.DOTALL)
_LOG = re.compile(r"(?:np\.)?log\((`[^`]*`|[\w.]+)\)")
_CATEGORY = re.compile(r"(?:C|factor|as\.factor)\((.*)\)")


def take_roles(right: str, roles: Roles, source: Source) -> tuple[str, Roles]:
    """A formula's right-hand side without those parts, and the roles with them."""
    main, *absorbed = _split(right, "|")
    if len(absorbed) > 1:
        raise _unsupported(right, "It has more than one | part")
    if absorbed:
        names = tuple(_column(source, text) for text in _split(absorbed[0], "+"))
        roles = replace(roles, absorb=_agreed("absorb", roles.absorb, names))

    kept = []
    for term in _split(main, "+"):
        if offset := _OFFSET.fullmatch(term):
            roles = replace(roles, exposure=_agreed("exposure", roles.exposure, _exposure(source, offset[1])))
        elif _is_random(term):
            roles = _with_random(source, roles, term)
        else:
            kept.append(term)
    return " + ".join(kept) or "1", roles


def _split(text: str, separator: str) -> list[str]:
    """At the separators that are outside brackets and backticks."""
    parts = [""]
    for token, depth in _tokens(text):
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token == "(") - (token == ")")
        yield token, depth


def _column(source: Source, text: str) -> str:
    if category := _CATEGORY.fullmatch(text):
        text = category[1].strip()
    return source.name(text.strip("`"))


def _exposure(source: Source, offset: str) -> str:
    logged = _LOG.fullmatch(offset.strip())
    if logged is None:
        raise CovaryError(
            "An offset must be the log of a column, as in offset(log(years)), which is {same}. "
            "For offset({text}), add a column that holds its exponential.",
            code="bad_formula",
            same=Option("exposure", "years"),
            text=offset,
        )
    return _column(source, logged[1])


def _is_random(term: str) -> bool:
    return term.startswith("(") and term.endswith(")") and len(_split(term[1:-1], "|")) > 1


def _with_random(source: Source, roles: Roles, term: str) -> Roles:
    effects, *groups = _split(term[1:-1], "|")
    slopes = [text for text in _split(effects, "+") if text != "1"]
    is_nested = groups[0] not in source.names and any(len(_split(groups[0], sign)) > 1 for sign in "/:")
    if len(groups) > 1 or is_nested or "0" in slopes or len(_split(effects, "-")) > 1:
        raise _unsupported(
            term, "Random effects have one grouping column, an intercept and free correlations"
        )

    group = _column(source, groups[0])
    if roles.random not in (None, group):
        raise _unsupported(term, "Random effects have one grouping column")
    names = tuple(_slope(source, text) for text in slopes)
    return replace(roles, random=group, random_slopes=_agreed("random_slopes", roles.random_slopes, names))


def _slope(source: Source, text: str) -> str:
    """A column, or an expression such as log(days), which must then be a term too."""
    is_expression = text.endswith(")") and not _CATEGORY.fullmatch(text)
    return text if is_expression else _column(source, text)


def _agreed(keyword: str, given: T, written: T) -> T:
    if given and written and given != written:
        raise CovaryError(
            "The formula and {option} name different columns. Give only one of them.",
            code="conflicting_options",
            option=Option(keyword, bare=True),
        )
    return written or given


def _unsupported(text: str, cause: str) -> CovaryError:
    return CovaryError(
        "Cannot fit {text!r}. {cause}. Write 'y ~ x + (1 + days | school)' for a mixed model, "
        "or 'y ~ x | state + year' to absorb columns.",
        code="bad_formula",
        text=text.strip(),
        cause=cause,
    )
