"""What every way of finding a leak shares."""

from typing import NamedTuple

from covary._data.column import Column
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK
from covary.report.picture import Picture


class Leak(NamedTuple):
    """One piece of evidence."""

    names: list[str]
    text: str
    value: float
    picture: Picture


def suspects(study: Study) -> list[Column]:
    """The features most tied to the target. A category that mostly names its rows fits anything."""
    columns = [column for column in study.features if not study.is_thin(column)]
    columns = [column for column in columns if column.name not in study.structure.protected]
    return sorted(columns, key=lambda column: -study.relevance(column))[: LEAK.most_suspects]
