"""`ill_conditioned`: features that nearly determine one another, which no pair's correlation need show."""

from collections.abc import Iterator, Mapping

import numpy as np

from covary._data.column import Column
from covary._display.blocks import number
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary._summaries.cross_product import CrossProduct
from covary.analysis.calls import refit_call, row_roles
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import value_bars
from covary.analysis.searches.equations import find_equations, numeric_tiers
from covary.analysis.thresholds.table import ILL_CONDITIONED
from covary.analysis.wording import joined
from covary.messages import Message
from covary.multivariate.collinearity import VarianceDecomposition
from covary.regression.model import Model


def find_ill_conditioned(context: Context) -> Iterator[Finding]:
    """The worst near dependency among three or more features, by Belsley's variance decomposition."""
    study = context.study
    columns = _unexplained_features(context)
    has_enough_rows = study.sample.rows >= ILL_CONDITIONED.rows_per_column * len(columns)
    if len(columns) < ILL_CONDITIONED.fewest_columns or not has_enough_rows:
        return

    products = CrossProduct.of(study.block(columns), np.ones(len(columns)))
    independent = np.flatnonzero(CholeskyFactor.of(products.scatter, ILL_CONDITIONED.exact).independent)
    if len(independent) < ILL_CONDITIONED.fewest_columns:
        return

    decomposition = VarianceDecomposition.of(products.take(independent).correlation())
    told = [set(finding.columns) for finding in context.findings if finding.kind in DETECTOR.needs]
    for eigenvector in np.argsort(-decomposition.condition_indices)[: ILL_CONDITIONED.most_tried]:
        involved = decomposition.involved(eigenvector)
        names = [columns[index].name for index in independent[involved]]
        vif = dict(sorted(zip(names, decomposition.vif[involved], strict=True), key=lambda item: -item[1]))
        condition = float(decomposition.condition_indices[eigenvector])
        if len(names) < ILL_CONDITIONED.fewest_columns or max(vif.values()) < ILL_CONDITIONED.inflation:
            continue
        is_separated = any(model.separated for model in context.fit.models)
        if is_separated or not any(set(names) <= others for others in told):
            yield _finding(context, vif, condition)
            return


def _unexplained_features(context: Context) -> list[Column]:
    """The fullest numeric features, less leaks and those that an equation gives."""
    leaks = context.flagged(Flag.LEAK)
    subjects = [equation.columns[0] for equation in context.shared(find_equations)]
    set_aside = {context.study.target, *subjects}
    fullest = next(iter(context.shared(numeric_tiers)), [])
    return [column for column in fullest if column not in set_aside and column.name not in leaks]


def _finding(context: Context, vif: Mapping[str, float], condition: float) -> Finding:
    study = context.study
    names = list(vif)
    text = (
        f"{joined(names)} nearly determine one another (variance inflation up to {number(vif[names[0]], 2)}"
        f"{study.sample_clause(study.sample)}), so their separate coefficients are unstable."
    )
    is_separated = any(model.separated for model in context.fit.models)
    if is_separated:
        text += " The classes can also be told apart perfectly, so some have no finite estimate."
    return Finding(
        kind="ill_conditioned",
        columns=names,
        text=text,
        action=_advice(context),
        value=condition,
        importance=ILL_CONDITIONED.importance(
            float(is_separated), relevance=study.relevance(study.described[names[0]])
        ),
        picture=value_bars("variance inflation", vif),
    )


def _advice(context: Context) -> str:
    study = context.study
    model = context.fit.model
    is_plain = study.structure.family in ("linear", "logistic") and not any(row_roles(study).values())
    if not (isinstance(model, Model) and is_plain):
        return "Do not read their coefficients one by one."
    return Message(
        "Do not read them one by one. A penalty steadies them: {call}.",
        code="use_penalty",
        call=refit_call(study, model, penalty="ridge"),
    )


DETECTOR = Detector(
    kind="ill_conditioned",
    stage=Stage.AFTER_MODEL,
    find=find_ill_conditioned,
    needs=(Flag.LEAK, "redundant", "trend"),
    tie_order=130,
)
