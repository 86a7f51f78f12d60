"""What pandas says of a frame when it saves one through Arrow, in Parquet or Feather too."""

import json
import re
from typing import NamedTuple

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


class SavedIndex(NamedTuple):
    """The columns that hold the frame's index."""

    unnamed: list[str]
    """Row labels that the user never saw as a column."""
    named: list[str]


def saved_index(metadata: str | bytes | None) -> SavedIndex:
    """From the schema's entry 'pandas'. A plain range is described there, and has no column."""
    entries = json.loads(metadata or "{}").get("index_columns", [])
    names = [entry for entry in entries if isinstance(entry, str)]
    return SavedIndex(
        unnamed=[name for name in names if _UNNAMED_INDEX.fullmatch(name)],
        named=[name for name in names if not _UNNAMED_INDEX.fullmatch(name)],
    )
