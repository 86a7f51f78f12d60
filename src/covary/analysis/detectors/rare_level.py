"""`rare_level`: levels with too few rows to estimate anything for."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column, names_of
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.table import RARE_LEVEL
from covary.analysis.wording import joined
from covary.messages import counted


def find_rare_levels(context: Context) -> Iterator[Finding]:
    """One finding for them all: the target's first, then those of the columns most tied to it."""
    study = context.study
    unused = {*study.structure.not_features, *context.flagged(Flag.LEAK)}
    categories = [column for column in study.columns if column.is_category and column.name not in unused]
    rare = {column: counts for column in categories if (counts := _rare_counts(study, column))}
    if not rare:
        return

    columns = sorted(rare, key=lambda column: (column is not study.target, -study.relevance(column)))
    counts = {level: count for column in columns for level, count in rare[column].items()}
    phrases = [f"{level} ({counted(count, 'row')})" for level, count in counts.items()]
    yield Finding(
        kind="rare_level",
        columns=names_of(columns),
        text=f"{counted(len(counts), 'level has', 'levels have')} too few rows to estimate: "
        f"{joined(phrases, most=3)}.",
        action="Check for misspellings, then pool each with a like level before modelling.",
        value=len(counts),
        importance=RARE_LEVEL.importance(has_target=study.target in rare),
        picture=value_bars("rows", counts),
    )


def _rare_counts(study: Study, column: Column) -> dict[str, float]:
    """The rows of each rare level, as 'column = level', the rarest first."""
    distribution = study.distribution(column)
    if distribution.distinct > RARE_LEVEL.most_levels:
        return {}

    counts = distribution.counts
    n = distribution.n
    enough = max(RARE_LEVEL.rare_rows, min(n / RARE_LEVEL.one_row_in_large, RARE_LEVEL.rare_rows_in_large))
    rare = np.flatnonzero((counts < enough) & (counts <= n / RARE_LEVEL.one_row_in))
    if len(rare) == 0 or counts[rare].sum() >= n / RARE_LEVEL.one_row_in_all:
        return {}

    rare = rare[np.argsort(counts[rare], kind="stable")]
    codes = distribution.values[rare].astype(int) - column.first_number if column.labelled else rare
    labels = study.coding(column).labels()
    levels = [f"{column.name} = {labels[code]}" for code in codes]
    return dict(zip(levels, counts[rare].tolist(), strict=True))


DETECTOR = Detector(
    kind="rare_level", stage=Stage.BEFORE_MODEL, find=find_rare_levels, needs=(Flag.LEAK,), tie_order=170
)
