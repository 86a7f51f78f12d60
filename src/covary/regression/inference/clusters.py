"""Clustered errors on one or two columns: the plain formula (CR1), or the jackknife where that would fail."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Mask, Matrix, Vector
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.inference.cluster_scores import (
    ClusterScores,
    Meat,
    sum_cells,
    sum_information,
    sum_scores,
)
from covary.regression.inference.equations import EstimatingEquations
from covary.regression.inference.jackknife import Jackknife
from covary.regression.variance import SamplingVariance, quadratic_forms

_FEW = 49.5
"""Clusters are few if they are worth under 50 of equal size."""
_FEW_FOR_A_TERM = 20
"""They are also few if a term's leverage lies in so few, as when only some clusters are treated."""
_MOST_CELLS = 1 << 24
"""The jackknife holds a matrix for each cluster."""
_CHEAP_CELLS = 1 << 18
"""Up to this, those matrices are summed just to see where each term's leverage lies."""
_VANISHED = 1e-12
"""A variance under this share of the classical one is rounding: the scores are 0 by construction."""
_ONE_CLUSTER = "one cluster alone decides it, so the others cannot show how much it might vary"


def clustered_variance(equations: EstimatingEquations, se_kind: str) -> SamplingVariance:
    """`se_kind` is "hc1" for the plain formula, "hc3" for the jackknife, and otherwise whichever suits."""
    columns = equations.stats.roles.clusters
    scores, sizes = sum_scores(equations, [[column] for column in columns])

    ways = [_one_way(equations, se_kind, *way) for way in zip(columns, scores, sizes, strict=True)]
    if len(ways) == 1:
        return ways[0]
    cells = sum_cells(equations, columns)
    if se_kind == "hc1":
        return _plain_two_way(equations, scores, cells, ways)
    return _safe_two_way(equations, cells, ways)


def _one_way(
    equations: EstimatingEquations, se_kind: str, column: Column, scores: ClusterScores, sizes: Vector
) -> SamplingVariance:
    if scores.count < 2:
        raise CovaryError(
            "The complete rows all lie in one cluster of {column!r}. "
            "Clustered errors need several. Leave {option} out.",
            code="one_cluster",
            column=column.name,
            option=Option("cluster", bare=True),
        )

    plain = _plain(equations, scores.meat, scores.count)
    are_few = sizes.sum() ** 2 / (sizes @ sizes) < _FEW
    cells = scores.count * (equations.coordinates.max() + 2) ** 2
    if se_kind == "hc3" and cells > _MOST_CELLS:
        raise _too_large(scores.count, len(equations.coordinates))
    if se_kind == "hc1" or cells > _MOST_CELLS or equations.dispersion == 0:
        return replace(plain, notes=[_few_clusters_note(column, scores.count, se_kind)] if are_few else [])

    is_wanted = se_kind == "hc3" or are_few
    if not (is_wanted or cells <= _CHEAP_CELLS):
        return plain
    clusters, dense_scores = scores.dense()
    is_identified = equations.bread.diagonal() > 0
    information = sum_information(equations, column, clusters)
    jackknife = Jackknife.of(information, is_identified)
    each_parameter = np.eye(len(is_identified))[is_identified]
    if not is_wanted and (jackknife.effective_clusters(each_parameter) >= _FEW_FOR_A_TERM).all():
        return plain

    if equations.coordinates[0] == 0:
        jackknife = jackknife.with_shared_effects(information, dense_scores, equations.dispersion)
    vcov = jackknife.vcov(dense_scores, equations.dispersion)
    return replace(plain, kind="jackknife", vcov=vcov, df_of=jackknife.df, is_unknown=jackknife.is_unknown)


def _plain(equations: EstimatingEquations, meat: Matrix, n_clusters: int) -> SamplingVariance:
    """Liang and Zeger's sandwich, with the small-sample factor that Stata and fixest use."""
    correction = n_clusters / (n_clusters - 1) * (equations.n - 1) / equations.df_residual
    vcov = correction * equations.sandwich(meat) if equations.dispersion else np.zeros_like(meat)
    return SamplingVariance(
        kind="cluster",
        vcov=vcov,
        df=n_clusters - 1,
        is_unknown=partial(_has_vanished, vcov, equations.dispersion * equations.bread),
        failure=_ONE_CLUSTER,
        n_clusters=n_clusters,
        max_rank=n_clusters - 1,
    )


