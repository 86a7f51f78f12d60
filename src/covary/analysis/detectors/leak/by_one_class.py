"""Columns that exist for only one of two classes, as hours of work do for those in work."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary._display.blocks import cell_text, percent
from covary._numeric.arrays import Mask
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak
from covary.analysis.pictures import share_bars
from covary.analysis.structure.dependence import correlation
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_ONE_CLASS
from covary.analysis.wording import value_text


def find_leaks_by_one_class(context: Context) -> Iterator[Leak]:
    study = context.study
    target = study.target
    if target is None or target.kind != "binary":
        return
    codes = study.sample.whole().codes(target)
    classes = [codes == 0, codes == 1]
    if min(map(np.count_nonzero, classes)) < LEAK_BY_ONE_CLASS.fewest_rows:
        return

    for x in study.features:
        for code in (0, 1):
            if x.name not in study.structure.protected and (leak := _judge(study, target, x, classes, code)):
                yield leak
                break
    yield from _by_difference(study, target, classes)


def _by_difference(study: Study, target: Column, classes: list[Mask]) -> Iterator[Leak]:
    """Two numbers that are one within a class, so that what they differ by exists only for the other."""
    closeness = np.abs(study.associations.pearson)
    closeness = np.where(closeness >= LEAK_BY_ONE_CLASS.least_pair_r, closeness, 0)
    for pair in study.strongest_pairs(closeness, LEAK_BY_ONE_CLASS.most_pairs):
        if not all(column.is_measure and column in study.features for column in pair):
            continue
        a, b = study.block(pair)
        left = [1 - correlation(a[rows], b[rows]) ** 2 for rows in classes]
        code = int(np.argmin(left))
        is_varied = len(np.unique(a[classes[code]])) >= LEAK_BY_ONE_CLASS.fewest_rows
        if not (
            is_varied and left[code] < LEAK_BY_ONE_CLASS.exact and left[1 - code] > LEAK_BY_ONE_CLASS.inexact
        ):
            continue

        # The one that holds the extra part is the higher in the other class.
        excess = [
            np.nanmean((values - np.nanmean(values[classes[code]])) / np.nanstd(values[classes[code]]))
            for values in (a, b)
        ]
        total, part = pair if excess[0] > excess[1] else pair[::-1]
        where = f"{target.name} is {target.levels[code]}"
        yield Leak(
            [total.name],
            text=f"{total.name} follows {part.name} exactly where {where}, and not elsewhere, "
            "so the two together give the target away.",
            value=1,
            picture=share_bars(
                f"{total.name} not given by {part.name}", {where: left[code], "otherwise": left[1 - code]}
            ),
        )


def _judge(study: Study, target: Column, x: Column, classes: list[Mask], code: int) -> Leak | None:
    """The class with this code has one value or none, and much of the other class has something else."""
    values = study.numbers(x)
    is_missing = np.isnan(values)
    is_blank = is_missing
    state = "missing"
    least = LEAK_BY_ONE_CLASS.least_present
    if is_missing[classes[code]].mean() < LEAK_BY_ONE_CLASS.all_but:
        if not x.is_measure and len(x.levels) <= 2:  # A flag that one class never has may well be a cause.
            return None
        present = values[classes[code] & ~is_missing][: LEAK_BY_ONE_CLASS.fewest_rows]
        usual = float(np.sort(present)[len(present) // 2])
        is_blank = is_missing | (values == usual)
        level = x.levels[int(usual) - x.first_number] if x.labelled else None
        state = cell_text(level) if x.labelled else value_text(x, usual * x.unit)
        least = LEAK_BY_ONE_CLASS.least_different

    inside = float(is_blank[classes[code]].mean())
    outside = float(is_blank[classes[1 - code]].mean())
    expected = (1 - outside) * min(map(np.count_nonzero, classes))
    is_one_sided = 1 - inside <= (1 - LEAK_BY_ONE_CLASS.all_but) * (1 - outside)
    if not (is_one_sided and 1 - outside >= least and expected >= LEAK_BY_ONE_CLASS.fewest_expected):
        return None

    where = f"{target.name} is {target.levels[code]}"
    return Leak(
        [x.name],
        text=f"{x.name} is {state} in {percent(inside).text} of the rows where {where}, and "
        f"{percent(outside).text} of the rest{study.sample_clause(study.sample)}, "
        "so it exists only for one class.",
        value=inside - outside,
        picture=share_bars(f"{x.name} is {state}", {where: inside, "otherwise": outside}),
    )
