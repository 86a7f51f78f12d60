"""Other columns that would move a difference if held fixed too. Each is tried alone, on the sample."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from covary._data.column import Column, Level, names_of
from covary._encode.design.features import Feature, PlainNumber
from covary._encode.design.matrix import Design
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import f_p, normal_p
from covary.comparison.checks.sample import CheckedSample
from covary.comparison.fit.groups import ComparedGroups
from covary.comparison.fit.products import CrossProducts, count_terms
from covary.comparison.fit.solution import LeastSquaresFit
from covary.comparison.question import Question, usable_rows, with_splines
from covary.errors import CovaryError
from covary.regression.features import as_features, large_categories, usable_features

_TERMS_AT_ONCE = 60
_LEAST_SHIFT = 0.05
"""As a share of the difference, or of its error if that is larger."""
_MOST_INFLATION = 10
"""A column that inflates a difference's variance more all but names the group, as a date names a month."""
_ALPHA = 0.01
"""A candidate is linked with both the target and the group beyond chance."""


def find_candidates(question: Question, others: list[Column]) -> dict[str, dict[Level, float]]:
    """From each candidate, the strongest first, to how far it would move each adjusted difference."""
    found: list[tuple[float, str, dict[Level, float]]] = []
    for features in _in_batches(_as_features(question, others)):
        # The sample of a large table may lack a rare reference, or any two rows of one absorbed level.
        with suppress(CovaryError):
            found += _try_each(question, features)
    return {name: shifts for _, name, shifts in sorted(found, key=lambda each: (-each[0], each[1]))}


def separates_groups(question: Question, sample: CheckedSample, column: Column) -> bool:
    """Whether each group has a range of it to itself, as a month has of dates. It cannot be held fixed."""
    if question.is_slope or not column.is_measure:
        return False
    values = question.sample.whole().numbers(column)
    if sample.is_used is not None:
        values = values[sample.is_used]
    is_known = ~np.isnan(values)
    values = values[is_known]
    groups = sample.groups[is_known]
    members = (values[groups == group] for group in np.unique(groups))
    ranges = sorted((each.min(), each.max()) for each in members)
    return all(high < low for (_, high), (low, _) in pairwise(ranges))


def _as_features(question: Question, others: list[Column]) -> list[Feature]:
    """Missing values are flagged, so that every candidate is tried on the same rows."""
    if not others:
        return []
    sample = question.sample
    columns = usable_features(sample, set(sample.names) - set(names_of(others))).columns
    features = as_features(sample, columns, (), flagged=names_of(columns))
    large = large_categories(features, ())
    return [feature for feature in features if feature not in large]


def _in_batches(features: list[Feature]) -> Iterator[list[Feature]]:
    batch: list[Feature] = []
    for feature in features:
        if batch and sum(map(count_terms, [*batch, feature])) > _TERMS_AT_ONCE:
            yield batch
            batch = []
        batch.append(feature)
    if batch:
        yield batch


def _try_each(question: Question, features: list[Feature]) -> Iterator[tuple[float, str, dict[Level, float]]]:
    products = CrossProducts.of(question.sample, question, [*question.given, *_curved(question, features)])
    indices = np.arange(len(products.coordinates))
    held = [indices[products.given[feature.name]] for feature in question.given]
    by = slice(-products.n_contrasts, None)

    def fit(*more: Integers) -> LeastSquaresFit:
        kept = np.concatenate([*held, *more, indices[products.by.start :]])
        return LeastSquaresFit.of(products.within[np.ix_(kept, kept)])

    base = fit()
    levels = [question.by.name] if question.is_slope else ComparedGroups.of(question, products).levels[1:]
    for feature in features:
        wider = fit(indices[products.given[feature.name]])
        is_estimable = base.is_estimable[by] & wider.is_estimable[by]
        is_estimable &= wider.bread.diagonal()[by] < _MOST_INFLATION * base.bread.diagonal()[by]
        shifts = np.where(is_estimable, wider.coefficients[by] - base.coefficients[by], np.nan)
        if strength := _strength(products, base, wider, shifts):
            yield strength, feature.name, dict(zip(levels, (shifts * products.unit).tolist(), strict=True))


def _curved(question: Question, features: list[Feature]) -> list[Feature]:
    numbers = [each for each in features if isinstance(each, PlainNumber) and each.columns[0].is_measure]
    if not (question.curves and numbers):
        return features
    design = Design([*numbers, question.by])
    rows = usable_rows(question.sample, design, question.roles)
    splines = with_splines(numbers, design, rows, question.roles)
    return [splines.get(feature, feature) for feature in features]


def _strength(
    products: CrossProducts, base: LeastSquaresFit, wider: LeastSquaresFit, shifts: Vector
) -> float:
    """The largest shift, in standard errors, among those that are neither slight nor chance. Or else 0."""
    n_added = wider.rank - base.rank
    df = products.df_within - wider.rank
    gain = base.rss - wider.rss
    if n_added <= 0 or df <= 0 or gain <= 0:
        return 0.0
    if wider.rss and f_p(gain / n_added / (wider.rss / df), n_added, df) > _ALPHA:
        return 0.0

    is_known = np.isfinite(shifts)
    sizes = np.abs(shifts[is_known])
    unscaled = base.bread.diagonal()[-len(shifts) :][is_known] / (df + n_added)
    errors = np.sqrt(unscaled * base.rss)
    is_real = normal_p(sizes / np.sqrt(unscaled * gain)) * len(shifts) < _ALPHA
    is_material = sizes > _LEAST_SHIFT * np.maximum(
        np.abs(base.coefficients[-len(shifts) :][is_known]), errors
    )
    return float((sizes / errors).max(where=is_real & is_material, initial=0))
