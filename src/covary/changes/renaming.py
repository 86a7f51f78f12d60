"""Tell a level that was renamed from one that was lost and another that is new."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from covary._numeric.arrays import Mask
from covary.changes.tallies import CellTally

_MOST_MATCHED = 30
"""Of the lost levels, and of the new, how many of the commonest are tried against each other."""
_MOST_UNLIKE = 10
_LONGEST_COMPARED = 60
_LEAST_LIKENESS = 0.6
"""Of two spellings, by Ratcliff and Obershelp's measure."""
_SAME_SHARE_RATIO = 1.25
_SAME_SHARE_P = 0.01
"""Two shares are alike if within that ratio, or if chance could explain the difference."""


def match_renamed(labels: Sequence[str], tally: CellTally, is_changed: Mask) -> dict[int, int]:
    """Pair lost levels with new ones: by their letters, or else by like shares and the likest spellings.

    Unlike spellings are paired only among a few levels, and where neither could be another's partner.
    """
    in_old, in_new = tally.rows > 0
    lost = tally.commonest(in_old & ~in_new).tolist()
    new = tally.commonest(in_new & ~in_old).tolist()
    by_letters = {_letters(labels[code]): code for code in new}
    partners = {code: by_letters.get(_letters(labels[code])) for code in lost}
    renamed = {code: partner for code, partner in partners.items() if partner is not None}

    lost = [code for code in lost if code not in renamed]
    taken = set(renamed.values())
    new = [code for code in new if code not in taken]
    are_few = max(len(lost), len(new)) <= _MOST_UNLIKE
    likeness = {
        (before, after): _likeness(labels[before], labels[after])
        for before in lost[:_MOST_MATCHED]
        for after in new[:_MOST_MATCHED]
        if (is_changed[before] or is_changed[after]) and _have_one_share(tally, before, after)
    }
    while likeness:
        best = max(likeness, key=likeness.__getitem__)
        rivals = {pair for pair in likeness if pair[0] == best[0] or pair[1] == best[1]}
        if likeness[best] >= _LEAST_LIKENESS or (are_few and len(rivals) == 1):
            renamed[best[0]] = best[1]
        likeness = {pair: value for pair, value in likeness.items() if pair not in rivals}
    return renamed


def _letters(label: str) -> str:
    return "".join(filter(str.isalnum, label.casefold())) or label


def _likeness(before: str, after: str) -> float:
    """1 if one abbreviates the other, as F does Female, and 0 if their digits differ, as two codes' do."""
    if list(filter(str.isdigit, before)) != list(filter(str.isdigit, after)):
        return 0.0
    shorter, longer = sorted([_letters(label[:_LONGEST_COMPARED]) for label in (before, after)], key=len)
    return 1.0 if longer.startswith(shorter) else SequenceMatcher(None, shorter, longer).ratio()


def _have_one_share(tally: CellTally, before: int, after: int) -> bool:
    inside = np.column_stack([tally.sums[:, 0, before], tally.sums[:, 1, after]])
    both = CellTally(np.stack([inside, tally.sums.sum(axis=2) - inside], axis=2))
    low, high = np.sort(both.shares[:, 0])
    return bool(high <= _SAME_SHARE_RATIO * low or both.p_values()[0] > _SAME_SHARE_P)
