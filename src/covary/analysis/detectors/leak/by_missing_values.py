"""Columns that are missing for one class of the target, and present for the other."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import leak_detector, leak_finding
from covary.analysis.finding import Finding
from covary.analysis.searches.missing_patterns import find_missing_patterns
from covary.analysis.thresholds.table import MISSINGNESS
from covary.analysis.thresholds.target import LEAK_BY_MISSING_VALUES


def find_leaks_by_missing_values(context: Context) -> Iterator[Finding]:
    study = context.study
    patterns = [pattern for pattern in context.shared(find_missing_patterns) if pattern.reveals(study.target)]
    for pattern in patterns[: MISSINGNESS.most_findings]:
        by_target = pattern.splits[0]
        yield leak_finding(
            names_of(pattern.columns),
            by_target.column,
            text=f"{pattern.contrast(study)}, so its missing values alone give the target away.",
            value=by_target.phi**2,
            importance=LEAK_BY_MISSING_VALUES.importance(),
            picture=pattern.picture(study),
        )


DETECTOR = leak_detector(find_leaks_by_missing_values, tie_order=13)
