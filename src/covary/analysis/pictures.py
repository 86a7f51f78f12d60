"""The pictures that several kinds of finding give as evidence."""

from collections.abc import Mapping

from covary._data.column import Column
from covary.analysis.study import Study
from covary.analysis.wording import value_text
from covary.report.picture import Picture

MOST_BARS = 6


def value_bars(title: str, values: Mapping[str, float]) -> Picture:
    return Picture("bars", title, list(values)[:MOST_BARS], list(values.values())[:MOST_BARS])


def share_bars(title: str, shares: Mapping[str, float], most: int = MOST_BARS) -> Picture:
    return Picture("bars", title, list(shares)[:most], list(shares.values())[:most], are_shares=True)


def histogram(study: Study, column: Column) -> Picture:
    """The rows in each bin of a number, or in the commonest levels of anything else."""
    profile = study.profile[column.name]
    title = f"rows by {column.name}"
    if profile.histogram is None:
        top = profile.top[:MOST_BARS]
        return Picture("bars", title, [str(level) for level, _ in top], [count for _, count in top])

    labels = [value_text(column, edge) for edge in profile.histogram.edges[:-1].tolist()]
    return Picture("columns", title, labels, profile.histogram.counts.tolist())
