"""`ill_conditioned`: features that nearly determine one another."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from covary._display.blocks import number
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.cross_product import CrossProduct
from covary.analysis.detectors.equations import Equation, numeric_tiers
from covary.analysis.finding import Finding, joined, value_bars
from covary.analysis.study import Study
from covary.multivariate.collinearity import VarianceDecomposition

_ILL_CONDITIONED = 30


def conditioning_findings(
    study: Study, equations: Sequence[Equation], leaks: Collection[str]
) -> Iterator[Finding]:
    """Near dependencies among three or more features, which no pair's correlation need show."""
    settled = {study.target, *(equation.columns[0] for equation in equations)}
    tier = next(numeric_tiers(study), [])
    columns = [column for column in tier if column not in settled and column.name not in leaks]
    if len(columns) < 3 or study.sample.rows < 5 * len(columns):
        return
    products = CrossProduct.of(study.block(columns), np.ones(len(columns)))
    kept = np.flatnonzero(pivoted_cholesky(products.scatter, 1e-14).independent)
    if len(kept) < 3:
        return
    decomposition = VarianceDecomposition.of(products.take(kept).correlation())
    for eigenvector in np.flatnonzero(decomposition.condition_indices > _ILL_CONDITIONED)[:3]:
        involved = decomposition.involved(eigenvector)
        names = [columns[index].name for index in kept[involved]]
        vif = dict(zip(names, decomposition.vif[involved], strict=True))
        if len(vif) >= 3:
            condition = float(decomposition.condition_indices[eigenvector])
            yield Finding(
                "ill_conditioned",
                list(vif),
                f"{joined(list(vif))} nearly determine one another (condition number {number(condition, 3)}"
                f"{study.basis(study.sample)}), so their separate coefficients are unstable.",
                f"Leave out one of them, such as {next(iter(vif))}, or fit with penalty='ridge'.",
                condition,
                0.5,
                value_bars("variance inflation", vif),
            )
            return
