"""One compact line for each column."""

import math
from collections.abc import Sequence

from covary._display.blocks import cell_text, clipped, minus, number, percent
from covary.analysis.finding import Finding, kind_in_words
from covary.analysis.study import Study
from covary.analysis.wording import ALL_DIGITS
from covary.describe.column_profile import ColumnProfile
from covary.report.plots import Mark, Scale, histogram_path
from covary.report.privacy import FEWEST_FOR_QUARTILES, FEWEST_IN_GROUP, PRIVATE_KINDS
from covary.report.records import ColumnRow, ColumnShape

_MOST_LEVELS = 3
_LONGEST_LEVEL = 60
_FIVE_NUMBERS = ("min", "q1", "median", "q3", "max")
_LEAST_DAYS_WITHOUT_TIMES = 2


def column_rows(study: Study, findings: Sequence[Finding]) -> list[ColumnRow]:
    tags: dict[str, list[str]] = {study.target.name: ["target"]} if study.target else {}
    for finding in findings:
        if finding.columns and finding._tag.on_column:
            tags.setdefault(finding.columns[0], []).append(kind_in_words(finding))
    return [
        _row(profile, list(dict.fromkeys(tags.get(name, []))), study.source.labels.get(name, ""))
        for name, profile in study.profile.profiles.items()
    ]


def _row(profile: ColumnProfile, tags: list[str], label: str) -> ColumnRow:
    shape = None
    facts: dict[str, str] = {}
    levels: list[Mark] = []
    remark = ""
    if profile.kind in PRIVATE_KINDS:
        remark = "Its values are not in this report."
    elif profile.histogram is not None and profile.n >= FEWEST_FOR_QUARTILES:
        shape = _shape(profile, profile.histogram.edges.tolist(), profile.histogram.counts.tolist())
        facts = _facts(profile)
    else:
        levels = _commonest_levels(profile)
        if not levels:
            remark = "Too few rows to summarise." if profile.distinct else "No values."

    rows = profile.n + profile.missing
    return ColumnRow(
        name=profile.name,
        label=label,
        kind=profile.kind,
        tags=tags,
        missing=percent(profile.missing / rows).text if profile.missing else "",
        distinct=number(profile.distinct),
        facts=facts,
        shape=shape,
        levels=levels,
        remark=remark,
    )


def _facts(profile: ColumnProfile) -> dict[str, str]:
    """Dates go without their times, unless those are all that differ."""
    values = {name: getattr(profile, name) for name in (*_FIVE_NUMBERS, "mean", "sd")}
    facts = {name: minus(cell_text(value)) for name, value in values.items() if not _is_nan(value)}
    if profile.kind != "datetime" or "sd" not in facts:
        return facts

    if profile.range >= _LEAST_DAYS_WITHOUT_TIMES:
        facts = {name: text.split()[0] for name, text in facts.items()}
    return facts | {"sd": f"{facts['sd']} days"}


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _shape(profile: ColumnProfile, edges: list[float], counts: list[float]) -> ColumnShape:
    scale = Scale.around(edges)
    least, q1, median, q3, greatest = map(profile._numeric, _FIVE_NUMBERS)
    low_whisker, high_whisker = profile.whiskers
    marks = (least, low_whisker, q1, median, q3, high_whisker, greatest)

    # A whole number's bar runs from it to the next, so its mark belongs halfway.
    shift = 0.5 if profile.kind == "discrete" else 0.0
    box = [scale.position(value + shift) for value in marks] if all(map(math.isfinite, marks)) else []
    return ColumnShape(histogram_path(edges, counts, scale), box)


def _commonest_levels(profile: ColumnProfile) -> list[Mark]:
    return [
        Mark(
            label=clipped(cell_text(level, ALL_DIGITS), _LONGEST_LEVEL),
            text=percent(count / profile.n).text,
            position=100 * count / profile.n,
        )
        for level, count in profile.top[:_MOST_LEVELS]
        if count >= FEWEST_IN_GROUP
    ]
