"""Run every family of findings, and put the results in order."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from covary._data.column import names_of
from covary.analysis.detectors import equations, layout
from covary.analysis.detectors.coded import coded_findings
from covary.analysis.detectors.conditioning import conditioning_findings
from covary.analysis.detectors.confounding import confounding_findings
from covary.analysis.detectors.drivers import driver_findings, leak_findings
from covary.analysis.detectors.missingness import missingness_findings
from covary.analysis.detectors.outliers import outlier_findings
from covary.analysis.detectors.products import product_findings
from covary.analysis.detectors.redundancy import redundancy_findings
from covary.analysis.detectors.row_loss import row_loss_findings
from covary.analysis.detectors.sentinels import sentinel_findings
from covary.analysis.detectors.shapes import shape_findings
from covary.analysis.detectors.skew import skew_findings
from covary.analysis.effects import Effect
from covary.analysis.finding import Finding
from covary.analysis.study import Study

# Each further finding of a kind matters less, so that the first screen shows different things.
_REPEAT = 0.85


def search(study: Study, effects: Mapping[str, Effect]) -> list[Finding]:
    """Most important first. Later families learn what earlier ones found, so nothing is said twice."""
    sums = equations.find_equations(study)
    found = [
        *leak_findings(study, effects),
        *equations.equation_findings(study, sums),
        *product_findings(study),
    ]
    found += [*missingness_findings(study), *sentinel_findings(study)]
    leaks, sentinels = leaked(study, found), _named(found, "sentinel")
    found += [*outlier_findings(study, sentinels), *coded_findings(study)]
    spoiled = sentinels | _named(found, "coded")
    found += [
        *driver_findings(study, effects, leaks),
        *confounding_findings(study, leaks, [names_of(equation.columns) for equation in sums]),
        *shape_findings(study, effects, spoiled, _bent_by_outliers(study, found)),
        *redundancy_findings(study, leaks),
        *conditioning_findings(study, sums, leaks),
        *skew_findings(study, spoiled),
        *row_loss_findings(study),
        *layout.duplicate_findings(study),
        *layout.rare_level_findings(study),
        *layout.identifier_findings(study),
        *layout.constant_findings(study),
    ]
    return _ranked(found)


def leaked(study: Study, findings: Iterable[Finding]) -> set[str]:
    return _named(findings, "leak") - {study.target.name} if study.target else set()


def _bent_by_outliers(study: Study, findings: Iterable[Finding]) -> set[str]:
    """Columns with far rows, unless a line still falls short of their link once those rows are gone."""
    names = set()
    for finding in findings:
        if finding.kind == "outliers" and finding.value >= 1:  # A count of rows, not a correlation.
            names.update(finding.columns)
        elif finding.kind == "outliers":
            x, y = (study.described[name] for name in finding.columns)
            names.update([x.name] * (finding.value**2 >= study.pair("matrix", x, y) ** 2 - 0.1))
    return names


def _named(findings: Iterable[Finding], kind: str) -> set[str]:
    return {name for finding in findings if finding.kind == kind for name in finding.columns}


def _ranked(findings: list[Finding]) -> list[Finding]:
    earlier: Counter[str] = Counter()
    ranked = []
    for finding in sorted(findings, key=lambda one: -one.importance):
        ranked.append(
            replace(finding, importance=float(finding.importance * _REPEAT ** earlier[finding.kind]))
        )
        earlier[finding.kind] += 1
    return sorted(ranked, key=lambda one: -one.importance)
