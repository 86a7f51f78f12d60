"""A column, with its near copies, that explains most of the target and far more than anything else."""

from collections.abc import Iterator, Mapping, Sequence

from covary._data.column import Column, names_of
from covary._display.blocks import percent
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import leak_detector, leak_finding
from covary.analysis.effects import Effect
from covary.analysis.finding import Finding
from covary.analysis.pictures import share_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_FIT
from covary.analysis.wording import agreeing, joined

_MOST_BARS = 5
_MOST_LEAKS_DRAWN = 3


def find_leak_by_fit(context: Context) -> Iterator[Finding]:
    study = context.study
    target = study.target
    drivers = [column for column in study.real_drivers if column.name in context.effects]
    if target is None or not drivers:
        return

    shares = {x: _share_explained(study, x, target, context.effects[x.name]) for x in drivers}
    best, *rest = sorted(drivers, key=lambda column: -shares[column])
    if shares[best] < LEAK_BY_FIT.least_share:
        return

    copies = [column for column in rest if _is_near_copy(study, column, best, shares)]
    others = [column for column in rest if column not in copies]
    leaks = [best, *copies]
    runner_up = shares[others[0]] if others else 0.0
    if not _is_far_ahead(shares[best], runner_up) or len(leaks) == len(study.features):
        return

    text = f"{best.name} alone explains {percent(shares[best]).text} of {target.name}{_copies_clause(copies)}"
    if others:
        text += f"; no other column explains more than {percent(runner_up).text}."
    else:
        text += "; no other column is linked to it."

    drawn = {column.name: shares[column] for column in [*leaks[:_MOST_LEAKS_DRAWN], *others]}
    yield leak_finding(
        names_of(leaks),
        target,
        text=text,
        value=shares[best],
        importance=LEAK_BY_FIT.importance(),
        picture=share_bars(f"share of {target.name} explained", drawn, most=_MOST_BARS),
    )


def _share_explained(study: Study, column: Column, target: Column, effect: Effect) -> float:
    """The best of a line, of ranks and of bins. Rows that lack the column count as unexplained."""
    if target.kind in ("binary", "nominal"):
        link = study.strength(column, target)
    else:
        link = study.best_correlation(column, target)
    coverage = study.shared_rows(column, target) / study.distribution(target).n
    return max(effect.explained, coverage * link**2)


def _is_near_copy(study: Study, column: Column, best: Column, shares: Mapping[Column, float]) -> bool:
    explains_as_much = shares[column] >= LEAK_BY_FIT.least_copy_share * shares[best]
    return explains_as_much and study.strength(column, best) >= LEAK_BY_FIT.near_copy


def _is_far_ahead(best: float, runner_up: float) -> bool:
    lead = LEAK_BY_FIT.lead_over_strong if runner_up > LEAK_BY_FIT.strong_runner_up else LEAK_BY_FIT.lead
    return 1 - runner_up >= lead * (1 - best)


def _copies_clause(copies: Sequence[Column]) -> str:
    if not copies:
        return ""
    return f", as {agreeing(copies, 'does its near copy', 'do its near copies')} {joined(names_of(copies))}"


DETECTOR = leak_detector(find_leak_by_fit, tie_order=10)
