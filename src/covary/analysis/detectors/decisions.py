"""The findings that tell what kind of table this is. They were decided first, in `structure/`."""

from collections.abc import Iterator
from functools import partial

from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag, Tag


def _findings(kind: str, flags: tuple[Flag, ...], context: Context) -> Iterator[Finding]:
    for decision in context.study.structure.decisions:
        if decision.kind == kind:
            yield Finding(
                kind=kind,
                columns=decision.columns,
                text=decision.text,
                action=decision.action,
                value=decision.value,
                importance=decision.importance,
                picture=decision.picture,
                _flags=dict.fromkeys(flags, decision.left_as_is),
            )


def _detector(kind: str, *, tie_order: int, tag: Tag = WARNING, gives: tuple[Flag, ...] = ()) -> Detector:
    find = partial(_findings, kind, gives)
    return Detector(kind=kind, stage=Stage.BEFORE_MODEL, find=find, gives=gives, tie_order=tie_order, tag=tag)


WEIGHTS = _detector("weights", tie_order=11)
CENSORED = _detector("censored", tie_order=12)
TREND = _detector("trend", tie_order=13)
CLUSTERED = _detector("clustered", tie_order=14)
EXPOSURE = _detector("exposure", tie_order=15)
SENTINEL = _detector("sentinel", tie_order=50, gives=(Flag.FALSE_VALUES,))
MISTYPED = _detector("mistyped", tie_order=55, tag=Tag())
CODED = _detector("coded", tie_order=70, tag=Tag(), gives=(Flag.LABELS,))
