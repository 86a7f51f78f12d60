"""A column that counts the rows of a contingency table, or that weights those of a survey."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from covary._data.column import Column, names_of
from covary._engine.weights import infer_weights
from covary._summaries.distribution import Distribution
from covary.analysis.structure import names
from covary.analysis.structure.dependence import correlation, size_met_by_a_row
from covary.analysis.structure.keys import combined_codes
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import WEIGHTS
from covary.analysis.thresholds.study import STUDY
from covary.analysis.wording import joined
from covary.messages import Message, Option
from covary.report.picture import Picture


def find_weights(preview: Preview, structure: Structure) -> Structure:
    stated = preview.stated
    if stated.weights:
        weights = infer_weights(preview.source, stated.weights)
        structure = structure.setting_aside([stated.weights], "the weights")
        if stated.weight_kind == "frequency" and weights.are_whole and _can_repeat(preview, stated.weights):
            return replace(structure, counts=stated.weights)
        return replace(structure, weights=stated.weights, weight_kind=stated.weight_kind)

    numbers = [column for column in preview.free(structure) if column.kind in ("discrete", "continuous")]
    candidates = [column for column in numbers if preview.distribution(column).low >= 0]
    if counts := next((column for column in candidates if _counts_cells(preview, column)), None):
        return _with_counts(preview, structure, counts)
    if weighting := [column for column in candidates if _weights_a_survey(preview, column)]:
        return _with_survey(preview, structure, weighting)
    return structure


def _can_repeat(preview: Preview, name: str) -> bool:
    """Whether the table is small enough to be studied with each row repeated by its count."""
    distribution = preview.distribution(preview.source.named(name))
    total = distribution.moments.mean * distribution.n
    return (
        preview.rows.rows == preview.source.rows and total * len(preview.names) <= STUDY.most_repeated_cells
    )


def _counts_cells(preview: Preview, column: Column) -> bool:
    """Whether the other columns, the target among them, are a few categories that each row crosses once."""
    distribution = preview.distribution(column)
    rows = preview.sample.rows
    if not distribution.whole or distribution.missing or rows < preview.source.rows:
        return False
    if len(preview.varying) > WEIGHTS.most_factors:
        return False
    factors = [other for other in filter(None, [preview.target, *preview.varying]) if other is not column]
    if any(factor.is_measure and names.is_count_of_rows(factor.name) for factor in factors):
        return False
    factors.sort(key=lambda factor: -preview.distribution(factor).distinct)
    if len(factors) < 2 or preview.distribution(factors[0]).distinct > rows / 2:
        return False

    cells = np.zeros(rows, np.int64)
    possible = 1.0
    for factor in factors:
        finer = np.unique(combined_codes([cells, preview.codes(factor)]), return_inverse=True)[1]
        if finer.max() > cells.max():  # One that only regroups the others adds no cells.
            possible *= preview.distribution(factor).distinct
        cells = finer
    if cells.max() + 1 < rows:
        return False

    filled = rows / possible
    if names.is_count_of_rows(column.name) and not names.is_weight(column.name):
        return filled >= WEIGHTS.least_filled
    # In a full grid the target is unrelated to every factor, unless this column counts the rows.
    has_classes = preview.target is not None and preview.target.is_category
    return has_classes and filled == 1 and _varies_as_counts(preview, column)


def _varies_as_counts(preview: Preview, column: Column) -> bool:
    values = preview.numbers(column)
    return bool(values.std() > WEIGHTS.least_count_spread * values.mean())


def _weights_a_survey(preview: Preview, column: Column) -> bool:
    """A plain 'weight' is a body's, unless it averages 1, comes by cells, or is wide and unrelated."""
    distribution = preview.distribution(column)
    if distribution.n < WEIGHTS.fewest_surveyed or distribution.distinct < WEIGHTS.fewest_values:
        return False
    if names.is_survey_weight(column.name):
        return not _goes_with_a_measure(preview, column, WEIGHTS.most_correlation_if_named)
    if not names.is_weight(column.name):
        return False

    has_design = any(names.is_strata(name) or names.is_sampling_unit(name) for name in preview.names)
    if has_design or abs(distribution.moments.mean - 1) < WEIGHTS.mean_tolerance:
        return not _goes_with_a_measure(preview, column, WEIGHTS.most_correlation_if_named)
    if _has_cells(distribution):
        return True
    q1, q3 = distribution.quantiles([0.25, 0.75])
    if q3 > WEIGHTS.vast_quartile_ratio * q1:  # Bodies that differ so much show it in their other measures.
        return not _goes_with_a_measure(preview, column, WEIGHTS.most_correlation_if_named)
    is_wide = q3 > WEIGHTS.least_quartile_ratio * q1
    return is_wide and not _goes_with_a_measure(preview, column, WEIGHTS.most_correlation)


