"""The findings, each with its picture."""

from collections.abc import Sequence

from covary.analysis.finding import FIRST_SCREEN, Finding
from covary.report.plots import picture_plot
from covary.report.privacy import Privacy
from covary.report.records import FindingCard, FindingList


def finding_list(privacy: Privacy, findings: Sequence[Finding]) -> FindingList:
    cards = [
        FindingCard(
            kind=finding.kind,
            tone=finding._tag.tone,
            text=privacy.text(finding.text, finding.columns),
            action=privacy.text(finding.action, finding.columns),
            names=finding.columns,
            plot=picture_plot(privacy.picture(finding.picture, finding.columns)),
        )
        for finding in findings
    ]
    return FindingList(shown=cards[:FIRST_SCREEN], folded=cards[FIRST_SCREEN:])
