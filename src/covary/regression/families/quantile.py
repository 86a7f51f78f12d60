"""A quantile of the target, as a linear function of the terms."""

from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.families.base import Family
from covary.regression.families.links import Identity


class Quantile(Family):
    name = "quantile"
    link = Identity()
    support = None
    estimator = "quantile"
    is_equivariant = True
    predicts_mean = False
    takes_quantile = True
    takes_log_target = True
    default_se = "hc1"
    r2_name = "loss explained"

    def standardizing_squares(self, target_squares: float, weight: float, n: float) -> float:
        return target_squares

    def prediction_variance(self, dispersion: float) -> float:
        raise CovaryError(
            "A quantile model has intervals for its quantile only. Use {remedy}, or for the range of new "
            "values fit two more, such as {low} and {high}.",
            code="no_prediction_interval",
            remedy=Option("interval", "confidence"),
            low=Option("quantile", 0.05, of="regress"),
            high=Option("quantile", 0.95, of="regress"),
        )

    def no_aic_note(self) -> Message:
        return Message("There is no AIC: a quantile fit assumes no distribution.", code="no_aic")
