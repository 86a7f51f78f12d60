"""A linear dependency as `conditioning` hands it out: by name, as a sum that is zero."""

from dataclasses import dataclass

import numpy as np

from covary._numeric.linalg.cholesky import LinearDependency
from covary.multivariate.collinearity import linear_combination


@dataclass(frozen=True, repr=False)
class Dependency:
    """Columns that, times their coefficients, add up to zero in every row.

    Attributes:
        columns: the columns that take part. The last is the one that the earlier ones determine.
        coefficients: one for each column. The first is positive, and the last is 1 or −1.
        text: the equation, such as "a + b − total = 0".
    """

    columns: list[str]
    coefficients: list[float]
    text: str

    def __repr__(self) -> str:
        return self.text


def name_dependency(dependency: LinearDependency, names: list[str]) -> Dependency:
    columns = [names[index] for index in dependency.members]
    coefficients = np.append(dependency.coefficients, -1.0)
    coefficients *= np.sign(coefficients[0])
    return Dependency(columns, coefficients.tolist(), f"{linear_combination(columns, coefficients)} = 0")
