"""additive: a curve for each number, an effect for each level, and the few pairs that matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Level, names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import Exactness
from covary._engine.choosing import Names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric.blas import serial_blas
from covary.errors import public
from covary.gam import cautions
from covary.gam.data.features import features_of
from covary.gam.data.folds import in_first_fold
from covary.gam.data.sampling import BottomKSample
from covary.gam.fit.passes import train_in_passes
from covary.gam.fit.search import TermSearch
from covary.gam.fit.training import Trained, cross_validate, train_in_memory
from covary.gam.model import Additive
from covary.gam.results.bands import with_bands
from covary.gam.results.numbers import Pair
from covary.gam.results.predictor import AdditivePredictor
from covary.gam.results.subsets import Subsets
from covary.gam.specification import AdditiveSpecification, Pairs, check_pairs_named, specify
from covary.metrics.held_out import HeldOut

_LEAST_FIT = 0.02
"""Importances are shares of at least this much of the target's variation, so that noise gets next to none."""
_LEAST_JOINT_IMPORTANCE = 0.01


@public
def additive(
    data: Data,
    target: str,
    features: Names | None = None,
    *,
    pairs: Pairs = "auto",
    family: str = "auto",
    positive: Level = None,
    cluster: str | None = None,
    time: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
) -> Additive:
    """Fit a curve for each number, an effect for each level, and the few pairs that matter.

    It is a generalised additive model with pairwise interactions. How much each term may bend is chosen by
    marginal likelihood, so there is nothing to tune.

    Args:
        data: a table of any size. Features may hold categories, dates and missing values.
        target: a number, a count, or two or more classes.
        features: the columns to explain it by. By default all but identifiers, constants and free text.
        pairs: "auto" keeps up to 12 that pass a test. Or the most to keep, or a list of pairs of names.
        family: "linear", "poisson" (effects multiply) or "logistic" (classes). By default the data decide.
        positive: which of two classes has its probability predicted.
        cluster: a column whose groups of rows are related. Folds keep them whole, and bands allow for them.
        time: without `cluster`, a column that puts the rows in order. Each fold is then one stretch of it.
        weights: a column of weights.
        weight_kind: "frequency", "precision" or "sampling".
        exclude: columns to leave out.
        kinds: a dict from column to kind, where inference would be wrong.

    Returns:
        An Additive, with `curves`, `pairs`, `importance` and a `held_out` score.

    Example:
        >>> import numpy as np
        >>> import covary as cv
        >>> a, b, c, noise = np.random.default_rng(0).normal(size=(4, 2000))
        >>> model = cv.additive({"y": a * b + np.abs(c) + noise / 2, "a": a, "b": b, "c": c}, "y")
        >>> model.pairs, round(model.held_out.value, 1)
        ([('a', 'b')], 0.8)
    """
    source = open_source(data, kinds).with_positive(positive, target)
    specification = specify(
        source,
        target,
        features,
        exclude=exclude,
        pairs=pairs,
        family=family,
        cluster=cluster,
        time=time,
        weights=weights,
        weight_kind=weight_kind,
    )
    return fit(specification, source)


def fit(specification: AdditiveSpecification, source: Source) -> Additive:
    """Fit on an open source, with the kinds that it has."""
    specification, sample = _sampled(specification, source)
    with serial_blas():  # Its idle threads would spin while the kernels work.
        trained, score = _train(specification, source, sample)
        return _assembled(specification, source, sample, trained, score())


class FittedSubsets(NamedTuple):
    subsets: Subsets
    n: float
    exactness: Exactness


def fit_subsets(specification: AdditiveSpecification, source: Source) -> FittedSubsets:
    """Only what the columns explain, which spares the cross-validation and the bands."""
    specification, sample = _sampled(specification, source)
    reader = specification.reader
    with serial_blas():
        trained, _ = _train(specification, source, sample)
        subsets = Subsets.of(names_of(reader.features), trained)
    return FittedSubsets(subsets, sample.n, cautions.exactness(reader, sample, trained[0].searched.rows))


