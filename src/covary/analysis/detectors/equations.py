"""Columns that add up: `identity`, `composition` and a `leak` by combination."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import number
from covary._engine.complete_cases import TIER_SHARES, count_affordable
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.complete_counts import CompleteCounts
from covary._summaries.cross_product import CrossProduct
from covary.analysis.detectors.drivers import leak_action
from covary.analysis.finding import Finding, joined, value_bars
from covary.analysis.study import Study
from covary.multivariate.collinearity import linear_combination, near_dependencies

_EXACT = 1e-10
_ROUNDED = 0.01
"""The most of a column's variance that rounding may leave unexplained."""
_SPARE_ROWS = 10
_MOST_EQUATIONS = 12


@dataclass(frozen=True, eq=False)
class Equation:
    """columns[0] = constant + coefficients · columns[1:]"""

    columns: Columns
    coefficients: Vector
    constant: float
    is_exact: bool
    basis: str = ""

    @property
    def is_total(self) -> bool:
        return bool(np.allclose(self.coefficients, -1, rtol=1e-9)) and self.constant > 0

    def text(self) -> str:
        subject, *terms = names_of(self.columns)
        return f"{subject} = {linear_combination(terms, self.coefficients, self.constant)}"


def find_equations(study: Study) -> list[Equation]:
    """Exact equations first, then those that hold up to rounding. Columns with many gaps join last."""
    found: list[Equation] = []
    tried: set[frozenset[Column]] = set()
    explained: set[Column] = set()
    for tier in numeric_tiers(study):
        products = CrossProduct.of(study.block(tier), np.ones(len(tier)))
        for tolerance in (_EXACT, _ROUNDED):
            indices = [index for index, column in enumerate(tier) if column not in explained]
            if len(indices) < 2:
                continue
            for dependency in near_dependencies(products.take(indices), tolerance):
                members = [tier[indices[k]] for k in (dependency.dependent, *dependency.others)]
                if frozenset(members) in tried or len(found) == _MOST_EQUATIONS:
                    continue
                tried.add(frozenset(members))
                if equation := _confirmed(study, members):
                    found.append(equation)
                    explained.add(members[0])
    return found


def numeric_tiers(study: Study) -> Iterator[list[Column]]:
    """Growing sets of numeric columns, each with enough complete rows to tell an equation from chance."""
    columns = [column for column in study.columns if column.has_numbers and not column.labelled]
    columns.sort(key=lambda column: -study.coverage(column))
    present = (~np.isnan(study.numbers(column)) for column in columns)
    counts = CompleteCounts.of(np.ones(study.sample.rows, bool), present)
    rows_needed = 1.5 * np.arange(len(columns)) + _SPARE_ROWS
    most = int(np.count_nonzero(counts.complete >= rows_needed))
    sizes = {min(count_affordable(counts, share), most) for share in TIER_SHARES}
    yield from (columns[:size] for size in sorted(sizes) if size > 1)


def _confirmed(study: Study, members: Columns) -> Equation | None:
    """The equation among these columns, if it holds on every row that has them all."""
    equation = None
    for rows in dict.fromkeys([study.sample, study.rows]):
        values = rows.whole().block(members)
        values = values.compress(~np.isnan(values).any(axis=0), axis=1)
        if values.shape[1] < len(members) + _SPARE_ROWS or not (equation := _fitted(study, members, values)):
            return None
    return equation and replace(equation, basis=study.basis(study.rows))


