"""What a page holds back: every value of a personal key, and every level or group of a few rows."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from covary._data.column import Column, Columns, Level
from covary._display.notation import level_text
from covary._engine.source import Source
from covary._summaries.distribution import Distribution
from covary.messages import Call, Cell, Message, Option
from covary.report.personal_keys import is_personal_key
from covary.report.picture import Picture

FEWEST_IN_GROUP = 5
"""No level, bin or group with fewer rows is named or summarised."""
FEWEST_FOR_QUARTILES = 10
"""The quartiles and ends of fewer values would be most of those values."""
FEWEST_FOR_PICTURES = 30
"""With fewer rows, the pictures could be joined back into rows."""
PRIVATE_KINDS = ("identifier", "text")

BLANK = "…"
_WITHHELD = "A note is withheld, as it may quote the table."
_SHORT_NUMBER = re.compile(r"-?[\d.]{0,4}")
"""In plain text this is as likely a count as a level, so only a `Cell` can mark it."""
_FIGURE = re.compile(r"[−-]?\d[\d,.:e +-]*|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day")
"""A number or a time that is already written, or a day of the week."""
_QUOTED_WHOLE = re.compile(
    r"""(?: (?<![\w.,]) (?=[\d,]{5}) | (?<=\bis\ ) | (?<=\b(?:than|near)\ ) | (?<=\bbelow\ ) | (?<==\ ) )
    \d+ (?:,\d{3})* (?![\w%]|[.,]\d|\ rows)""",
    re.VERBOSE,
)
"""A whole number that may be a key's value, however rounded: a long one, or one given as a value."""
_ROUNDING = 0.005
"""The most that three digits move a number, for its size."""
_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


