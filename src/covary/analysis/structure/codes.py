"""Whole numbers that are labels, and so have no order and no slope."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._data.kinds.identifiers import is_named_as_label, is_named_as_measure
from covary._summaries.distribution import Distribution
from covary.analysis.structure import names
from covary.analysis.structure.dependence import OneWay, is_bell_shaped
from covary.analysis.structure.groupings import Grouping
from covary.analysis.structure.keys import is_calendar_time, is_numbered_in_blocks
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.structure.zigzags import are_in_order, thins_out, tied_anovas, zigzagging
from covary.analysis.thresholds.structure import CODED
from covary.analysis.wording import ALL_DIGITS, agreeing, joined, value_text
from covary.messages import Message, Option, concatenated
from covary.report.picture import Picture


class _Coded(NamedTuple):
    column: Column
    partner: Column | None
    """The column whose means zigzag along it. None where its name or its numbering is the evidence."""


def find_codes(preview: Preview, structure: Structure) -> Structure:
    free = [column for column in preview.varying if column.name in preview.stated.focus]
    free += [column for column in preview.free(structure) if column.name not in structure.codes]
    candidates = [column for column in free if _may_be_codes(preview, column)]
    if structure.groups:  # Whatever describes whole groups jumps about with them.
        attributes = Grouping(preview, preview.source.category(structure.groups.name)).attributes
        candidates = [
            column for column in candidates if column not in attributes or names.is_category(column.name)
        ]
    numbers = [
        column for column in preview.varying if column.has_numbers and not names.is_category(column.name)
    ]
    partners = [preview.target] if preview.target else []
    partners += [column for column in numbers if column.name not in structure.not_features][
        : CODED.most_tried
    ]

    coded = [evidence for column in candidates if (evidence := _evidence(preview, column, partners))]
    target = preview.target
    if target and _may_be_codes(preview, target) and (evidence := _evidence(preview, target, partners)):
        structure = structure.telling(_target_decision(preview, evidence))
    if not coded:
        return structure

    coded.sort(key=lambda each: -_relevance(preview, each.column))
    structure = replace(structure, codes=(*structure.codes, *(each.column.name for each in coded)))
    return structure.telling(_decision(preview, coded))


def _may_be_codes(preview: Preview, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous") or column.name in preview.source.declared:
        return False
    distribution = preview.distribution(column)
    if not distribution.whole or distribution.low < 0 or is_calendar_time(column, distribution):
        return False
    rows_per_code = CODED.rows_per_named_code if names.is_category(column.name) else CODED.rows_per_code
    return distribution.n >= rows_per_code * distribution.distinct and not is_named_as_measure(column.name)


def _evidence(preview: Preview, column: Column, partners: list[Column]) -> _Coded | None:
    distribution = preview.distribution(column)
    if is_named_as_label(column.name) or is_numbered_in_blocks(column, distribution):
        return _Coded(column, None)
    if thins_out(distribution) or is_bell_shaped(distribution.counts):
        return None
    is_named = names.is_unit(column.name) or (names.is_category(column.name) and _is_short_list(distribution))
    may_count = distribution.low == 0 and names.is_unit(column.name)
    if is_named and distribution.distinct < CODED.fewest_for_peak and not may_count:
        return _Coded(column, None)
    most = CODED.most_codes if _is_short_list(distribution) else CODED.most_scattered
    if (
        (distribution.distinct > most and not is_named)
        or names.is_amount(column.name)
        or names.is_time(column.name)
    ):
        return None

    anovas = tied_anovas(preview, column, partners)
    if are_in_order(anovas):
        return None
    partner = zigzagging(preview, distribution, anovas)
    return _Coded(column, partner) if partner or (is_named and not may_count) else None


def _is_short_list(distribution: Distribution) -> bool:
    """Numbered from 0 or 1, with few skipped."""
    return distribution.low <= 1 and distribution.high <= min(2 * distribution.distinct, CODED.most_codes)


def _relevance(preview: Preview, column: Column) -> float:
    if preview.target is None:
        return 0.0
    return float(np.sqrt(OneWay.of(preview.codes(column), preview.ranks(preview.target)).icc))


def _seen(preview: Preview, coded: _Coded) -> Message:
    count = preview.distribution(coded.column).distinct
    if coded.partner is None:
        return Message(
            "{column} is {like} like a label, and repeats {count:,.0f} whole numbers.",
            code="coded_by_name",
            like="named" if names.is_category(coded.column.name) else "numbered",
            column=coded.column.name,
            count=count,
        )
    return Message(
        "{column} holds {count:,.0f} whole numbers that behave as labels: {partner} jumps up and down "
        "from one to the next.",
        code="coded_by_values",
        column=coded.column.name,
        count=count,
        partner=coded.partner.name,
    )


def _picture(preview: Preview, coded: _Coded) -> Picture:
    column, partner = coded
    codes = preview.codes(column)
    values = OneWay.of(codes, preview.numbers(column))
    label_of = {
        code: value_text(column, round(value), ALL_DIGITS)
        for code, value in zip(values.codes.tolist(), values.means.tolist(), strict=True)
    }
    has_means = partner is not None and partner.has_numbers
    anova = OneWay.of(codes, preview.numbers(partner) * partner.unit) if partner and has_means else values
    shown = np.flatnonzero(anova.sizes >= min(CODED.fewest_rows, anova.sizes.max()))[: CODED.most_codes]
    labels = [label_of[code] for code in anova.codes[shown].tolist()]
    if partner and has_means:
        return Picture(
            "columns", f"mean {partner.name} by {column.name}", labels, anova.means[shown].tolist()
        )
    return Picture("columns", f"rows by {column.name}", labels, anova.sizes[shown].tolist())


def _decision(preview: Preview, coded: list[_Coded]) -> Decision:
    first, *rest = columns = [each.column.name for each in coded]
    also = Message(
        "{columns} {are} codes too.",
        code="coded_too",
        columns=joined(rest),
        are=agreeing(rest, "holds", "hold"),
    )
    return Decision(
        kind="coded",
        columns=columns,
        text=concatenated([_seen(preview, coded[0]), also if rest else ""]),
        action=Message(
            "{they} read as {categories}, with no order. For a quantity, pass {remedy}.",
            code="coded_read",
            they=agreeing(columns, "It was", "They were"),
            categories=agreeing(columns, "a category", "categories"),
            remedy=Option("kinds", {first: "numeric"}),
        ),
        value=preview.distribution(coded[0].column).distinct,
        importance=CODED.importance(relevance=_relevance(preview, coded[0].column)),
        picture=_picture(preview, coded[0]),
    )


def _target_decision(preview: Preview, coded: _Coded) -> Decision:
    """Classes would change the whole question, so that is left to the user."""
    name = coded.column.name
    return Decision(
        kind="coded",
        columns=[name],
        text=_seen(preview, coded),
        action=Message(
            "It was explained as a quantity. If its numbers are classes, pass {remedy}.",
            code="coded_left",
            remedy=Option("kinds", {name: "nominal"}),
        ),
        value=preview.distribution(coded.column).distinct,
        importance=CODED.importance(has_target=True),
        picture=_picture(preview, coded),
        left_as_is=[name],
    )
