"""The groups of rows, described by the drivers, in which the target is unusually high or low."""

from __future__ import annotations

import numpy as np

from covary._display.blocks import percent
from covary._display.notation import level_text, shares
from covary._engine.weights import infer_weights
from covary.analysis.model.fit import ModelFit
from covary.analysis.study import Study
from covary.errors import CovaryError
from covary.report.plots import Scale
from covary.report.privacy import FEWEST_IN_GROUP, Privacy
from covary.report.records import Band, SegmentList, SegmentRow
from covary.subgroups.discovery import find_segments
from covary.subgroups.result import Segments

MOST_SEGMENTS = 4


def segments_of(study: Study, privacy: Privacy, fit: ModelFit) -> Segments | None:
    """None where a plain mean would mislead, or where one driver's picture already says it all."""
    structure = study.structure
    features = [study.described[name] for name in fit.drivers if not privacy.is_key(name)]
    is_series = structure.time is not None and structure.time.is_series
    if study.target is None or len(features) < 2 or structure.event or structure.exposure or is_series:
        return None

    source = study.rows
    cluster = structure.groups.name if structure.groups else structure.survey.get("cluster")
    try:
        return find_segments(
            source,
            study.target,
            features,
            weights=infer_weights(source, structure.weights, structure.weight_kind),
            cluster=source.category(cluster) if cluster else None,
            k=MOST_SEGMENTS,
        )
    except CovaryError:
        return None  # Too few rows or groups, or too many classes.


def segment_list(privacy: Privacy, found: Segments) -> SegmentList | None:
    segments = [
        segment
        for segment in found.segments
        if min(segment.n_held_out, found.n - segment.n) >= FEWEST_IN_GROUP
        if segment.level is None or not privacy.hides(found.target, segment.level)
    ]
    if not segments:
        return None

    figures = np.array([[each.mean, each.ci_low, each.ci_high, each.overall] for each in segments])
    scale = Scale.around(figures.ravel()).rounded()
    is_share = segments[0].level is not None
    written = shares(figures.ravel()) if is_share else segments[0]._notation.texts(figures.ravel())
    rows = []
    for segment, values, texts in zip(
        segments, figures, np.reshape(written, figures.shape).tolist(), strict=True
    ):
        mean, low, high, overall = texts
        *positions, overall_position = map(scale.position, values)
        rows.append(
            SegmentRow(
                text=privacy.text(segment.text, segment.columns),
                names=segment.columns,
                level=level_text(segment.level) if is_share else "",
                n=f"{segment.n:,.0f}",
                share=percent(segment.share).text,
                mean=Band(mean, f"{low} to {high}", *positions),
                overall=overall,
                overall_position=overall_position,
            )
        )
    return SegmentList(rows=rows, n=round(found.n), has_classes=found._has_many_classes)
