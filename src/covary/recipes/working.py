"""How each step of a recipe reaches its numbers, shown on the first rows that it learnt from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from covary._data.column import Column
from covary._display.blocks import Block, Formula, Grid, Heading, number, percent, shortened
from covary._encode.scales.by_row import RowMoments, RowScale
from covary._encode.scales.transforms import Linear, Log, Ranks
from covary._numeric.arrays import Matrix, Vector
from covary.recipes.steps import Bins, Step

_DIGITS = 7
_MOST_ROW_COLUMNS = 8

_METHODS = {
    "zscore": (
        "z-scores",
        Formula("z = (x − mean) ÷ sd", r"z = \frac{x - \bar{x}}{s}"),
        "Each value is now its distance from the mean in standard deviations. The shape is unchanged: "
        "z-scores neither resist outliers nor make the values normal.",
    ),
    "minmax": (
        "min-max scaling",
        Formula("x′ = (x − min) ÷ (max − min)", r"x' = \frac{x - \min}{\max - \min}"),
        "The low end is now 0 and the high end 1. One extreme value squashes the rest.",
    ),
    "robust": (
        "robust scaling",
        Formula("x′ = (x − median) ÷ (q3 − q1)", r"x' = \frac{x - \mathrm{median}}{q_3 - q_1}"),
        "The middle half of the values now spans 1. Outliers stay far out, and do not squash the rest.",
    ),
    "percentile": (
        "percentiles",
        Formula("p = (mid-rank − ½) ÷ n", r"p = \frac{r - \frac{1}{2}}{n}"),
        "Each value is now the share that lies below it, with half of its ties. Only the order is kept.",
    ),
    "normal": (
        "normal scores",
        Formula("z = Φ⁻¹((mid-rank − ½) ÷ n)", r"z = \Phi^{-1}\left(\frac{r - \frac{1}{2}}{n}\right)"),
        "Each value is now where its percentile lies on a normal curve. Only the order is kept.",
    ),
    "log": (
        "the log",
        Formula("x′ = ln(x + shift)", r"x' = \ln(x + c)"),
        "Equal steps now mean equal ratios. The shift is 0, or with zeros the smallest positive value.",
    ),
    "unit": (
        "unit length",
        Formula("x′ = x ÷ √Σx²", r"x' = \frac{x}{\sqrt{\sum x^2}}"),
        "The squares now sum to 1, so the direction is kept and the size is lost.",
    ),
    "share": (
        "shares",
        Formula("x′ = x ÷ Σx", r"x' = \frac{x}{\sum x}"),
        "The values now sum to 1, and each is its share of the total.",
    ),
}


def _text(value: float) -> str:
    return number(value, _DIGITS)


def brief(step: Step) -> str:
    """What a step learnt, in a few words."""
    if isinstance(bins := step.parameters, Bins):
        cuts = [number(cut) for cut in bins.cuts[:4].tolist()] + ["…"] * (len(bins.cuts) > 4)
        kept = step.facts.get("information_kept")
        told = "" if kept is None else f"; keeps {percent(kept).text} of the information"
        return f"cuts {'; '.join(cuts) or 'none'}{told}"
    if isinstance(step.parameters, Log):
        return f"shift {number(step.parameters.shift)}"
    return "; ".join(
        f"{name} {number(value)}" for name, value in step.facts.items() if name not in ("n", "ddof")
    )


@np.errstate(all="ignore")
def of_steps(
    steps: Sequence[Step],
    shown: Sequence[Step],
    inputs: Mapping[str, Column],
    examples: Mapping[str, Vector],
    target: str | None,
) -> list[Block]:
    """The examples pass through every step, so each one shown starts from what it really received."""
    values, blocks = dict(examples), list[Block]()
    dates = {name for name, column in inputs.items() if column.storage == "datetime"}
    for step in steps:
        before = np.array([values.get(name, np.empty(0)) for name in step.columns])
        after, scale = before.copy(), step.parameters
        if isinstance(scale, RowScale):
            values |= zip(step.added, scale.apply(after, lambda _: ""), strict=True)
        elif scale is not None:
            scale.apply(before[0], after[0])
        values |= zip(step.columns, after, strict=True)
        if step in shown:
            blocks += _working(step, before, after, step.column in dates, target)
        dates.difference_update(step.columns if scale else ())
    return blocks


def _working(step: Step, before: Matrix, after: Matrix, are_dates: bool, target: str | None) -> list[Block]:
    scale = step.parameters
    if scale is None:
        return [Heading(f"{step.column}: {step.method}"), f"Why: {step.reason}."]
    if isinstance(scale, Bins):
        return _bins(step, scale, before[0], after[0], are_dates, target)
    title, formula, reading = _METHODS[step.method]
    if isinstance(scale, RowScale):
        heading, middle = f"Each row: {title}", _rows(step, scale, before, after)
    else:
        heading, middle = f"{step.column}: {title}", _column(step, scale, before[0], after[0])
    dates = ["Dates count in days since 1970."] * are_dates
    return [Heading(heading), f"Why: {step.reason}.", formula, *dates, *middle, reading]


def _column(step: Step, scale: Linear | Log | Ranks, x: Vector, result: Vector) -> list[Block]:
    if isinstance(scale, Linear):
        deviations = (x / scale.unit - scale.center - scale.correction) * scale.unit
        centre, spread = _text(scale.center * scale.unit), _text(scale.spread * scale.unit)
        middle = {f"x − {centre}": deviations} if scale.center else {}
        if step.method == "zscore":
            middle["squared"] = deviations**2
        pattern = f"({{x}} − {centre}) ÷ {spread}" if scale.center else f"{{x}} ÷ {spread}"
    elif isinstance(scale, Log):
        middle, pattern = {"x + shift": x + scale.shift}, f"ln({{x}} + {_text(scale.shift)})"
    else:
        n = float(scale.counts.sum())
        middle = {"mid-rank": np.rint(2 * n * Ranks(scale.values, scale.counts).apply(x) + 1) / 2}
        pattern = f"Φ⁻¹(({{m}} − ½) ÷ {_text(n)})" if scale.normal else f"({{m}} − ½) ÷ {_text(n)}"
    blocks = _learnt(step)
    if len(present := np.flatnonzero(~np.isnan(x))):
        first, columns = present[0], {"x": x, **middle, "result": result}
        line = pattern.format(x=_text(x[first]), m=_text(middle.get("mid-rank", x)[first]))
        blocks += [_first_rows(columns), f"Row {first}: {line} = {_text(result[first])}."]
    return blocks


def _learnt(step: Step) -> list[Block]:
    facts = step.facts
    if step.method == "zscore" and facts.keys() >= {"n", "mean", "sd", "ddof"} and facts["sd"]:
        n, mean, sd, ddof = (facts[name] for name in ("n", "mean", "sd", "ddof"))
        return [
            f"mean = Σx ÷ n = {_text(mean * n)} ÷ {_text(n)} = {_text(mean)}.",
            f"sd = √(Σ(x − mean)² ÷ (n − {ddof:g})) "
            f"= √({_text(sd * sd * (n - ddof))} ÷ {_text(n - ddof)}) = {_text(sd)}.",
        ]
    learnt = ", ".join(f"{name} = {_text(value)}" for name, value in facts.items())
    return [f"Learnt: {learnt}."] if facts else []


def _first_rows(columns: Mapping[str, Vector]) -> Grid:
    rows = np.array(list(columns.values())).T.tolist()
    cells = [
        [row, *(None if np.isnan(value) else value for value in values)] for row, values in enumerate(rows)
    ]
    return Grid(["row", *columns], cells, _DIGITS)


def _rows(step: Step, scale: RowScale, before: Matrix, after: Matrix) -> list[Block]:
    if not before.shape[1]:
        return []
    names, moments = step.columns[:_MOST_ROW_COLUMNS], RowMoments.of(before)
    blocks: list[Block] = ["The first rows:", _first_rows(dict(zip(names, before, strict=False)))]
    if scale.is_linear:
        center, correction, spread = scale.linear(before, moments)
        learnt = {
            "n": moments.n,
            "centre": (center + correction) / moments.scale,
            "divisor": spread / moments.scale,
        }
        x, middle, divisor = (_text(values[0]) for values in (before[0], learnt["centre"], learnt["divisor"]))
        line = f"Row 0, {names[0]}: ({x} − {middle}) ÷ {divisor} = {_text(after[0, 0])}."
        blocks += ["What each row gives:", _first_rows(learnt), line]
    return [*blocks, "The result:", _first_rows(dict(zip(names, after, strict=False)))]


def _bins(
    step: Step, bins: Bins, x: Vector, codes: Vector, are_dates: bool, target: str | None
) -> list[Block]:
    count, n, intervals = len(bins.cuts) + 1, sum(bins.counts), bins.intervals(are_dates)
    blocks: list[Block] = [Heading(f"{step.column}: bins"), f"Why: {step.reason}."]
    if step.method == "width" and count > 1:
        blocks.append(Formula("width = (max − min) ÷ bins", r"w = \frac{\max - \min}{k}"))
        width = bins.high / count - bins.low / count
        blocks.append(f"width = ({_text(bins.high)} − {_text(bins.low)}) ÷ {count} = {_text(width)}.")
    elif step.method == "frequency":
        blocks.append(Formula("rows in a bin ≈ n ÷ bins", r"m \approx \frac{n}{k}"))
        blocks.append(f"{n:,} ÷ {count} = {_text(n / count)}. Each cut is the least value of its bin.")
    named = bins.labels if bins.labels and bins.labels != intervals else [None] * count
    rows = [[code, *row] for code, row in enumerate(zip(intervals, bins.counts, named, strict=True))]
    blocks.append(Grid(["code", "interval", "rows", "name" if named[0] else ""], shortened(rows)))
    if len(x) and not are_dates:
        blocks += ["The first rows:", _first_rows({"x": x, "code": codes})]
    if "information" in step.facts:
        kept = step.facts.get("information_kept")
        share = (
            f"{percent(kept).text} of what much finer bins tell"
            if kept is not None
            else "no more than chance"
        )
        blocks.append(f"The bins tell {number(step.facts['information'])} bits about {target}: {share}.")
    return [
        *blocks,
        "A value's code counts the cuts at or below it. New values beyond the ends join the end bins.",
    ]
