"""`redundant`: groups of columns that say nearly the same thing."""

from collections.abc import Iterator, Mapping

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Matrix
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.table import REDUNDANT
from covary.analysis.wording import agreeing, joined


def find_redundant(context: Context) -> Iterator[Finding]:
    """One finding for each group that single linkage joins, with the column to keep first."""
    study = context.study
    leaks = context.flagged(Flag.LEAK)
    columns = [column for column in study.features if column.name not in leaks and not study.is_thin(column)]
    columns.sort(
        key=lambda column: (-study.relevance(column) * study.coverage(column), -study.coverage(column))
    )

    closeness = _closeness(study, columns)
    for group in _connected_groups(closeness):
        yield _finding(study, {columns[index]: float(closeness[index, group].max()) for index in group})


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


def _finding(study: Study, to_nearest: Mapping[Column, float]) -> Finding:
    """From each member's correlation with its nearest in the group."""
    by_name = {column.name: closeness for column, closeness in to_nearest.items()}
    low, high = min(by_name.values()), max(by_name.values())
    size = " to ".join(dict.fromkeys([f"{low:.2f}", f"{high:.2f}"]))

    # A category that is nested in another has a Cramér's V of 1, yet holds more.
    level_counts = {len(column.levels) for column in to_nearest if column.levels}
    are_copies = low > REDUNDANT.exact and len(level_counts) <= 1
    relation = "repeat one another" if are_copies else "overlap"

    kept, *others = to_nearest
    keep = f"Keep {kept.name}"
    if study.relevance(kept) > 0 or study.coverage(kept) > study.coverage(others[-1]):
        reason = f"tells most about {study.target.name}" if study.target else "has the fewest missing values"
        keep += f", which {reason}"

    return Finding(
        kind="redundant",
        columns=list(by_name),
        text=f"{joined(list(by_name))} {relation} (correlation {size}).",
        action=f"{keep}; the {agreeing(others, 'other adds', 'others add')} little.",
        value=high,
        importance=REDUNDANT.importance(high, relevance=study.relevance(kept)),
        picture=value_bars("correlation with its nearest in the group", by_name),
    )


DETECTOR = Detector(
    kind="redundant", stage=Stage.BEFORE_MODEL, find=find_redundant, needs=(Flag.LEAK,), tie_order=120
)
