"""Open the two tables, and check what is asked of them."""

from collections.abc import Iterable, Mapping, Sequence

from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import infer_weights
from covary.changes.pairing import Side
from covary.errors import CovaryError, unknown_column
from covary.messages import Option

FEWEST_ROWS = 10


def open_both(old: Data, new: Data, kinds: Kinds | None) -> list[Source]:
    """A declared kind applies to whichever of the tables have its column."""
    sources = [open_source(old), open_source(new)]
    if not isinstance(kinds, Mapping):
        return [open_source(source, kinds) for source in sources]
    _known_names(sources, kinds)
    return [
        source.with_kinds({name: kind for name, kind in kinds.items() if str(name) in source.names})
        for source in sources
    ]


def _listed(names: Names | None) -> list[str]:
    if names is None:
        return []
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(names)] if is_one else [str(name) for name in names]


def _known_names(sources: Sequence[Source], names: Names | None) -> list[str]:
    """Checked to be in one table at least."""
    known = dict.fromkeys(name for source in sources for name in source.names)
    listed = _listed(names)
    for name in listed:
        if name not in known:
            raise unknown_column(name, list(known))
    return listed


def chosen_names(
    sources: Sequence[Source],
    *,
    columns: Names | None,
    exclude: Names | None,
    target: str | None,
    weights: str | None,
) -> list[str]:
    """The columns to compare, in either table. The target is among them unless it is excluded."""
    old, new = sources
    if not set(old.names).intersection(new.names).difference([str(weights)]):
        raise CovaryError(
            "The tables have no column in common: the old one has {old:listed 3}, and the new one "
            "{new:listed 3}. Give the columns the same names.",
            code="no_common_columns",
            old=old.names,
            new=new.names,
        )

    left_out = {*_known_names(sources, exclude), *_listed(weights)}
    candidates = [*old.names, *new.names] if columns is None else _known_names(sources, columns)
    names = [name for name in dict.fromkeys([*candidates, *_listed(target)]) if name not in left_out]
    if not names:
        raise CovaryError(
            "No column is left to compare. Name some in {option}, or exclude fewer.",
            code="too_few_columns",
            option=Option("columns"),
        )
    return names


def weighted(which: str, source: Source, weights: str | None, weight_kind: str | None) -> Side:
    """The old or the new table with its weights, checked to have enough rows."""
    if isinstance(weights, str) and weights not in source.names:
        raise CovaryError(
            "The {which} table has no column {column!r}, and both need the weights. Add it to both.",
            code="unknown_column",
            which=which,
            column=weights,
        )
    row_weights = infer_weights(source, weights, weight_kind)
    rows: float = source.rows
    if row_weights.column:
        (distribution,) = source.distributions([row_weights.column])
        is_positive = distribution.values > 0
        rows = float(distribution.counts @ (distribution.values if row_weights.are_counts else is_positive))
    if rows < FEWEST_ROWS:
        raise CovaryError(
            "Too few rows to tell a change from chance: the {which} table has {rows:counted row}, and each "
            "needs at least {least}. Gather more rows first.",
            code="too_few_rows",
            which=which,
            rows=rows,
            least=FEWEST_ROWS,
        )
    return Side(source, row_weights)
