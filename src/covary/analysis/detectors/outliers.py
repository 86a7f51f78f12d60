"""`outliers`: a few far values, above all those that change a conclusion."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary._summaries.cross_product import CrossProduct
from covary._summaries.distribution import Distribution
from covary.analysis.calls import call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.pictures import histogram, value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.target import OUTLIERS
from covary.analysis.wording import joined, signed, value_text
from covary.messages import Message, counted


class _Fences(NamedTuple):
    low: float
    high: float


class _Detached(NamedTuple):
    rows: float
    furthest: float


def find_outliers(context: Context) -> Iterator[Finding]:
    """Those that change a correlation come first. The others must stand well apart from the rest."""
    study = context.study
    spoiled = context.flagged(Flag.FALSE_VALUES, Flag.LEAK)
    columns = [column for column in study.quantities if column.name not in spoiled]
    columns = [column for column in columns if column.name not in study.structure.not_features]
    fences = {column: pair for column in columns if (pair := _crossed_fences(study.distribution(column)))}

    changes = sorted(_changed_correlations(study, fences, spoiled), key=lambda finding: -finding.importance)
    by_pair = {frozenset(finding.columns): finding for finding in reversed(changes)}
    changes = [finding for finding in changes if finding in by_pair.values()][: OUTLIERS.most_changes]
    yield from changes

    told = {name for finding in changes for name in finding.columns}
    untold = [column for column in columns if column.name not in told]
    detached = {
        column: far
        for column in untold
        if (far := _detached_values(study.distribution(column), column in fences))
    }
    if detached:
        yield _detached_finding(study, detached)


def _most_outliers(n: float) -> int:
    one_row_in = OUTLIERS.one_row_in_small if n < OUTLIERS.small_table else OUTLIERS.one_row_in
    return int(max(n / one_row_in, min(n / OUTLIERS.one_row_in_tiny, OUTLIERS.always_few)))


def _crossed_fences(distribution: Distribution) -> _Fences | None:
    """Tukey's outer fences, widened until only a few rows lie outside. None if no row does."""
    few = _most_outliers(distribution.n) / distribution.n
    lowest, q1, q3, highest = distribution.quantiles([few, 0.25, 0.75, 1 - few]).tolist()
    margin = OUTLIERS.fence_iqrs * (q3 - q1)
    fences = _Fences(min(lowest, q1 - margin), max(highest, q3 + margin))
    is_crossed = distribution.low < fences.low or distribution.high > fences.high
    return fences if q3 > q1 and is_crossed else None


def _changed_correlations(
    study: Study, fences: Mapping[Column, _Fences], spoiled: Collection[str]
) -> Iterator[Finding]:
    """Pairs whose Pearson's r disagrees with their ranks, and stops doing so without a few far rows."""
    disagreement = np.nan_to_num(np.abs(study.associations.pearson - study.associations.spearman))
    suspects = sorted(fences, key=lambda column: -disagreement[study.index(column)].max())
    for x in suspects[: OUTLIERS.most_tried]:
        partners = [study.target] if study.target and x is not study.target else study.columns
        y = partners[int(disagreement[study.index(x), study.indices(partners)].argmax())]
        if y.name in spoiled:
            continue
        if finding := _changed_correlation(study, x, y, fences[x]):
            yield finding


