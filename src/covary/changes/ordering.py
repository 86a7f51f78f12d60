"""Make findings of the changes, the largest first."""

from collections.abc import Sequence

from covary.analysis.finding import INSIGHT, WARNING, Finding
from covary.changes.change import Change
from covary.changes.target import Moves

MIX_AND_RATE = "mix_and_rate"

_FAULTS = ("dropped", "added", "retyped", "unit", "renamed_level", "missing", "pile")
"""These more often come from a pipeline than from the world."""


def rank_findings(changes: Sequence[Change], moves: Moves | None) -> list[Finding]:
    """With a target, those that move it come first, and the split of its change comes last."""
    told: set[str] = set()
    findings = []
    for change in sorted(changes, key=lambda change: (-_importance(change, moves), -change.size)):
        text = change.text
        if moves is not None and change.kind != "link" and change.columns[0] not in told:
            text = f"{text} {moves.sentence(change.columns[0])}".strip()
            told.add(change.columns[0])
        findings.append(_finding(change, text, _importance(change, moves)))

    if moves is not None and moves.summary.columns:
        findings.append(_mix_and_rate(moves))
    return findings


def changed_names(findings: Sequence[Finding]) -> list[str]:
    """A link counts against its subject and, unless that changed itself, against its chief partner."""
    subjects = {finding.columns[0] for finding in findings if finding.kind not in ("link", MIX_AND_RATE)}
    names = []
    for finding in findings:
        if finding.kind != MIX_AND_RATE:
            names += finding.columns[:1] if finding.columns[0] in subjects else finding.columns[:2]
    return list(dict.fromkeys(names))


def _importance(change: Change, moves: Moves | None) -> float:
    if moves is None:
        return _to_unit_range(change.size)
    stake = moves.stake(change)
    return (1 + _to_unit_range(stake)) / 2 if stake else _to_unit_range(change.size) / 2


def _finding(change: Change, text: str, importance: float) -> Finding:
    return Finding(
        kind=change.kind,
        columns=list(change.columns),
        text=text,
        action=change.action,
        value=change.size,
        importance=importance,
        picture=change.picture,
        _tag=WARNING if change.kind in _FAULTS else INSIGHT,
    )


def _mix_and_rate(moves: Moves) -> Finding:
    summary = moves.summary
    return Finding(
        kind=MIX_AND_RATE,
        columns=[summary.name, *summary.columns],
        text=summary.text,
        action="Judge by the rate: the total moves with the mix even if no kind of row has changed.",
        value=summary.mix,
        importance=0.0,
        picture=moves.picture(),
        _tag=INSIGHT,
    )


def _to_unit_range(size: float) -> float:
    return size / (1 + size)
