"""How each step of a recipe reaches its numbers, shown on the first rows that it was fitted to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from covary._data.column import Column
from covary._display.blocks import Block, Formula, Grid, Heading, number, percent, shortened
from covary._encode.indicators import Fill, OneHot
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.row_moments import RowMoments
from covary._encode.scales.transforms import Affine, Ranks, ShiftedLog
from covary._numeric.arrays import Matrix, Vector
from covary.recipes.display.methods import METHOD_TEXTS
from covary.recipes.steps import Bins, Step

_DIGITS = 7
_MOST_CUTS_SHOWN = 4
_MOST_ROW_COLUMNS = 8


def summarize(step: Step) -> str:
    """A step's parameters in a few words."""
    if isinstance(step.parameters, Bins):
        return _summarize_bins(step.parameters, step.facts.get("information_kept"))
    if isinstance(step.parameters, ShiftedLog):
        return f"shift {number(step.parameters.shift)}"
    facts = [f"{name} {number(value)}" for name, value in step.facts.items() if name not in ("n", "ddof")]
    return "; ".join(facts)


def _summarize_bins(bins: Bins, information_kept: float | None) -> str:
    cuts = [number(cut) for cut in bins.cuts[:_MOST_CUTS_SHOWN].tolist()]
    if len(bins.cuts) > _MOST_CUTS_SHOWN:
        cuts.append("…")
    text = f"cuts {'; '.join(cuts) or 'none'}"
    if information_kept is not None:
        text += f"; keeps {percent(information_kept).text} of the information"
    return text


@np.errstate(all="ignore")
def explain_steps(
    steps: Sequence[Step],
    shown: Sequence[Step],
    *,
    inputs: Mapping[str, Column],
    examples: Mapping[str, Vector],
    target: str | None,
) -> list[Block]:
    """The examples pass through every step, so each one shown starts from what it really received."""
    values = dict(examples)
    dates = {name for name, column in inputs.items() if column.storage == "datetime"}
    blocks: list[Block] = []
    for step in steps:
        before = np.array([values.get(name, np.empty(0)) for name in step.columns])
        after = before.copy()
        if isinstance(step.parameters, RowScale):
            statistics = step.parameters.apply(after, lambda _: "")
            values |= zip(step.added, statistics, strict=True)
        elif isinstance(step.parameters, Fill | OneHot):
            after = step.parameters.encode(before[0])
        elif step.parameters is not None:
            step.parameters.apply(before[0], after[0])
        values |= zip(step._outputs, after, strict=False)

        if step in shown:
            blocks += _explain_step(step, before, after, are_dates=step.column in dates, target=target)
        if step.parameters is not None:
            dates.difference_update(step.columns)
    return blocks


def _explain_step(
    step: Step, before: Matrix, after: Matrix, *, are_dates: bool, target: str | None
) -> list[Block]:
    parameters = step.parameters
    why = f"Why: {step.reason}."
    if parameters is None:
        return [Heading(f"{step.column}: {step.method}"), why]

    if isinstance(parameters, Bins):
        blocks = [Heading(f"{step.column}: bins"), why, *_bin_rule(step.method, parameters)]
        blocks.append(_bin_table(parameters, are_dates))
        if before.size and not are_dates:
            blocks += ["The first rows:", _example_grid({"x": before[0], "code": after[0]})]
        if "information" in step.facts:
            blocks.append(_information_sentence(step.facts, target))
        blocks.append(
            "A value's code counts the cuts at or below it. New values beyond the ends join the end bins."
        )
        return blocks

    if isinstance(parameters, Fill | OneHot):
        return [Heading(f"{step.column}: encoding"), why, *_encoding_rule(step, parameters)]

    text = METHOD_TEXTS[step.method]
    subject = "Each row" if isinstance(parameters, RowScale) else step.column
    blocks = [Heading(f"{subject}: {text.title}"), why, text.formula]
    if are_dates:
        blocks.append("Dates count in days since 1970.")
    if isinstance(parameters, RowScale):
        blocks += _row_examples(step, parameters, before, after)
    else:
        blocks += _fitted_statistics(step)
        blocks += _column_examples(step.method, parameters, before[0], after[0])
    return [*blocks, text.interpretation]


def _encoding_rule(step: Step, encoding: Fill | OneHot) -> list[Block]:
    if isinstance(encoding, Fill):
        flag = f", and has a 1 in {step.added[0]}" if step.added else ""
        return [*_fitted_statistics(step), f"A missing value takes that{flag}."]
    rows = [[name, share] for name, share in zip(step.added, encoding.shares.tolist(), strict=True)]
    return [
        Grid(["indicator", "share of rows"], shortened(rows)),
        "A row has 1 in the indicator of its level, and 0 in the others. One with none takes these shares.",
    ]


def _fitted_statistics(step: Step) -> list[Block]:
    facts = step.facts
    if not facts:
        return []
    if step.method == "zscore" and facts.keys() >= {"n", "mean", "sd", "ddof"} and facts["sd"]:
        n, mean, sd, ddof = (facts[name] for name in ("n", "mean", "sd", "ddof"))
        return [
            f"mean = Σx ÷ n = {_figure(mean * n)} ÷ {_figure(n)} = {_figure(mean)}.",
            f"sd = √(Σ(x − mean)² ÷ (n − {ddof:g})) "
            f"= √({_figure(sd * sd * (n - ddof))} ÷ {_figure(n - ddof)}) = {_figure(sd)}.",
        ]
    equations = ", ".join(f"{name} = {_figure(value)}" for name, value in facts.items())
    return [f"Learnt: {equations}."]


