"""The options that override what the reader would decide."""

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from covary._data.column import Storage
from covary.errors import CovaryError, check_choice, check_whole, unknown_column
from covary.messages import Option

SPACES = " "
"""The separator of space-aligned text: any run of spaces and tabs."""
NO_SEPARATOR = "\x1f"
"""The separator of a file with one column: a character that text does not hold."""
_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "pipe": "|",
    "space": SPACES,
    "none": NO_SEPARATOR,
    "\\t": "\t",  # As a shell passes it.
}


def separator_name(separator: str | None) -> str:
    """The word for a separator, or else its character in quotes."""
    return next((name for name, mark in _SEPARATORS.items() if mark == separator), repr(separator))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None leaves a decision to the reader. `covary.read` describes each option."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | bool | None = None
    day_first: bool | None = None
    missing: str | float | Sequence[str | float] | None = None
    last_line: int | None = None
    text: str | Sequence[str] | None = None
    untyped: bool | None = None
    """Stop at the rows of the raw table, so that those of several files can be typed together."""
    learnt: Mapping[str, Storage] | None = None
    """For a model's new rows: how each column that it uses was held when it was fitted."""
    keeps_written: bool | None = None
    """Give each column of a format without types its twin, as `_data/written.py` describes."""

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        check_choice("day_first", self.day_first, (True, False, None))
        if not isinstance(self.sheet, str | None):
            check_whole("sheet", self.sheet, 1)
        if self.last_line is not None:
            check_whole("last_line", self.last_line, 1)
        if not isinstance(self.header, bool | None):
            _check_header_line(self.header)
        if self.encoding is not None:
            _check_encoding(self.encoding)

        # Each of these checks its option.
        self.separator_character()
        self.missing_spellings()
        self.text_columns()

    @property
    def header_line(self) -> int | None:
        """The line of the names, if `header` gives one."""
        return None if isinstance(self.header, bool) else self.header

    def separator_character(self) -> str | None:
        if self.separator is None:
            return None
        character = _SEPARATORS.get(str(self.separator), self.separator)
        is_ascii_character = isinstance(character, str) and len(character) == 1 and character.isascii()
        if not is_ascii_character or character in '"\r\n':
            raise CovaryError(
                "{option} is not known. Give one ASCII character, 'tab', 'space' for aligned text, "
                "or 'none' for a single column.",
                code="unknown_choice",
                option=Option("separator", self.separator),
            )
        return character

    def missing_spellings(self) -> list[str]:
        return [spelling.strip() for spelling in _as_texts("missing", self.missing)]

    def text_columns(self) -> list[str]:
        return _as_texts("text", self.text)

    def learnt_storage(self, name: str) -> Storage | None:
        return (self.learnt or {}).get(name)

    def keeps_text(self, name: str) -> bool:
        return name in self.text_columns() or self.learnt_storage(name) == "text"

    @property
    def needs_cells(self) -> bool:
        """Whether some cells are wanted as text, so that no column may be parsed as it is split."""
        return (
            self.missing is not None
            or self.text is not None
            or bool(self.keeps_written or "text" in (self.learnt or {}).values())
        )

    def check_text_columns(self, names: Collection[str]) -> None:
        for name in self.text_columns():
            if name not in names:
                raise unknown_column(name, names, "the file")


def _check_header_line(line: object) -> None:
    if type(line) is not int or line < 1:
        raise CovaryError(
            "{option} is not known. Give the number of the line that holds the names, counting from 1, "
            "or False if there is none.",
            code="unknown_choice",
            option=Option("header", line),
        )


def _check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, TypeError, ValueError):
        raise CovaryError(
            "{option} is not known. Give a name such as 'utf-8', 'cp1252' or 'utf-16'.",
            code="unknown_choice",
            option=Option("encoding", encoding),
        ) from None


def _as_texts(keyword: str, value: object) -> list[str]:
    if value is None:
        return []
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        raise CovaryError(
            "{option} must be one value or a list of values, not {value!r}.",
            code="wrong_type",
            option=Option(keyword, bare=True),
            value=value,
        )
    return [str(item) for item in items]


AUTOMATIC = ReadOptions()
