"""`confounded`: a link that vanishes once a third column is held fixed."""

from collections.abc import Iterator

from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.searches.third_column.search import find_changed_links
from covary.analysis.searches.third_column.wording import by_third_column, third_column_finding
from covary.analysis.thresholds.target import CONFOUNDED


def find_confounded(context: Context) -> Iterator[Finding]:
    """One finding for each third column, led by the strongest link that it explains away."""
    findings = []
    for changes in by_third_column(context.shared(find_changed_links).vanished):
        changes.sort(key=lambda change: -abs(change.before))
        importance = CONFOUNDED.importance(abs(changes[0].before))
        finding = third_column_finding(
            context.study, changes, kind="confounded", given_z="hardly at all", importance=importance
        )
        findings.append(finding)
    yield from sorted(findings, key=lambda finding: -finding.importance)[: CONFOUNDED.most_findings]


DETECTOR = Detector(
    kind="confounded",
    stage=Stage.BEFORE_MODEL,
    find=find_confounded,
    needs=(Flag.LEAK,),
    tie_order=100,
    tag=WARNING,
)
