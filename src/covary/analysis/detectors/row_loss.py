"""`row_loss`: the columns whose missing values would cost a model its rows."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Columns
from covary._display.blocks import percent
from covary._engine.complete_cases import MODEL_SHARE, count_affordable
from covary._numeric.arrays import Mask
from covary._summaries.complete_counts import CompleteCounts
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.pictures import share_bars
from covary.analysis.searches.missing_advice import missing_value_advice
from covary.analysis.searches.missing_patterns import find_missing_patterns
from covary.analysis.study import Study
from covary.analysis.thresholds.table import ROW_LOSS
from covary.analysis.wording import joined


def find_row_loss(context: Context) -> Iterator[Finding]:
    """The fewest columns without which nearly all the rows would be complete."""
    study = context.study
    incomplete = [column for column in study.features if study.coverage(column) < 1]
    incomplete = [column for column in incomplete if column.name not in context.flagged(Flag.LEAK)]
    incomplete.sort(key=study.coverage)
    n_missing = sum(study.distribution(column).missing for column in incomplete)
    if n_missing <= ROW_LOSS.least_missing_share * (1 - MODEL_SHARE) * study.source.rows:
        return

    counts, rows_lost = _count_complete_rows(study, incomplete[::-1])
    n_kept = count_affordable(counts, MODEL_SHARE)
    left_out = incomplete[: len(incomplete) - n_kept]
    if not left_out:
        return

    patterns = context.shared(find_missing_patterns)
    if any(pattern.splits and {*left_out} <= {*pattern.columns} for pattern in patterns):
        return  # `missingness` tells the same, and why.

    costs = {column.name: rows_lost[column.name] / counts.rows for column in left_out}
    phrases = [f"{name} ({percent(cost).text} missing)" for name, cost in costs.items()]
    loss = 1 - counts.share(len(incomplete))
    yield Finding(
        kind="row_loss",
        columns=list(costs),
        text=f"Keeping only complete rows would lose {percent(loss).text} of the rows"
        f"{study.sample_clause(study.rows)}, mainly to {joined(phrases, most=3)}.",
        action=missing_value_advice(context, list(costs)),
        value=loss,
        importance=ROW_LOSS.importance(loss),
        picture=share_bars("rows lost to each column", costs),
    )


def _count_complete_rows(study: Study, columns: Columns) -> tuple[CompleteCounts, dict[str, int]]:
    """Of the rows with a target: those left as each column joins, and those that each lacks by itself."""
    rows = study.rows.whole()
    eligible = ~np.isnan(rows.numbers(study.target)) if study.target else np.ones(rows.rows, bool)
    rows_lost: dict[str, int] = {}

    def presence() -> Iterator[Mask]:
        for column in columns:
            has_value = ~np.isnan(rows.numbers(column))
            rows_lost[column.name] = int(np.count_nonzero(eligible & ~has_value))
            yield has_value

    return CompleteCounts.of(eligible, presence()), rows_lost


DETECTOR = Detector(
    kind="row_loss",
    stage=Stage.AFTER_MODEL,
    find=find_row_loss,
    needs=(Flag.LEAK,),
    tie_order=150,
    tag=WARNING,
)
