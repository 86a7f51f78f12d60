"""For each interaction that the findings tell, the target's raw mean in each cell of its two columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from covary._display.blocks import percent
from covary._numeric.arrays import Integers
from covary.analysis.finding import Finding
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.bins import AveragedTarget, PlotBins
from covary.analysis.page.held_fixed import AdditiveCurves
from covary.analysis.thresholds.target import INTERACTION
from covary.gam.data.features import Feature
from covary.gam.results.curves import Interaction
from covary.report.plots import Mark, Scale
from covary.report.privacy import FEWEST_IN_GROUP
from covary.report.records import InteractionRow, InteractionTable

_MOST_ACROSS = 4
_MOST_LEVELS_ACROSS = 7
_MOST_DOWN = 12
_FEWEST_DOWN = 3
_ROWS_PER_CELL = 25


def interaction_tables(
    averages: AveragedTarget, fit: ModelFit, findings: Sequence[Finding]
) -> list[InteractionTable]:
    if fit.gains is None:
        return []
    told = {name for finding in findings if finding.kind == "interaction" for name in finding.columns}
    told = {name for name in told if not averages.privacy.is_key(name)}
    if not told:
        return []

    additive = fit.gains.additive
    curves = AdditiveCurves(averages, additive._predictor)
    features = curves.features()
    tables = [
        _table(curves, [features[name] for name in pair], interaction)
        for pair, interaction in additive.interactions.items()
        if interaction.importance >= INTERACTION.least_share
        if {features[name].column.name for name in pair} <= told
    ]
    return [table for table in tables if table][: INTERACTION.most_told]


def _table(curves: AdditiveCurves, pair: list[Feature], interaction: Interaction) -> InteractionTable | None:
    """The column with fewer values lies across. Each of its bins gets a column of bars to compare."""
    averages = curves.averages
    privacy = averages.privacy
    target = averages.outcome.column
    series, measure = _series(averages, interaction)
    if series is None:
        return None

    cells = averages.response.n / _ROWS_PER_CELL
    n_across = int(np.clip(np.sqrt(cells / 2), 2, _MOST_ACROSS))
    n_down = int(np.clip(cells / n_across, _FEWEST_DOWN, _MOST_DOWN))
    coarse, fine = sorted(pair, key=lambda feature: _bins(curves, feature, _MOST_DOWN).size)
    across = _bins(curves, coarse, n_across)
    down = _bins(curves, fine, n_down)

    kept_down, rows = _fullest(down, _MOST_DOWN + 1)
    kept_across, columns = _fullest(across, _MOST_LEVELS_ACROSS)
    shape = (len(kept_down) + 1, len(kept_across) + 1)
    raw = averages.in_groups(rows * shape[1] + columns, shape[0] * shape[1])
    n = raw.n.reshape(shape)[:-1, :-1]
    means = np.where(n >= FEWEST_IN_GROUP, raw.means[series].reshape(shape)[:-1, :-1], np.nan)
    if np.isnan(means).all():
        return None

    scale = Scale.around([*means.ravel(), averages.overall[series]])
    texts = np.reshape(averages.texts(means.ravel()), means.shape).tolist()

    def mark(row: int, column: int) -> Mark | None:
        if np.isnan(means[row, column]):
            return None
        return Mark(f"{n[row, column]:,.0f}", texts[row][column], scale.position(means[row, column]))

    names = [feature.column.name for feature in pair]
    is_partial = raw.n.sum() > n.sum()
    remarks = [raw.remark, "Only the commonest levels are listed." if is_partial else ""]
    return InteractionTable(
        down=down.name,
        across=across.name,
        share=percent(interaction.importance).text,
        text=privacy.text(interaction.text, [*names, target.name]),
        names=[*names, target.name],
        measure=measure,
        header=[_label(across, code) for code in kept_across],
        rows=[
            InteractionRow(_label(down, code), [mark(row, column) for column in range(len(kept_across))])
            for row, code in enumerate(kept_down)
        ],
        overall=scale.position(averages.overall[series]),
        remark=" ".join(filter(None, remarks)),
    )


def _series(averages: AveragedTarget, interaction: Interaction) -> tuple[int | None, str]:
    """Of three or more classes, the one on which the pair is strongest, if it may be shown."""
    outcome = averages.outcome
    if not averages.has_classes or outcome.classes is None:
        return 0, averages.measure
    levels = [outcome.column.levels[code] for code in outcome.classes]
    if interaction.of_class not in levels or averages.privacy.hides(
        outcome.column.name, interaction.of_class
    ):
        return None, ""
    index = levels.index(interaction.of_class)
    return index, outcome.series()[index]


def _bins(curves: AdditiveCurves, feature: Feature, most: int) -> PlotBins:
    if feature.cycle:
        return PlotBins.of_cycle(feature, curves.values, most)
    study = curves.averages.study
    return PlotBins.of(study.binned(study.described[feature.column.name], most), curves.averages.rows)


def _fullest(bins: PlotBins, most: int) -> tuple[list[int], Integers]:
    """The fullest bins in their own order, and each row's index among them. The rest get the next."""
    counts = np.bincount(bins.codes, minlength=bins.size)
    kept = np.argsort(-counts, kind="stable")[:most]
    kept = np.sort(kept[counts[kept] >= 2 * FEWEST_IN_GROUP])
    index = np.full(bins.size, len(kept))
    index[kept] = np.arange(len(kept))
    return kept.tolist(), index[bins.codes]


def _label(bins: PlotBins, code: int) -> str:
    return [*bins.ranges, "missing"][code]
