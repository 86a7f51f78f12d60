"""The findings, each with its picture."""

import re
from collections.abc import Sequence

from covary.analysis.finding import FIRST_SCREEN, Finding
from covary.analysis.study import Study
from covary.messages import Call, Cell, Option, worded
from covary.report.plots import picture_plot
from covary.report.privacy import Privacy
from covary.report.records import FindingCard, FindingList

_LONGEST_GIST = 180
"""In letters."""


def finding_list(privacy: Privacy, findings: Sequence[Finding]) -> FindingList:
    cards = [_card(privacy, finding) for finding in findings]
    return FindingList(shown=cards[:FIRST_SCREEN], folded=cards[FIRST_SCREEN:])


def gist(study: Study, privacy: Privacy, finding: Finding) -> str:
    """A short text whole, or else its first sentence. A stop in a name, as in 'St. Louis', ends nothing."""
    text = privacy.text(finding.text, finding.columns)
    if len(text) <= _LONGEST_GIST:
        return text
    words = (word for column in study.described.values() for word in (column.name, *column.levels))
    masked = text
    for word in words:
        if isinstance(word, str) and ". " in f"{word} ":
            masked = masked.replace(word, "_" * len(word))
    stop = re.search(r"\. ", masked)
    return text[: stop.start() + 1] if stop else text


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
