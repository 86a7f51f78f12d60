"""`redundant`: groups of columns that say nearly the same thing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from covary._data.column import Column, names_of
from covary._display.blocks import percent
from covary._numeric.arrays import Matrix
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.study import MODEL
from covary.analysis.thresholds.table import REDUNDANT
from covary.analysis.wording import agreeing, joined

Group: TypeAlias = Mapping[Column, float]
"""Each member's correlation with its nearest in the group. The one to keep comes first."""


def find_redundant(context: Context) -> Iterator[Finding]:
    """The groups that single linkage joins, a few to a finding. Series that drift are told as `trend`."""
    study = context.study
    leaks = context.flagged(Flag.LEAK)
    columns = [column for column in study.features if column.name not in leaks and not study.is_thin(column)]
    columns = [column for column in columns if not _follows_time(study, column)]
    turns = {name: turn for turn, name in enumerate(context.fit.drivers)}
    columns.sort(
        key=lambda column: (
            turns.get(column.name, len(turns)),
            -study.relevance(column) * study.coverage(column),
            -study.coverage(column),
        )
    )

    closeness = _closeness(study, columns)
    groups = [
        {columns[index]: float(closeness[index, group].max()) for index in group}
        for group in _connected_groups(closeness)
    ]
    for start in range(0, len(groups), REDUNDANT.most_told):
        yield _finding(context, groups[start : start + REDUNDANT.most_told])


def _follows_time(study: Study, column: Column) -> bool:
    time = study.structure.time
    if time is None or column.name not in time.drifting or time.name not in study.associations.columns:
        return False
    return study.best_correlation(column, study.described[time.name]) >= REDUNDANT.close


def _connected_groups(closeness: Matrix) -> Iterator[list[int]]:
    """The sorted indices of each connected component, by breadth-first search."""
    grouped: set[int] = set()
    for first in np.flatnonzero(closeness.any(axis=1)).tolist():
        if first in grouped:
            continue
        group = [first]
        grouped.add(first)
        for member in group:
            joining = [index for index in np.flatnonzero(closeness[member]).tolist() if index not in grouped]
            group += joining
            grouped.update(joining)
        yield sorted(group)


def _closeness(study: Study, columns: list[Column]) -> Matrix:
    """The classical measure that suits each pair, where it shows an overlap, and 0 elsewhere."""
    strength = study.among(study.real_strengths, columns)
    is_strong = strength >= REDUNDANT.strong

    of_numbers = _closeness_of_numbers(study, columns)
    numbers_overlap = of_numbers >= np.where(is_strong, REDUNDANT.close_if_strong, REDUNDANT.close)
    of_categories = _closeness_of_categories(study, columns)
    categories_overlap = is_strong & (of_categories >= REDUNDANT.close_category)

    has_numbers = np.array([column.has_numbers for column in columns], dtype=bool)
    are_numbers = has_numbers[:, None] & has_numbers
    closeness = np.where(are_numbers, of_numbers, of_categories)
    overlaps = np.where(are_numbers, numbers_overlap, categories_overlap)

    n = study.among(study.associations.n, columns)
    fuller = np.maximum.outer(n.diagonal(), n.diagonal())
    shares_rows = n >= np.maximum(REDUNDANT.least_row_share * fuller, REDUNDANT.fewest_rows)
    return np.where(overlaps & (strength > 0) & shares_rows, closeness, 0)


def _closeness_of_numbers(study: Study, columns: list[Column]) -> Matrix:
    rho = np.abs(study.among(study.associations.spearman, columns))
    r = np.abs(study.among(study.associations.pearson, columns))
    return np.maximum(rho, np.where(rho >= REDUNDANT.least_rho, r, 0))


def _closeness_of_categories(study: Study, columns: list[Column]) -> Matrix:
    # A fine category always determines a coarse one that it is nested in, without repeating it.
    entropy = np.array([_entropy(study, column) for column in columns])
    least_entropy = REDUNDANT.least_entropy_ratio * np.maximum.outer(entropy, entropy)
    is_alike = np.minimum.outer(entropy, entropy) >= least_entropy
    cramers_v = np.where(is_alike, study.among(study.associations.cramers_v, columns), 0)
    return np.maximum(cramers_v, study.among(study.associations.eta, columns))


def _entropy(study: Study, column: Column) -> float:
    distribution = study.distribution(column)
    if len(distribution.values) >= REDUNDANT.many_values and not column.labelled:
        return np.inf
    shares = distribution.counts / distribution.n
    return float(-shares @ np.log(shares))


def _finding(context: Context, groups: Sequence[Group]) -> Finding:
    study = context.study
    by_name = {column.name: closeness for group in groups for column, closeness in group.items()}
    first = next(iter(groups[0]))
    return Finding(
        kind="redundant",
        columns=list(by_name),
        text=" ".join(map(_sentence, groups)),
        action=_advice(context, groups),
        value=max(by_name.values()),
        importance=REDUNDANT.importance(max(by_name.values()), relevance=study.relevance(first)),
        picture=value_bars("correlation with its nearest in the group", by_name),
    )


def _sentence(group: Group) -> str:
    low = min(group.values())
    size = " to ".join(dict.fromkeys([f"{low:.2f}", f"{max(group.values()):.2f}"]))

    # A category that is nested in another has a Cramér's V of 1, yet holds more.
    level_counts = {len(column.levels) for column in group if column.levels}
    are_copies = low > REDUNDANT.exact and len(level_counts) <= 1
    relation = "repeat one another" if are_copies else "overlap"
    return f"{joined(names_of(list(group)))} {relation} (correlation {size})."


def _advice(context: Context, groups: Sequence[Group]) -> str:
    """Columns can be close, and the target still depend on how they differ."""
    kept = [next(iter(group)).name for group in groups]
    others = [column.name for group in groups for column in group if column.name not in kept]
    gains = context.fit.gains
    study = context.study
    distinct = [  # An exact copy adds nothing, whatever credit the model happened to give it.
        column.name
        for first, *rest in groups
        for column in rest
        if study.best_correlation(first, column) <= REDUNDANT.exact
    ]
    if gains is None or not set(distinct) <= set(gains.subsets.columns):
        return f"Do not read them as separate evidence. To stand for them, take {joined(kept)}."
    lost = gains.share_lost(distinct)
    is_needed = not {*study.structure.protected, *context.fit.drivers}.isdisjoint(others)
    if lost < MODEL.little and not is_needed:
        return f"Keep {joined(kept)}; the {agreeing(others, 'other adds', 'others add')} little."
    cost = f", but keeping only {joined(kept)} would lose {percent(lost).text} of the fit"
    if lost < MODEL.little:
        cost = ""
    return f"Do not read their coefficients one by one{cost}."


DETECTOR = Detector(
    kind="redundant", stage=Stage.AFTER_MODEL, find=find_redundant, needs=(Flag.LEAK,), tie_order=120
)