def _sampled(
    specification: AdditiveSpecification, source: Source
) -> tuple[AdditiveSpecification, BottomKSample]:
    reader = specification.reader
    sample = source.fold(reader.sample, reader.columns, label="Sampling rows").compacted()
    cautions.check_fittable(specification, sample)
    return replace(specification, reader=reader.with_weights_scaled(sample.parts[0])), sample


def _train(
    specification: AdditiveSpecification, source: Source, sample: BottomKSample
) -> tuple[list[Trained], Callable[[], HeldOut]]:
    """The fits, and a function that scores them."""
    reader = specification.reader
    is_grouped = reader.groups is not None
    (rows,) = sample.parts
    rows = replace(rows, weight=rows.weight / reader.weight_unit)
    features = features_of(reader.features, rows.values)
    if not isinstance(specification.pairs, int):
        check_pairs_named(specification.pairs, [feature.name for feature in features])
    search = TermSearch(
        features=features,
        family=specification.family,
        positives=specification.positives,
        pairs=specification.pairs,
        least_pair_gain=specification.least_pair_gain,
        is_grouped=is_grouped,
    )

    if not sample.is_whole:
        pilot = rows.take(np.flatnonzero(~in_first_fold(rows, reader.groups)))
        trained, held_out = train_in_passes(source, reader, search.run(pilot), sample)
        return trained, lambda: held_out

    if not is_grouped:  # By hash, two of a few heavy rows could share a bucket.
        rows = replace(rows, group=np.arange(len(rows)))
    trained = [train_in_memory(state, is_grouped=is_grouped) for state in search.run(rows)]
    return trained, partial(cross_validate, search, rows, reader.groups, [each.fit for each in trained])


def _assembled(
    specification: AdditiveSpecification,
    source: Source,
    sample: BottomKSample,
    trained: Sequence[Trained],
    held_out: HeldOut,
) -> Additive:
    reader = specification.reader
    levels = reader.target.levels if reader.has_classes else ()
    unit = 1.0 if reader.has_classes else reader.target.unit
    predictor = AdditivePredictor(
        columns=reader.features,
        fits=tuple(with_bands(each, unit, is_grouped=reader.groups is not None) for each in trained),
        classes=levels if len(trained) > 1 else (),
        layout=source.names,
        by_position=source.library == "numpy",
    )
    subsets = Subsets.of(names_of(reader.features), trained)
    whole_fit = max(subsets.explained(subsets.columns), _LEAST_FIT)
    dropped = source.rows - sample.usable
    return Additive(
        target=reader.target.name,
        positive=levels[1] if len(levels) == 2 else None,
        n=int(sample.n) if sample.n.is_integer() else sample.n,
        dropped=dropped,
        df=float(sum(each.fit.posterior.influence.sum() for each in trained)),
        importance=_importance(subsets, whole_fit),
        held_out=held_out,
        skipped=specification.skipped,
        notes=[
            *cautions.notes(reader, predictor, held_out, dropped),
            *cautions.winsorising_notes(reader, trained[0].fit.response),
        ],
        exactness=cautions.exactness(reader, sample, trained[0].searched.rows),
        _library=source.library,
        _pair_importance=_pair_importance(predictor, subsets, whole_fit),
        _predictor=predictor,
        _subsets=subsets,
    )


def _importance(subsets: Subsets, whole_fit: float) -> dict[str | tuple[str, ...], float]:
    def share(columns: Sequence[str]) -> float:
        return min(subsets.lost_without(columns) / whole_fit, 1.0)

    alone = sorted(((column, share([column])) for column in subsets.columns), key=lambda item: -item[1])
    together = [(group, share(group)) for group in subsets.near_copies]
    return dict([*alone, *(item for item in together if item[1] >= _LEAST_JOINT_IMPORTANCE)])


def _pair_importance(predictor: AdditivePredictor, subsets: Subsets, whole_fit: float) -> dict[Pair, float]:
    pairs = (term.names for fit in predictor.fits for term in fit.terms if len(term.grid) == 2)
    shares = {(a, b): min(subsets.lost_without_pair((a, b)) / whole_fit, 1.0) for a, b in pairs}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
