"""`ill_conditioned`: features that nearly determine one another, which no pair's correlation need show."""

from collections.abc import Iterator, Mapping

import numpy as np

from covary._data.column import Column
from covary._display.blocks import number
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.cross_product import CrossProduct
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import value_bars
from covary.analysis.searches.equations import find_equations, numeric_tiers
from covary.analysis.study import Study
from covary.analysis.thresholds.table import ILL_CONDITIONED
from covary.analysis.wording import joined
from covary.messages import Message, Option
from covary.multivariate.collinearity import VarianceDecomposition


def find_ill_conditioned(context: Context) -> Iterator[Finding]:
    """The worst near dependency among three or more features, by Belsley's variance decomposition."""
    study = context.study
    columns = _unexplained_features(context)
    has_enough_rows = study.sample.rows >= ILL_CONDITIONED.rows_per_column * len(columns)
    if len(columns) < ILL_CONDITIONED.fewest_columns or not has_enough_rows:
        return

    products = CrossProduct.of(study.block(columns), np.ones(len(columns)))
    independent = np.flatnonzero(pivoted_cholesky(products.scatter, ILL_CONDITIONED.exact).independent)
    if len(independent) < ILL_CONDITIONED.fewest_columns:
        return

    decomposition = VarianceDecomposition.of(products.take(independent).correlation())
    weak = np.flatnonzero(decomposition.condition_indices > ILL_CONDITIONED.condition_index)
    for eigenvector in weak[: ILL_CONDITIONED.most_tried]:
        involved = decomposition.involved(eigenvector)
        names = [columns[index].name for index in independent[involved]]
        if len(names) >= ILL_CONDITIONED.fewest_columns:
            vif = dict(zip(names, decomposition.vif[involved], strict=True))
            yield _finding(study, vif, float(decomposition.condition_indices[eigenvector]))
            return


def _unexplained_features(context: Context) -> list[Column]:
    """The fullest numeric features, less leaks and those that an equation gives."""
    leaks = context.flagged(Flag.LEAK)
    subjects = [equation.columns[0] for equation in context.shared(find_equations)]
    set_aside = {context.study.target, *subjects}
    fullest = next(iter(context.shared(numeric_tiers)), [])
    return [column for column in fullest if column not in set_aside and column.name not in leaks]


def _finding(study: Study, vif: Mapping[str, float], condition: float) -> Finding:
    names = list(vif)
    return Finding(
        kind="ill_conditioned",
        columns=names,
        text=f"{joined(names)} nearly determine one another (condition number {number(condition, 3)}"
        f"{study.sample_clause(study.sample)}), so their separate coefficients are unstable.",
        action=Message(
            "Leave out one of them, such as {column}, or fit with {remedy}.",
            code="use_option",
            column=names[0],
            remedy=Option("penalty", "ridge", of="regress"),
        ),
        value=condition,
        importance=ILL_CONDITIONED.importance(),
        picture=value_bars("variance inflation", vif),
    )


DETECTOR = Detector(
    kind="ill_conditioned",
    stage=Stage.BEFORE_MODEL,
    find=find_ill_conditioned,
    needs=(Flag.LEAK,),
    tie_order=130,
)