def _has_cells(distribution: Distribution) -> bool:
    """Whether many rows share each value, though the values are rounded to no common step."""
    steps = np.diff(distribution.values)
    if not WEIGHTS.fewest_cells <= len(steps) <= distribution.n / WEIGHTS.rows_per_cell:
        return False
    usual_step = np.quantile(steps, 0.25, method="lower")
    return bool(np.isclose(steps, usual_step, rtol=WEIGHTS.step_tolerance).mean() < WEIGHTS.most_even_steps)


def _goes_with_a_measure(preview: Preview, column: Column, bar: float) -> bool:
    ranks = preview.ranks(column)
    measures = [
        other
        for other in filter(None, [preview.target, *preview.varying])
        if other.is_measure and not (other is column or names.is_survey_weight(other.name))
    ]
    return any(abs(correlation(ranks, preview.ranks(other))) > bar for other in measures)


def _with_counts(preview: Preview, structure: Structure, column: Column) -> Structure:
    rows = preview.source.rows
    total = float(preview.numbers(column).sum())
    if _can_repeat(preview, column.name):
        structure = replace(structure, counts=column.name)
        done = "Every figure here counts each row that many times."
    else:
        structure = replace(structure, weights=column.name, weight_kind="frequency")
        done = "The model counts each row that many times, while the profile and the pairs count it once."
    decision = Decision(
        kind="weights",
        columns=[column.name],
        text=Message(
            "Each of the {rows:,} rows is one cell of a table of counts, and {column} says how many of "
            "{total:,.0f} cases it holds.",
            code="counts",
            rows=rows,
            column=column.name,
            total=total,
        ),
        action=Message(
            "{done} If it is a measurement, pass {remedy}.",
            code="counts_used",
            done=done,
            remedy=Option("keep", [column.name]),
        ),
        value=total,
        importance=WEIGHTS.count_importance(),
        picture=Picture("bars", "size of the table", ["rows", "cases"], [rows, total]),
    )
    return structure.setting_aside([column.name], "the counts").telling(decision)


def _with_survey(preview: Preview, structure: Structure, columns: list[Column]) -> Structure:
    """Which of several weights suits the question, only the survey's documentation can say."""
    first = columns[0]
    weights = preview.numbers(first)
    weights = weights[~np.isnan(weights)]
    rows = preview.distribution(first).n
    effective = rows * weights.mean() / size_met_by_a_row(weights)
    is_settled = len(columns) == 1 and rows == preview.source.rows

    design = _design_columns(preview, structure)
    structure = structure.setting_aside(names_of(columns), "survey weights")
    structure = structure.setting_aside(design.values(), "the survey's design")
    if is_settled:
        structure = replace(structure, weights=first.name, weight_kind="sampling", survey=design)

    text = Message(
        "{columns} {look} like survey weights. Weighted by {first}, the {rows:,.0f} rows are worth about "
        "{effective:,.0f}.",
        code="survey_weights",
        columns=joined(names_of(columns)),
        look="looks" if len(columns) == 1 else "look",
        first=first.name,
        rows=rows,
        effective=effective,
    )
    return structure.telling(
        Decision(
            kind="weights",
            columns=names_of(columns),
            text=text,
            action=_survey_action(first.name, is_settled=is_settled),
            value=float(effective),
            importance=WEIGHTS.survey_importance(),
            picture=Picture("bars", "rows", ["in the table", "worth"], [rows, float(effective)]),
        )
    )


def _design_columns(preview: Preview, structure: Structure) -> dict[str, str]:
    tests = {"strata": names.is_strata, "cluster": names.is_sampling_unit}
    free = names_of(preview.free(structure))
    return {keyword: name for keyword, fits in tests.items() for name in free if fits(name)}


def _survey_action(name: str, *, is_settled: bool) -> Message:
    if is_settled:
        return Message(
            "The model is weighted by it, while the profile and the pairs describe the sample. "
            "If it is a measurement, pass {remedy}.",
            code="survey_weights_used",
            remedy=Option("keep", [name]),
        )
    return Message(
        "Nothing is weighted, so the results describe the sample. For the population, pass {weights} and "
        "{kind}, with the weight that the survey advises.",
        code="survey_weights_left",
        weights=Option("weights", name),
        kind=Option("weight_kind", "sampling"),
    )
