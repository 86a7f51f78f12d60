"""What relates to what in a table, what drives a target, and whether to trust the answer."""

from importlib import import_module
from typing import Any

from covary.errors import CovaryError, CovaryWarning

__version__ = "0.2.0"

# Each name is imported at first use, so that `import covary` loads no heavy library. Type checkers read
# the same list from __init__.pyi.
_EXPORTS = {
    "_display.result": ["Exactness", "Result", "Working"],
    "_engine.group_results": ["Grouped"],
    "_engine.stream.scan": ["StreamedTable", "scan"],
    "_io.log": ["LeftOutLines", "MergedLevel", "MissingCells"],
    "analysis.analyze": ["analyze"],
    "analysis.effects": ["Effect"],
    "analysis.finding": ["Finding"],
    "analysis.result": ["Analysis"],
    "association.correlation.correlate": ["correlate"],
    "association.correlation.result": ["Correlation", "Correlations"],
    "association.covariance.estimate": ["covariance"],
    "association.covariance.result": ["Covariance", "Covariances"],
    "association.entropy.information": ["information"],
    "association.entropy.result": ["Information", "SharedInformation"],
    "association.strength.associate": ["associate"],
    "association.strength.result": ["Association", "Associations"],
    "changes.drift": ["drift"],
    "changes.result": ["Drift"],
    "changes.target": ["TargetChange"],
    "comparison.balance": ["Balance", "BalanceRow"],
    "comparison.compare": ["compare"],
    "comparison.records": ["Confounder", "Difference", "GroupMean", "Part"],
    "comparison.result": ["Comparison"],
    "describe.column_profile": ["ColumnProfile"],
    "describe.long_tail": ["LongTail"],
    "describe.outliers_result": ["Outliers"],
    "describe.outlying": ["outliers"],
    "describe.profile_result": ["GroupedProfile", "Profile"],
    "describe.profiles": ["profile"],
    "describe.shape": ["Histogram"],
    "distance.neighbours": ["nearest"],
    "distance.pairwise": ["distances"],
    "distance.results.matrix": ["Distances"],
    "distance.results.pair": ["Pair"],
    "distance.results.search": ["ClosePairs", "Neighbours"],
    "distance.two_records": ["similarity"],
    "export.models.result": ["ModelTable"],
    "export.models.table": ["table"],
    "gam.additive": ["additive"],
    "gam.model": ["Additive"],
    "gam.results.curves": ["Curve", "Interaction"],
    "metrics.held_out": ["HeldOut"],
    "lifetimes.curve": ["CurveEstimate", "SurvivalCurve"],
    "lifetimes.result": ["Survival"],
    "lifetimes.survival": ["survival"],
    "metrics.result": ["Scores"],
    "metrics.scoring": ["score"],
    "multivariate.canonical.fit": ["canonical"],
    "multivariate.canonical.result": ["Canonical"],
    "multivariate.components.fit": ["pca"],
    "multivariate.components.result": ["Components"],
    "multivariate.conditioning.dependency": ["Dependency"],
    "multivariate.conditioning.fit": ["conditioning"],
    "multivariate.conditioning.result": ["Conditioning"],
    "reading": ["Inspection", "inspect", "read"],
    "recipes.discretization": ["discretize"],
    "recipes.normalization": ["normalize"],
    "recipes.preparation": ["prepare"],
    "recipes.recipe": ["Recipe"],
    "recipes.steps": ["Bins", "Step"],
    "regression.cox.model": ["CoxModel"],
    "regression.estimates": ["Estimate", "JointTest"],
    "regression.margins.result": ["Margins"],
    "regression.model": ["Model"],
    "regression.regress": ["regress"],
    "regression.results.group_effects": ["GroupEffects"],
    "regression.results.records": ["PenaltyPath", "Posterior", "Term"],
    "report.picture": ["Picture"],
    "selection.pruning": ["select"],
    "selection.pruning_result": ["Selection"],
    "selection.ranking": ["rank"],
    "selection.ranking_result": ["Ranking"],
    "subgroups.result": ["Segment", "Segments"],
    "subgroups.segments": ["segments"],
    "timeseries.autocorrelation": ["autocorrelate"],
    "timeseries.result": ["Autocorrelations"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = ["CovaryError", "CovaryWarning", *sorted(_MODULES)]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'covary' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"covary.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
