"""Linear equations among columns that hold on every row, exactly or up to rounding."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import ROUND_TRIP_DIGITS
from covary._engine.complete_cases import TIER_SHARES, count_affordable
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.complete_counts import CompleteCounts
from covary._summaries.cross_product import CrossProduct
from covary.analysis.detector import Context
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.table import EQUATIONS
from covary.multivariate.collinearity import linear_combination, near_dependencies
from covary.report.picture import Picture

_PLAIN_DIGITS = (1, 2, 3, 4, 6)
_RELATIVE_ERROR = 1e-9
"""What arithmetic alone may leave of a spread, or put into a coefficient."""
_CANCELLATION_ERROR = 1e-14
"""What it may leave of the sizes of the terms that are summed."""

_STEP_ROWS = 2000
_STEP_DECADES = 7
_RANGE_SDS = 6
"""A column that is nearly always 0 shows its scale by its range."""
_STEP_TOLERANCE = 1e-4
_LARGEST_DECADE = 300
_FLOAT32_EPSILON = 2.0**-23
_FLOAT32_LIMIT = 1e38
_PRINTING_SHARE = 0.1
"""Of that spacing, what printing may move a value by. Other values lie up to half of it away."""


@dataclass(frozen=True, eq=False)
class Equation:
    """columns[0] = constant + coefficients · columns[1:]"""

    columns: Columns
    coefficients: Vector
    constant: float
    is_exact: bool
    sample_clause: str = ""
    """Words for the rows that it was checked on, if they are a sample."""

    @property
    def is_total(self) -> bool:
        """Whether the columns add up to a fixed positive amount."""
        return bool(np.allclose(self.coefficients, -1, rtol=_RELATIVE_ERROR)) and self.constant > 0

    @property
    def is_copy(self) -> bool:
        """Whether it only rescales one column."""
        return len(self.columns) == 2

    def text(self) -> str:
        subject, *terms = names_of(self.columns)
        return f"{subject} = {linear_combination(terms, self.coefficients, self.constant)}"

    def scope(self) -> str:
        """Words for where it holds."""
        rounding = "" if self.is_exact else ", up to rounding"
        return f"on every row{rounding}{self.sample_clause}"

    def picture(self, study: Study) -> Picture:
        return value_bars("mean of each column", {column.name: study.mean(column) for column in self.columns})


def find_equations(context: Context) -> list[Equation]:
    """Exact equations first, then those that hold up to rounding. The emptiest columns join last."""
    study = context.study
    equations: list[Equation] = []
    tried: set[frozenset[Column]] = set()
    explained: set[Column] = set()
    for tier in context.shared(numeric_tiers):
        products = CrossProduct.of(study.block(tier), np.ones(len(tier)))
        for tolerance in (EQUATIONS.exact, EQUATIONS.rounded):
            indices = [index for index, column in enumerate(tier) if column not in explained]
            if len(indices) < 2:
                continue
            for count, dependency in enumerate(near_dependencies(products.take(indices), tolerance)):
                members = [tier[indices[member]] for member in (dependency.dependent, *dependency.others)]
                if frozenset(members) in tried or len(equations) == EQUATIONS.most:
                    continue
                tried.add(frozenset(members))
                equation = _confirm(study, members)
                if equation is None and count < EQUATIONS.most_widened:
                    wider = _with_later_columns(products, indices, indices[dependency.dependent], tolerance)
                    equation = _confirm(study, [tier[index] for index in wider]) if wider else None
                if equation and not any(set(known.columns) == set(equation.columns) for known in equations):
                    equations.append(equation)
                    explained.add(members[0] if members[0] in equation.columns else equation.columns[0])
    return equations


def _with_later_columns(
    products: CrossProduct, indices: list[int], dependent: int, tolerance: float
) -> list[int]:
    """A total is nearly given by its large parts, so a small part that comes after it is at first missed."""
    order = [*(index for index in indices if index != dependent), dependent]
    for dependency in near_dependencies(products.take(order), tolerance):
        if order[dependency.dependent] == dependent:
            return [dependent, *(order[member] for member in dependency.others)]
    return []


def numeric_tiers(context: Context) -> list[list[Column]]:
    """Growing sets of numeric columns, each with enough complete rows to tell an equation from chance."""
    study = context.study
    columns = [column for column in study.columns if column.has_numbers and not column.labelled]
    columns.sort(key=lambda column: -study.coverage(column))

    presence = (~np.isnan(study.numbers(column)) for column in columns)
    counts = CompleteCounts.of(np.ones(study.sample.rows, bool), presence)
    rows_needed = EQUATIONS.rows_per_column * np.arange(len(columns)) + EQUATIONS.spare_rows
    most = int(np.count_nonzero(counts.complete >= rows_needed))

    sizes = {min(count_affordable(counts, share), most) for share in TIER_SHARES}
    return [columns[:size] for size in sorted(sizes) if size > 1]


def _confirm(study: Study, members: Columns) -> Equation | None:
    """The equation among the fewest of these columns that holds on every row that has them."""
    equation = _solve_on(study, members, study.sample)
    if equation is None:
        return None
    if 2 < len(members) <= EQUATIONS.most:
        for spare in members:
            if fewer := _confirm(study, [column for column in members if column is not spare]):
                return fewer
    if study.rows is not study.sample:
        equation = _solve_on(study, members, study.rows)
    return equation and replace(equation, sample_clause=study.sample_clause(study.rows))


def _solve_on(study: Study, members: Columns, rows: MemorySource) -> Equation | None:
    values = rows.whole().block(members)
    values = values.compress(~np.isnan(values).any(axis=0), axis=1)
    if values.shape[1] < len(members) + EQUATIONS.spare_rows:
        return None
    equation = _solve(study, members, values)
    if equation is None or equation.is_exact or np.all(np.abs(equation.coefficients) == 1):
        return equation
    # A plane passes near a few points by chance, however often they are repeated.
    head = values[:, : _STEP_ROWS * EQUATIONS.rows_per_coefficient]
    distinct = 1 + np.count_nonzero(np.diff(head[:, np.lexsort(head)]).any(axis=0))
    return equation if distinct >= EQUATIONS.rows_per_coefficient * len(members) else None


def _solve(study: Study, members: Columns, values: Matrix) -> Equation | None:
    """Total least squares: the direction in which the standardised columns vary least."""
    products = CrossProduct.of(values.copy(), np.array([column.unit for column in members]))
    sds = products.sd()
    if not (sds > 0).all():
        return None
    direction = np.linalg.eigh(products.correlation()).eigenvectors[:, 0]

    subject = _subject_index(study, members, direction)
    order = sorted(range(len(members)), key=lambda index: (index != subject, study.index(members[index])))
    values = values[order]
    means = products.mean[order]
    sds = sds[order]
    with np.errstate(all="ignore"):
        slopes = -direction[order[1:]] / direction[subject] * (sds[0] / sds[1:])
    if not (np.isfinite(slopes) & (slopes != 0)).all():  # Such as 1e400, which no float can state.
        return None

    noise = _RELATIVE_ERROR * sds[0] + _CANCELLATION_ERROR * (
        abs(means[0]) + np.abs(slopes) @ np.abs(means[1:])
    )
    rounding = min(_rounding_error(values, sds, slopes), EQUATIONS.most_slack_sds * sds[0])
    for slack in (noise, noise + rounding):
        if plainest := _plainest_fit(values, slopes, slack):
            return Equation([members[index] for index in order], *plainest, is_exact=slack == noise)
    return None


def _subject_index(study: Study, members: Columns, weights: Vector) -> int:
    """The total, where one column stands against all the others; else the target, or the first member."""
    lone = [index for index, weight in enumerate(weights) if np.count_nonzero(weights * weight > 0) == 1]
    if study.target in members and (len(lone) != 1 or len(members) == 2):
        return members.index(study.target)
    return lone[0] if len(lone) == 1 else 0


def _plainest_fit(values: Matrix, slopes: Vector, slack: float) -> tuple[Vector, float] | None:
    """The coefficients and constant with the fewest digits that miss no row by more than `slack`."""
    rounded = (
        [_round_to(slope, digits) for slope in slopes.tolist()]
        for digits in (*_PLAIN_DIGITS, ROUND_TRIP_DIGITS)
    )
    for coefficients in map(np.array, chain([np.sign(slopes)], rounded)):
        residuals = values[0] - coefficients @ values[1:]
        low, high = float(residuals.min()), float(residuals.max())
        if high - low <= 2 * slack:
            return coefficients, _plainest_constant(low, high, slack)
    return None


def _plainest_constant(low: float, high: float, slack: float) -> float:
    middle = low / 2 + high / 2
    candidates = [0.0, *(_round_to(middle, digits) for digits in _PLAIN_DIGITS)]
    return next((constant for constant in candidates if high - slack <= constant <= low + slack), middle)


def _round_to(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _rounding_error(values: Matrix, sds: Vector, slopes: Vector) -> float:
    """The most that the rounding of the columns can put the equation out by."""
    steps = np.array([_rounding_step(column, sd) for column, sd in zip(values, sds, strict=True)])
    # Whole hours beside a time in minutes are exact, not rounded: a coarse step must be like the subject's.
    is_fine = steps <= sds / EQUATIONS.fine_steps_per_sd
    is_like_subject = np.abs(np.append(1, slopes)) * steps <= EQUATIONS.coarse_step_ratio * steps[0]
    steps[~(is_fine | is_like_subject)] = 0
    return (steps[0] + np.abs(slopes) @ steps[1:]) * EQUATIONS.rounding_steps


def _rounding_step(values: Vector, sd: float) -> float:
    """The coarser of the two ways in which values are rounded: in writing them, and in storing them."""
    return max(_decimal_step(values[:_STEP_ROWS], sd), _single_precision_step(values))


def _decimal_step(values: Vector, sd: float) -> float:
    """The power of ten that the values were rounded to, if that is fine beside their spread."""
    coarsest = math.floor(math.log10(max(sd, np.ptp(values) / _RANGE_SDS) / 2))
    for power in range(coarsest, coarsest - _STEP_DECADES, -1):
        scaled = values / 10.0**power if abs(power) < _LARGEST_DECADE else values
        if np.abs(scaled - np.rint(scaled)).max() < _STEP_TOLERANCE:
            return 10.0**power
    return 0.0


def _single_precision_step(values: Vector) -> float:
    """The spacing of 32-bit floats, if the values were once held as those and perhaps then printed."""
    head = values[:_STEP_ROWS]
    if not np.abs(head).max() < _FLOAT32_LIMIT:
        return 0.0
    step = float(np.abs(values).max()) * _FLOAT32_EPSILON
    return step if np.abs(head - head.astype(np.float32)).max() <= _PRINTING_SHARE * step else 0.0


def spare_members(study: Study, equations: Sequence[Equation], leaks: Collection[str]) -> list[str]:
    """A member to leave out of each equation whose members are all still features.

    The total goes: beside its own parts, its estimate would describe only the part left out. Of parts
    with a fixed total, the one least tied to the target goes.
    """
    features = {column.name for column in study.features}.difference(leaks)
    spared: list[str] = []
    for equation in equations:
        members = sorted(equation.columns, key=study.relevance) if equation.is_total else equation.columns
        names = names_of(members)
        if features.difference(spared).issuperset(names):
            spared += [name for name in names if name not in study.structure.protected][:1]
    return spared
