"""The change in a number that a printed term is for. A ratio for one unit can be 1.000, or 10,000."""

import math

import numpy as np

from covary._display.notation import numbers, ratios
from covary.analysis.study import Study
from covary.regression.model import Model


def stepped_figures(study: Study, model: Model, index: int) -> tuple[list[str], str]:
    """A term's estimate or ratio and its interval, as written, and words for the step that they are for."""
    step, words = _step(study, model, model._design_term(model.terms[index]))
    figures = step * np.array([model.estimate[index], model.ci_low[index], model.ci_high[index]])
    with np.errstate(over="ignore"):
        return ratios(np.exp(figures)) if model._has_ratios else numbers(figures), words


def _step(study: Study, model: Model, term: str) -> tuple[float, str]:
    """A round step near one standard deviation, for ratios and for times."""
    column = study.described.get(term)
    if column is None or not column.is_measure:
        return 1.0, ""
    sd = study.profile[term].sd
    is_time = column.storage == "datetime" or column.span is not None
    if not (0 < sd < math.inf and (model._has_ratios or is_time)):
        return 1.0, ""

    notation = column.notation
    step = notation.round_step(sd)
    if study.distribution(column).whole:
        step = max(step, 1.0)
    return step, f"per {notation.differences([step])[0]}"
