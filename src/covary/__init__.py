"""What relates to what in a table, what drives a target, and whether to trust the answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from covary.errors import CovaryError, CovaryWarning

if TYPE_CHECKING:
    from covary._engine.stream.source import scan
    from covary.analysis.analyze import Analysis, analyze
    from covary.association.correlation.correlate import correlate
    from covary.association.covariance.estimate import covariance
    from covary.association.entropy.information import information
    from covary.association.strength.associate import associate
    from covary.describe.outlying import outliers
    from covary.describe.profiles import profile
    from covary.distance.neighbours import nearest
    from covary.distance.pairwise import distances
    from covary.distance.two_records import similarity
    from covary.metrics.scoring import score
    from covary.multivariate.canonical.fit import canonical
    from covary.multivariate.components.fit import pca
    from covary.multivariate.conditioning.fit import conditioning
    from covary.reading import inspect, read
    from covary.recipes.discretization import discretize
    from covary.recipes.normalization import normalize
    from covary.recipes.preparation import prepare
    from covary.recipes.recipe import Recipe
    from covary.regression.model import Model
    from covary.regression.regress import regress
    from covary.selection.pruning import select
    from covary.selection.ranking import rank
    from covary.timeseries.autocorrelation import autocorrelate

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "CovaryError",
    "CovaryWarning",
    "Model",
    "Recipe",
    "analyze",
    "associate",
    "autocorrelate",
    "canonical",
    "conditioning",
    "correlate",
    "covariance",
    "discretize",
    "distances",
    "information",
    "inspect",
    "nearest",
    "normalize",
    "outliers",
    "pca",
    "prepare",
    "profile",
    "rank",
    "read",
    "regress",
    "scan",
    "score",
    "select",
    "similarity",
]

# Each name is imported at first use, so that `import covary` loads no heavy library.
_HOMES = {
    "Analysis": "analysis.analyze",
    "Model": "regression.model",
    "Recipe": "recipes.recipe",
    "analyze": "analysis.analyze",
    "associate": "association.strength.associate",
    "autocorrelate": "timeseries.autocorrelation",
    "canonical": "multivariate.canonical.fit",
    "conditioning": "multivariate.conditioning.fit",
    "correlate": "association.correlation.correlate",
    "covariance": "association.covariance.estimate",
    "discretize": "recipes.discretization",
    "distances": "distance.pairwise",
    "information": "association.entropy.information",
    "inspect": "reading",
    "nearest": "distance.neighbours",
    "normalize": "recipes.normalization",
    "outliers": "describe.outlying",
    "pca": "multivariate.components.fit",
    "prepare": "recipes.preparation",
    "profile": "describe.profiles",
    "rank": "selection.ranking",
    "read": "reading",
    "regress": "regression.regress",
    "scan": "_engine.stream.source",
    "score": "metrics.scoring",
    "select": "selection.pruning",
    "similarity": "distance.two_records",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'covary' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"covary.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
