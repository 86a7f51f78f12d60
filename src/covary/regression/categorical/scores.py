"""A fit of several logits as estimating equations, from which every kind of error is made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Matrix, Vector
from covary.regression.categorical.likelihood import ClassLikelihood
from covary.regression.categorical.logits import Logits, classes_of
from covary.regression.inference.equations import EstimatingEquations, RowScores, ScaledRows


@dataclass(frozen=True, eq=False)
class LogitScores:
    """A `RowScores`, with the expected information."""

    logits: Logits
    parameters: Vector
    information_scale: float = 1.0

    def scores(self, rows: DesignRows) -> ScaledRows:
        slopes = self.logits.log_slopes(self.logits.of(rows, self.parameters), classes_of(rows))
        return ScaledRows(as_parameter_rows(self.logits, rows, slopes), np.ones(rows.count))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        """The score that each class would have given, with that class's probability."""
        logits = self.logits.of(rows, self.parameters)
        weights = self.information_scale * self.logits.probabilities(logits)
        return [
            ScaledRows(as_parameter_rows(self.logits, rows, self.logits.log_slopes(logits, index)), weight)
            for index, weight in enumerate(weights)
        ]


def as_parameter_rows(logits: Logits, rows: DesignRows, slopes: Matrix) -> DesignRows:
    """The same rows, with their gradient in each parameter for values."""
    gradients = logits.gradients(rows, slopes)
    return replace(rows, values=gradients, codes=rows.codes[:0], n_numeric=len(gradients))


def estimating_equations(
    likelihood: ClassLikelihood, logits: Logits, row_scores: RowScores, bread: Matrix
) -> EstimatingEquations:
    """`logits` has the parameters that the scores and the bread are of."""
    stats = likelihood.stats

    def fold(summarise: Callable[[DesignRows], S], label: str) -> S:
        def in_chunks(rows: DesignRows) -> S:
            return reduce(lambda total, part: total.merge(part), map(summarise, logits.chunks(rows)))

        return likelihood.basis.fold(stats.source, in_chunks, label)

    return EstimatingEquations(
        stats=stats,
        fold=fold,
        row_scores=row_scores,
        n_levels=(),
        coordinates=1 + np.arange(len(bread)),
        bread=bread,
        dispersion=stats.weight_scale,
        n=stats.n,
        df_residual=stats.n - len(bread),
        df_tests=math.inf,
    )
