"""What a page holds back, so that its summaries do not add up to the table."""

from dataclasses import replace

from covary.messages import Call, Cell, Message, Option, worded

FEWEST_IN_GROUP = 5
"""The drivers, pairs and list of columns name no bin or level with fewer rows."""
FEWEST_FOR_QUARTILES = 10
"""The quartiles and ends of fewer values would be most of those values."""
FEWEST_FOR_PICTURES = 30
"""With fewer rows, the pictures could be joined back into rows."""
PRIVATE_KINDS = ("identifier", "text")
"""No value of such a column is shown."""

_BLANK = Cell("…")
_WITHHELD = "A note is withheld, as it may quote the table."


def redacted(note: str) -> str:
    """A note with the table's values blanked. Plain text does not mark them, so it is withheld whole."""
    if not isinstance(note, Message) or note.code == "text":
        return _WITHHELD
    return worded(note, _spell_without_cells)


def _spell_without_cells(field: Option | Call | Cell) -> str:
    if isinstance(field, Option):
        return str(replace(field, value=_without_cells(field.value)))
    return str(_without_cells(field))


def _without_cells(value: object) -> object:
    match value:
        case Cell():
            return _BLANK
        case list() | tuple():
            return type(value)(map(_without_cells, value))
        case dict():
            return {_without_cells(key): _without_cells(item) for key, item in value.items()}
    return value
