"""Versioned JSON files. They hold data only, so loading one can never run code."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from covary._io.atomic import write_text
from covary._io.typed_json import Record, decode, encode, has_surrogate, require
from covary.errors import CovaryError, check_is_path
from covary.messages import Call

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
"""A SchemaError is a ValueError. The others come from formulas and from numbers that no array can hold."""


@dataclass(frozen=True, kw_only=True)
class DocumentFormat(Generic[R]):
    """A kind of file: a header that names the format and its version, and then the schema's keys."""

    kind: str
    version: int
    schema: type[R]
    command: str
    """The command that writes such a file."""
    has_checksum: bool = False
    """Whether the header holds the SHA-256 of the rest, which keeps damage from becoming wrong numbers."""
    migrations: Sequence[Callable[[dict[str, Any]], None]] = ()
    """Each changes a file's keys, in place, to those of the next version. The first takes version 1."""

    def save(self, path: str | os.PathLike[str], record: R) -> None:
        """Write the file whole or not at all."""
        check_is_path(path)
        body = encode(record)
        header = {"format": f"covary.{self.kind}", "version": self.version}
        if self.has_checksum:
            header["sha256"] = _checksum(body)

        text = json.dumps(header | body, indent=2, ensure_ascii=False, allow_nan=False)
        if has_surrogate(text):
            raise CovaryError(
                "Cannot save the {kind}: a column's name or a level holds half of a surrogate pair, "
                "which is not text. Correct it in the table.",
                code="unsavable_text",
                kind=self.kind,
            )
        write_text(path, text + "\n")

    def load(self, path: str | os.PathLike[str], build: Callable[[R], T]) -> T:
        """Read a file, check it against the schema and `build` from it. Any fault is reported as damage."""
        check_is_path(path)
        name = os.fspath(path)
        document = self._read_json(name)
        self._check_format(name, document)
        try:
            return build(decode(self.schema, self._verified_body(document)))
        except _DAMAGE as error:
            raise CovaryError(
                "The {kind} {path!r} is damaged: {cause}. Save the {kind} again.",
                code="damaged_document",
                kind=self.kind,
                path=name,
                cause=f"it lacks {error}" if isinstance(error, KeyError) else str(error),
            ) from None

    def is_of_this_kind(self, path: str) -> bool:
        """Whether a file says that it is, for a command that takes more than one kind."""
        try:
            document = self._read_json(path)
        except CovaryError:
            return False
        return isinstance(document, dict) and document.get("format") == f"covary.{self.kind}"

    def _read_json(self, path: str) -> Any:
        try:
            return json.loads(Path(path).expanduser().read_bytes())
        except OSError as error:
            raise CovaryError(
                "Cannot read the {kind} {path!r}: {cause}. Check the path.",
                code="unreadable_file",
                kind=self.kind,
                path=path,
                cause=error.strerror,
            ) from None
        except (ValueError, RecursionError):
            raise CovaryError(
                "{path!r} is damaged or is not a {kind}: it is not JSON. Save the {kind} again.",
                code="damaged_document",
                kind=self.kind,
                path=path,
            ) from None

    def _check_format(self, path: str, document: object) -> None:
        if not isinstance(document, dict) or document.get("format") != f"covary.{self.kind}":
            raise CovaryError(
                "{path!r} is not a covary {kind}. Pass a file that {writer} wrote.",
                code="wrong_document",
                writer=Call(f"a {self.kind}'s .save()", self.command),
                kind=self.kind,
                path=path,
            )
        version = document.get("version")
        if type(version) is int and version > self.version:
            raise CovaryError(
                "The {kind} {path!r} is of version {version}, which is newer than this covary reads "
                "({newest}). Upgrade covary.",
                code="newer_document",
                kind=self.kind,
                path=path,
                version=version,
                newest=self.version,
            )

    def _verified_body(self, document: dict[str, Any]) -> dict[str, Any]:
        version: Any = document.get("version")
        require(type(version) is int and version >= 1, f"its version is {version!r}")

        # Other keys at the top, such as a comment that someone added, are passed over.
        body = {key: document[key] for key in self.schema.__annotations__}
        if self.has_checksum:
            require(document["sha256"] == _checksum(body), "its contents do not match its checksum")
        for migrate in self.migrations[version - 1 :]:
            migrate(body)
        return body


def _checksum(body: dict[str, Any]) -> str:
    canonical = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
