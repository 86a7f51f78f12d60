"""`identifier`: columns that were set aside because they seem to name the rows."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary._display.blocks import percent
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Tag
from covary.analysis.pictures import share_bars
from covary.analysis.thresholds.table import IDENTIFIER
from covary.analysis.wording import agreeing, joined
from covary.messages import Message, Option


def find_identifiers(context: Context) -> Iterator[Finding]:
    study = context.study
    columns = [column for column in study.of_kind("identifier") if column.name not in study.source.declared]
    if not columns:
        return

    names = names_of(columns)
    distinct = {name: min(study.profile[name].distinct / study.profile[name].n, 1) for name in names}
    other_kind = "nominal" if columns[0].storage == "text" else "continuous"
    yield Finding(
        kind="identifier",
        columns=names,
        text=f"{joined(names)} {agreeing(names, 'is', 'are')} set aside as naming the rows "
        f"({percent(min(distinct.values())).text} distinct values).",
        action=Message(
            "If one is a measurement, say so: {remedy}.",
            code="use_option",
            remedy=Option("kinds", {names[0]: other_kind}),
        ),
        value=len(names),
        importance=IDENTIFIER.importance(),
        picture=share_bars("distinct values", distinct),
    )


DETECTOR = Detector(
    kind="identifier",
    stage=Stage.BEFORE_MODEL,
    find=find_identifiers,
    tie_order=180,
    tag=Tag(on_column=False),
)
