"""The report's first sentences: what the table is, what goes with the target, and the main caution."""

from collections.abc import Sequence

from covary._display.blocks import percent
from covary.analysis.finding import FIRST_SCREEN, Finding, Flag, flagged_columns, kind_in_words
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.findings import gist
from covary.analysis.study import Study
from covary.analysis.wording import decimals, joined
from covary.messages import counted
from covary.metrics.held_out import HeldOut
from covary.report.privacy import Privacy
from covary.report.records import PageAnswer

_MOST_NAMED = 3


def opening_answer(study: Study, privacy: Privacy, fit: ModelFit, findings: Sequence[Finding]) -> PageAnswer:
    links = _target_sentence(study, fit, findings) if study.target else _links_sentence(study)
    sentences = [_table_sentence(study), links, _score_sentence(study, fit)]
    text = " ".join(filter(None, sentences))

    cautions = [finding for finding in findings[:FIRST_SCREEN] if finding._tag.tone == "warning"]
    caution = ""
    if cautions:
        caution = gist(study, privacy, cautions[0])
    return PageAnswer(
        text=text,
        names=[name for name in study.described if name in text or name in caution],
        caution=caution,
        caution_kind=kind_in_words(cautions[0]) if cautions else "",
        caution_number=findings.index(cautions[0]) + 1 if cautions else 0,
    )


def _table_sentence(study: Study) -> str:
    structure = study.structure
    rows = counted(study.source.rows, "row")
    if structure.counts:
        rows += f" (as {structure.counts} counts them)"
    clauses = [f"The table has {rows} and {counted(len(study.described), 'column')}"]
    if groups := structure.groups:
        clauses.append(f"in {counted(groups.count, 'group')} by {groups.name}")
    if time := structure.time:
        clauses.append(f"over {time.name}" if time.name else "in order of time")
    if structure.weights:
        clauses.append(f"weighted by {structure.weights}")
    return f"{', '.join(clauses)}."


def _target_sentence(study: Study, fit: ModelFit, findings: Sequence[Finding]) -> str:
    """The drivers, which each add to those before. Without a model, the links that beat chance."""
    assert study.target is not None
    structure = study.structure
    outcome = study.target.name
    if structure.event:
        outcome = f"the hazard of {structure.event}"
    elif structure.exposure:
        outcome += f" per {structure.exposure}"

    leaks = flagged_columns(findings, Flag.LEAK)
    names = fit.drivers
    has_signal = all(finding.kind != "no_signal" for finding in findings)
    if not names and has_signal and not (structure.event or structure.exposure):
        names = [column.name for column in study.real_drivers if column.name not in leaks]
    if not names:
        return f"No {'other ' if leaks else ''}column tells clearly more about {outcome} than chance would."
    first, *others = names[:_MOST_NAMED]
    return f"What goes most with {outcome} is {first}" + (f", then {joined(others)}." if others else ".")


def _links_sentence(study: Study) -> str:
    pairs = study.strongest_pairs(study.real_strengths, _MOST_NAMED)
    if not pairs:
        return "No two columns are linked by more than chance."
    links = [f"{x.name} with {y.name} ({decimals(study.strength(x, y))})" for x, y in pairs]
    subject = "link is" if len(links) == 1 else "links are"
    return f"On a scale from 0 to 1, the strongest {subject} {joined(links)}."


def _score_sentence(study: Study, fit: ModelFit) -> str:
    """The additive model's score. For a rate or a hazard, that is not of the target itself."""
    score: HeldOut | None = fit.held_out
    if fit.gains and not (study.structure.event or study.structure.exposure):
        score = fit.gains.additive.held_out
    if score is None or not score.value <= 1:
        return ""
    if not fit.drivers and study.design_effects is not None:
        return ""  # It would come from a shared drift, or from the groups.

    rows = "groups" if study.structure.groups else "rows"
    if score.measure != "R²":
        return (
            f"In {rows} that it has not seen, a model tells the classes apart with "
            f"{score.measure} = {decimals(score.value)}, where guessing has 0.5."
        )
    if score.value <= 0:
        return f"In {rows} that it has not seen, a model predicts no better than the mean does."
    return f"In {rows} that it has not seen, a model predicts {percent(score.value).text} of the variance."
