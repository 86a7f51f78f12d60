"""What the page holds back, so that its summaries do not add up to the table."""

import re
from collections.abc import Iterable

FEWEST_IN_GROUP = 5
"""The drivers, pairs and list of columns name no bin or level with fewer rows."""
FEWEST_FOR_QUARTILES = 10
"""The quartiles and ends of fewer values would be most of those values."""
FEWEST_FOR_PICTURES = 30
"""With fewer rows, the pictures could be joined back into rows."""

# Text as repr quotes it. The value of an option, after an equals sign, is matched only to be passed over.
_QUOTED = re.compile(r"""(=|(?<!\w))('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def without_cells(notes: Iterable[str], columns: Iterable[str]) -> list[str]:
    """The reader's notes, less the lines and cells that they quote.

    Those that start with "Read" quote only its settings, such as a sheet or a spelling of a gap.
    """
    names = set(map(repr, columns))

    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[1] or found[2] in names else "'…'"

    return [note if note.startswith("Read ") else _QUOTED.sub(blanked, note) for note in notes]