def _fitted(study: Study, members: Columns, values: Matrix) -> Equation | None:
    products = CrossProduct.of(values.copy(), np.array([column.unit for column in members]))
    sds, means = products.sd(), products.mean
    if not (sds > 0).all():
        return None
    direction = np.linalg.eigh(products.correlation())[1][:, 0]
    subject = _subject(study, members, direction)
    order = sorted(range(len(members)), key=lambda place: (place != subject, study.places(members)[place]))
    columns, values, means, sds = [members[k] for k in order], values[order], means[order], sds[order]
    with np.errstate(all="ignore"):
        slopes = -direction[order[1:]] / direction[subject] * (sds[0] / sds[1:])
    if not (np.isfinite(slopes) & (slopes != 0)).all():  # Such as 1e400, which no float can state.
        return None
    steps = np.array([_rounding_step(own, sd) for own, sd in zip(values, sds, strict=True)])
    # Whole hours beside a time in minutes are exact, not rounded: a coarse step must be like the subject's.
    steps *= (steps <= sds / 20) | (np.abs(np.append(1, slopes)) * steps <= 3 * steps[0])
    noise = 1e-9 * sds[0] + 1e-14 * (abs(means[0]) + np.abs(slopes) @ np.abs(means[1:]))
    # The plainest numbers that still fit are the ones to print.
    for slack in (noise, noise + (steps[0] + np.abs(slopes) @ steps[1:]) * 0.55):
        for digits in (1, 2, 3, 4, 6, 17):
            plain = np.array([_rounded(slope, digits) for slope in slopes.tolist()])
            rest = values[0] - plain @ values[1:]
            low, high = float(rest.min()), float(rest.max())
            if high - low <= 2 * slack:
                middle = low / 2 + high / 2
                constants = (0.0, *(_rounded(middle, kept) for kept in (1, 2, 3, 4, 6)))
                constant = next((c for c in constants if high - slack <= c <= low + slack), middle)
                return Equation(columns, plain, constant, slack == noise)
    return None


def _subject(study: Study, members: Columns, weights: Vector) -> int:
    """The total, where one column stands against all the others; else the target, or the last column."""
    lone = [place for place, weight in enumerate(weights) if np.count_nonzero(weights * weight > 0) == 1]
    if study.target in members and (len(lone) != 1 or len(members) == 2):
        return members.index(study.target)
    return lone[0] if len(lone) == 1 else 0


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _rounding_step(values: Vector, sd: float) -> float:
    """The last decimal place that the values were rounded to, if that is fine beside their spread."""
    head = values[:2000]
    coarsest = math.floor(math.log10(sd / 2))
    for power in range(coarsest, coarsest - 7, -1):
        scaled = head / 10.0**power if abs(power) < 300 else head
        if np.abs(scaled - np.rint(scaled)).max() < 1e-4:
            return 10.0**power
    # Single-precision storage rounds too.
    return (
        float(np.abs(values).max()) * 2.0**-23
        if np.abs(head).max() < 1e38 and (head == head.astype(np.float32)).all()
        else 0.0
    )


def equation_findings(study: Study, equations: Sequence[Equation]) -> Iterator[Finding]:
    """A rescaled copy of one column is left to `redundant`."""
    for equation in equations:
        names = names_of(equation.columns)
        holds = f"on every row{'' if equation.is_exact else ', up to rounding'}{equation.basis}"
        picture = value_bars("mean of each column", {name: study.seen[name].moments.mean for name in names})
        if equation.is_total:
            total = f"{joined(names, 6)} add up to {number(equation.constant, 6)} {holds}"
            if all(column.kind == "binary" for column in equation.columns):
                text, action = (
                    f"{total}: they are flags of one category.",
                    "Merge them, or leave one out of a model.",
                )
            else:
                text = f"{total}, which pushes their correlations below zero whatever their real links."
                action = (
                    "Use log-ratios, such as the log of each share over one of them, in place of the shares."
                )
            yield Finding("composition", names, text, action, equation.constant, 0.72, picture)
        elif len(names) > 2:
            action = f"A model cannot tell them apart: use {names[0]} or its parts, not all."
            yield Finding("identity", names, f"{equation.text()} {holds}.", action, len(names), 0.66, picture)
        if study.target and study.target in equation.columns and len(names) > 2:
            parts = [name for name in names if name != study.target.name]
            text = f"{joined(parts, 6)} together determine {study.target.name}: {equation.text()}."
            yield Finding(
                "leak",
                [*parts, study.target.name],
                text,
                leak_action(parts, study.target.name),
                1,
                0.98,
                picture,
            )
