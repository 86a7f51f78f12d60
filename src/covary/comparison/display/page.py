"""The offline page. It names and summarises no group or level that the report's privacy rule withholds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from covary._data.column import Column
from covary._display.notation import level_text
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.comparison.balance import Balance
from covary.comparison.display import exhibits
from covary.comparison.display.answer import Answer
from covary.comparison.display.charts import axis_title, waterfall_steps
from covary.comparison.display.sentences import paragraphs
from covary.comparison.records import Difference
from covary.export.exhibit import lines_of
from covary.report.plots import Scale
from covary.report.privacy import BLANK, FEWEST_IN_GROUP, Privacy
from covary.report.rendering import render

_MOST_WATERFALLS = 12


@dataclass(frozen=True)
class _Span:
    """An interval or a bar. Positions run from 0 to 100."""

    label: str
    kind: str
    start: float
    end: float
    text: str
    centre: float | None = None
    """Where an interval's dot is."""


@dataclass(frozen=True)
class _Plot:
    title: str
    zero: float
    ticks: list[str]
    spans: list[_Span]


def comparison_page(
    answer: Answer, balance: Balance, notes: Sequence[str], level_sizes: Mapping[Column, Vector]
) -> str:
    return render(
        "comparison.html", rows=round(answer.n), **comparison_content(answer, balance, notes, level_sizes)
    )


def comparison_content(
    answer: Answer, balance: Balance, notes: Sequence[str], level_sizes: Mapping[Column, Vector]
) -> dict[str, object]:
    """What the templates take. `level_sizes` has the rows behind each level of every category."""
    privacy = _privacy(level_sizes)
    shown = _shown_answer(answer, privacy)
    balance = balance._without(privacy.hides)
    has_figures = bool(shown.differences)
    return {
        "answer": shown,
        "n_withheld": answer.n_compared - len(shown.differences),
        "names": [answer.target, answer.by, *answer.held, *answer.candidates],
        "paragraphs": paragraphs(shown),
        "notes": [privacy.text(note) for note in notes],
        "intervals": _intervals(shown),
        "waterfalls": _waterfalls(shown),
        "differences": exhibits.differences_table(shown) if has_figures else None,
        "parts": exhibits.parts_table(shown) if has_figures and shown.held else None,
        "means": exhibits.means_table(shown) if has_figures and shown.held and shown.means else None,
        "balance": balance._exhibit()
        if has_figures and balance.rows and min(balance.n.values()) >= FEWEST_IN_GROUP
        else None,
    }


def _privacy(level_sizes: Mapping[Column, Vector]) -> Privacy:
    columns = {column.name: replace(column, labelled=True) for column in level_sizes}
    distributions = {
        column.name: Distribution.of_levels(column, column.levels, sizes.tolist(), missing=0)
        for column, sizes in zip(columns.values(), level_sizes.values(), strict=True)
    }
    return Privacy(columns, distributions)


def _shown_answer(answer: Answer, privacy: Privacy) -> Answer:
    """Any difference would give away the mean of a reference that is withheld."""
    if answer.is_share and privacy.hides(answer.target, answer.positive):
        answer = replace(answer, positive=BLANK)
    if answer.is_slope:
        return answer if answer.n >= FEWEST_IN_GROUP else replace(answer, differences={})
    if privacy.hides(answer.by, answer.reference):
        return replace(answer, differences={}, means={}, reference=BLANK)

    means = {level: mean for level, mean in answer.means.items() if not privacy.hides(answer.by, level)}
    differences = {level: each for level, each in answer.differences.items() if level in means}
    return replace(answer, differences=differences, means=means)


def _intervals(answer: Answer) -> _Plot:
    kinds = ["crude", "adjusted"] if answer.held else ["crude"]
    figures = [
        (each.level, kind, getattr(each, kind)) for each in answer.differences.values() for kind in kinds
    ]
    ends = [value for *_, each in figures for value in (each.estimate, each.ci_low, each.ci_high)]
    scale = Scale.around([0.0, *ends]).rounded()

    spans = []
    for level, kind, each in figures:
        low, high = (each.ci_low, each.ci_high) if each.se > 0 else (each.estimate, each.estimate)
        span = _Span(
            label=level_text(level) if kind == "crude" else "",
            kind=kind,
            start=scale.position(low),
            end=scale.position(high),
            text=lines_of(answer.difference(each.estimate))[0],
            centre=scale.position(each.estimate),
        )
        if math.isfinite(each.estimate):
            spans.append(span)
    return _plot(answer, axis_title(answer) + answer.in_points, scale, spans)


def _waterfalls(answer: Answer) -> list[_Plot]:
    """On one scale."""
    adjusted = [
        each for each in answer.most_prominent(_MOST_WATERFALLS) if math.isfinite(each.adjusted.estimate)
    ]
    scale = Scale.around([0.0, *(step.end for each in adjusted for step in waterfall_steps(each))]).rounded()

    def bars(difference: Difference) -> list[_Span]:
        spans = []
        for step in waterfall_steps(difference):
            start, end = sorted(map(scale.position, (step.start, step.end)))
            change = step.end - step.start
            sign = "+" if step.kind == "part" and change > 0 else ""
            spans.append(
                _Span(step.label, step.kind, start, end, sign + lines_of(answer.difference(change))[0])
            )
        return spans

    return [_plot(answer, level_text(each.level), scale, bars(each)) for each in adjusted if answer.held]


def _plot(answer: Answer, title: str, scale: Scale, spans: list[_Span]) -> _Plot:
    def tick(value: float) -> str:
        return f"{answer.scale * value:,.6g}".replace("-", "−")

    return _Plot(title, scale.position(0.0), scale.ticks(tick), spans)
