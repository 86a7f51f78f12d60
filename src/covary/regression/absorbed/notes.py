"""What a reader must know of a model's absorbed columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from covary._display.blocks import number
from covary.messages import Message, Option, concatenated, listed
from covary.multivariate.collinearity import equation_of
from covary.regression.absorbed.bias import Correction
from covary.regression.absorbed.census import LevelCensus
from covary.regression.absorbed.solution import WithinFit
from covary.regression.families.records import GoodnessOfFit
from covary.regression.features import MOST_LISTED_LEVELS

_THIN = 10
_TOO_THIN_TO_AVERAGE = 3.5
"""Both are rows in a level."""


def identities(fit: WithinFit, names: Sequence[str]) -> dict[str, str]:
    """For each aliased term, what determines it."""
    columns = listed(fit.census.levels.names)
    where = " (in the rows that are kept)" if fit.census.peeling.removes_rows else ""

    equations = {}
    for dependency in fit.aliasing.dependencies():
        if len(dependency.others):
            equation = f"{equation_of(dependency, names, fit.units, None)} + the effects of {columns}"
        else:
            equation = f"it does not vary once {columns} {_is_or_are(fit.census)} held fixed{where}"
        equations[names[dependency.dependent]] = equation
    return equations


def _is_or_are(census: LevelCensus) -> str:
    return "is" if len(census.levels.columns) == 1 else "are"


def level_notes(fit: WithinFit, by_default: Sequence[str]) -> Iterator[Message]:
    census = fit.census
    peeling = census.peeling
    if by_default:
        yield Message(
            "Absorbed {columns:listed}, with over {limit} levels: they are held fixed, and not listed. "
            "To have a term for each, name a level in {remedy}.",
            code="absorbed_by_default",
            columns=by_default,
            limit=MOST_LISTED_LEVELS,
            remedy=Option("reference", of="regress"),
        )
    if peeling.n_singletons:
        yield Message(
            "Left out {rows:counted singleton}: a row that is alone in its level, at once or after others "
            "have gone, says nothing of the slopes.",
            code="singletons",
            rows=peeling.n_singletons,
        )
    if peeling.n_one_outcome:
        yield Message(
            "Left out {rows:counted row} of {levels:counted level} in which {target!r} {state}. "
            "Such a level says nothing of the slopes, and its prediction is that value.",
            code="one_outcome",
            rows=fit.stats.n_used - census.n_kept_rows - peeling.n_singletons,
            levels=peeling.n_one_outcome,
            target=fit.stats.roles.target.name,
            state="never varies" if len(fit.stats.family.boundaries) > 1 else "is always 0",
        )
    if not census.rank.is_exact:
        yield Message(
            "The levels of {columns:listed} are too entangled to count their degrees of freedom exactly. "
            "The {count:,} that are used may be a few too many, which widens the intervals slightly.",
            code="inexact_df",
            columns=census.levels.names,
            count=census.df_used,
        )


def error_notes(fit: WithinFit, se_kind: str, goodness: GoodnessOfFit) -> Iterator[Message]:
    census = fit.census
    if se_kind == "hc1" and fit.is_estimable.any() and _rows_a_level(census) < _THIN:
        # Stock and Watson (2008): demeaning spreads each row's variance over its level.
        yield Message(
            "With about {size} rows in a level, HC1 errors can be too small. {remedy} mends that.",
            code="thin_levels",
            size=number(_rows_a_level(census), 2),
            remedy=Option("cluster", census.levels.names[0], of="regress"),
        )
    if se_kind == "classical" and fit.stats.family.default_se != "classical" and goodness.is_overdispersed:
        yield Message(
            "Overdispersed: the counts vary {factor} times as much as Poisson assumes, so these errors are "
            "too small. Leave {option} out for robust ones.",
            code="overdispersed",
            factor=number(goodness.dispersion, 2),
            option=Option("se", bare=True),
        )


def _rows_a_level(census: LevelCensus) -> float:
    """In the largest column."""
    return census.n / census.n_kept_levels(0)


def correction_note(correction: Correction, names: Sequence[str]) -> Message:
    fit = correction.fit
    census = fit.census
    column = census.levels.names[0]
    cause = Message(
        "With about {size} rows in a level of {column!r}, maximum likelihood overstates logistic slopes.",
        code="incidental_parameters",
        size=number(_rows_a_level(census), 2),
        column=column,
    )
    remedy = Message(
        "The slopes may still be off by enough to spoil their intervals. "
        "{linear} and {poisson} have no such bias.",
        code="incidental_parameters",
        linear=Option("family", "linear", of="regress"),
        poisson=Option("family", "poisson", of="regress"),
    )
    parts = [cause, _action(correction, names)]
    if not correction.is_sufficient:
        parts.append(remedy)
    if _rows_a_level(census) < _TOO_THIN_TO_AVERAGE:
        parts.append("With so few rows, average changes in probability are too small: read the odds ratios.")
    return concatenated(parts)


def _action(correction: Correction, names: Sequence[str]) -> str:
    fit = correction.fit
    if correction.method == "separated":
        return "That cannot be corrected while a term is separated."

    index = int(np.argmax(np.abs(fit.slopes - correction.plain_slopes) * np.sqrt(fit.information.diagonal())))
    unit = fit.units[index]
    how = "corrected for that bias"
    if correction.method == "conditional":
        how = "fitted given each level's count of events (conditional logistic regression)"
    return Message(
        "So they are {how}, which takes the log odds ratio of {term!r} "
        "from {plain} to {corrected}.{gathered}",
        code="incidental_parameters",
        how=how,
        term=names[index],
        plain=number(correction.plain_slopes[index] / unit, 3),
        corrected=number(fit.slopes[index] / unit, 3),
        gathered=""
        if fit.stats.source.in_memory or not correction.variance
        else " Its rows were held in memory.",
    )
