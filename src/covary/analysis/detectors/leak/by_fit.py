"""A column that all but is the target. One that only predicts it well is `dominant`, and stays."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column, names_of
from covary._display.blocks import percent
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak, suspects
from covary.analysis.pictures import share_bars
from covary.analysis.structure.dependence import correlation, mid_ranks
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_FIT
from covary.analysis.wording import joined


def find_leak_by_fit(context: Context) -> Iterator[Leak]:
    study = context.study
    target = study.target
    if target is None or study.distribution(target).n < LEAK_BY_FIT.fewest_rows:
        return

    fits = {x: _fit(context, x, target) for x in suspects(study) if x in study.real_drivers}
    least = LEAK_BY_FIT.least_auc if target.kind == "binary" else LEAK_BY_FIT.least_share
    leaks = sorted((x for x in fits if fits[x] >= least), key=lambda x: -fits[x])
    if not leaks or len(leaks) == len(study.features):
        return
    # Where several other columns come close, the target is only easy, as a species is from its measurements.
    rivals = [x for x in fits if x not in leaks and 1 - fits[x] <= LEAK_BY_FIT.rival_ratio * (1 - least)]
    if any(study.strength(x, leaks[0]) < LEAK_BY_FIT.near_copy for x in rivals) and fits[leaks[0]] < 1:
        return

    best, *copies = leaks
    if target.kind == "binary":
        text = f"{best.name} alone tells the classes of {target.name} apart (AUC {fits[best]:.3f})"
    elif fits[best] >= LEAK_BY_FIT.exact:
        text = f"{best.name} is {target.name} on another scale"
    else:
        text = f"{best.name} alone gives {percent(fits[best]).text} of {target.name}"
    if fits[best] < LEAK_BY_FIT.exact or target.kind == "binary":
        text += ", which is too good to be a prediction"
    if copies:
        text += f". Likewise {joined(names_of(copies))}"
    unmeasured = 0.5 if target.kind == "binary" else 0.0  # What a column gets that cannot be a copy.
    by_fit = sorted((x for x in fits if fits[x] > unmeasured), key=lambda x: -fits[x])
    yield Leak(
        names_of(leaks),
        text=f"{text}.",
        value=fits[best],
        picture=share_bars(f"fit to {target.name}", {x.name: fits[x] for x in by_fit}),
    )


def _fit(context: Context, x: Column, target: Column) -> float:
    """The AUC for two classes, or else a share of variance. Rows that lack the column count against it."""
    study = context.study
    coverage = study.shared_rows(x, target) / study.distribution(target).n
    time = study.structure.time
    if time and target.name in time.drifting:  # Series that drift fit one another closely by accident.
        if not (time.is_series and x.is_measure and target.is_measure):
            return 0.0
        changes = np.diff(study.block([x, target])[:, study.time_order])
        return coverage * min(correlation(*map(mid_ranks, changes)) ** 2, study.spearman(x, target) ** 2)
    if target.kind == "binary":
        return 0.5 + coverage * (_auc(study, x, target) - 0.5)
    if not target.has_numbers:
        effect = context.effects.get(x.name)
        return effect.explained if effect and x.is_category else 0.0

    # A copy of the target is about as fine as it. A dose or an age in a few steps is a setting.
    fine_enough = LEAK_BY_FIT.least_detail * min(
        study.distribution(target).distinct, LEAK_BY_FIT.ample_detail
    )
    if study.distribution(x).distinct < fine_enough:
        return 0.0
    if not x.has_numbers:
        return coverage * study.eta(x, target) ** 2
    of_ranks = study.spearman(x, target) ** 2
    of_line = study.pearson(x, target) ** 2
    is_line = of_line >= LEAK_BY_FIT.least_share_by_line and of_ranks >= LEAK_BY_FIT.least_share_with_line
    return coverage * (max(of_line, of_ranks) if is_line else of_ranks)


def _auc(study: Study, x: Column, target: Column) -> float:
    """From the share of each value's rows that are positive. A category's levels go in order of that."""
    if study.strength(x, target) < LEAK_BY_FIT.least_strength:
        return 0.5
    values = study.numbers(x)
    codes = study.sample.whole().codes(target)
    is_present = ~np.isnan(values) & (codes >= 0)
    _, index, counts = np.unique(values[is_present], return_inverse=True, return_counts=True)
    positives = np.bincount(index, codes[is_present])
    order = np.arange(len(counts)) if x.has_numbers else np.argsort(positives / counts)
    positives = positives[order]
    negatives = counts[order] - positives
    if min(positives.sum(), negatives.sum()) < LEAK_BY_FIT.fewest_in_class:
        return 0.5
    auc = float(positives @ (negatives.cumsum() - negatives / 2) / (positives.sum() * negatives.sum()))
    return max(auc, 1 - auc)
