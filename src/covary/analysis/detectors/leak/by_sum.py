"""Several columns that give the target by a linear equation, on every row or on most."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak, suspects
from covary.analysis.detectors.leak.whole_multiples import whole_multiples
from covary.analysis.pictures import value_bars
from covary.analysis.searches.equations import find_equations
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_SUM
from covary.analysis.wording import joined
from covary.multivariate.collinearity import linear_combination


def find_leaks_by_sum(context: Context) -> Iterator[Leak]:
    study = context.study
    target = study.target
    if target is None:
        return
    equations = [equation for equation in context.shared(find_equations) if target in equation.columns]
    if not equations and (leak := _sum_with_exceptions(study, target)):
        yield leak
    for equation in equations:
        if equation.is_copy:
            continue
        parts = [column.name for column in equation.columns if column is not target]
        yield Leak(
            parts,
            text=f"{joined(parts, most=6)} together determine {target.name}: {equation.text()}.",
            value=1,
            picture=equation.picture(study),
        )


def _sum_with_exceptions(study: Study, target: Column) -> Leak | None:
    """Real totals have slips and adjustments. Only a target of many values cannot match a sum by chance."""
    eligible = {column for column in study.quantities if _may_be_part(study, column)}
    most = study.sample.rows // LEAK_BY_SUM.rows_per_part
    columns = [column for column in suspects(study) if column in eligible][:most]
    if target not in eligible or len(columns) < 2:
        return None

    values = study.block([target, *columns])
    values = values.compress(np.isfinite(values).all(axis=0), axis=1)
    if len(np.unique(values[0])) < LEAK_BY_SUM.fewest_values:
        return None

    slopes, residuals = whole_multiples(values[0], values[1:])
    holds = np.abs(residuals) <= LEAK_BY_SUM.tolerance * values[0].std()
    parts = [column for column, slope in zip(columns, slopes, strict=True) if slope]
    if len(parts) < 2 or holds.mean() < LEAK_BY_SUM.least_row_share:
        return None
    if len(np.unique(values[0, holds])) < LEAK_BY_SUM.fewest_values:
        return None

    names = [column.name for column in parts]
    return Leak(
        names,
        text=f"{joined(names, most=6)} together determine {target.name}: {target.name} = "
        f"{linear_combination(names, slopes[slopes != 0])} on {percent(holds.mean()).text} of the rows"
        f"{study.sample_clause(study.sample)}.",
        value=float(holds.mean()),
        picture=value_bars("mean of each column", {part.name: study.mean(part) for part in (target, *parts)}),
    )


def _may_be_part(study: Study, column: Column) -> bool:
    return column.unit == 1 and study.coverage(column) >= LEAK_BY_SUM.least_coverage
