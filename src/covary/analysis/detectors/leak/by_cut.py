"""Classes that are cut from a number, or from the sum, difference or ratio of two."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np

from covary._data.column import Column, names_of
from covary._numeric.arrays import Integers, Vector
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak, suspects
from covary.analysis.pictures import histogram
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_CUT

_OPERATIONS = {"−": np.subtract, "+": np.add, "÷": np.divide, "×": np.multiply}


def find_leaks_by_cut(context: Context) -> Iterator[Leak]:
    study = context.study
    target = study.target
    if target is None:
        return
    candidates = suspects(study)
    found = []
    for x in candidates:
        classes, number = sorted((x, target), key=lambda column: study.distribution(column).distinct)
        if study.relevance(x) < LEAK_BY_CUT.least_strength or not _may_be_cut(study, classes, number):
            continue
        if _is_cut(_codes(study, classes), study.numbers(number)):
            found.append(x)
            yield _leak(study, [x], classes, number.name)

    if target.is_category and not found:
        numbers = [x for x in candidates if _may_be_cut(study, target, x)]
        yield from _by_two_columns(study, target, numbers[: LEAK_BY_CUT.most_paired])


def _by_two_columns(study: Study, target: Column, numbers: list[Column]) -> Iterator[Leak]:
    """A few rows of each class rule out nearly every pair."""
    codes = _codes(study, target)
    few = np.concatenate(
        [np.flatnonzero(codes == code)[: LEAK_BY_CUT.tried_rows] for code in range(codes.max() + 1)]
    )
    if np.sort(np.bincount(codes[few]))[-2:][0] < LEAK_BY_CUT.fewest_for_pair:
        return
    tried = {x: study.numbers(x)[few] * x.unit for x in numbers}
    for a, b in combinations(numbers, 2):
        for sign, operation in _OPERATIONS.items():
            with np.errstate(all="ignore"):
                if not _are_apart(codes[few], operation(tried[a], tried[b])):
                    continue
                combined = operation(study.numbers(a) * a.unit, study.numbers(b) * b.unit)
            if _is_cut(codes, combined):
                yield _leak(study, [a, b], target, f"{a.name} {sign} {b.name}")
                return


def _may_be_cut(study: Study, classes: Column, number: Column) -> bool:
    count = study.distribution(classes).distinct
    is_finer = (
        number.is_measure and study.distribution(number).distinct >= LEAK_BY_CUT.values_per_class * count
    )
    return (
        is_finer
        and count <= LEAK_BY_CUT.most_classes
        and study.coverage(number) >= LEAK_BY_CUT.least_coverage
    )


def _codes(study: Study, classes: Column) -> Integers:
    values = study.numbers(classes)
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def _ranges(codes: Integers, values: Vector) -> list[tuple[float, float]]:
    """Each class's least and greatest value, from the lowest class up."""
    is_finite = np.isfinite(values)
    parts = (values[is_finite & (codes == code)] for code in range(codes.max() + 1))
    return sorted((float(part.min()), float(part.max())) for part in parts if len(part))


def _are_apart(codes: Integers, values: Vector) -> bool:
    ranges = _ranges(codes, values)
    return len(ranges) > 1 and all(lower[1] <= upper[0] for lower, upper in pairwise(ranges))


def _is_cut(codes: Integers, values: Vector) -> bool:
    """Whether the classes' ranges touch without overlapping. Kinds of thing that differ leave a wide void."""
    is_present = (codes >= 0) & np.isfinite(values)
    codes = codes[is_present]
    values = values[is_present]
    if len(values) < LEAK_BY_CUT.fewest_rows or not _are_apart(codes, values):
        return False
    if np.sort(np.bincount(codes))[-2] < LEAK_BY_CUT.fewest_in_class:
        return False

    distinct = np.unique(values)
    for (_, top), (bottom, _) in pairwise(_ranges(codes, values)):
        index = int(np.searchsorted(distinct, top))
        nearby = np.diff(
            distinct[max(index - LEAK_BY_CUT.neighbours, 0) : index + LEAK_BY_CUT.neighbours + 2]
        )
        is_shared = top == bottom and np.mean(values == top) > LEAK_BY_CUT.most_tied
        if is_shared or bottom - top > LEAK_BY_CUT.widest_void * np.median(nearby):
            return False
    return True


def _leak(study: Study, leaks: list[Column], classes: Column, number: str) -> Leak:
    return Leak(
        names_of(leaks),
        text=f"{classes.name} is cut from {number}: its classes' ranges meet, and never overlap"
        f"{study.sample_clause(study.sample)}.",
        value=1,
        picture=histogram(study, leaks[0]),
    )
