"""What the report rests on: which rows, how they were read, and what was left out."""

from collections.abc import Mapping, Sequence

from covary._display.result import skipped_sentences
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.code import reproducing_code
from covary.analysis.study import Study
from covary.messages import counted
from covary.report.privacy import BLANK, Privacy, redacted
from covary.report.records import MethodSection
from covary.subgroups.result import Segments


def method_section(
    study: Study,
    privacy: Privacy,
    fit: ModelFit,
    segments: Segments | None,
    *,
    skipped: Mapping[str, str],
    sampling: Sequence[str],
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
        code=_safe_code(privacy, reproducing_code(study, fit, segments, excluded)),
    )


def _safe_code(privacy: Privacy, code: dict[str, list[str]]) -> dict[str, list[str]]:
    safe = {part: list(map(privacy.code, lines)) for part, lines in code.items()}
    if safe != code:
        safe["Set up"].insert(0, f"# Each {BLANK!r} is a level that this page withholds. Put it back first.")
    return safe


def _sampling_sentences(study: Study, fit: ModelFit, sampling: Sequence[str]) -> list[str]:
    sentences = list(sampling)
    if fit.gains:
        sentences.append(fit.gains.additive.exactness.detail)
    if fit.model:
        sentences.append(fit.model.exactness.detail)
    if study.is_sampled:
        sentences.append("The picture of each pair counts that sample. The numbers beside it use every row.")
    return list(filter(None, sentences)) or ["Nothing was sampled."]
