"""`coded`: whole numbers that behave as labels."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary._data.kinds.identifiers import is_named_as_label, is_named_as_measure
from covary._summaries.distribution import Distribution
from covary._summaries.group_sums import GroupSums
from covary.analysis.detectors.shapes import turning_points
from covary.analysis.finding import Finding, Picture
from covary.analysis.study import Study, value_text

_MOST_CODES = 60
_PARTNERS = 3


def coded_findings(study: Study) -> Iterator[Finding]:
    coded: set[Column] = set()
    # The target goes first: if it holds labels, its means say nothing about the others.
    for column in sorted(study.columns, key=lambda column: column is not study.target):
        seen = study.seen[column.name]
        is_whole = (
            column.kind in ("discrete", "continuous")
            and seen.whole
            and column.name not in study.source.declared
        )
        if not is_whole or seen.low < 0 or seen.n < 10 * seen.distinct or is_named_as_measure(column.name):
            continue
        action = (
            f"If its numbers are labels, pass kinds={{{column.name!r}: 'nominal'}}, "
            "so that no order is read into them."
        )
        jumps = (
            _jumps(study, column, coded)
            if 4 <= seen.distinct <= _MOST_CODES and not _is_count(seen)
            else None
        )
        if jumps:
            partner, picture = jumps
            coded.add(column)
            text = (
                f"{column.name} holds {seen.distinct:,.0f} whole numbers that behave as labels: "
                f"{partner.name} jumps up and down from one to the next."
            )
            yield Finding(
                "coded",
                [column.name],
                text,
                action,
                seen.distinct,
                0.5 + 0.2 * study.with_target(column),
                picture,
            )
        elif is_named_as_label(column.name):
            text = (
                f"{column.name} is named like a code and repeats {seen.distinct:,.0f} whole numbers, "
                "yet counts as a quantity."
            )
            yield Finding("coded", [column.name], text, action, seen.distinct, 0.45, study.histogram(column))


def _is_count(seen: Distribution) -> bool:
    """Counts start near 0 and thin out steadily."""
    counts = np.sqrt(seen.counts)
    turns = turning_points(counts, np.full(len(counts), 0.5))
    return (
        seen.low <= 1 and seen.values[2] == seen.low + 2 and len(turns) < 2 and counts[-1] < counts.max() / 4
    )


def _jumps(study: Study, column: Column, coded: set[Column]) -> tuple[Column, Picture] | None:
    """A closely tied column whose means zigzag along its values, if none follows them smoothly."""
    values = study.seen[column.name].values
    strengths = study.real_strengths[study.places([column])[0]]
    others = (study.paired[k] for k in np.argsort(-strengths)[:20] if strengths[k] >= 0.2)
    partners = [
        other for other in others if other.has_numbers and other not in coded and study.coverage(other) >= 0.5
    ][:_PARTNERS]
    if not partners:
        return None
    own, block = study.numbers(column), study.block(partners)
    codes = np.where(np.isnan(own), -1, values.searchsorted(own).clip(max=len(values) - 1)).astype(np.int32)
    centres = np.array([study.seen[partner.name].moments.mean / partner.unit for partner in partners])
    sums = GroupSums.of(codes, len(values), np.ascontiguousarray(block.T - centres))
    is_uneven = len(np.unique(np.diff(values))) > 2
    zigzags = []
    for place, (partner, eta) in enumerate(zip(partners, sums.eta(), strict=True)):
        filled = np.flatnonzero(sums.counts[:, place] >= 8)
        if len(filled) < 4 or not eta >= 0.2:
            continue
        n, means = sums.counts[filled, place], sums.means()[filled, place]
        errors = np.sqrt(sums.squares[place] / n.sum() * (1 - eta**2) / n)
        # Neighbouring labels differ as much as any two do, which gives a roughness near 1.
        between = np.average((means - np.average(means, weights=n)) ** 2, weights=n)
        roughness = np.average(np.diff(means) ** 2, weights=np.minimum(n[1:], n[:-1])) / (2 * between)
        if roughness < 0.35 and eta > 0.7:
            return None
        if roughness >= 0.35 and len(turning_points(means, errors)) >= 2 - is_uneven:
            labels = [value_text(column, value, 15) for value in values[filled].tolist()]
            shown = ((means + centres[place]) * partner.unit).tolist()
            zigzags.append(
                (partner, Picture("columns", f"mean {partner.name} by {column.name}", labels, shown))
            )
    return zigzags[0] if 2 * len(zigzags) >= len(partners) else None
