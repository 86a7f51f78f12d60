"""`redundant` too: categories that each have a level for the very same rows, such as "no internet"."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding
from covary.analysis.pictures import share_bars
from covary.analysis.thresholds.table import REDUNDANT
from covary.analysis.wording import joined


def find_shared_level(context: Context) -> Iterator[Finding]:
    """The level that most categories share. Equal sums of random numbers show that two have the same rows."""
    study = context.study
    categories = [column for column in study.features if column.labelled]
    categories = [column for column in categories if len(column.levels) <= REDUNDANT.most_levels]
    if len(categories) < REDUNDANT.fewest_sharing:
        return

    marks = np.random.default_rng(0).random(study.sample.rows)
    sharing: dict[tuple[int, float], dict[Column, int]] = {}
    for column in categories:
        codes = study.sample.whole().codes(column)
        counts = np.bincount(codes + 1)[1:]
        sums = np.bincount(codes + 1, marks)[1:]
        for code in np.flatnonzero((counts >= REDUNDANT.fewest_rows) & (counts < counts.sum())).tolist():
            sharing.setdefault((int(counts[code]), float(sums[code])), {})[column] = code

    (rows, _), codes_by_column = max(sharing.items(), key=lambda item: len(item[1]), default=((0, 0), {}))
    names = [column.name for column in codes_by_column]
    is_told = any(
        finding.kind == "redundant" and set(names) <= set(finding.columns) for finding in context.findings
    )
    if len(names) < REDUNDANT.fewest_sharing or is_told:
        return

    first, code = next(iter(codes_by_column.items()))
    share = rows / study.sample.rows
    yield Finding(
        kind="redundant",
        columns=names,
        text=f"{joined(names[1:])} each have a level that only repeats {first.name} = {first.levels[code]} "
        f"({percent(share).text} of the rows{study.sample_clause(study.sample)}).",
        action="A model can estimate that level only once. Read its coefficient as all of theirs together.",
        value=share,
        importance=REDUNDANT.importance(1, relevance=study.relevance(first)),
        picture=share_bars("rows at that level", dict.fromkeys(names, share)),
    )


DETECTOR = Detector(
    kind="redundant", stage=Stage.AFTER_MODEL, find=find_shared_level, needs=("redundant",), tie_order=121
)
