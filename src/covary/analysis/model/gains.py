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
from covary._engine.opening import open_source
from covary._numeric.arrays import Vector
from covary._numeric.inference import normal_p, t_p
from covary.analysis.model.adjusting import Adjustment, demeaned, straight_term
from covary.analysis.model.response import Response
from covary.analysis.model.rows import ModelRows, unused_name, with_columns
from covary.analysis.study import Study
from covary.analysis.thresholds.study import ALPHA, MODEL
from covary.analysis.thresholds.target import DRIVER, NO_SIGNAL
from covary.errors import CovaryError
from covary.gam.additive import fit, fit_subsets
from covary.gam.model import Additive
from covary.gam.results.subsets import Subsets
from covary.gam.specification import specify
from covary.messages import counted

_DECIMALS = 9
"""Of a standardised deviation from a group's mean. Beyond them it is rounding error."""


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
class TargetGains:
    additive: Additive
    target: str
    """Words for what the shares are of."""
    subsets: Subsets
    drivers: list[Driver]
    whole: float
    """The share of the variance that all the columns explain."""
    n: float
    """What the rows are worth, given their weights."""

    @property
    def guessing_score(self) -> float:
        return 0.0 if self.additive.held_out.measure == "R²" else 0.5

    @property
    def beats_guessing(self) -> bool:
        """By the held-out score. One that is undefined is no evidence that the model fails."""
        least = NO_SIGNAL.most_auc_gain if self.guessing_score else NO_SIGNAL.most_r_squared
        return not self.additive.held_out.value - self.guessing_score <= least

    def chi2(self, gain: float, explained: float) -> float:
        """A gain in units of one row's residual variance, as if the rows were independent."""
        return gain * self.n / max(1 - explained, 1 / self.n)

    def share_lost(self, names: Sequence[str]) -> float:
        """Of the whole fit, without those of these columns that are in it."""
        modelled = [name for name in names if name in self.subsets.columns]
        lost = self.subsets.lost_without(modelled) if modelled else 0.0
        is_real = self.chi2(lost, self.whole) >= DRIVER.least_chi2
        return min(lost / self.whole, 1.0) if is_real and self.whole else 0.0


def fit_gains(study: Study, rows: ModelRows, response: Response, features: Sequence[Column]) -> TargetGains:
    source, target, keywords = _additive_problem(study, rows, response)
    rescaled = _rescaled_copies(study, features)
    names = names_of(_screened(study, [column for column in features if column not in rescaled]))
    specification = specify(source, target, names, **keywords)
    if rows.is_sampled:  # Here pairs too small to tell would pass their test, and take most of the time.
        specification = replace(specification, least_pair_gain=MODEL.least_pair_gain)
    additive = fit(specification, source)
    if rows.is_sampled:
        detail = f"The additive model rests on a sample of {counted(len(rows), 'row')}."
        additive = replace(additive, exactness=Exactness("sampled", 1 / math.sqrt(len(rows)), detail))

    subsets = additive._subsets
    if study.structure.event:
        target = "the hazard"
    elif response.is_tamed:
        target = f"log {target}" if response.is_logged else f"typical {target}"

    groups = study.structure.groups
    if groups and groups.is_absorbed and not response.is_derived:
        subsets = _subsets_within(study, rows, response, names)
        target += f" within each {groups.name}"
    elif response.is_tamed:  # Or else the drivers would be whatever fits those few rows.
        tamed = unused_name(study, "tamed")
        source = with_columns(source, {tamed: response.observed})
        subsets = fit_subsets(specify(source, tamed, names, family="linear", **keywords), source).subsets
    assert subsets is not None
    n = float(response.n)
    if study.structure.weights and not response.is_derived:
        n = float(response.weights.sum() ** 2 / (response.weights @ response.weights))  # Kish's.
    gains = TargetGains(
        additive=additive,
        target=target,
        subsets=subsets,
        drivers=[],
        whole=subsets.explained(subsets.columns),
        n=n,
    )
    drivers = []
    for driver in _select_drivers(study, rows, response, gains):
        copies = [copy.name for copy, original in rescaled.items() if original.name == driver.column]
        drivers.append(replace(driver, stand_ins=(*copies, *driver.stand_ins)))
    return replace(gains, drivers=drivers)


def _rescaled_copies(study: Study, features: Sequence[Column]) -> dict[Column, Column]:
    """From each log, square or other rescaling to the earlier column, whose curve can take the same shape."""
    numbers = [column for column in features if column.is_measure]
    numbers.sort(key=lambda column: column.name not in study.structure.protected)
    n = study.among(study.associations.n, numbers)
    is_same = (np.abs(study.among(study.associations.spearman, numbers)) >= DRIVER.rescaled) & (
        n == n.diagonal()
    )
    originals = is_same.argmax(axis=0) if numbers else []
    return {
        column: numbers[original]
        for index, (column, original) in enumerate(zip(numbers, originals, strict=True))
        if original < index and is_same[original, index] and column.name not in study.structure.protected
    }


