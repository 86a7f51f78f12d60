"""Cox's model of a time that may not have ended."""

from covary._data.column import Column
from covary._data.table import Batch
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.lifetimes.columns import check_times, time_column
from covary.messages import Option
from covary.regression.families.base import Family
from covary.regression.families.links import Log


class Cox(Family):
    name = "cox"
    link = Log()
    support = None
    estimator = "cox"
    takes_event = True

    def check_column(self, target: Column) -> None:
        time_column(target.name, target.storage)

    def coded(self, target: Column) -> Column:
        return time_column(target.name, target.storage)

    def check_values(self, values: Vector, column: str, batch: Batch) -> None:
        check_times(values, column, batch)

    def prediction_variance(self, dispersion: float) -> float:
        raise CovaryError(
            "A Cox model has no interval for one new time, as it does not know how long the longest last. "
            "Use {remedy}.",
            code="no_prediction_interval",
            remedy=Option("interval", "confidence"),
        )

    @property
    def ratio_of(self) -> str:
        return "hazard"
