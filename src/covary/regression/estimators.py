"""The ways of fitting a model. Each is imported only when a model needs it.

An estimator is a module with `fit(problem) -> Model`. One that saves a section of its own in a model's file
also has `restore(model, section) -> Model`.
"""

from importlib import import_module
from types import ModuleType

ESTIMATORS = {
    "glm": "assembly.unpenalised",
    "penalised": "assembly.penalised",
    "absorbed": "absorbed.estimator",
    "mixed": "mixed.estimator",
    "binomial": "assembly.binomial",
    "negbin": "negbin.estimator",
    "categorical": "categorical.estimator",
    "quantile": "quantile.estimator",
    "cox": "cox.estimator",
}


def estimator_named(name: str) -> ModuleType:
    return import_module(f"covary.regression.{ESTIMATORS[name]}")