@dataclass(frozen=True, eq=False)
class Privacy:
    """Which of a table's values a page may show. It is decided from the columns and their counts."""

    columns: Mapping[str, Column]
    distributions: Mapping[str, Distribution]
    """A column with none is withheld whole."""
    _keys: dict[str, bool] = field(default_factory=dict)
    _withheld: dict[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, columns: Columns) -> Privacy:
        counted = {column.name: column for column in columns if column.kind not in PRIVATE_KINDS}
        distributions = source.distributions(list(counted.values()))
        return cls(
            {column.name: column for column in columns}, dict(zip(counted, distributions, strict=True))
        )

    def is_key(self, name: str) -> bool:
        """Whether no value of this column may be shown: an identifier, free text or a personal key."""
        if name not in self._keys:
            is_counted = name in self.distributions and self.columns[name].kind not in PRIVATE_KINDS
            self._keys[name] = not is_counted or is_personal_key(self.columns[name], self.distributions[name])
        return self._keys[name]

    def hides(self, name: str, level: Level) -> bool:
        """Whether this level, or its text, must not be named."""
        return self.is_key(name) or level_text(level) in self.withheld(name)

    def withheld(self, name: str) -> frozenset[str]:
        """The text of each of a column's levels that must not be named."""
        if name not in self._withheld:
            self._withheld[name] = frozenset(self._find_withheld(name))
        return self._withheld[name]

    def text(self, sentence: str, names: Collection[str] | None = None) -> str:
        """A sentence about these columns, or about any, with what must not be named blanked.

        A `Cell` of text stays only if it is a level that may be named. Plain text is searched for the others.
        """
        about = [name for name in (self.columns if names is None else names) if name in self.columns]
        erase_levels = self._eraser(about)
        spans = self._key_spans(name for name in about if name in sentence)

        def erase(text: str) -> str:
            return _without_numbers(erase_levels(text), spans)

        return cast(str, _blanked(sentence, lambda cell: self._hides_cell(cell, about), erase, self.code))

    def code(self, python: str) -> str:
        """Python with every quoted level that must not be named blanked, as in a list of kinds."""

        def blanked(literal: re.Match[str]) -> str:
            return repr(BLANK) if ast.literal_eval(literal[0]) in self._withheld_labels else literal[0]

        return _LITERAL.sub(blanked, python)

    def picture(self, picture: Picture, names: Collection[str]) -> Picture:
        """A picture of these columns, less the marks whose labels must not be named."""
        names = [name for name in names if name in self.columns]
        if self._key_spans(name for name in names if name in picture.title):
            return replace(picture, labels=[], values=[])
        withheld = frozenset().union(*map(self.withheld, names))
        kept = [
            index
            for index, label in enumerate(picture.labels)
            if label in self.columns or (label not in withheld and self.text(label, names) == label)
        ]
        return replace(
            picture,
            title=self.text(picture.title, names),
            labels=[picture.labels[index] for index in kept],
            values=[picture.values[index] for index in kept],
        )

    @cached_property
    def _withheld_labels(self) -> frozenset[str]:
        labelled = (name for name, column in self.columns.items() if column.labelled)
        return frozenset().union(*map(self.withheld, labelled)).difference(self.columns)

    def _key_spans(self, names: Iterable[str]) -> list[tuple[float, float]]:
        """The least and greatest value of each of these columns that is a personal key made of numbers."""
        spans = []
        for name in names:
            column = self.columns[name]
            if name in self.distributions and column.storage in ("integer", "float") and self.is_key(name):
                values = (
                    np.array(column.levels, float) if column.labelled else self.distributions[name].values
                )
                spans.append((values.min(initial=np.inf), values.max(initial=-np.inf)))
        return spans

    def _find_withheld(self, name: str) -> Iterable[str]:
        column = self.columns[name]
        if name not in self.distributions:
            return map(level_text, column.levels)
        distribution = self.distributions[name]
        if column.labelled:
            common = distribution.values[distribution.counts >= FEWEST_IN_GROUP] - column.first_number
            shown = set() if self.is_key(name) else set(common.astype(int).tolist())
            return [level_text(level) for code, level in enumerate(column.levels) if code not in shown]
        if self.is_key(name):
            values = distribution.values.tolist()
            return [*map(level_text, values), *map(column.notation.exact, values)]
        if column.levels:
            return map(level_text, distribution.values[distribution.counts < FEWEST_IN_GROUP].tolist())
        return []

    def _hides_cell(self, cell: Cell, names: list[str]) -> bool:
        text = level_text(cell.value)
        if any(text in self.withheld(name) for name in names):
            return True
        if _without_numbers(f"= {text}", self._key_spans(names)).endswith(BLANK):
            return True
        if isinstance(cell.value, str) and not _FIGURE.fullmatch(text):
            return not any(cell.value in self.columns[name].level_indices for name in names)
        return bool(names) and all(map(self.is_key, names))

    def _eraser(self, names: list[str]) -> Callable[[str], str]:
        def erase(text: str) -> str:
            present = {level for name in names for level in self.withheld(name) if level in text}
            secrets = {level for level in present if not _SHORT_NUMBER.fullmatch(level)}
            secrets = {level for level in secrets if level not in self.columns}
            if not secrets:
                return text
            # Names are matched too, so that a level cannot erase part of one.
            mentioned = [name for name in names if name in text]
            phrases = "|".join(map(re.escape, sorted([*secrets, *mentioned], key=len, reverse=True)))
            return re.sub(
                rf"(?<!\w)(?:{phrases})(?!\w)", lambda match: BLANK if match[0] in secrets else match[0], text
            )

        return erase


def redacted(note: str) -> str:
    """A reader's note with every cell blanked. Plain text does not mark them, so it is withheld whole."""
    if not isinstance(note, Message) or note.code == "text":
        return _WITHHELD
    return str(_blanked(note, lambda _: True, str, str))


def _without_numbers(text: str, spans: list[tuple[float, float]]) -> str:
    """With the whole numbers that lie in any of these spans blanked."""

    def blanked(match: re.Match[str]) -> str:
        value = float(match[0].replace(",", ""))
        slack = _ROUNDING * value
        return BLANK if any(low - slack <= value <= high + slack for low, high in spans) else match[0]

    return _QUOTED_WHOLE.sub(blanked, text) if spans else text


def _blanked(
    value: Any, hides: Callable[[Cell], bool], erase: Callable[[str], str], in_code: Callable[[str], str]
) -> Any:
    """A message, or one of its fields, with the hidden cells blanked and plain text put through `erase`."""

    def within(part: Any) -> Any:
        return _blanked(part, hides, erase, in_code)

    match value:
        case Cell():
            return Cell(BLANK) if hides(value) else value
        case Call():
            return replace(value, python=in_code(value.python))
        case Option():
            return replace(value, value=within(value.value))
        case Message():
            fields = {name: within(part) for name, part in value.fields.items()}
            return Message(value.template, code=value.code, **fields)
        case str():
            return erase(value)
        case list():
            return list(map(within, value))
        case tuple():
            return tuple(map(within, value))
        case dict():
            return {within(key): within(item) for key, item in value.items()}
    return value
