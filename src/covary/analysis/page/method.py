"""What the report rests on: which rows, how they were read, and what was left out."""

from collections.abc import Mapping, Sequence

from covary._display.result import skipped_sentences
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.code import reproducing_code
from covary.analysis.study import Study
from covary.messages import counted
from covary.report.privacy import Privacy, redacted
from covary.report.records import MethodSection


def method_section(
    study: Study, privacy: Privacy, fit: ModelFit, *, skipped: Mapping[str, str], sampling: Sequence[str]
) -> MethodSection:
    facts = {
        "Rows": [
            f"The table has {counted(study.source.rows, 'row')}.",
            *map(privacy.text, study.associations.notes),
        ],
        "Sampling": _sampling_sentences(study, fit, sampling),
        "Reading": [redacted(note) for note in study.source.notes],
        "Left out": skipped_sentences(skipped),
        "Notes": [privacy.text(note) for note in [*fit.notes, *study.profile.notes]],
    }
    excluded = [name for name in skipped if name not in study.described]
    return MethodSection(
        facts={title: sentences for title, sentences in facts.items() if sentences},
        code=reproducing_code(study, fit, excluded),
    )


def _sampling_sentences(study: Study, fit: ModelFit, sampling: Sequence[str]) -> list[str]:
    sentences = list(sampling)
    if fit.model:
        sentences.append(fit.model.exactness.detail)
    if study.is_sampled:
        sentences.append("The picture of each pair counts that sample. The numbers beside it use every row.")
    return list(filter(None, sentences)) or ["Nothing was sampled."]
