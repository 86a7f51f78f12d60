"""Fit a formula's transform, such as a spline, from a summary of its argument that has a bounded size."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.expressions import TransformNode, evaluate, fit_transform
from covary._engine.source import Source
from covary._numeric.memory import check_fits
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import Sketch
from covary.errors import CovaryError

_MOST_VALUES = 55_441
"""Beyond this, as many quantiles stand for a stream's values. They include each knot of up to 12 pieces."""
_SPLINES = ("bs", "cr", "cc")
_BYTES_A_VALUE = 8 * 32
"""A spline's basis and its working copies."""


def learn_transform(
    source: Source, node: TransformNode, columns: Mapping[str, Column], text: str
) -> TransformNode:
    """The node with its state. Its argument must be fitted already."""
    (argument,) = node.args
    most_values = source.rows if source.in_memory else _MOST_VALUES
    check_fits(most_values * _BYTES_A_VALUE, f"Learning {text}", "Add its columns to the table instead.")

    def summarise(batch: Batch) -> Sketch:
        return Sketch.of(Distribution.of(evaluate(argument, columns, batch, text)), most_values)

    distribution = source.fold(summarise, list(columns.values())).distribution()
    if len(distribution.values) < 2:
        raise CovaryError(
            "Cannot work out {term}: its values do not vary. Take it out of the formula.",
            code="transform_failed",
            term=text,
        )

    if distribution.n <= most_values:
        return fit_transform(node, np.repeat(distribution.values, distribution.counts.astype(np.intp)), text)
    values = distribution.quantiles(np.linspace(0, 1, most_values))
    if node.call in _SPLINES:
        return fit_transform(node, values, text)

    # The others rest on moments, so the quantiles are given the column's exact mean and sd.
    moments = distribution.moments
    values = moments.mean + (values - values.mean()) * moments.sd() / values.std(ddof=1)
    return _for_all_rows(fit_transform(node, values, text), distribution.n)


def _for_all_rows(node: TransformNode, n_rows: float) -> TransformNode:
    """Orthogonal polynomials have a length of 1 over the rows, so their norms grow with the count."""
    if "norms2" not in node.state:
        return node
    norms = [norm * n_rows / _MOST_VALUES for norm in node.state["norms2"]]
    return replace(node, state=node.state | {"norms2": norms})
