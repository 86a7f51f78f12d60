"""Versioned JSON files. They hold data only, so loading one can never run code."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from covary._io.atomic import write_text
from covary.errors import CovaryError

T = TypeVar("T")


def check_is_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise CovaryError(f"A file is named by its path, not by a value of type {type(path).__name__}.")


def save_document(path: str | os.PathLike[str], kind: str, version: int, body: Mapping[str, Any]) -> None:
    check_is_path(path)
    document = {"format": f"covary.{kind}", "version": version, **body}
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def load_document(
    path: str | os.PathLike[str], kind: str, version: int, build: Callable[[dict[str, Any]], T]
) -> T:
    """Read a file and `build` from it. Whatever `build` trips on is reported as damage."""
    check_is_path(path)
    name = repr(os.fspath(path))
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise CovaryError(f"Cannot read the {kind} {name}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError):
        raise CovaryError(
            f"{name} is damaged or is not a {kind}: it is not JSON. Save the {kind} again."
        ) from None
    if not isinstance(document, dict) or document.get("format") != f"covary.{kind}":
        raise CovaryError(f"{name} is not a covary {kind}. Pass a file that a {kind}'s .save() wrote.")
    found = document.get("version")
    if type(found) is int and found > version:
        raise CovaryError(
            f"The {kind} {name} is of version {found}, which is newer than this covary reads ({version}). "
            "Upgrade covary."
        )
    try:
        if type(found) is not int or found < 1:
            raise ValueError(f"its version is {found!r}")
        return build(document)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CovaryError(f"The {kind} {name} is damaged: {cause}. Save the {kind} again.") from None
