"""One compact line for each column."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from covary._data.column import Column
from covary._display.blocks import number, percent
from covary._display.notation import level_text
from covary.analysis.finding import Finding, kind_in_words
from covary.analysis.study import Study
from covary.describe.column_profile import ColumnProfile
from covary.report.labels import told_apart
from covary.report.plots import Mark, Scale, histogram_path
from covary.report.privacy import FEWEST_FOR_QUARTILES, FEWEST_IN_GROUP, Privacy
from covary.report.records import ColumnRow, ColumnShape, Partner

_MOST_LISTED_WHOLE = 7
_MOST_LISTED_IN_ORDER = 12
_MOST_COMMONEST = 4
_LONGEST_LEVEL = 40
_MOST_PARTNERS = 3
_FIVE_NUMBERS = ("min", "q1", "median", "q3", "max")
_DIGITS = 4


def column_rows(
    study: Study, privacy: Privacy, findings: Sequence[Finding], mapped: Sequence[Column]
) -> list[ColumnRow]:
    """`mapped` are the heat map's columns, in its order."""
    about = _findings_by_column(study, findings)
    partners = _partners(study, {column.name: index for index, column in enumerate(mapped)})
    rows = []
    for name, profile in study.profile.profiles.items():
        column = study.described[name]
        tags = [kind_in_words(finding) for finding in about[name] if finding._tag.on_column]
        is_summarised = profile.histogram is not None and profile.n >= FEWEST_FOR_QUARTILES
        is_summarised &= not privacy.is_key(name)
        levels = [] if is_summarised or privacy.is_key(name) else _levels(study, column)
        rows.append(
            ColumnRow(
                name=name,
                label=study.source.labels.get(name, ""),
                kind=column.span or profile.kind,
                tags=list(dict.fromkeys(["target", *tags] if column is study.target else tags)),
                findings=list(dict.fromkeys(map(kind_in_words, about[name]))),
                missing=percent(profile.missing / (profile.n + profile.missing)).text
                if profile.missing
                else "",
                distinct=number(profile.distinct),
                facts=_facts(column, profile) if is_summarised else {},
                shape=_shape(profile) if is_summarised else None,
                levels=levels,
                remark="" if is_summarised else _remark(privacy, profile, len(levels)),
                partners=partners.get(name, []),
            )
        )
    return rows


def _findings_by_column(study: Study, findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Nearly every finding involves the target, so it gets only those whose subject it is."""
    about = defaultdict(list)
    for finding in findings:
        for position, name in enumerate(finding.columns):
            if position == 0 or study.described.get(name) is not study.target:
                about[name].append(finding)
    return about


def _partners(study: Study, on_map: Mapping[str, int]) -> dict[str, list[Partner]]:
    """Each column's strongest links that beat chance."""
    strengths = np.nan_to_num(study.real_strengths)
    np.fill_diagonal(strengths, 0)
    names = study.associations.columns
    best = np.argsort(-strengths, axis=1, kind="stable")[:, :_MOST_PARTNERS].tolist()

    def partner(row: int, other: int) -> Partner:
        indices = [on_map.get(names[row]), on_map.get(names[other])]
        pair = "" if None in indices else "-".join(map(str, indices))
        return Partner(names[other], f"{strengths[row, other]:.2f}", pair)

    return {
        name: [partner(row, other) for other in best[row] if strengths[row, other] > 0]
        for row, name in enumerate(names)
    }


def _facts(column: Column, profile: ColumnProfile) -> dict[str, str]:
    values = {name: profile._numeric(name) for name in (*_FIVE_NUMBERS, "mean")}
    values = {name: value for name, value in values.items() if not math.isnan(value)}
    spread = profile.iqr or profile.sd
    notation = column.notation
    facts = dict(zip(values, notation.texts(values.values(), spread=spread, digits=_DIGITS), strict=True))
    if not math.isnan(profile.sd):
        (facts["sd"],) = notation.differences([profile.sd])
    if column.zone:
        facts["zone"] = column.zone
    return facts


def _shape(profile: ColumnProfile) -> ColumnShape:
    assert profile.histogram is not None
    edges = profile.histogram.edges.tolist()
    scale = Scale.around(edges)
    least, q1, median, q3, greatest = map(profile._numeric, _FIVE_NUMBERS)
    low_whisker, high_whisker = profile.whiskers
    marks = (least, low_whisker, q1, median, q3, high_whisker, greatest)

    # A whole number's bar runs from it to the next, so its mark belongs halfway.
    shift = 0.5 if profile.kind == "discrete" else 0.0
    box = [scale.position(value + shift) for value in marks] if all(map(math.isfinite, marks)) else []
    return ColumnShape(histogram_path(edges, profile.histogram.counts.tolist(), scale), box)


def _levels(study: Study, column: Column) -> list[Mark]:
    """A few levels in their own order, or the commonest of many."""
    profile = study.profile[column.name]
    counts = {level: count for level, count in profile.top if count >= FEWEST_IN_GROUP}
    most = _MOST_LISTED_IN_ORDER if column.kind == "ordinal" else _MOST_LISTED_WHOLE
    if 0 < len(column.levels) <= most:
        levels = [level for level in column.levels if level in counts]
    else:
        levels = list(counts)[:_MOST_COMMONEST]

    labels = told_apart(list(map(level_text, levels)), _LONGEST_LEVEL)
    shares = [counts[level] / profile.n for level in levels]
    return [
        Mark(label, percent(share).text, 100 * share) for label, share in zip(labels, shares, strict=True)
    ]


def _remark(privacy: Privacy, profile: ColumnProfile, n_listed: int) -> str:
    if not profile.distinct:
        return "No values."
    if privacy.is_key(profile.name):
        return "Its values are not in this report."
    if not n_listed:
        return f"No value occurs in {FEWEST_IN_GROUP} rows, so none is named."
    return f"and {profile.distinct - n_listed:,} more" if profile.distinct > n_listed else ""
