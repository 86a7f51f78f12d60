"""The additive model of the target, and the columns that add most to it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covary._data.column import Column, names_of
from covary._display.result import Exactness
from covary._engine.memory import MemorySource
from covary.analysis.model.adjusting import Adjustment, straight_term
from covary.analysis.model.response import Response
from covary.analysis.model.rows import ModelRows, unused_name, with_columns
from covary.analysis.study import Study
from covary.analysis.thresholds.study import ALPHA, MODEL
from covary.analysis.thresholds.target import DRIVER
from covary.gam.additive import fit, fit_subsets
from covary.gam.model import Additive
from covary.gam.results.subsets import Subsets
from covary.gam.specification import specify
from covary.messages import counted


@dataclass(frozen=True)
class Driver:
    """A column that forward selection took.

    Attributes:
        column: its name.
        gain: the share of the target's variance that it adds to the drivers before it.
        stand_ins: columns that would add nearly as much in its place, and add little beside it.
    """

    column: str
    gain: float
    stand_ins: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Gains:
    additive: Additive
    target: str
    """Words for what the shares are of."""
    subsets: Subsets
    drivers: list[Driver]
    whole: float
    """The share of the variance that all the columns explain."""
    n: float
    """What the rows are worth, given their weights."""

    def chi2(self, gain: float, explained: float) -> float:
        """A gain in units of one row's residual variance, as if the rows were independent."""
        return gain * self.n / max(1 - explained, 1 / self.n)

    def share_lost(self, names: Sequence[str]) -> float:
        """Of the whole fit, without those of these columns that are in it."""
        modelled = [name for name in names if name in self.subsets.columns]
        lost = self.subsets.lost_without(modelled) if modelled else 0.0
        is_real = self.chi2(lost, self.whole) >= DRIVER.least_chi2
        return min(lost / self.whole, 1.0) if is_real and self.whole else 0.0


def fit_gains(study: Study, rows: ModelRows, response: Response, features: Sequence[Column]) -> Gains:
    source, target, keywords = _additive_problem(study, rows, response)
    names = names_of(_screened(study, features))
    additive = fit(specify(source, target, names, **keywords), source)
    if rows.is_sampled:
        detail = f"The additive model rests on a sample of {counted(len(rows), 'row')}."
        additive = replace(additive, exactness=Exactness("sampled", 1 / math.sqrt(len(rows)), detail))

    subsets = additive._subsets
    if response.is_tamed:  # Or else the drivers would be whatever fits those few rows.
        tamed = unused_name(study, f"tamed {target}")
        source = with_columns(source, {tamed: np.where(response.weights > 0, response.values, np.nan)})
        subsets = fit_subsets(specify(source, tamed, names, family="linear", **keywords), source).subsets
        target = f"log {target}" if response.is_logged else f"{target} (its extremes aside)"
    assert subsets is not None
    n = float(response.n)
    if study.structure.weights and not response.is_derived:
        n = float(response.weights.sum() ** 2 / (response.weights @ response.weights))  # Kish's.
    gains = Gains(
        additive=additive,
        target=target,
        subsets=subsets,
        drivers=[],
        whole=subsets.explained(subsets.columns),
        n=n,
    )
    return replace(gains, drivers=_select_drivers(study, gains, _eligible(study, rows, response, subsets)))


def _additive_problem(
    study: Study, rows: ModelRows, response: Response
) -> tuple[MemorySource, str, dict[str, Any]]:
    """The table, target and keywords. A count becomes its rate, and a time its martingale residual."""
    structure = study.structure
    keywords: dict[str, Any] = structure.dependence()
    target = response.column.name
    added = {}
    if rows.is_series:
        keywords["time"] = unused_name(study, "time")
        added[keywords["time"]] = np.arange(len(rows), dtype=np.float64)
    if "cluster" in structure.survey:
        keywords["cluster"] = structure.survey["cluster"]

    values = np.where(response.weights > 0, response.values, np.nan)
    if structure.event:
        target = unused_name(study, f"excess {structure.event}")
        added[target] = response.weights * (response.values - 1)
        keywords["family"] = "linear"
    elif structure.exposure:
        target = unused_name(study, response.name)
        weights = unused_name(study, f"share of {structure.exposure}")
        added |= {target: values, weights: response.weights}
        keywords |= {
            "family": "poisson",
            "weights": weights,
            "weight_kind": structure.weight_kind or "precision",
        }
    return with_columns(rows.source, added), target, keywords


