"""The drivers: the target's raw mean in each one's bins, beside its mean with the others held fixed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column
from covary._display.blocks import number, percent
from covary._display.notation import level_text
from covary._numeric.arrays import Integers, Vector
from covary.analysis.effects import extreme_levels
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.bins import AveragedTarget, Means, PlotBins
from covary.analysis.page.held_fixed import AdditiveCurves, HeldMeans, WithinCurves, curves_of
from covary.analysis.thresholds.study import BINS, STUDY
from covary.analysis.wording import agreeing, decimals, joined
from covary.messages import counted
from covary.report.plots import Mark, Scale, foot_labels, share_text
from covary.report.privacy import BLANK, FEWEST_IN_GROUP
from covary.report.records import Band, BinRow, DriverList, DriverPicture, LinkRow
from covary.selection.ranking_result import Ranking

_FEWEST_LEADING = 3
"""Pictures that are shown unfolded, where no column is a driver."""
_MOST_OTHERS = 12
_CLOSE_TIE = 0.8
_MISSING = "missing"


@dataclass(frozen=True, eq=False)
class _Figures:
    """One picture's numbers."""

    bins: PlotBins
    raw: Means
    held: HeldMeans | None
    shown: Integers

    def extent(self) -> list[float]:
        """The values that its scale must hold. The band of a bin of few rows may run off it."""
        values = self.raw.means[0, self.shown].tolist()
        if self.held:
            values += self.held.means[0, self.shown].tolist()
        if self.held and self.held.band is not None:
            values += (
                self.held.band[:, self.shown[self.raw.n[self.shown] >= BINS.well_filled]].ravel().tolist()
            )
        return values


def driver_list(
    averages: AveragedTarget, fit: ModelFit, ranking: Ranking, pairs: Sequence[tuple[str, str]]
) -> DriverList | None:
    """`pairs` are the interactions that the page shows."""
    study = averages.study
    target = averages.outcome.column
    if not ranking.columns:
        return None

    drawable = [name for name in ranking.columns if not averages.privacy.is_key(name)]
    leading = [name for name in dict.fromkeys([*study.structure.focus, *fit.drivers]) if name in drawable]
    leading = leading or sorted(drawable, key=lambda name: name in ranking.marks)[:_FEWEST_LEADING]
    others = [name for name in drawable if name not in leading][:_MOST_OTHERS]
    curves = curves_of(averages, fit)
    drawing = _Drawing(averages, curves, fit, ranking, pairs)

    listed = dict.fromkeys([*ranking.columns[: STUDY.most_effects], *fit.drivers])
    return DriverList(
        leading=drawing.pictures(leading),
        folded=drawing.pictures(others),
        links=[drawing.link_row(name) for name in ranking.columns if name in listed],
        total=len(ranking.columns),
        measure=averages.measure,
        held=_held_words(averages, curves),
        caveat=_caveat(averages),
        is_weighted=bool(study.structure.weights),
        classes=_classes(averages),
        order=[_class_text(averages, level) for level in target.levels] if target.kind == "ordinal" else [],
    )


def _held_words(averages: AveragedTarget, curves: AdditiveCurves | WithinCurves | None) -> str:
    if curves is None:
        return ""
    if isinstance(curves, AdditiveCurves):
        others = curves.names[1:]
        return "the additive model's " + agreeing(others, "other column", f"{len(others)} other columns")
    groups = averages.study.structure.groups
    return f"{groups.name} and the other drivers" if groups and groups.is_absorbed else "the other drivers"


def _caveat(averages: AveragedTarget) -> str:
    """What the strengths do or do not allow for."""
    structure = averages.study.structure
    if structure.event:
        return f"It takes the times as they stand, whatever {structure.event} says."
    if structure.exposure:
        return f"It is with the count as it stands, not per {structure.exposure}."
    if averages.study.design_effects is not None:
        return "As these rows are not independent, a strong link can still be within chance."
    return ""