def _column_examples(
    method: str, scale: Affine | ShiftedLog | Ranks, x: Vector, result: Vector
) -> list[Block]:
    """A table of the first rows with their intermediate values, and the arithmetic of one."""
    present = np.flatnonzero(~np.isnan(x))
    if not len(present):
        return []
    row = int(present[0])

    if isinstance(scale, Affine):
        intermediates, arithmetic = _linear_working(scale, x, row, with_squares=method == "zscore")
    elif isinstance(scale, ShiftedLog):
        intermediates = {"x + shift": x + scale.shift}
        arithmetic = f"ln({_figure(x[row])} + {_figure(scale.shift)})"
    else:
        intermediates, arithmetic = _rank_working(scale, x, row)
    grid = _example_grid({"x": x, **intermediates, "result": result})
    return [grid, f"Row {row}: {arithmetic} = {_figure(result[row])}."]


def _linear_working(
    scale: Affine, x: Vector, row: int, *, with_squares: bool
) -> tuple[dict[str, Vector], str]:
    deviations = (x / scale.unit - scale.center - scale.correction) * scale.unit
    numerator = _figure(x[row])
    intermediates = {}
    if scale.center:
        center = _figure(scale.center * scale.unit)
        intermediates[f"x − {center}"] = deviations
        numerator = f"({numerator} − {center})"
    if with_squares:
        intermediates["squared"] = deviations**2
    return intermediates, f"{numerator} ÷ {_figure(scale.spread * scale.unit)}"


def _rank_working(scale: Ranks, x: Vector, row: int) -> tuple[dict[str, Vector], str]:
    n = float(scale.counts.sum())
    percentiles = Ranks(scale.values, scale.counts).apply(x)
    mid_ranks = np.rint(2 * n * percentiles + 1) / 2
    arithmetic = f"({_figure(mid_ranks[row])} − ½) ÷ {_figure(n)}"
    if scale.normal:
        arithmetic = f"Φ⁻¹({arithmetic})"
    return {"mid-rank": mid_ranks}, arithmetic


def _row_examples(step: Step, scale: RowScale, before: Matrix, after: Matrix) -> list[Block]:
    if not before.shape[1]:
        return []
    names = step.columns[:_MOST_ROW_COLUMNS]
    blocks: list[Block] = ["The first rows:", _example_grid(dict(zip(names, before, strict=False)))]

    if scale.is_linear:
        moments = RowMoments.of(before)
        center, correction, spread = scale.linear(before, moments)
        centers = (center + correction) / moments.scale
        divisors = spread / moments.scale
        arithmetic = f"({_figure(before[0, 0])} − {_figure(centers[0])}) ÷ {_figure(divisors[0])}"
        blocks += [
            "What each row gives:",
            _example_grid({"n": moments.n, "centre": centers, "divisor": divisors}),
            f"Row 0, {names[0]}: {arithmetic} = {_figure(after[0, 0])}.",
        ]
    return [*blocks, "The result:", _example_grid(dict(zip(names, after, strict=False)))]


def _bin_rule(method: str, bins: Bins) -> list[Block]:
    count = len(bins.cuts) + 1
    if method == "width" and count > 1:
        width = bins.high / count - bins.low / count  # The range itself may overflow.
        return [
            Formula("width = (max − min) ÷ bins", r"w = \frac{\max - \min}{k}"),
            f"width = ({_figure(bins.high)} − {_figure(bins.low)}) ÷ {count} = {_figure(width)}.",
        ]
    if method == "frequency":
        n = sum(bins.counts)
        return [
            Formula("rows in a bin ≈ n ÷ bins", r"m \approx \frac{n}{k}"),
            f"{n:,} ÷ {count} = {_figure(n / count)}. Each cut is the least value of its bin.",
        ]
    return []


def _bin_table(bins: Bins, are_dates: bool) -> Grid:
    intervals = bins.intervals(are_dates)
    has_names = bins.labels and bins.labels != intervals
    names = bins.labels if has_names else [None] * len(intervals)
    rows = [[code, *row] for code, row in enumerate(zip(intervals, bins.counts, names, strict=True))]
    return Grid(["code", "interval", "rows", "name" if has_names else ""], shortened(rows))


def _information_sentence(facts: Mapping[str, float], target: str | None) -> str:
    verdict = "no more than chance"
    if "information_kept" in facts:
        verdict = f"{percent(facts['information_kept']).text} of what much finer bins tell"
    return f"The bins tell {number(facts['information'])} bits about {target}: {verdict}."


def _example_grid(columns: Mapping[str, Vector]) -> Grid:
    rows = []
    for row, values in enumerate(np.array(list(columns.values())).T.tolist()):
        cells = [None if np.isnan(value) else value for value in values]
        rows.append([row, *cells])
    return Grid(["row", *columns], rows, _DIGITS)


def _figure(value: float) -> str:
    return number(value, _DIGITS)
