"""Notes and errors as data: a code and fields, which are worded last.

A message is a `str` in Python's wording. The command words the same fields again with its own option names,
and the report with the table's values withheld, so nothing has to parse a sentence.
"""

from __future__ import annotations

import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Option:
    """A keyword that a message names. It reads `se='hc1'`, or `se=` without a value."""

    keyword: str
    value: Any = ...
    key: str | None = None
    """For a dict option, the entry that is meant: `bins['age']=3`."""
    of: str | None = None
    """The function that takes it, if that is not the one being run."""
    bare: bool = False
    """Whether to leave out the equals sign, as where the keyword is a sentence's subject."""

    @property
    def has_value(self) -> bool:
        return self.value is not ...

    def __str__(self) -> str:
        name = self.keyword if self.key is None else f"{self.keyword}[{self.key!r}]"
        if self.has_value:
            return f"{name}={self.value!r}"
        return name if self.bare else f"{name}="


@dataclass(frozen=True)
class Call:
    """A remedy as Python spells it, and as the command does."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python


@dataclass(frozen=True)
class Cell:
    """A value or a line from the user's table, which a page that is passed on must withhold."""

    value: Any

    def __str__(self) -> str:
        return repr(self.value)

    __repr__ = __str__


Speller: TypeAlias = Callable[[Option | Call | Cell], str]


class Message(str):
    """A sentence that keeps its `code` and its `fields`.

    The template is a literal for `str.format`, so a user's text is only ever a field. A field may be an
    Option, a Call, a Cell or another Message. Two more format specs word a field:

    - `{columns:listed}` quotes and joins a list; `{columns:listed 3}` names at most three.
    - `{rows:counted row}` gives '2,930 rows'; an irregular plural is `{n:counted category/categories}`.
    """

    code: str
    fields: dict[str, Any]
    template: str

    def __new__(cls, template: str, /, *, code: str, **fields: Any) -> Message:
        message = super().__new__(cls, _Wording(str).vformat(template, (), fields))
        message.template = template
        message.code = code
        message.fields = fields
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), {"code": self.code, **self.fields}


def worded(text: str, spell: Speller) -> str:
    """A message with each Option, Call and Cell as `spell` writes it. Plain text comes back unchanged."""
    if not isinstance(text, Message):
        return text
    return _Wording(spell).vformat(text.template, (), text.fields)


def concatenated(parts: Iterable[str], separator: str = " ") -> Message:
    """The parts that are not empty, as one message under the first code among them.

    Use it in place of `+` and `join`, which give plain text and so lose the fields.
    """
    fields = {f"part{index}": part for index, part in enumerate(parts) if part}
    codes = [part.code for part in fields.values() if isinstance(part, Message)]
    template = "{separator}".join(f"{{{name}}}" for name in fields)
    return Message(template, code=codes[0] if codes else "text", separator=separator, **fields)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a sentence: 'a', 'b' and 'c', or 'a', 'b' and 12 more."""
    return _enumerated([repr(name) for name in names], most)


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """A count with its noun: '1 row', '2,930 rows'."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,.0f} {noun}"


def _enumerated(items: list[str], most: int) -> str:
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


class _Wording(string.Formatter):
    def __init__(self, spell: Speller) -> None:
        self.spell = spell

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        """`!r` must not turn a Cell into text before it can be withheld."""
        if isinstance(value, Option | Call | Cell):
            return value
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> str:
        style, _, argument = format_spec.partition(" ")
        if style == "listed":
            return _enumerated([self._quoted(item) for item in value], int(argument or 8))
        if style == "counted":
            return counted(value, *argument.split("/"))
        if isinstance(value, Option | Call | Cell):
            return self.spell(value)
        if isinstance(value, Message):
            return worded(value, self.spell)
        return format(value, format_spec)

    def _quoted(self, item: object) -> str:
        return self.spell(item) if isinstance(item, Option | Call | Cell) else repr(item)
