"""segments: the groups of rows in which a target is unusually high or low."""

from __future__ import annotations

from dataclasses import replace

from covary._data.column import Level
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names, checked_names, choose, role_name
from covary._engine.opening import Data, open_source
from covary._engine.roles import check_not_the_target
from covary._engine.weights import infer_weights
from covary.errors import check_between, check_whole, public
from covary.selection.ranking import target_named
from covary.subgroups.discovery import find_segments
from covary.subgroups.result import Segments

MOST_CONDITIONS = 6


@public
def segments(
    data: Data,
    target: str,
    *,
    depth: int = 3,
    k: int = 5,
    min_share: float = 0.01,
    columns: Names | None = None,
    exclude: Names | None = None,
    positive: Level | None = None,
    cluster: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    kinds: Kinds | None = None,
) -> Segments:
    """Find a few plainly described groups in which a target is unusually high or low.

    A beam search with sequential covering proposes rules on up to half of the rows. The other rows estimate
    and test them, so neither the means nor the p-values are flattered by the search.

    Args:
        data: the table.
        target: a number, or up to 20 classes.
        depth: the most conditions in a segment, up to 6.
        k: the most segments.
        min_share: the least share of the rows that a segment may hold.
        columns: those that conditions may name. By default, all but identifiers and free text.
        exclude: columns to leave out.
        positive: the level of a two-valued target that counts as 1.
        cluster: a column whose groups of rows are alike. They are held out whole.
        weights: a column of row weights.
        weight_kind: "frequency", "precision" or "sampling".
        kinds: kinds that override the inferred ones.

    Returns:
        The segments that held up, best first.

    Example:
        >>> import covary as cv
        >>> ages = list(range(20, 80)) * 5
        >>> cv.segments({"age": ages, "retired": [age >= 65 for age in ages]}, "retired")[0].text
        'age ≥ 65'
    """
    check_whole("depth", depth, 1)
    check_between("depth", depth, 1, MOST_CONDITIONS)
    check_whole("k", k, 1)
    check_between("min_share", min_share, 0, 1)

    source = open_source(data, kinds)
    target = source.name(target)
    cluster = role_name(source, "cluster", cluster)
    weights = role_name(source, "weights", weights)
    check_not_the_target(target, {"cluster": [cluster], "weights": [weights]})
    left_out = [name for name in (target, cluster, weights) if name is not None]
    named = None if columns is None else checked_names(source, columns)
    excluded = checked_names(source, exclude)
    source.anticipate(name for name in named or source.names if name not in excluded)

    source = source.with_positive(positive, target)
    target_column = target_named(source, target)
    # A constant column stays, as its missing values may mark a segment.
    choice = choose(source, named, exclude=excluded, besides=left_out, target=target_column, roughly=True)
    found = find_segments(
        source,
        target_column,
        choice.partners(target_column, "describe segments of", left_out),
        weights=infer_weights(source, weights, weight_kind),
        cluster=None if cluster is None else source.category(cluster),
        depth=depth,
        k=k,
        min_share=min_share,
    )
    return replace(found, skipped=choice.skipped | found.skipped)
