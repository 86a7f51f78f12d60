"""What every result can do: print itself, and become a frame, a dict or a chart."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from covary._display.blocks import Block
from covary._display.plain import plain
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError, check_choice
from covary.messages import Message

if TYPE_CHECKING:
    import altair
    import pandas
    import polars
    import pyarrow

Spec: TypeAlias = dict[str, Any]
"""A Vega-Lite chart."""

Frame: TypeAlias = "polars.DataFrame | pandas.DataFrame | pyarrow.Table"
"""A table in memory, in the library that the input came from."""

_ACTIVE_TEXT = re.compile(
    r"<(?=[/!])|^(constructor|valueOf|to(Locale)?String|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|__\w+__)$"
)


@dataclass(frozen=True)
class Exactness:
    """Whether a result used every row exactly, a sketch with an error bound, or a sample.

    Attributes:
        method: "exact", "sketched" or "sampled".
        bound: the bound of the error, or 0 for an exact result.
        detail: a sentence on what was approximated, or "" for an exact result.
    """

    method: Literal["exact", "sketched", "sampled"] = "exact"
    bound: float = 0.0
    detail: str = ""


EXACT = Exactness()


def least_exact(parts: Iterable[Exactness]) -> Exactness:
    """The exactness of a result that is made of these parts: the approximation with the widest bound."""
    return max(parts, key=lambda part: (part.method != "exact", part.bound))


class Printable:
    """Describes itself once, as blocks, for the terminal and the notebook."""

    def _blocks(self) -> Sequence[Block]:
        raise NotImplementedError

    def _page(self) -> Sequence[Block]:
        """All that is printed: the blocks, and whatever a base class adds below them."""
        return self._blocks()

    def __repr__(self) -> str:
        from covary._display.text import as_text

        return as_text(self._page(), getattr(sys.stdout, "encoding", None))

    def _repr_html_(self) -> str:
        from covary._display.markup import as_html

        return as_html(self._page())


@dataclass(frozen=True, repr=False)
class Working(Printable):
    """How a number was reached, with the user's own values. `.explain()` returns one.

    Attributes:
        steps: the headings, sentences, formulas and tables, in order.
    """

    steps: Sequence[Block]

    def _blocks(self) -> Sequence[Block]:
        return self.steps


# Subclasses use `@dataclass(frozen=True, repr=False, eq=False)`.
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(Printable):
    """What every result has.

    Attributes:
        skipped: each column that was left out, with the reason.
        notes: what else to know about the result.
        exactness: whether every row was used exactly, and the bound of any error.
    """

    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    exactness: Exactness = EXACT
    _library: str = "polars"

    _derived: ClassVar[tuple[str, ...]] = ()
    """The properties that `to_dict` gives after the fields."""

    def _tidy(self) -> Mapping[str, Any]:
        """The columns of `to_frame`."""
        raise NotImplementedError

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        """The pictures that `plot` offers; the first is the default."""
        return {}

    def to_frame(self) -> Frame:
        """A tidy table: pandas or PyArrow if that came in, and Polars otherwise."""
        return tidy_frame(self._tidy(), self._library)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as strict JSON values. NaN is None."""
        return plain(self)

    def plot(self, kind: str | None = None) -> altair.TopLevelMixin:
        """An Altair chart. `kind` chooses among this result's pictures."""
        charts = self._charts()
        if not charts:
            raise CovaryError(
                "This result has no picture. Use .to_frame() to draw your own.", code="no_picture"
            )
        kind = next(iter(charts)) if kind is None else kind
        check_choice("kind", kind, charts)
        return altair_chart(charts[kind]())

    def _page(self) -> Sequence[Block]:
        page = [*self._blocks(), *self.notes]
        if self.exactness.detail:
            page.append(self.exactness.detail)
        return [*page, *skipped_sentences(self.skipped)]


def skipped_sentences(skipped: Mapping[str, str]) -> list[str]:
    """One sentence for each reason, which names the columns that were skipped for it."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        Message("Skipped {columns:listed}: {reason}.", code="skipped", columns=names, reason=reason)
        for reason, names in by_reason.items()
    ]


def tidy_frame(columns: Mapping[str, Any], library: str) -> Frame:
    """The columns as a table of pandas or PyArrow, if that is the library, and otherwise of Polars."""
    if library == "pandas":
        import pandas

        return pandas.DataFrame(columns)
    import polars

    frame = polars.DataFrame(columns, strict=False)
    if library == "pyarrow":
        check_polars_usable()
        return frame.to_arrow()
    return frame


def altair_chart(spec: Spec) -> altair.TopLevelMixin:
    import altair

    return altair.Chart.from_dict(_as_inert_text(plain(spec)))


def _as_inert_text(value: Any) -> Any:
    """A chart's strings, with an invisible word joiner wherever they would be taken for more than text.

    Altair writes a chart into a script unescaped, and Vega looks values up in plain JavaScript objects.
    """
    if isinstance(value, str):
        return _ACTIVE_TEXT.sub("\\g<0>\N{WORD JOINER}", value)
    if isinstance(value, dict):
        return {key: _as_inert_text(item) for key, item in value.items()}
    return list(map(_as_inert_text, value)) if isinstance(value, list) else value
