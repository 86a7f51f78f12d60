"""The probability of each class for new rows."""

from dataclasses import dataclass, fields

import numpy as np

from covary._data.column import Level
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary.regression.categorical.logits import Logits, expit
from covary.regression.estimates import PointwiseEstimates
from covary.regression.results.predictor import PredictOptions, Predictor
from covary.regression.variance import quadratic_forms


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassPredictor(Predictor):
    """Its coefficients are the parameters of its `logits`."""

    levels: list[Level]
    logits: Logits

    @classmethod
    def of(cls, plain: Predictor, classes: list[Level], logits: Logits) -> "ClassPredictor":
        shared = {field.name: getattr(plain, field.name) for field in fields(Predictor)}
        shared["coordinates"] = logits.coordinates
        return cls(**shared, levels=classes, logits=logits)

    @property
    def classes(self) -> list[Level]:
        return self.levels

    def output_names(self, interval: str | None) -> list[str]:
        """Every class's probability, and with an interval then the low ends and the high ends."""
        return [f"{name}={level}" for name in super().output_names(interval) for level in self.classes]

    def respond(self, rows: DesignRows, options: PredictOptions, out: Matrix) -> None:
        with np.errstate(invalid="ignore", divide="ignore"):  # Rows with missing values are among them.
            if options.interval:
                out[:] = np.hstack([self._with_ends(part, options) for part in self.logits.chunks(rows)])
            else:
                out[:] = self.logits.probabilities(self.logits.of(rows, self.coefficients))

    def weighted_sums(self, rows: DesignRows, weights: Vector) -> Matrix:
        logits = self.logits.of(rows, self.coefficients)
        weighted = weights * self.logits.probabilities(logits)
        gradients = [
            self.logits.total_gradient(rows, factor * self.logits.log_slopes(logits, index))
            for index, factor in enumerate(weighted)
        ]
        return np.column_stack([weighted.sum(axis=1), gradients])

    def _with_ends(self, rows: DesignRows, options: PredictOptions) -> Matrix:
        """By the delta method on each probability's own log odds, so that the ends stay within 0 and 1."""
        assert self.vcov is not None
        logits = self.logits.of(rows, self.coefficients)
        probabilities = self.logits.probabilities(logits)
        rest = np.maximum((1 - np.eye(len(probabilities))) @ probabilities, np.finfo(float).tiny)

        variances = np.empty_like(probabilities)
        for index in range(len(probabilities)):
            gradients = self.logits.gradients(rows, self.logits.log_slopes(logits, index) / rest[index])
            variances[index] = quadratic_forms(gradients.T, self.vcov)

        log_odds = PointwiseEstimates(
            np.log(probabilities / rest), np.sqrt(np.maximum(variances, 0)), self.df
        )
        return np.vstack([probabilities, *map(expit, log_odds.interval(options.confidence))])