def _changed_correlation(study: Study, x: Column, y: Column, fences: _Fences) -> Finding | None:
    r = study.pearson(x, y)
    rho = study.spearman(x, y)
    if abs(r - rho) < OUTLIERS.least_change:
        return None

    values = study.rows.whole().block([x, y])
    is_far = ((values[0] < fences.low) | (values[0] > fences.high)) & ~np.isnan(values[1])
    products = CrossProduct.of(values.compress(~is_far, axis=1), np.array([x.unit, y.unit]))
    r_without = float(products.correlation()[0, 1])
    change = abs(r_without - r)

    least_r = max(OUTLIERS.least_r, OUTLIERS.least_ses / math.sqrt(max(products.rows, 1)))
    is_clear = max(abs(r), abs(r_without)) >= least_r
    nears_ranks = abs(r_without - rho) < abs(r - rho)
    if not (change >= OUTLIERS.least_change and nears_ranks and is_clear):
        return None

    count = int(np.count_nonzero(is_far))
    is_handful = count <= max(OUTLIERS.handful, study.rows.rows / OUTLIERS.one_row_in)
    moves = "moves" if count == 1 else "move"
    line_then_fits = r_without**2 >= study.strength(x, y) ** 2 - OUTLIERS.line_shortfall
    return Finding(
        kind="outliers",
        columns=[x.name, y.name],
        text=f"{counted(count, 'extreme value')} of {x.name} ({percent(count / study.rows.rows).text} of the "
        f"rows) {moves} its correlation with {y.name} from {signed(r_without)} to {signed(r)}"
        f"{study.sample_clause(study.rows)}.",
        action=Message(
            "Trust the rank correlation until you have checked those rows: {call}.",
            code="use_function",
            call=call(study, "outliers", columns=[x.name]),
        ),
        value=r_without,
        importance=OUTLIERS.importance(change) if is_handful else OUTLIERS.tail_importance(change),
        picture=value_bars(f"r of {x.name} with {y.name}", {"without them": r_without, "with them": r}),
        _flags={Flag.OUTLYING: [x.name]} if line_then_fits else {},
    )


def _detached_values(distribution: Distribution, crosses_fence: bool) -> _Detached | None:
    """The rows beyond a wide empty stretch, at the top or else at the bottom.

    Within the fences only a clump of several counts, as of infants among adults.
    """
    shares = [OUTLIERS.tail, 0.25, 0.5, 0.75, 1 - OUTLIERS.tail]
    low, q1, median, q3, high = distribution.quantiles(shares).tolist()
    if not q3 > q1:
        return None
    for side in (1, -1):
        values = distribution.values[::-side][: OUTLIERS.most_end_values]
        rows_so_far = np.cumsum(distribution.counts[::-side][: OUTLIERS.most_end_values])
        few = int(np.count_nonzero(rows_so_far <= _most_outliers(distribution.n)))
        ends = values[: few + 1]

        # The values of a long tail thin out, so a stretch there must be wider to stand out.
        is_long_tail = side * (high + low - 2 * median) > OUTLIERS.long_tail * (high - low)
        share = OUTLIERS.empty_share_in_long_tail if is_long_tail else OUTLIERS.empty_share
        stretches = np.abs(np.diff(ends))
        from_median = np.abs(ends[1:] - median)
        is_clump = (rows_so_far[: len(stretches)] >= OUTLIERS.fewest_in_clump) & (
            distribution.distinct > OUTLIERS.fewest_values
        )
        iqrs = np.where(
            is_clump, OUTLIERS.empty_iqrs_before_clump, OUTLIERS.empty_iqrs if crosses_fence else np.inf
        )
        is_wide = (stretches >= iqrs * (q3 - q1)) & (stretches >= share * from_median)
        if is_wide.any():
            return _Detached(rows=float(rows_so_far[np.flatnonzero(is_wide)[-1]]), furthest=float(values[0]))
    return None


def _detached_finding(study: Study, detached: Mapping[Column, _Detached]) -> Finding:
    names = [column.name for column in detached]
    phrases = [
        f"{column.name} ({counted(far.rows, 'row')}, to {value_text(column, far.furthest)} "
        f"against a median of {value_text(column, study.profile[column.name].median)})"
        for column, far in detached.items()
    ]
    return Finding(
        kind="outliers",
        columns=names,
        text=f"A few values lie far beyond all the others in {joined(phrases, most=2)}.",
        action=Message(
            "Check those rows against their source: {call}.",
            code="use_function",
            call=call(study, "outliers", columns=names),
        ),
        value=sum(far.rows for far in detached.values()),
        importance=OUTLIERS.detached_importance(
            relevance=max(map(study.relevance, detached)), has_target=study.target in detached
        ),
        picture=histogram(study, next(iter(detached))),
        _flags={Flag.OUTLYING: names},
    )


DETECTOR = Detector(
    kind="outliers",
    stage=Stage.BEFORE_MODEL,
    find=find_outliers,
    needs=(Flag.FALSE_VALUES, Flag.LEAK),
    gives=(Flag.OUTLYING,),
    tie_order=60,
    tag=WARNING,
)
