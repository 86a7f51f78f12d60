"""What relates to what in a table, what drives a target, and whether to trust the answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from covary.errors import CovaryError, CovaryWarning

if TYPE_CHECKING:
    from covary._engine.stream import scan
    from covary.association.autocorrelation import autocorrelate
    from covary.association.canonical_correlation import canonical
    from covary.association.components import pca
    from covary.association.correlation import correlate
    from covary.association.covariances import covariance
    from covary.association.entropy import information
    from covary.association.strength import associate
    from covary.describe.outlying import outliers
    from covary.describe.profiles import profile
    from covary.distance.neighbours import nearest
    from covary.distance.pairwise import distances
    from covary.distance.two_records import similarity
    from covary.reading import inspect, read
    from covary.recipes.discretization import discretize
    from covary.recipes.normalization import normalize
    from covary.recipes.preparation import prepare
    from covary.recipes.recipe import Recipe
    from covary.regression.condition import conditioning
    from covary.regression.fit import regress
    from covary.regression.model import Model
    from covary.regression.scoring import score
    from covary.report.analysis import Analysis, analyze
    from covary.selection.pruning import select
    from covary.selection.ranking import rank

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
    "Analysis": "report.analysis",
    "Model": "regression.model",
    "Recipe": "recipes.recipe",
    "analyze": "report.analysis",
    "associate": "association.strength",
    "autocorrelate": "association.autocorrelation",
    "canonical": "association.canonical_correlation",
    "conditioning": "regression.condition",
    "correlate": "association.correlation",
    "covariance": "association.covariances",
    "discretize": "recipes.discretization",
    "distances": "distance.pairwise",
    "information": "association.entropy",
    "inspect": "reading",
    "nearest": "distance.neighbours",
    "normalize": "recipes.normalization",
    "outliers": "describe.outlying",
    "pca": "association.components",
    "prepare": "recipes.preparation",
    "profile": "describe.profiles",
    "rank": "selection.ranking",
    "read": "reading",
    "regress": "regression.fit",
    "scan": "_engine.stream",
    "score": "regression.scoring",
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
