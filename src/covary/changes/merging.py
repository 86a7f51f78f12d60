"""One finding for one fact: missing values that moved together, and the lesser links."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from covary.analysis.wording import joined
from covary.changes.change import NO_PICTURE, Change, from_to
from covary.changes.missing import missing_text

_ALIKE = 0.03
"""In Cohen's h, between two columns' shares of missing values in the same table."""
_MOST_LINKS = 3
_MOST_PARTNERS = 2


def merge_changes(changes: Sequence[Change], target: str | None) -> list[Change]:
    """Each merged change stands where the first of its parts did. The target's links stay apart."""
    links = [change for change in changes if change.kind == "link" and change.columns[0] != target]
    lesser_links = links[_MOST_LINKS - 1 :]
    groups: list[list[Change]] = []
    for change in changes:
        for group in groups:
            if _are_missing_alike(group[0], change) or (change in lesser_links and group[0] in lesser_links):
                group.append(change)
                break
        else:
            groups.append([change])
    return list(map(_as_one, groups))


def _are_missing_alike(first: Change, second: Change) -> bool:
    if not first.kind == second.kind == "missing":
        return False
    angles = 2 * np.arcsin(np.sqrt([first.picture.values, second.picture.values]))
    return bool(np.ptp(angles, axis=0).max() <= _ALIKE)


def _as_one(group: Sequence[Change]) -> Change:
    first = group[0]
    if len(group) == 1:
        return first

    columns = list(dict.fromkeys(name for change in group for name in change.columns))
    if first.kind == "missing":
        is_rough = len({from_to(change.picture.values) for change in group}) > 1
        return replace(first, columns=columns, text=missing_text(columns, first.picture.values, is_rough))

    phrases = [f"{change.columns[0]} with {joined(change.columns[1:], _MOST_PARTNERS)}" for change in group]
    text = f"Other links changed too: {'; '.join(phrases)}."
    return replace(first, columns=columns, text=text, picture=NO_PICTURE)
