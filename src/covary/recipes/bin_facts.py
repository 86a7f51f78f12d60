"""What a recipe reports about its bins: their counts, and how much they tell about a target."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._encode.bins import bin_codes, frequency_cuts
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._summaries.summary import SummaryTuple, Total
from covary.association.contingency import table_statistics
from covary.association.entropy.binning import code_columns
from covary.messages import Message
from covary.recipes.steps import Bins, FittedSteps

_FINE_BINS = 32
"""The information in this many bins stands for all that a column has."""
_NOISE_SDS = 3
_ROUNDING = 1e-9


def with_bin_facts(source: Source, fitted: FittedSteps, target: str | None) -> FittedSteps:
    """The same steps with each bin's count, and with a target, the information that the bins keep."""
    all_bins = [step.parameters for step in fitted.steps if isinstance(step.parameters, Bins)]
    if not all_bins:
        return fitted

    columns = list(fitted.inputs.values())
    codings = [Coding(column, bins.cuts) for column, bins in zip(columns, all_bins, strict=True)]
    totals = source.fold(partial(_count_bins, columns, all_bins), columns, label="Counting bins").parts
    all_facts = (
        [{} for _ in codings] if target is None else _information_facts(source, codings, source.named(target))
    )
    steps = [
        replace(step, parameters=replace(bins, counts=tuple(total.value.tolist())), facts=facts)
        for step, bins, total, facts in zip(fitted.steps, all_bins, totals, all_facts, strict=True)
    ]

    unlinked = [step.column for step in steps if step.facts and "information_kept" not in step.facts]
    note = Message(
        "The share of information kept is NaN for {columns:listed}: no link beyond chance.",
        code="undefined_information_kept",
        columns=unlinked,
    )
    return replace(fitted, steps=steps, notes=[note] if unlinked else [])


def _count_bins(columns: Columns, all_bins: Sequence[Bins], batch: Batch) -> SummaryTuple:
    totals = []
    for values, bins in zip(batch.block(columns), all_bins, strict=True):
        # Shifted by one, the code of a missing value is counted first, and then left out.
        counts = np.bincount(bin_codes(values, bins.cuts) + 1, minlength=len(bins.cuts) + 2)
        totals.append(Total(counts[1:]))
    return SummaryTuple(tuple(totals))


def _information_facts(source: Source, codings: Sequence[Coding], target: Column) -> list[dict[str, float]]:
    """Each coding's mutual information with the target, in bits, and its share of that of fine bins.

    The share is of the information beyond chance. The target gets the bins that `information` gives it.
    """
    count = len(codings)
    target_coding = code_columns(source, [target])[0].coding
    all_codings = [*codings, *_refine(source, codings), target_coding]
    tables = table_statistics(
        source, all_codings, np.full(2 * count, 2 * count), np.arange(2 * count), with_chance=True
    )

    chance_mean, chance_variance = tables.chance
    excess = tables.information - chance_mean
    noise = _NOISE_SDS * np.sqrt(np.fmax(chance_variance, 0))
    is_linked = excess > noise + _ROUNDING * tables.information

    all_facts = []
    for index in range(count):
        coarse_and_fine = [index, count + index]
        facts = {"information": float(tables.information[index]) / math.log(2)}
        if is_linked[coarse_and_fine].any():
            facts["information_kept"] = float(max(excess[index], 0) / excess[coarse_and_fine].max())
        all_facts.append(facts)
    return all_facts


def _refine(source: Source, codings: Sequence[Coding]) -> list[Coding]:
    """Fine bins that include each coding's own cuts, so that they can only tell more."""
    columns = [coding.column for coding in codings]
    fine_cuts = source.each_distribution(
        columns, lambda _, distribution: frequency_cuts(distribution, _FINE_BINS)
    )
    return [
        Coding(coding.column, np.union1d(np.asarray(coding.cuts), cuts))
        for coding, cuts in zip(codings, fine_cuts, strict=True)
    ]
