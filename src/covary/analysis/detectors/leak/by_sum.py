"""Several columns that give the target by an exact linear equation."""

from collections.abc import Iterator

from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak
from covary.analysis.searches.equations import find_equations
from covary.analysis.wording import joined


def find_leaks_by_sum(context: Context) -> Iterator[Leak]:
    target = context.study.target
    if target is None:
        return
    for equation in context.shared(find_equations):
        if target not in equation.columns or equation.is_copy:
            continue
        parts = [column.name for column in equation.columns if column is not target]
        yield Leak(
            parts,
            text=f"{joined(parts, most=6)} together determine {target.name}: {equation.text()}.",
            value=1,
            picture=equation.picture(context.study),
        )
