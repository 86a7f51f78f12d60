"""`link`: without a target, the strongest pairs that no other finding tells."""

from collections.abc import Iterator

from covary._data.column import Column
from covary.analysis.calls import analysis_call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.effects import Outcome, effects_on
from covary.analysis.finding import INSIGHT, Finding
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LINK
from covary.analysis.wording import signed
from covary.messages import Message

_TELL_LINKS = ("redundant", "identity", "composition", "nonlinear", "confounded", "reversal", "trend")


def find_links(context: Context) -> Iterator[Finding]:
    """Each brings in columns that no earlier one has, so that together they span the table."""
    study = context.study
    if study.target is not None:
        return
    told = [set(finding.columns) for finding in context.findings if finding.kind in _TELL_LINKS]
    seen: set[Column] = set()
    importances = list(LINK.importance_by_rank)
    for a, b in study.strongest_pairs(study.associations.matrix, LINK.most_tried):
        if not importances or study.strength(a, b) < LINK.least_strength:
            return
        is_told = any({a.name, b.name} <= names for names in told)
        is_fit = all(column in study.features and not study.is_thin(column) for column in (a, b))
        if is_fit and not _only_spreads(study, a, b) and not is_told and seen.isdisjoint((a, b)):
            seen |= {a, b}
            x, y = sorted((a, b), key=lambda column: (column.is_measure, -len(column.levels)))
            yield _finding(study, x, y, importances.pop(0)(study.strength(a, b)))


def _only_spreads(study: Study, a: Column, b: Column) -> bool:
    """Units that wander drift apart, which ties a column to time although its mean hardly moves."""
    time = study.structure.time
    has_time = time is not None and not time.is_series and time.name in (a.name, b.name)
    return has_time and study.best_correlation(a, b) < LINK.least_trend


def _finding(study: Study, x: Column, y: Column, importance: float) -> Finding:
    (effect,) = effects_on(study, y, [x], study.rows)
    r = study.pearson(x, y)
    size = f"strength {study.strength(x, y):.2f}"
    if x.is_measure and y.is_measure:
        size += f", r = {signed(r)}"
    text = f"{x.name} goes with {y.name} ({size})"
    if contrast := effect.contrast(Outcome.of(study, y)):
        text += f": {contrast}{study.sample_clause(study.rows)}"
    return Finding(
        kind="link",
        columns=[x.name, y.name],
        text=f"{text}.",
        action=Message(
            "This shows no cause. To hold the other columns fixed: {call}.",
            code="name_a_target",
            call=analysis_call(study, target=y.name, focus=[x.name]),
        ),
        value=study.strength(x, y),
        importance=importance,
        picture=effect.picture(),
    )


DETECTOR = Detector(
    kind="link",
    stage=Stage.AFTER_MODEL,
    find=find_links,
    needs=_TELL_LINKS,
    tie_order=85,
    ranks_its_own=True,
    tag=INSIGHT,
)
