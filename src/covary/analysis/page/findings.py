"""The findings, each with its picture."""

from collections.abc import Sequence

from covary.analysis.finding import FIRST_SCREEN, Finding
from covary.report.plots import picture_plot
from covary.report.records import FindingCard, FindingList


def finding_list(findings: Sequence[Finding]) -> FindingList:
    cards = [
        FindingCard(
            kind=finding.kind,
            tone=finding._tag.tone,
            text=finding.text,
            action=finding.action,
            names=finding.columns,
            plot=picture_plot(finding.picture),
        )
        for finding in findings
    ]
    return FindingList(shown=cards[:FIRST_SCREEN], folded=cards[FIRST_SCREEN:])
