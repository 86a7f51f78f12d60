"""What `analyze` decided on its own, each with the keyword that overrides it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from covary.analysis.finding import Finding, Flag, flagged_columns, kind_in_words
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.findings import code_in, gist
from covary.analysis.study import Study
from covary.analysis.wording import agreeing, joined
from covary.messages import Cell, Message, Option, concatenated
from covary.report.privacy import PRIVATE_KINDS, Privacy
from covary.report.records import DecisionRow

_Decided = tuple[str, list[str], str]
"""The subject, the columns, and what was done."""

_UNUSED = {"identifier": ("an identifier", "identifiers"), "text": ("free text", "free text")}


def decision_rows(
    study: Study, privacy: Privacy, fit: ModelFit, findings: Sequence[Finding]
) -> list[DecisionRow]:
    rows = []
    for subject, columns, sentence in [
        *_of_target(study, fit),
        *_found(study, privacy, findings),
        *_unused(study),
    ]:
        text = privacy.text(sentence, columns)
        rows.append(
            DecisionRow(subject=subject, about=joined(columns, most=2), text=text, code=code_in(text))
        )
    return rows


def _of_target(study: Study, fit: ModelFit) -> Iterator[_Decided]:
    target = study.target
    if target is None:
        return
    structure = study.structure
    for note in structure.notes:
        yield "model", [target.name], note
    if fit.models and study.stated.family == "auto" and not (structure.notes or structure.event):
        family = Message(
            "The model is {family} regression. Name another family in {option}.",
            code="family_chosen",
            family=fit.models[0]._family.title.lower(),
            option=Option("family"),
        )
        yield "model", [target.name], family
    if target.kind == "binary":
        positive = Message(
            "Shares and odds are of {target} = {level}. For the other class, pass {option}.",
            target=target.name,
            code="positive_chosen",
            level=Cell(target.levels[1]),
            option=Option("positive", Cell(target.levels[0])),
        )
        yield "class", [target.name], positive


def _found(study: Study, privacy: Privacy, findings: Sequence[Finding]) -> Iterator[_Decided]:
    """Those that are findings too."""
    kinds = {decision.kind for decision in study.structure.decisions}
    for finding in findings:
        if leaks := flagged_columns([finding], Flag.LEAK):
            yield kind_in_words(finding), [name for name in finding.columns if name in leaks], finding.action
        elif finding.kind in kinds:
            yield (
                kind_in_words(finding),
                finding.columns,
                concatenated([gist(study, privacy, finding), finding.action]),
            )


def _unused(study: Study) -> Iterator[_Decided]:
    by_kind = defaultdict(list)
    for name, column in study.described.items():
        if column.kind in PRIVATE_KINDS and name not in study.source.declared:
            by_kind[column.kind].append(name)
    for kind, names in by_kind.items():
        sentence = Message(
            "Left out as {what}. To use {which}, pass {option}.",
            code="kind_inferred",
            what=agreeing(names, *_UNUSED[kind]),
            which=agreeing(names, "it", "one"),
            option=Option("keep", names[:1]),
        )
        yield kind, names, sentence
