"""Gather the sections of an analysis' page."""

from collections.abc import Mapping, Sequence

from covary.analysis.effects import Effect
from covary.analysis.finding import Finding
from covary.analysis.model.fit import ModelFit
from covary.analysis.page import pairs
from covary.analysis.page.answer import opening_answer
from covary.analysis.page.bins import AveragedTarget
from covary.analysis.page.columns import column_rows
from covary.analysis.page.decisions import decision_rows
from covary.analysis.page.drivers import driver_list
from covary.analysis.page.findings import finding_list
from covary.analysis.page.interactions import interaction_tables
from covary.analysis.page.method import method_section
from covary.analysis.page.model import model_section
from covary.analysis.page.segments import segment_list, segments_of
from covary.analysis.study import Study
from covary.comparison.display.page import comparison_content
from covary.report.privacy import Privacy
from covary.report.rendering import render
from covary.selection.ranking_result import Ranking


def analysis_page(
    study: Study,
    fit: ModelFit,
    findings: Sequence[Finding],
    ranking: Ranking | None,
    effects: Sequence[Effect],
    *,
    skipped: Mapping[str, str],
    sampling: Sequence[str],
) -> str:
    privacy = Privacy(study.described, study.distributions)
    mapped = pairs.mapped_columns(study)
    averages = AveragedTarget.of(study, privacy, fit, effects)
    interactions = interaction_tables(averages, fit, findings) if averages else []
    interacting = [(table.down, table.across) for table in interactions]
    segments = segments_of(study, privacy, fit) if averages else None
    return render(
        "analysis.html",
        target=study.target.name if study.target else None,
        rows=study.source.rows,
        answer=opening_answer(study, privacy, fit, findings),
        findings=finding_list(privacy, findings),
        decisions=decision_rows(study, privacy, fit, findings),
        comparisons=[
            comparison_content(each._answer, each.balance, each.notes, each._level_sizes)
            for name, each in fit.comparisons.items()
            if averages and not privacy.is_key(name)
        ],
        drivers=driver_list(averages, fit, ranking, interacting) if averages and ranking else None,
        interactions=interactions,
        segments=segment_list(privacy, segments) if segments else None,
        pairs=pairs.pair_data(study, privacy, ranking, mapped),
        model=model_section(study, privacy, fit),
        columns=column_rows(study, privacy, findings, mapped),
        method=method_section(study, privacy, fit, segments, skipped=skipped, sampling=sampling),
    )
