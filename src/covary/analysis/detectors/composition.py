"""`composition`: columns that add up to a fixed total."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary._display.blocks import number
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.searches.equations import find_equations, spare_members
from covary.analysis.thresholds.table import COMPOSITION
from covary.analysis.wording import joined


def find_compositions(context: Context) -> Iterator[Finding]:
    for equation in context.shared(find_equations):
        if not equation.is_total or equation.is_copy:  # Two that add up are `redundant`.
            continue

        names = names_of(equation.columns)
        total = f"{joined(names, most=6)} add up to {number(equation.constant, 6)} {equation.scope()}"
        if all(column.kind == "binary" for column in equation.columns):
            text = f"{total}: they are flags of one category."
            action = "Merge them, or leave one out of a model."
        else:
            text = f"{total}, which pushes their correlations below zero whatever their real links."
            action = "Use log-ratios, such as the log of each share over one of them, in place of the shares."

        yield Finding(
            kind="composition",
            columns=names,
            text=text,
            action=action,
            value=equation.constant,
            importance=COMPOSITION.importance(),
            picture=equation.picture(context.study),
            _flags={Flag.DETERMINED: spare_members(context.study, [equation], context.flagged(Flag.LEAK))},
        )


DETECTOR = Detector(
    kind="composition",
    stage=Stage.BEFORE_MODEL,
    find=find_compositions,
    needs=(Flag.LEAK,),
    gives=(Flag.DETERMINED,),
    tie_order=30,
)
