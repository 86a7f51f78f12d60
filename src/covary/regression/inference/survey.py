"""A stratified survey's errors, by Taylor linearisation, for units that are drawn with replacement."""

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.cluster_sums import ClusterSums
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.inference.cluster_scores import ClusterScores, crossed_keys, sum_scores
from covary.regression.inference.equations import EstimatingEquations, n_coordinates
from covary.regression.variance import SamplingVariance


def survey_variance(equations: EstimatingEquations) -> SamplingVariance:
    """Sum over strata n ÷ (n − 1) times the scatter of the units' scores. A unit is a cluster, or a row.

    A stratum of one unit is measured from the mean of all units, which errs on the large side.
    """
    roles = equations.stats.roles
    assert roles.strata is not None
    n_units = _count_units(equations, roles.strata, roles.cluster)
    factors = n_units / np.maximum(n_units - 1, 1)
    if roles.cluster:
        squares, strata, sums = _cluster_totals(equations, roles.strata, roles.cluster, factors)
    else:
        squares, strata, sums = _row_totals(equations, roles.strata, factors)

    df = int(n_units.sum() - np.count_nonzero(n_units))
    if df == 0:
        raise CovaryError(
            "Every stratum of {column!r} has one sampling unit, so none shows how units vary. "
            "Pool similar strata, or leave {option} out.",
            code="one_cluster",
            column=roles.strata.name,
            option=Option("strata", bare=True),
        )

    centring = np.where(n_units > 1, factors / np.maximum(n_units, 1), 0.0)[strata]
    meat = squares - (sums.T * centring) @ sums
    return SamplingVariance(
        kind="survey",
        vcov=equations.sandwich(meat) if equations.dispersion else np.zeros_like(meat),
        df=df,
        n_clusters=int(n_units.sum()) if roles.cluster else None,
        max_rank=df,
        notes=_notes(roles.strata, n_units),
    )


def _count_units(equations: EstimatingEquations, strata: Column, cluster: Column | None) -> Integers:
    """In each stratum. Those without a usable row count too: they were sampled, and their score is 0."""
    columns = [strata, *filter(None, [cluster])]
    n_strata = len(strata.levels)

    def summarise(batch: Batch) -> Total:
        codes = np.array([batch.codes(column) for column in columns])
        keys = crossed_keys(list(codes[:, (codes >= 0).all(axis=0)]), columns)
        return Total([np.unique(keys)] if cluster else np.bincount(keys, minlength=n_strata))

    counted = equations.stats.source.fold(summarise, columns, label="Counting units").value
    if cluster is None:
        return counted
    return np.bincount(np.unique(np.concatenate(counted)) // len(cluster.levels), minlength=n_strata)


def _cluster_totals(
    equations: EstimatingEquations, strata: Column, cluster: Column, factors: Vector
) -> tuple[Matrix, Integers, Matrix]:
    """The units' cross-products, each times its stratum's factor; the strata with rows; and their sums."""
    (by_unit, by_stratum), _ = sum_scores(equations, [[strata, cluster], [strata]])
    keys, scores = by_unit.dense()
    squares = (scores.T * factors[keys // len(cluster.levels)]) @ scores
    return squares, *by_stratum.dense()


def _row_totals(
    equations: EstimatingEquations, strata: Column, factors: Vector
) -> tuple[Matrix, Integers, Matrix]:
    """As `_cluster_totals`, where each row is a unit."""
    row_scores = equations.row_scores
    n_levels = equations.n_levels

    def summarise(rows: DesignRows) -> SummaryTuple:
        scored, score = row_scores.scores(rows)
        score = rows.weighted(score)
        codes = rows.role_codes[strata.name]
        squares = Gram.of(scored.values, scored.codes, n_levels, factors[codes] * score * score)
        sums = ClusterSums.of(codes, score, scored.values, scored.codes, n_coordinates(scored, n_levels))
        return SummaryTuple((squares, sums))

    squares, sums = equations.summarise(summarise, "Summing residuals").parts
    return squares.matrix(equations.coordinates), *ClusterScores(sums, equations.coordinates).dense()


def _notes(strata: Column, n_units: Integers) -> list[Message]:
    notes = [
        Message(
            "The survey has {units:counted sampling unit} in {count:,} strata of {column!r}.",
            code="survey_design",
            units=int(n_units.sum()),
            count=int(np.count_nonzero(n_units)),
            column=strata.name,
        )
    ]
    n_lonely = int(np.count_nonzero(n_units == 1))
    if n_lonely:
        lonely = Message(
            "In {count:,} of them there is one unit, which is compared with all the others. "
            "That makes the errors somewhat large.",
            code="lonely_units",
            count=n_lonely,
        )
        notes.append(lonely)
    return notes
