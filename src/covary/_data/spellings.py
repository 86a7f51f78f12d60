"""What a label spells: a number, a yes or no, a missing value, or another form of a known level."""

import enum
import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

MISSING_MARKER = re.compile(
    r"[-.?*:_/–—…]+|: [a-z]{1,2}|"
    r"#[\w/]+[!?]|#?n[./]? ?[ad]\.?|#nv|[-+]?nan|nat|<na>|\(na\)|\\n|null|\(null\)|none|missing",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")
"""Most numbers, which can be passed over in bulk."""
_WHOLE_NUMBER = re.compile(r"[-+]?[0-9]{1,40}")
FLOAT_DIGITS = 15
_CODE = re.compile(f"0[0-9]+|[0-9]{{{FLOAT_DIGITS + 1},}}")
_ANSWERS = {"yes": 1, "true": 1, "no": 0, "false": 0}
_CASELESS_WORD = re.compile(r"\D*[^\W\d_]{3}\D*|no", re.IGNORECASE)
"""In a shorter one, or beside a digit, case can be the whole difference: 'Aa', 'mM', 'ab12'."""


class Spelling(enum.Flag):
    """What a label is, or all that a column's labels are."""

    NOTHING = 0
    NUMBER = enum.auto()
    CODE = enum.auto()
    """Digits that a number would not keep, such as 007."""
    ANSWER = enum.auto()
    MARKER = enum.auto()
    WORD = enum.auto()


def is_missing_marker(cell: str) -> bool:
    """Whether a trimmed cell spells 'missing', should it stand among numbers, dates or yes and no."""
    return MISSING_MARKER.fullmatch(cell) is not None


def spelling_of(label: object) -> Spelling:
    text = str(label).strip()
    if _NUMBER.fullmatch(text):
        return Spelling.CODE if _CODE.fullmatch(text) else Spelling.NUMBER
    if text.lower() in _ANSWERS:
        return Spelling.ANSWER
    return Spelling.MARKER if is_missing_marker(text) else Spelling.WORD


def number_of(label: object) -> float:
    """The number that a label spells, with 1 for yes and 0 for no, or else NaN. Whole numbers are exact."""
    text = str(label).strip()
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else _ANSWERS.get(text.lower(), math.nan)


class Respellings:
    """Finds the one level that a label means, where another file or library would have typed it so."""

    def __init__(self, levels: Sequence[Hashable]) -> None:
        self._levels = levels
        self._are_text = any(isinstance(level, str) for level in levels)

    def index(self, label: Hashable) -> int | None:
        """Text matches text up to spaces and case, and never by value: version 1.10 is not 1.1."""
        if self._are_text and isinstance(label, str):
            return self._by_words.get(_words_of(label))
        return self._by_number.get(number_of(label))

    def is_missing(self, label: Hashable) -> bool:
        """Among words, 'none' is an answer of its own."""
        text = str(label).strip()
        return is_missing_marker(text) and not (self._are_text and text.lower() == "none")

    @cached_property
    def _by_words(self) -> dict[Hashable, int | None]:
        return self._indices_by(_words_of)

    @cached_property
    def _by_number(self) -> dict[Hashable, int | None]:
        return self._indices_by(number_of)

    def _indices_by(self, key_of: Callable[[object], Hashable]) -> dict[Hashable, int | None]:
        """A key that two levels share means neither."""
        indices: dict[Hashable, int | None] = {math.nan: None}
        for index, key in enumerate(map(key_of, self._levels)):
            indices[key] = None if key in indices else index
        return indices


def _words_of(label: object) -> str:
    text = unicodedata.normalize("NFKC", str(label)).strip()
    return text.lower() if _CASELESS_WORD.fullmatch(text) else text