def _classes(averages: AveragedTarget) -> list[str]:
    outcome = averages.outcome
    if outcome.classes is None or not averages.has_classes:
        return []
    return [_class_text(averages, outcome.column.levels[code]) for code in outcome.classes]


def _class_text(averages: AveragedTarget, level: object) -> str:
    text = level_text(level)
    return BLANK if averages.privacy.hides(averages.outcome.column.name, text) else text


@dataclass(frozen=True, eq=False)
class _Drawing:
    averages: AveragedTarget
    curves: AdditiveCurves | WithinCurves | None
    fit: ModelFit
    ranking: Ranking
    pairs: Sequence[tuple[str, str]]

    def link_row(self, name: str) -> LinkRow:
        index = self.ranking.columns.index(name)
        strength = float(self.ranking.scores[index])
        return LinkRow(
            name=name,
            strength=Mark("", decimals(strength), 100 * strength) if math.isfinite(strength) else None,
            n=number(self.ranking.n[index]),
            warning=self.ranking.marks.get(name, ""),
            role=self._role(name),
        )

    def pictures(self, names: Sequence[str]) -> list[DriverPicture]:
        """They share a scale. A leak would flatten the rest, so it gets its own."""
        figures = [each for name in names for each in self._figures(name) if len(each.shown)]
        shared = self._scale([each for each in figures if each.bins.name not in self.ranking.marks])
        return [
            self._picture(each, self._scale([each]) if each.bins.name in self.ranking.marks else shared)
            for each in figures
        ]

    def _role(self, name: str) -> str:
        drivers = self.fit.gains.drivers if self.fit.gains else []
        for driver in drivers:
            if driver.column == name:
                verb = "explains {}" if driver is drivers[0] else "adds {}"
                return verb.format(percent(driver.gain).text)
        if replaced := [driver.column for driver in drivers if name in driver.stand_ins]:
            return f"could stand in for {joined(replaced, word='or')}"
        study = self.averages.study
        is_chance = study.described[name] not in study.real_drivers and not self.averages.response.is_derived
        return "within chance" if is_chance else "not a driver"

    def _figures(self, name: str) -> Iterator[_Figures]:
        averages = self.averages
        column = averages.study.described[name]
        cycles = self.curves.cycles(column) if self.curves and column.storage == "datetime" else []
        for bins in [PlotBins.of(averages.study.coding(column), averages.rows), *cycles]:
            raw = averages.in_bins(bins)
            yield _Figures(bins, raw, self.curves.means(bins) if self.curves else None, _shown(bins, raw))

    def _scale(self, figures: Sequence[_Figures]) -> Scale:
        values = [value for each in figures for value in each.extent()]
        return Scale.around([*values, self.averages.overall[0]]).rounded()

    def _picture(self, figures: _Figures, scale: Scale) -> DriverPicture:
        averages = self.averages
        bins = figures.bins
        rows = list(self._stacked_rows(figures) if averages.has_classes else self._rows(figures, scale))
        along = [row for row in rows if not row.is_missing]
        is_line = bins.is_numeric and len(along) > 2 and not averages.has_classes
        return DriverPicture(
            name=bins.name,
            role=self._role(bins.name) if bins.name == bins.column.name else "",
            warning=self.ranking.marks.get(bins.name, ""),
            rows=rows,
            line=along if is_line else [],
            foot=foot_labels([row.start for row in along]) if is_line else [],
            ticks=averages.ticks(scale),
            overall=scale.position(averages.overall[0]),
            remark=" ".join(filter(None, self._remarks(figures, rows if is_line else []))),
        )

    def _rows(self, figures: _Figures, scale: Scale) -> Iterator[BinRow]:
        shown = figures.shown
        values = np.full((4, len(shown)), np.nan)  # The raw mean, the held one, and the ends of its band.
        values[0] = figures.raw.means[0, shown]
        if figures.held and figures.held.band is not None:
            values[1:] = np.vstack([figures.held.means, figures.held.band])[:, shown]
        texts = np.reshape(self.averages.texts(values.ravel()), values.shape)

        for code, figures_of_bin, (raw, held, low, high) in zip(
            shown, values.T, texts.T.tolist(), strict=True
        ):
            positions = list(map(scale.position, figures_of_bin))
            band = Band(held, f"{low} to {high}", *positions[1:])
            yield _bin_row(
                figures,
                code,
                raw=[Mark("", raw, positions[0])],
                held=band if np.isfinite(figures_of_bin).all() else None,
            )

    def _stacked_rows(self, figures: _Figures) -> Iterator[BinRow]:
        classes = _classes(self.averages)

        def parts(shares: Vector) -> list[Mark]:
            pairs = zip(classes, shares.tolist(), strict=True)
            return [
                Mark(name, share_text(share), 100 * share) for name, share in pairs if math.isfinite(share)
            ]

        for code in figures.shown:
            held = parts(figures.held.means[:, code]) if figures.held else []
            yield _bin_row(figures, code, raw=parts(figures.raw.means[:, code]), held_parts=held)

    def _remarks(self, figures: _Figures, line_rows: Sequence[BinRow]) -> Iterator[str]:
        """Words for what the picture leaves out."""
        bins = figures.bins
        n_shown = int(np.count_nonzero(figures.shown < bins.size - 1))
        n_levels = self.averages.study.profile[bins.column.name].distinct
        if not bins.is_ordered and n_levels > BINS.most_levels:
            yield f"The {n_shown} highest and lowest of {n_levels:,} levels, among those with rows enough."
        elif n_hidden := int(np.count_nonzero(figures.raw.n[:-1])) - n_shown:
            yield f"Not drawn: {counted(n_hidden, 'group')} of under {FEWEST_IN_GROUP} rows."
        for row in line_rows:
            if row.is_missing:
                yield f"Where it is missing ({row.n} rows): {row.raw[0].text}."

        if figures.held and (tied := self._tied(bins.column)):
            yield f"It overlaps {joined(tied, most=2)}, which {agreeing(tied, 'is', 'are')} held fixed."
        if partners := [
            other for pair in self.pairs if bins.name in pair for other in pair if other != bins.name
        ]:
            yield f"Its effect depends on {joined(partners)}: see Interactions."
        yield figures.raw.remark

    def _tied(self, column: Column) -> list[str]:
        """The columns that are held fixed and nearly say the same, the closest first."""
        assert self.curves is not None
        study = self.averages.study
        others = [study.described[name] for name in self.curves.names if name != column.name]
        strengths = {other.name: study.strength(other, column) for other in others}
        return sorted(
            (name for name in strengths if strengths[name] >= _CLOSE_TIE), key=lambda name: -strengths[name]
        )


def _shown(bins: PlotBins, raw: Means) -> Integers:
    """The bins that may be drawn, in their own order or by falling mean, and then the missing values."""
    is_shown = (raw.n >= FEWEST_IN_GROUP) & np.isfinite(raw.means).all(axis=0)
    shown: Integers = np.flatnonzero(is_shown[:-1])
    if not bins.is_ordered:
        shown = extreme_levels(shown, raw.n, raw.means[0])
    return np.append(shown, bins.size - 1) if is_shown[-1] else shown


def _bin_row(
    figures: _Figures,
    code: int,
    *,
    raw: list[Mark],
    held: Band | None = None,
    held_parts: Sequence[Mark] = (),
) -> BinRow:
    bins = figures.bins
    n = figures.raw.n
    return BinRow(
        start=[*bins.starts, _MISSING][code],
        label=[*bins.ranges, _MISSING][code],
        is_missing=code == bins.size - 1,
        n=f"{n[code]:,.0f}",
        fullness=float(100 * n[code] / n[figures.shown].max()),
        raw=raw,
        held=held,
        held_parts=held_parts,
    )
