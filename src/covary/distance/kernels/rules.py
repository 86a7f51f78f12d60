"""A fitted metric as the kernels take it: one Rule, and a Term for each feature."""

from typing import Any, TypeAlias

import numpy as np

# The forms say how differences become a distance. Kernels compare them, so their order matters.
MEAN = 0
"""A weighted mean of parts from 0 to 1."""
SUM = 1
SQUARES = 2
CHORD = 3
"""Half the squared distance between unit vectors, which is 1 − their cosine."""
LARGEST = 4
"""The first form that is not a single sum."""
POWERS = 5
COSINE = 6
"""The first form that a bounding box cannot prune. It and the next two are for missing values."""
CORRELATION = 7
MARGINAL = 8
"""Mahalanobis on the features that both records have."""
FLAGS = 9
"""Jaccard's distance between flags that are packed into whole numbers."""

RULE_DTYPE = np.dtype(
    [
        ("form", "i8"),
        ("p", "f8"),
        ("total_weight", "f8"),
        ("is_partial", "?"),  # Some pairs leave features out.
        ("is_weighted", "?"),
    ],
    align=True,
)
TERM_DTYPE = np.dtype(
    [
        ("weight", "f8"),
        ("factor", "f8"),  # What the feature's difference is multiplied by.
        ("absent_weight", "f8"),  # Its weight in a pair of two zeros.
        ("is_nominal", "?"),
        ("is_partial", "?"),  # Some pairs leave it out.
    ],
    align=True,
)

Rule: TypeAlias = Any
"""A record of RULE_DTYPE. A kernel reads its fields as attributes."""

ROUNDING = 1e-12
"""More than the relative error of any distance."""
