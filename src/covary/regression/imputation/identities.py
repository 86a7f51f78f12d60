"""Find the identities that imputing would break, such as a total beside its parts."""

from collections.abc import Sequence

import numpy as np

from covary._data.column import names_of
from covary._encode.design.features import Feature, PlainNumber
from covary._engine.memory import MemorySource
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.cross_product import units_of
from covary.messages import Message
from covary.multivariate.collinearity import equation_of

_ROWS_A_COLUMN = 3
"""With fewer complete rows, an identity may hold by chance."""


def determined_columns(source: MemorySource, features: Sequence[Feature]) -> dict[str, Message]:
    """Each number that others determine on the complete rows, if any of them has missing values.

    Left in, its term would be estimated from the imputed rows' errors alone.
    """
    columns = [feature.columns[0] for feature in features if isinstance(feature, PlainNumber)]
    if len(columns) < 2:
        return {}
    units = units_of(columns)
    block = source.whole().block(columns) / units[:, None]
    is_missing = np.isnan(block)
    complete = block[:, ~is_missing.any(axis=0)]
    if complete.shape[1] < _ROWS_A_COLUMN * len(columns):
        return {}

    means = complete.mean(axis=1)
    complete -= means[:, None]
    names = names_of(columns)
    return {
        names[dependency.dependent]: Message(
            "the other columns determine it, as {equation}",
            code="aliased",
            equation=equation_of(dependency, names, units, means),
        )
        for dependency in pivoted_cholesky(complete @ complete.T).dependencies()
        if len(dependency.others) and is_missing[dependency.members].any()
    }
