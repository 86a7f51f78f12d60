"""A model of successes out of trials. Its robust errors take each row for a cluster of trials."""

from covary.regression.assembly.unpenalised import goodness_of_fit, unpenalised_model
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import fit_unpenalised
from covary.regression.inference.equations import glm_equations
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.model import Model


def fit(problem: Problem) -> Model:
    specification, terms, stats = problem
    se_kind = specification.se_kind
    # A table of counts may have a term for each row. These two kinds of errors then rest on the trials.
    may_saturate = se_kind in ("classical", "hc3") and not stats.roles.clusters
    solution = fit_unpenalised(stats, terms, may_saturate=may_saturate)

    variance = sampling_variance(glm_equations(stats, solution).with_robust_t(se_kind), se_kind)
    return unpenalised_model(problem, solution, variance, goodness_of_fit(problem, solution))
