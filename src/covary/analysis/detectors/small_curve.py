"""`nonlinear` too: a bend in a table with too few rows for bins, shown by a parabola."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary._numeric.arrays import Vector
from covary._numeric.inference import f_p
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.detectors.nonlinear import curve_advice
from covary.analysis.effects import effects_on
from covary.analysis.finding import INSIGHT, Finding
from covary.analysis.study import Study
from covary.analysis.thresholds.study import ALPHA
from covary.analysis.thresholds.target import NONLINEAR, SMALL_CURVE


class _Fit(NamedTuple):
    """Each is a share of the variance."""

    left: float
    left_out_of_sample: float
    """By leaving out each row in turn, so that one far row cannot make a curve."""


def find_small_curve(context: Context) -> Iterator[Finding]:
    study = context.study
    if study.source.rows > SMALL_CURVE.most_rows or study.structure.groups:
        return
    if any(finding.kind in ("nonlinear", "trend") for finding in context.findings):
        return
    pairs = _pairs(context)
    findings = filter(None, (_judge(study, x, y, ALPHA / len(pairs)) for x, y in pairs))
    yield from sorted(findings, key=lambda finding: -finding.importance)[:1]


def _pairs(context: Context) -> list[tuple[Column, Column]]:
    study = context.study
    if study.target is None:
        measures = [column for column in study.features if column.is_measure]
        return list(permutations(measures[: SMALL_CURVE.most_columns], 2))
    if not study.target.is_measure or study.structure.family != "linear":
        return []
    first = [study.described[name] for name in context.fit.drivers[:1]]
    return [(column, study.target) for column in first if column.is_measure]


def _judge(study: Study, x: Column, y: Column, alpha: float) -> Finding | None:
    values = study.block([x, y])
    values = values[:, ~np.isnan(values).any(axis=0)]
    if min(len(np.unique(row)) for row in values) < SMALL_CURVE.fewest_values:
        return None
    xs, ys = ((row - row.mean()) / row.std() for row in values)
    line, parabola = (_polynomial(xs, ys, degree) for degree in (1, 2))
    gain = line.left - parabola.left
    df = len(xs) - 3
    is_clear = f_p(gain * df / max(parabola.left, np.finfo(float).eps), 1, df) < alpha
    predicts = parabola.left_out_of_sample <= SMALL_CURVE.most_left * line.left_out_of_sample
    if not (is_clear and predicts and gain >= SMALL_CURVE.least_gain):
        return None

    (effect,) = effects_on(study, y, [x], study.rows)
    return Finding(
        kind="nonlinear",
        columns=[x.name, y.name],
        text=f"{y.name} follows a curve in {x.name}: a straight line explains {percent(1 - line.left).text} "
        f"of it, and a parabola {percent(1 - parabola.left).text}.",
        action=curve_advice(study, x, y),
        value=1 - parabola.left,
        importance=NONLINEAR.importance(gain),
        picture=effect.picture(),
    )


def _polynomial(xs: Vector, ys: Vector, degree: int) -> _Fit:
    basis = np.linalg.qr(np.vander(xs, degree + 1))[0]
    residuals = ys - basis @ (ys @ basis)
    room = np.maximum(1 - (basis**2).sum(axis=1), np.finfo(float).eps)
    return _Fit(float(np.mean(residuals**2)), float(np.mean((residuals / room) ** 2)))


DETECTOR = Detector(
    kind="nonlinear",
    stage=Stage.AFTER_MODEL,
    find=find_small_curve,
    needs=("nonlinear", "trend"),
    tie_order=111,
    tag=INSIGHT,
)
