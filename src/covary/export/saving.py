"""Write exhibits in the format that a file's name ends in, whole or not at all."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from covary._io.atomic import replacing
from covary.errors import CovaryError, check_is_path
from covary.export.exhibit import Exhibit

_FORMATS = {".docx": "word", ".xlsx": "excel", ".html": "html", ".md": "markdown", ".tex": "latex"}
"""The module of each in `formats`. It is imported at first use, as its library is."""


def check_document_name(path: str | os.PathLike[str]) -> None:
    check_is_path(path)
    if Path(path).suffix.lower() not in _FORMATS:
        raise CovaryError(
            "Cannot write a document to {path!r}. End the name in .docx, .xlsx, .html, .md or .tex.",
            code="unknown_output_format",
            path=os.fspath(path),
        )


def save_exhibits(exhibits: Sequence[Exhibit], path: str | os.PathLike[str]) -> None:
    check_document_name(path)
    writer = import_module(f"covary.export.formats.{_FORMATS[Path(path).suffix.lower()]}")
    with replacing(path) as temporary:
        temporary.write_bytes(writer.render(exhibits))
