"""Make findings of the changes, the largest first."""

from collections.abc import Sequence

from covary.analysis.finding import INSIGHT, WARNING, Finding
from covary.changes.change import Change
from covary.changes.merging import merge_changes
from covary.changes.target import Moves

MIX_AND_RATE = "mix_and_rate"

_BANDS = 3
_FAULTS = ("dropped", "added", "retyped", "unit", "renamed_level", "missing", "pile")
"""These more often come from a pipeline than from the world."""


def rank_changes(changes: Sequence[Change], moves: Moves | None) -> list[Change]:
    """With a target, those that move it come first. Its own are what is to be explained, and come last."""
    return sorted(changes, key=lambda change: (-_importance(change, moves), -change.size))


def as_findings(ranked: Sequence[Change], moves: Moves | None) -> list[Finding]:
    """The split of the target's change comes last."""
    told: set[str] = set()
    findings = []
    for change in merge_changes(ranked, moves.summary.name if moves else None):
        text = change.text
        if moves is not None and change.kind != "link" and change.columns[0] not in told:
            text = f"{text} {moves.sentence(change.columns[0])}".strip()
            told.add(change.columns[0])
        findings.append(_finding(change, text, _importance(change, moves)))

    if moves is not None and moves.summary.columns:
        findings.append(_mix_and_rate(moves))
    return findings


def changed_names(ranked: Sequence[Change]) -> list[str]:
    """A link counts against its subject and, unless that changed itself, against its chief partner."""
    subjects = {change.columns[0] for change in ranked if change.kind != "link"}
    names: list[str] = []
    for change in ranked:
        names += change.columns[:1] if change.columns[0] in subjects else change.columns[:2]
    return list(dict.fromkeys(names))


def _importance(change: Change, moves: Moves | None) -> float:
    """With a target, 0 to 1 has three bands: what moves it, its links, and the rest."""
    if moves is None:
        return _to_unit_range(change.size)
    if change.columns[0] == moves.summary.name:
        return 0.0
    if stake := moves.stake(change):
        return (2 + _to_unit_range(stake)) / _BANDS
    return ((moves.summary.name in change.columns) + _to_unit_range(change.size)) / _BANDS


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
