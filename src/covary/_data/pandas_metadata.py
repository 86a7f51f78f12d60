"""What pandas says of a frame when it saves one through Arrow, in Parquet or Feather too."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


class SavedFrame(NamedTuple):
    row_labels: list[str]
    """The columns of an index without a name, which the user never saw as columns."""
    kinds: dict[str, str]
    """Of a named index, and of the Categoricals that Polars would take for numbers."""


def saved_frame(metadata: str | bytes | None, number_columns: Collection[str] = ()) -> SavedFrame:
    """From the schema's entry 'pandas'. An index that is a plain range has no column."""
    try:
        entry = json.loads(metadata or "{}")
        index = [name for name in entry.get("index_columns", []) if isinstance(name, str)]
        kinds = {
            column["field_name"]: "ordinal" if column["metadata"]["ordered"] else "nominal"
            for column in entry.get("columns", [])
            if column["pandas_type"] == "categorical" and column["field_name"] in number_columns
        }
    except (ValueError, LookupError, TypeError, AttributeError):  # Another writer's, and only ever a hint.
        return SavedFrame([], {})

    row_labels = list(filter(_UNNAMED_INDEX.fullmatch, index))
    return SavedFrame(row_labels, kinds | {name: "identifier" for name in index if name not in row_labels})
