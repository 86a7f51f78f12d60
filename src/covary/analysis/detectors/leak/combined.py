"""One finding for all the leaks, which keeps them out of the models."""

from collections.abc import Iterator, Sequence

from covary._data.column import Column
from covary.analysis.calls import analysis_call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.detectors.leak.by_cut import find_leaks_by_cut
from covary.analysis.detectors.leak.by_fit import find_leak_by_fit
from covary.analysis.detectors.leak.by_missing_values import find_leaks_by_missing_values
from covary.analysis.detectors.leak.by_one_class import find_leaks_by_one_class
from covary.analysis.detectors.leak.by_product import find_leaks_by_product
from covary.analysis.detectors.leak.by_sum import find_leaks_by_sum
from covary.analysis.detectors.leak.common import Leak, suspects
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK
from covary.analysis.wording import agreeing, joined
from covary.messages import Message

_SEARCHES = (
    find_leaks_by_sum,
    find_leaks_by_product,
    find_leaks_by_cut,
    find_leaks_by_missing_values,
    find_leaks_by_one_class,
    find_leak_by_fit,
)
"""The plainest evidence first."""


def find_leaks(context: Context) -> Iterator[Finding]:
    study = context.study
    if study.target is None:
        return
    free = {column.name for column in study.features} - study.structure.protected
    leaks: list[Leak] = []
    for leak in (leak for search in _SEARCHES for leak in search(context)):
        if new := [name for name in leak.names if name in free]:
            leaks.append(leak._replace(names=new))
            free.difference_update(new)
    if not leaks:
        return

    names = [name for leak in leaks for name in leak.names]
    sentences = [leak.text for leak in leaks[: LEAK.most_told]]
    if untold := [name for leak in leaks[LEAK.most_told :] for name in leak.names]:
        sentences.append(f"Likewise {joined(untold)}.")
    if copies := _near_copies(study, names):
        sentences.append(f"{joined(copies)} {agreeing(copies, 'is a near copy', 'are near copies')}.")

    names += copies
    yield Finding(
        kind="leak",
        columns=[*names, study.target.name],
        text=" ".join(sentences),
        action=Message(
            "The model leaves out {columns}. If {they} known before {target} is: {call}.",
            code="leak_left_out",
            columns=joined(names),
            they=agreeing(names, "it is", "they are"),
            target=study.target.name,
            call=analysis_call(study, keep=names),
        ),
        value=leaks[0].value,
        importance=LEAK.importance(),
        picture=leaks[0].picture,
        _flags={Flag.LEAK: names},
    )


def _near_copies(study: Study, names: Sequence[str]) -> list[str]:
    """Columns that follow a leak far more closely than they do the target, and so would leak in its place."""
    target = study.target
    assert target is not None

    def follows(column: Column, leak: Column) -> bool:
        rho = abs(study.spearman(column, leak))
        left_by_target = 1 - study.spearman(column, target) ** 2
        return rho >= LEAK.near_copy and 1 - rho**2 <= LEAK.most_left * left_by_target

    leaks = [study.described[name] for name in names if study.relevance(study.described[name]) >= LEAK.strong]
    return [
        column.name
        for column in suspects(study)
        if column.name not in names and study.relevance(column) >= LEAK.strong
        if any(follows(column, leak) for leak in leaks)
    ]


DETECTOR = Detector(
    kind="leak", stage=Stage.BEFORE_MODEL, find=find_leaks, gives=(Flag.LEAK,), tie_order=10, tag=WARNING
)
