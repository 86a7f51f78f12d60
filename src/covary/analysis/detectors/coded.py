"""`coded`: whole numbers that behave as labels."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._data.kinds.identifiers import is_named_as_label, is_named_as_measure
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary._summaries.group_sums import GroupSums
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import histogram
from covary.analysis.searches.turning_points import turning_points
from covary.analysis.study import Study
from covary.analysis.thresholds.structure import CODED
from covary.analysis.wording import ALL_DIGITS, value_text
from covary.messages import Message, Option
from covary.report.picture import Picture

_SE_OF_ROOT_COUNT = 0.5
"""The root of a Poisson count has this standard error, whatever its mean."""


class _Zigzag(NamedTuple):
    partner: Column
    picture: Picture


def find_coded(context: Context) -> Iterator[Finding]:
    study = context.study
    coded: set[Column] = set()
    # The target goes first: if it holds labels, its means say nothing about the others.
    for column in sorted(study.columns, key=lambda column: column is not study.target):
        if not _may_be_codes(study, column):
            continue

        numbers = f"{study.distribution(column).distinct:,.0f} whole numbers"
        if zigzag := _find_zigzag(study, column, coded):
            coded.add(column)
            text = (
                f"{column.name} holds {numbers} that behave as labels: "
                f"{zigzag.partner.name} jumps up and down from one to the next."
            )
            importance = CODED.importance(relevance=study.relevance(column))
            yield _finding(study, column, text, importance, zigzag.picture)
        elif is_named_as_label(column.name):
            text = f"{column.name} is named like a code and repeats {numbers}, yet counts as a quantity."
            yield _finding(study, column, text, CODED.by_name_importance(), histogram(study, column))


def _finding(study: Study, column: Column, text: str, importance: float, picture: Picture) -> Finding:
    return Finding(
        kind="coded",
        columns=[column.name],
        text=text,
        action=Message(
            "If its numbers are labels, pass {remedy}, so that no order is read into them.",
            code="use_option",
            remedy=Option("kinds", {column.name: "nominal"}),
        ),
        value=study.distribution(column).distinct,
        importance=importance,
        picture=picture,
        _flags={Flag.LABELS: [column.name]},
    )


def _may_be_codes(study: Study, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous") or column.name in study.source.declared:
        return False
    distribution = study.distribution(column)
    repeats = distribution.n >= CODED.rows_per_code * distribution.distinct
    return distribution.whole and distribution.low >= 0 and repeats and not is_named_as_measure(column.name)


def _is_count(distribution: Distribution) -> bool:
    """Counts start at 0 or 1, go up in ones, and thin out after one peak."""
    roots = np.sqrt(distribution.counts)
    turns = turning_points(roots, np.full(len(roots), _SE_OF_ROOT_COUNT))
    starts_in_ones = distribution.low <= 1 and distribution.values[2] == distribution.low + 2
    return starts_in_ones and len(turns) <= 1 and roots[-1] < CODED.count_tail * roots.max()


def _partners(study: Study, column: Column, coded: Collection[Column]) -> list[Column]:
    """The numbers that are most closely tied to the column."""
    strengths = study.real_strengths[study.index(column)]
    closest = np.argsort(-strengths)[: CODED.most_tried]
    tied = [study.paired[index] for index in closest if strengths[index] >= CODED.least_strength]
    numbers = [other for other in tied if other.has_numbers and other not in coded]
    return [other for other in numbers if study.coverage(other) >= CODED.least_coverage][
        : CODED.most_partners
    ]


def _find_zigzag(study: Study, column: Column, coded: Collection[Column]) -> _Zigzag | None:
    """A closely tied column whose means zigzag along the values, if none follows them smoothly."""
    distribution = study.distribution(column)
    if not CODED.fewest_codes <= distribution.distinct <= CODED.most_codes or _is_count(distribution):
        return None
    partners = _partners(study, column, coded)
    if not partners:
        return None

    values = distribution.values
    centres = np.array([study.mean(partner) / partner.unit for partner in partners])
    sums = _sum_by_value(study, column, partners, centres)
    # Unevenly spaced values already look like codes, so one turn is enough.
    is_uneven = len(np.unique(np.diff(values))) > CODED.most_even_spacings
    fewest_turns = 1 if is_uneven else 2

    zigzags = []
    for index, (partner, eta) in enumerate(zip(partners, sums.eta(), strict=True)):
        filled = np.flatnonzero(sums.counts[:, index] >= CODED.fewest_rows)
        if len(filled) < CODED.fewest_codes or not eta >= CODED.least_eta:
            continue
        n = sums.counts[filled, index]
        means = sums.means()[filled, index]
        errors = np.sqrt(sums.squares[index] / n.sum() * (1 - eta**2) / n)
        roughness = _roughness(means, n)
        if roughness < CODED.least_roughness and eta > CODED.smooth_eta:
            return None
        if roughness >= CODED.least_roughness and len(turning_points(means, errors)) >= fewest_turns:
            labels = [value_text(column, value, ALL_DIGITS) for value in values[filled].tolist()]
            heights = ((means + centres[index]) * partner.unit).tolist()
            picture = Picture("columns", f"mean {partner.name} by {column.name}", labels, heights)
            zigzags.append(_Zigzag(partner, picture))
    return zigzags[0] if len(zigzags) >= CODED.least_zigzag_share * len(partners) else None


def _sum_by_value(study: Study, column: Column, partners: list[Column], centres: Vector) -> GroupSums:
    """The centred partners in the sample, grouped by each distinct value of the column."""
    values = study.distribution(column).values
    numbers = study.numbers(column)
    codes = np.where(np.isnan(numbers), -1, values.searchsorted(numbers).clip(max=len(values) - 1))
    centred = np.ascontiguousarray(study.block(partners).T - centres)
    return GroupSums.of(codes.astype(np.int32), len(values), centred)


def _roughness(means: Vector, n: Vector) -> float:
    """Half of von Neumann's ratio. It is near 1 if neighbours differ as much as any two means do."""
    variance = np.average((means - np.average(means, weights=n)) ** 2, weights=n)
    return np.average(np.diff(means) ** 2, weights=np.minimum(n[1:], n[:-1])) / (2 * variance)


DETECTOR = Detector(
    kind="coded", stage=Stage.BEFORE_MODEL, find=find_coded, gives=(Flag.LABELS,), tie_order=70
)
