"""Several columns that give the target by an exact linear equation."""

from collections.abc import Iterator

from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import leak_detector, leak_finding
from covary.analysis.finding import Finding
from covary.analysis.searches.equations import find_equations
from covary.analysis.thresholds.target import LEAK_BY_SUM
from covary.analysis.wording import joined


def find_leaks_by_sum(context: Context) -> Iterator[Finding]:
    target = context.study.target
    if target is None:
        return
    for equation in context.shared(find_equations):
        if target not in equation.columns or equation.is_copy:
            continue
        parts = [column.name for column in equation.columns if column is not target]
        yield leak_finding(
            parts,
            target,
            text=f"{joined(parts, most=6)} together determine {target.name}: {equation.text()}.",
            value=1,
            importance=LEAK_BY_SUM.importance(),
            picture=equation.picture(context.study),
        )


DETECTOR = leak_detector(find_leaks_by_sum, tie_order=11)
