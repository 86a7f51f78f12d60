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
from covary.messages import listed
from covary.recipes.steps import Bins, FittedSteps

_FINE_BINS = 32
_NOISE_SDS = 3


def with_facts(source: Source, lesson: FittedSteps, target: str | None) -> FittedSteps:
    all_bins = [step.parameters for step in lesson.steps if isinstance(step.parameters, Bins)]
    if not all_bins:
        return lesson
    columns = list(lesson.inputs.values())
    codings = [Coding(column, bins.cuts) for column, bins in zip(columns, all_bins, strict=True)]
    totals = source.fold(partial(_counted, columns, all_bins), columns, label="Counting bins").parts
    facts = [{} for _ in codings] if target is None else _information(source, codings, source.named(target))
    steps = [
        replace(step, parameters=replace(bins, counts=tuple(total.value[1:].tolist())), facts=told)
        for step, bins, total, told in zip(lesson.steps, all_bins, totals, facts, strict=True)
    ]
    silent = [step.column for step in steps if step.facts and "information_kept" not in step.facts]
    note = f"The share of information kept is NaN for {listed(silent)}: no link beyond chance."
    return replace(lesson, steps=steps, notes=[note] if silent else [])


def _counted(columns: Columns, all_bins: Sequence[Bins], batch: Batch) -> SummaryTuple:
    """Gaps come first."""
    pairs = zip(batch.block(columns), [bins.cuts for bins in all_bins], strict=True)
    return SummaryTuple(
        tuple(Total(np.bincount(bin_codes(x, cuts) + 1, minlength=len(cuts) + 2)) for x, cuts in pairs)
    )


def _information(source: Source, codings: Sequence[Coding], target: Column) -> list[dict[str, float]]:
    """Fine bins include the cuts, so they can only tell more. The target gets `information`'s bins."""
    columns, count = [coding.column for coding in codings], len(codings)
    finer = source.each_distribution(columns, lambda _, seen: frequency_cuts(seen, _FINE_BINS))
    fine = [
        Coding(c.column, np.union1d(np.asarray(c.cuts), cuts)) for c, cuts in zip(codings, finer, strict=True)
    ]
    goal = code_columns(source, [target])[0].coding
    first, second = np.full(2 * count, 2 * count), np.arange(2 * count)
    tables = table_statistics(source, [*codings, *fine, goal], first, second, with_chance=True)
    excess, noise = tables.information - tables.chance[0], _NOISE_SDS * np.sqrt(np.fmax(tables.chance[1], 0))
    facts = [{"information": nats / math.log(2)} for nats in tables.information[:count].tolist()]
    for own, told in enumerate(facts):
        if (excess[own::count] > noise[own::count] + 1e-9 * tables.information[own::count]).any():
            told["information_kept"] = float(max(excess[own], 0) / excess[own::count].max())
    return facts
