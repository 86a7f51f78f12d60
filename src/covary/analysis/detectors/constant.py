"""`constant`: columns with one value, or none."""

from collections.abc import Iterator

from covary._data.column import Column, names_of
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Tag
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.study import FEWEST_QUOTED
from covary.analysis.thresholds.table import CONSTANT
from covary.analysis.wording import agreeing, joined

_LONGEST_QUOTED = 40


def find_constants(context: Context) -> Iterator[Finding]:
    study = context.study
    columns = study.of_kind("constant")
    if not columns:
        return

    names = names_of(columns)
    states = [f"{column.name} is {_state(study, column)}" for column in columns]
    them = agreeing(columns, "it", "them")
    yield Finding(
        kind="constant",
        columns=names,
        text=f"{joined(states)}, so nothing can go with {them}.",
        action=f"Drop {them}, or check that the export is complete.",
        value=len(columns),
        importance=CONSTANT.importance(),
        picture=value_bars("rows with a value", {name: study.profile[name].n for name in names}),
    )


def _state(study: Study, column: Column) -> str:
    if not column.levels:
        return "empty"
    value = str(column.levels[0])
    can_quote = study.profile[column.name].n >= FEWEST_QUOTED and len(value) <= _LONGEST_QUOTED
    return f"always {value}" if can_quote else "constant"


DETECTOR = Detector(
    kind="constant", stage=Stage.BEFORE_MODEL, find=find_constants, tie_order=190, tag=Tag(on_column=False)
)
