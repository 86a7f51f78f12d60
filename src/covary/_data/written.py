"""A file's cells as they were written, which travel beside the typed columns of a table to be rewritten.

Each column has a twin of text. The twin passes through a transformation for as long as its column does,
and `_io/writing.py` then writes it in the column's place.
"""

_SUFFIX = "\x1fas written"


def twin_of(name: str) -> str:
    return name + _SUFFIX


def is_twin(name: str) -> bool:
    return name.endswith(_SUFFIX)