def _subsets_within(study: Study, rows: ModelRows, response: Response, names: Sequence[str]) -> Subsets:
    """Of what is left once each group's mean is taken from the target and from every number."""
    groups = rows.groups
    assert groups is not None

    def within(values: Vector) -> Vector:
        is_present = ~np.isnan(values)
        (centred,) = demeaned(np.nan_to_num(values)[None], groups, response.weights * is_present)
        return np.where(is_present, np.round(centred / (np.nanstd(values) or 1), _DECIMALS), np.nan)

    table = {}
    for column in (study.described[name] for name in names):
        values = rows.values(column)
        if np.nansum(np.abs(centred := within(values))):
            table[column.name] = centred if column.has_numbers else values
    if not table:
        raise CovaryError("No column varies within the groups.", code="no_usable_columns")

    kinds = {name: "continuous" if study.described[name].has_numbers else "nominal" for name in table}
    target = response.column.name
    cluster = unused_name(study, "group")
    source = open_source(table | {target: within(response.observed), cluster: groups}, kinds)
    specification = specify(source, target, list(table), family="linear", cluster=cluster)
    return fit_subsets(specification, source).subsets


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

    if structure.event:
        target = unused_name(study, f"excess {structure.event}")
        added[target] = response.weights * (response.values - 1)
        keywords["family"] = "linear"
    elif structure.exposure:
        target = unused_name(study, response.name)
        weights = unused_name(study, f"share of {structure.exposure}")
        added |= {target: response.observed, weights: response.weights}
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
    is_absorbed = structure.groups and structure.groups.is_absorbed
    if not (response.is_derived or is_absorbed):
        columns = [
            column
            for column in columns
            if _has_sound_gain(study, column)
            or _slope_p(study, rows, response, column, []) < DRIVER.false_share
        ]
    if structure.time and target.name in structure.time.drifting:
        columns = [column for column in columns if column.name != structure.time.name]
    if is_absorbed:
        within = Adjustment.fit(rows, response, [], rows.groups)
        tests = {column: within.test(straight_term(rows, response, column)) for column in columns}
        columns = [column for column in columns if abs(tests[column].z) >= DRIVER.least_within_ses]
    return names_of(columns)


def _has_sound_gain(study: Study, column: Column) -> bool:
    assert study.target is not None
    return (
        column in study.real_drivers or study.design_effect(column, study.target) < DRIVER.most_design_effect
    )


def _slope_p(study: Study, rows: ModelRows, response: Response, column: Column, held: list[Column]) -> float:
    """Of a score test that allows for groups. It is 1 for a category or a series, which have no such test."""
    if rows.is_series or not column.has_numbers:
        return 1.0
    groups = study.structure.groups
    absorbed = rows.groups if groups and groups.is_absorbed else None
    test = Adjustment.fit(rows, response, held, absorbed).test(straight_term(rows, response, column))
    return float(t_p(test.z, max(response.n - 2, 1)) if rows.groups is None else normal_p(test.null_z))


def _select_drivers(study: Study, rows: ModelRows, response: Response, gains: TargetGains) -> list[Driver]:
    """Forward selection. A gain must be worth telling, and clear of chance, or else its slope must be.

    The first slope must pass Bonferroni's test, and later ones Benjamini and Hochberg's.
    """
    assert study.target is not None
    eligible = _eligible(study, rows, response, gains.subsets)
    tried = max(len(gains.subsets.columns), 1)
    taken: list[tuple[str, float]] = []
    explained = 0.0
    least_gain = max(DRIVER.least_share_of_fit * gains.whole, DRIVER.least_gain)
    candidates = _without_tied_copies(study, gains.subsets, eligible)
    steps = gains.subsets.forward(DRIVER.most, among=candidates)
    for step, (name, gain) in enumerate(steps * 2):  # One that was passed over may be clear beside the rest.
        if name in dict(taken) or (step >= len(steps) and not taken):
            continue
        column = study.described[name]
        if step > len(taken) and gain >= least_gain:  # It must not rest on a column that was passed over.
            gain = gains.subsets.explained([*dict(taken), name]) - explained
        if gain < least_gain:
            continue
        chi2 = gains.chi2(gain, explained + gain)
        if column in study.real_drivers and not response.is_derived:
            is_real = chi2 >= DRIVER.least_chi2
        else:
            is_real = chi2 / study.design_effect(column, study.target) >= 2 * math.log(tried / ALPHA)
            is_real &= response.is_derived or _has_sound_gain(study, column)
        held = [study.described[earlier] for earlier, _ in taken[: DRIVER.most_held]]
        alpha = DRIVER.false_share * (len(taken) + 1) if taken else ALPHA
        if is_real or _slope_p(study, rows, response, column, held) < alpha / tried:
            taken.append((name, gain))
            explained += gain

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
