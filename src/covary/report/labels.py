"""Shorten labels for places where they cannot wrap, so that no two become the same."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from rich.cells import cell_len

_KEPT_START = 4
_NARROWEST = 7


def told_apart(labels: Sequence[str], width: int) -> list[str]:
    """Each label in `width` letters, of which a Japanese one counts as two. What differs is kept."""
    short = _distinct(labels, width)
    owners: dict[str, list[str]] = defaultdict(list)
    for label, text in dict(zip(labels, short, strict=True)).items():
        owners[text].append(label)
    return [
        text if len(owners[text]) == 1 else f"{text} ({owners[text].index(label) + 1})"
        for label, text in zip(labels, short, strict=True)
    ]


def _distinct(labels: Sequence[str], width: int) -> list[str]:
    """Labels that would be the same once clipped lose the start that they share."""
    short = {label: _without_middle(label, width) for label in labels}
    for text, count in Counter(short.values()).items():
        if count == 1 or width - _KEPT_START <= _NARROWEST:
            continue
        alike = [label for label in short if short[label] == text]
        shared = "".join(letters[0] for letters in takewhile(_are_equal, zip(*alike, strict=False)))
        start = f"{_first(shared, _KEPT_START)}…"
        room = width - cell_len(start)
        # The word in which they part is kept whole, if there is room for it.
        word = next((size for size in range(room // 3) if not shared[-size - 1 :][:1].isalnum()), 0)
        rests = _distinct([label[len(shared) - word :] for label in alike], room)
        short |= {label: start + rest for label, rest in zip(alike, rests, strict=True)}
    return [short[label] for label in labels]


def _are_equal(letters: tuple[str, ...]) -> bool:
    return len(set(letters)) == 1


def _without_middle(label: str, width: int) -> str:
    if cell_len(label) <= width:
        return label
    end = _first(label[::-1], width // 3)[::-1]
    return f"{_first(label, width - cell_len(end) - 1)}…{end}"


def _first(text: str, width: int) -> str:
    text = text[:width]
    while cell_len(text) > width:
        text = text[:-1]
    return text
