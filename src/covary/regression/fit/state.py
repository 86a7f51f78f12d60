"""What a model keeps so that it can show its residuals and its working."""

from dataclasses import dataclass

from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.solution import Solution
from covary.regression.terms import Terms
from covary.regression.variance import SamplingVariance


@dataclass(frozen=True, eq=False)
class FitState:
    """It refers to the table, and copies no row."""

    stats: SufficientStats
    terms: Terms
    solution: Solution
    variance: SamplingVariance | None = None
