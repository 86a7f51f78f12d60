"""The findings, each with its picture."""

from collections.abc import Sequence

from covary.analysis.finding import FIRST_SCREEN, Finding
from covary.messages import Call, Cell, Option, worded
from covary.report.plots import picture_plot
from covary.report.privacy import Privacy
from covary.report.records import FindingCard, FindingList


def finding_list(privacy: Privacy, findings: Sequence[Finding]) -> FindingList:
    cards = [_card(privacy, finding) for finding in findings]
    return FindingList(shown=cards[:FIRST_SCREEN], folded=cards[FIRST_SCREEN:])


def code_in(sentence: str) -> list[str]:
    """The calls and keywords that a sentence names, as it writes them."""
    found = []

    def spell(part: Option | Call | Cell) -> str:
        if not isinstance(part, Cell):
            found.append(str(part))
        return str(part)

    worded(sentence, spell)
    return found


def _card(privacy: Privacy, finding: Finding) -> FindingCard:
    action = privacy.text(finding.action, finding.columns)
    return FindingCard(
        kind=finding.kind,
        tone=finding._tag.tone,
        text=privacy.text(finding.text, finding.columns),
        action=action,
        names=finding.columns,
        code=code_in(action),
        plot=picture_plot(privacy.picture(finding.picture, finding.columns)),
    )
