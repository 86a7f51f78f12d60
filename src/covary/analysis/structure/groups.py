"""Rows that come in groups or form a panel, and whether the model should hold those groups fixed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary._numeric.inference import correlation_p
from covary.analysis.structure import names
from covary.analysis.structure.dependence import OneWay, correlation, is_constant_within, size_met_by_a_row
from covary.analysis.structure.groupings import Grouping
from covary.analysis.structure.keys import is_calendar_time
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Groups, Structure, Timeline
from covary.analysis.thresholds.structure import GROUPS
from covary.analysis.thresholds.study import ALPHA
from covary.analysis.wording import decimals, joined
from covary.errors import CovaryError
from covary.messages import Message, Option, concatenated
from covary.report.picture import Picture


def find_groups(preview: Preview, structure: Structure) -> Structure:
    stated = preview.stated
    if stated.cluster:
        return _with_groups(preview, structure, _stated_grouping(preview, stated.cluster), [])
    if structure.counts or structure.survey or (structure.time and not stated.time):
        return structure

    declared = preview.source.declared
    columns = [column for column in preview.free(structure) if column.name not in declared or column.labelled]
    real = [grouping for column in columns if (grouping := Grouping(preview, column)).is_real()]
    if not real:
        return structure
    chosen = max(real, key=_preference)
    return _with_groups(preview, structure, chosen, [other for other in real if other is not chosen])


def _stated_grouping(preview: Preview, name: str) -> Grouping:
    column = preview.source.category(name)
    if len(column.levels) < 2:
        raise CovaryError(
            "Column {column!r} has only one group, so it cannot be {option}. Name another, or none.",
            code="one_cluster",
            column=name,
            option=Option("cluster", bare=True),
        )
    return Grouping(preview, column)


def _preference(grouping: Grouping) -> tuple[bool | float, ...]:
    """A panel's units, or else the grouping that costs most. Of two names for it, the plainer."""
    return (
        grouping.period is not None,
        grouping.count >= GROUPS.fewest,
        round(grouping.design_effect, 6),
        names.is_unit(grouping.column.name),
        grouping.column.storage == "text",
    )


def _with_groups(
    preview: Preview, structure: Structure, grouping: Grouping, others: list[Grouping]
) -> Structure:
    name = grouping.column.name
    icc = _icc(preview, grouping)
    rows = float(grouping.sizes.sum())
    groups = Groups(
        name=name,
        count=grouping.count,
        icc=icc,
        effective_rows=rows / (1 + (size_met_by_a_row(grouping.sizes) - 1) * icc),
        is_absorbed=_should_absorb(preview, structure, grouping),
    )
    period = preview.stated.time or (grouping.period.name if grouping.period else None)
    structure = replace(
        structure,
        groups=groups,
        time=Timeline(name=period) if period else None,
        decisions=tuple(told for told in structure.decisions if told.kind != "trend"),  # It is no one series.
    )

    # A coarser grouping can still be a category. A finer one, or another name for this one, cannot.
    finer = [other.column.name for other in others if other.count >= grouping.count]
    coarser = [
        other.column.name for other in others if other.count < grouping.count and not other.column.labelled
    ]
    structure = structure.setting_aside([name], "the groups").setting_aside(finer, "another grouping")
    structure = replace(structure, codes=(*structure.codes, *coarser))

    other_names = [other.column.name for other in others if other.are_rows_alike]
    return structure.telling(
        Decision(
            kind="clustered",
            columns=[name, *filter(None, [period]), *other_names],
            text=_text(preview, grouping, groups, period, other_names),
            action=_action(preview, groups),
            value=icc,
            importance=GROUPS.importance(1 - groups.effective_rows / rows),
            picture=Picture("bars", "rows", ["in the table", "worth"], [rows, groups.effective_rows]),
        )
    )


def _icc(preview: Preview, grouping: Grouping) -> float:
    """Of the target itself, where the verdict went by its ranks."""
    if preview.target is None or not preview.target.has_numbers:
        return grouping.icc
    return OneWay.of(grouping.codes, preview.numbers(preview.target)).icc


def _should_absorb(preview: Preview, structure: Structure, grouping: Grouping) -> bool:
    """Absorbing compares each group with itself, which nothing constant within groups survives."""
    target = preview.target
    if target is None or not target.has_numbers or target.kind == "ordinal" or structure.event:
        return False
    if preview.stated.family not in ("auto", "linear", "logistic", "poisson"):
        return False
    if target.kind == "binary" and np.median(grouping.sizes) < GROUPS.least_size_for_classes:
        return False
    if is_constant_within(grouping.codes, preview.numbers(target)):
        return False

    is_category = grouping.column.storage == "text" and grouping.count <= GROUPS.most_as_category
    if not (grouping.period or preview.stated.time or is_category):
        return False
    attributes = [column for column in grouping.attributes if column.name not in structure.not_features]
    if any(column.name in structure.protected for column in attributes):
        return False

    # In a trial the treatment is the question even if it does nothing. Among countries, a region is not.
    period = grouping.period
    if period and is_calendar_time(period, preview.distribution(period)):
        return not any(_explains_groups(preview, grouping, column) for column in attributes)
    return not attributes


def _explains_groups(preview: Preview, grouping: Grouping, attribute: Column) -> bool:
    """Whether the groups' means follow a number or a flag, with each group counting once."""
    if not attribute.has_numbers or names.is_category(attribute.name) or preview.target is None:
        return False
    target = preview.ranks(preview.target)
    values = preview.ranks(attribute)
    codes = np.where(np.isnan(target + values), -1, grouping.codes)
    means = OneWay.of(codes, target).means
    return bool(correlation_p(correlation(means, OneWay.of(codes, values).means), len(means) - 2) < ALPHA)


def _text(
    preview: Preview, grouping: Grouping, groups: Groups, period: str | None, others: list[str]
) -> Message:
    rows = grouping.sizes.sum()
    if period:
        layout = Message(
            "The rows are a panel: {count:,} values of {name}, each seen about {size:,.0f} times "
            "over {period}.",
            code="panel",
            count=groups.count,
            name=groups.name,
            size=rows / groups.count,
            period=period,
        )
    else:
        layout = Message(
            "The rows come in {count:,} groups of {name}.",
            code="groups",
            count=groups.count,
            name=groups.name,
        )
    likeness = Message(
        "With an intraclass correlation of {icc} in {outcome}, the {rows:,.0f} rows are worth about "
        "{effective:,.0f} independent ones.",
        code="design_effect",
        outcome=preview.target.name if preview.target else "a measurement",
        icc=decimals(groups.icc),
        rows=rows,
        effective=groups.effective_rows,
    )
    also = Message("They are also grouped by {others}.", code="other_groups", others=joined(others))
    return concatenated([layout, likeness, also if others else ""])


def _action(preview: Preview, groups: Groups) -> Message:
    if preview.target is None:
        done = Message("The tests allow for it.", code="groups_used")
    elif groups.is_absorbed:
        done = Message(
            "The model compares rows within each group, and all tests allow for the groups.",
            code="groups_used",
        )
    else:
        done = Message("Tests, errors and folds keep each group together.", code="groups_used")
    if preview.stated.cluster:
        return done
    return Message(
        "{done} Name other groups with {cluster}, or pass {keep} for an ordinary column.",
        code="groups_used",
        done=done,
        cluster=Option("cluster"),
        keep=Option("keep", [groups.name]),
    )
