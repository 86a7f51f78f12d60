"""`identity`: a column that is a linear function of two or more others."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.searches.equations import find_equations
from covary.analysis.thresholds.table import IDENTITY


def find_identities(context: Context) -> Iterator[Finding]:
    for equation in context.shared(find_equations):
        if equation.is_total or equation.is_copy:  # Those are `composition` and `redundant`.
            continue
        names = names_of(equation.columns)
        if context.study.target in equation.columns and not context.flagged(Flag.LEAK).isdisjoint(names):
            continue
        yield Finding(
            kind="identity",
            columns=names,
            text=f"{equation.text()} {equation.scope()}.",
            action=f"A model cannot tell them apart: use {names[0]} or its parts, not all.",
            value=len(names),
            importance=IDENTITY.importance(),
            picture=equation.picture(context.study),
            # The total goes: beside its own parts, its estimate would describe only the part left out.
            _flags={Flag.DETERMINED: names[:1]},
        )


DETECTOR = Detector(
    kind="identity",
    stage=Stage.BEFORE_MODEL,
    find=find_identities,
    needs=(Flag.LEAK,),
    gives=(Flag.DETERMINED,),
    tie_order=20,
)