def _has_vanished(vcov: Matrix, classical: Matrix, gradients: Matrix) -> Mask:
    return quadratic_forms(gradients, vcov) < _VANISHED * quadratic_forms(gradients, classical)


def _plain_two_way(
    equations: EstimatingEquations,
    scores: Sequence[ClusterScores],
    cells: Meat,
    ways: Sequence[SamplingVariance],
) -> SamplingVariance:
    """Cameron, Gelbach and Miller's: each way's variance, less that of the cells that they share."""
    first, second = scores
    variance = _plain(equations, first.meat + second.meat - cells.products, min(first.count, second.count))
    failure = Message(
        "the plain two-way formula gives it no positive variance. Leave {option} out for one that does",
        code="negative_variance",
        option=Option("se", bare=True),
    )
    return replace(variance, failure=failure, notes=[note for way in ways for note in way.notes])


def _safe_two_way(
    equations: EstimatingEquations, cells: Meat, ways: Sequence[SamplingVariance]
) -> SamplingVariance:
    """The cells' variance, plus the positive part of what each way adds to it.

    That is the two-way formula where both add something. It is never below either way's own variance.
    """
    shared = _plain(equations, cells.products, cells.n_clusters).vcov
    values, vectors = np.linalg.eigh(equations.bread)
    has_variance = values > 0
    root = vectors[:, has_variance] * np.sqrt(values[has_variance])
    inverse_root = np.linalg.pinv(root, rcond=0)

    vcov = shared.copy()
    for way in ways:
        # Where the classical covariance is the identity, so that no choice of units or references matters.
        excess, axes = np.linalg.eigh(inverse_root @ (way.vcov - shared) @ inverse_root.T)
        positive_root = root @ axes * np.sqrt(np.maximum(excess, 0))
        vcov += positive_root @ positive_root.T

    coarser = min(ways, key=lambda way: way.df)
    jackknifed = [way for way in ways if way.kind == "jackknife"]
    return replace(
        coarser,
        kind="jackknife" if jackknifed else "cluster",
        vcov=vcov,
        df_of=partial(_least_df, jackknifed, coarser.df) if jackknifed else None,
        is_unknown=partial(_is_any_unknown, jackknifed),
        notes=[note for way in ways for note in way.notes],
    )


def _least_df(ways: Sequence[SamplingVariance], most: float, gradients: Matrix) -> Vector:
    return np.min([way.df_of(gradients) for way in ways if way.df_of], axis=0, initial=most)


def _is_any_unknown(ways: Sequence[SamplingVariance], gradients: Matrix) -> Mask:
    is_unknown = np.zeros(len(gradients), bool)
    for way in ways:
        if way.is_unknown:
            is_unknown |= way.is_unknown(gradients)
    return is_unknown


def _few_clusters_note(column: Column, count: int, se_kind: str) -> Message:
    remedy = Message(
        "Leave {option} out for the jackknife.", code="few_clusters", option=Option("se", bare=True)
    )
    if se_kind != "hc1":
        remedy = Message(
            "The jackknife would mend that, but cannot hold so many terms. Move categories to {option}.",
            code="few_clusters",
            option=Option("absorb"),
        )
    return Message(
        "The {count:,} clusters of {column!r} are few or unequal, so these errors tend to be too small. "
        "{remedy}",
        code="few_clusters",
        count=count,
        column=column.name,
        remedy=remedy,
    )


def _too_large(n_clusters: int, n_terms: int) -> CovaryError:
    return CovaryError(
        "The jackknife cannot hold {clusters:,} clusters of {terms:,} terms: clusters × terms² may be at "
        "most {limit:,}. Leave {option} out; with many clusters the plain formula is as good.",
        code="too_many_terms",
        clusters=n_clusters,
        terms=n_terms,
        limit=_MOST_CELLS,
        option=Option("se", bare=True),
    )
