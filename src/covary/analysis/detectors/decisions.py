"""The findings that tell what kind of table this is. They were decided first, in `structure/`."""

from collections.abc import Iterator
from functools import partial

from covary.analysis.calls import analysis_call, call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag, Tag
from covary.analysis.structure.record import Decision
from covary.messages import Message


def _findings(kind: str, flags: tuple[Flag, ...], context: Context) -> Iterator[Finding]:
    for decision in context.study.structure.decisions:
        if decision.kind == kind:
            yield Finding(
                kind=kind,
                columns=decision.columns,
                text=decision.text,
                action=_action(context, decision),
                value=decision.value,
                importance=decision.importance,
                picture=decision.picture,
                _flags=dict.fromkeys(flags, decision.left_as_is),
            )


def _action(context: Context, decision: Decision) -> Message:
    if decision.remedy is None:
        return decision.action
    study = context.study
    function, keywords = decision.remedy
    if function == "analyze":
        remedy = analysis_call(study, **keywords)
    else:
        unused = [*study.stated.exclude, *sorted(context.flagged(Flag.LEAK)), *study.structure.not_features]
        about = [name for name in study.described if name not in unused]
        remedy = call(study, function, about, **keywords, exclude=unused)
    return Message("{advice} {call}.", code=decision.action.code, advice=decision.action, call=remedy)


def _detector(
    kind: str,
    *,
    tie_order: int,
    tag: Tag = WARNING,
    gives: tuple[Flag, ...] = (),
    needs: tuple[Flag, ...] = (),
) -> Detector:
    find = partial(_findings, kind, gives)
    return Detector(
        kind=kind, stage=Stage.BEFORE_MODEL, find=find, needs=needs, gives=gives, tie_order=tie_order, tag=tag
    )


WEIGHTS = _detector("weights", tie_order=11)
CENSORED = _detector("censored", tie_order=12, needs=(Flag.LEAK,))
TREND = _detector("trend", tie_order=13)
CLUSTERED = _detector("clustered", tie_order=14)
EXPOSURE = _detector("exposure", tie_order=15)
SENTINEL = _detector("sentinel", tie_order=50, gives=(Flag.FALSE_VALUES,))
MISTYPED = _detector("mistyped", tie_order=55, tag=Tag())
CODED = _detector("coded", tie_order=70, tag=Tag(), gives=(Flag.LABELS,))
