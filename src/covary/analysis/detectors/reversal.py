"""`reversal`: a link that changes sign once a third column is held fixed (Simpson's paradox)."""

from collections.abc import Iterator

from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.searches.third_column.search import find_changed_links
from covary.analysis.searches.third_column.wording import by_third_column, third_column_finding
from covary.analysis.thresholds.target import REVERSAL


def find_reversals(context: Context) -> Iterator[Finding]:
    """One finding for each third column, led by the link that it reverses furthest."""
    findings = []
    for changes in by_third_column(context.shared(find_changed_links).reversed):
        changes.sort(key=lambda change: -abs(change.after))
        after = changes[0].after
        finding = third_column_finding(
            context.study,
            changes,
            kind="reversal",
            given_z="rises" if after > 0 else "falls",
            importance=REVERSAL.importance(abs(after)),
        )
        findings.append(finding)
    yield from sorted(findings, key=lambda finding: -finding.importance)[: REVERSAL.most_findings]


DETECTOR = Detector(
    kind="reversal",
    stage=Stage.BEFORE_MODEL,
    find=find_reversals,
    needs=(Flag.LEAK,),
    tie_order=90,
    tag=WARNING,
)