def _screened(study: Study, features: Sequence[Column]) -> list[Column]:
    """Of too many, those with a real link and then the first. Chance picks none, so the score stays fair."""
    protected = [column for column in features if column.name in study.structure.protected]
    linked = [column for column in study.real_drivers if column in features]
    most = max(MODEL.most_curves, len(protected))
    kept = list(dict.fromkeys([*protected, *linked, *features]))[:most]
    return [column for column in features if column in kept]


def _eligible(study: Study, rows: ModelRows, response: Response, subsets: Subsets) -> list[str]:
    """The columns that may be drivers. Where rows are alike, gains are no evidence without a sound test."""
    structure = study.structure
    target = response.column
    columns = [study.described[name] for name in subsets.columns]
    columns = [column for column in columns if study.coverage(column) >= DRIVER.least_coverage]
    if not response.is_derived:
        columns = [
            column
            for column in columns
            if column in study.real_drivers or study.design_effect(column, target) < DRIVER.most_design_effect
        ]
    if structure.time and target.name in structure.time.drifting:
        columns = [column for column in columns if column.name != structure.time.name]
    if structure.groups and structure.groups.is_absorbed:
        within = Adjustment.fit(rows, response, [], rows.groups)
        tests = {column: within.test(straight_term(rows, response, column)) for column in columns}
        columns = [column for column in columns if abs(tests[column].z) >= DRIVER.least_within_ses]
    return names_of(columns)


def _select_drivers(study: Study, gains: Gains, eligible: Sequence[str]) -> list[Driver]:
    """Forward selection. A gain must be worth telling, and pass Bonferroni's test unless its link is real."""
    assert study.target is not None
    critical = 2 * math.log(max(len(eligible), 1) / ALPHA)
    is_plain = not (study.structure.event or study.structure.exposure)
    taken: list[tuple[str, float]] = []
    explained = 0.0
    for name, gain in gains.subsets.forward(
        DRIVER.most, among=_without_tied_copies(study, gains.subsets, eligible)
    ):
        column = study.described[name]
        explained += gain
        chi2 = gains.chi2(gain, explained)
        if is_plain and column in study.real_drivers:
            is_real = chi2 >= DRIVER.least_chi2
        else:
            is_real = chi2 / study.design_effect(column, study.target) >= critical
        if is_real and gain >= max(DRIVER.least_share_of_fit * gains.whole, DRIVER.least_gain):
            taken.append((name, gain))

    names = [name for name, _ in taken]
    others = [name for name in eligible if name not in names[: DRIVER.told_in_full]]
    return [
        Driver(name, gain, _stand_ins(study, gains.subsets, names[: index + 1], others))
        for index, (name, gain) in enumerate(taken)
    ]


def _without_tied_copies(study: Study, subsets: Subsets, eligible: Sequence[str]) -> list[str]:
    """Near copies that fit about equally well give way to the one whose link is straightest."""
    assert study.target is not None
    target = study.target
    strongest = [column for column in study.real_drivers if column.name in eligible][: DRIVER.most]
    alone = {column: subsets.explained([column.name]) for column in strongest}
    tied = [column for column in alone if alone[column] >= DRIVER.tied_share * max(alone.values())]
    if len(tied) < 2:
        return list(eligible)
    plainest = max(tied, key=lambda column: abs(study.pearson(column, target)))
    copies = [
        column.name
        for column in tied
        if column is not plainest and study.best_correlation(column, plainest) >= DRIVER.tied_copy
    ]
    return [name for name in eligible if name not in copies]


def _stand_ins(study: Study, subsets: Subsets, chosen: list[str], others: Sequence[str]) -> tuple[str, ...]:
    """For the last of the `chosen`, the best first."""
    *earlier, last = chosen
    driver = study.described[last]
    close = [name for name in others if study.strength(study.described[name], driver) >= DRIVER.least_overlap]
    close = [name for name in close if name not in chosen]
    if not close:
        return ()

    before = subsets.explained(earlier) if earlier else 0.0
    after = subsets.explained(chosen)
    gain = after - before
    in_its_place = {name: subsets.explained([*earlier, name]) - before for name in close}
    return tuple(
        name
        for name in sorted(close, key=lambda name: -in_its_place[name])
        if in_its_place[name] >= DRIVER.stand_in_share * gain
        if subsets.explained([*chosen, name]) - after <= (1 - DRIVER.stand_in_share) * gain
    )
