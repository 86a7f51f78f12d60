"""Columns that are missing for one class of the target, and present for the other."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak
from covary.analysis.searches.missing_patterns import find_missing_patterns
from covary.analysis.thresholds.table import MISSINGNESS


def find_leaks_by_missing_values(context: Context) -> Iterator[Leak]:
    study = context.study
    patterns = [pattern for pattern in context.shared(find_missing_patterns) if pattern.reveals(study.target)]
    for pattern in patterns[: MISSINGNESS.most_findings]:
        by_target = pattern.splits[0]
        yield Leak(
            names_of(pattern.columns),
            text=f"{pattern.contrast(study)}, so its missing values alone give the target away.",
            value=by_target.phi**2,
            picture=pattern.picture(study),
        )
