"""`identity`: a column that is a linear function of two or more others."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.searches.equations import find_equations, spare_members
from covary.analysis.thresholds.table import IDENTITY
from covary.analysis.wording import joined


def find_identities(context: Context) -> Iterator[Finding]:
    """One finding for them all. Totals and copies are `composition` and `redundant`."""
    study = context.study
    leaks = context.flagged(Flag.LEAK)
    equations = [
        equation
        for equation in context.shared(find_equations)
        if not (equation.is_total or equation.is_copy)
        if study.target not in equation.columns or leaks.isdisjoint(names_of(equation.columns))
    ]
    if not equations:
        return

    first = equations[0]
    sentences = [f"{equation.text()} {equation.scope()}." for equation in equations[: IDENTITY.most_told]]
    if untold := [equation.columns[0].name for equation in equations[IDENTITY.most_told :]]:
        sentences.append(f"Other columns also give {joined(list(dict.fromkeys(untold)))}.")
    total = first.columns[0].name if len(equations) == 1 else "each total"
    yield Finding(
        kind="identity",
        columns=list(dict.fromkeys(column.name for equation in equations for column in equation.columns)),
        text=" ".join(sentences),
        action=f"A model cannot tell them apart: use {total} or its parts, not all.",
        value=len(first.columns),
        importance=IDENTITY.importance(),
        picture=first.picture(study),
        _flags={Flag.DETERMINED: spare_members(study, equations, leaks)},
        _parts={equation.columns[0].name: names_of(equation.columns[1:]) for equation in equations},
    )


DETECTOR = Detector(
    kind="identity",
    stage=Stage.BEFORE_MODEL,
    find=find_identities,
    needs=(Flag.LEAK,),
    gives=(Flag.DETERMINED,),
    tie_order=20,
)
