"""Run the detectors, and rank what they find."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from covary.analysis import registry
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.effects import Effect
from covary.analysis.finding import Finding
from covary.analysis.model.fit import ModelFit
from covary.analysis.study import Study
from covary.analysis.thresholds.study import REPEAT_DISCOUNT


class FindingSearch:
    """The findings of one analysis, gathered a stage at a time."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._findings: dict[Detector, list[Finding]] = {}
        self._shared_results: dict[Hashable, Any] = {}

    def run(self, stage: Stage, effects: Mapping[str, Effect], fit: ModelFit | None = None) -> None:
        for detector in registry.all_detectors():
            if detector.stage is not stage:
                continue
            context = Context(
                study=self._study,
                effects=effects,
                findings=list(chain.from_iterable(self._findings.values())),
                _detector=detector,
                _fit=fit,
                _results=self._shared_results,
            )
            self._findings[detector] = [_tagged(finding, detector) for finding in detector.find(context)]

    def ranked(self) -> list[Finding]:
        """The findings so far, most important first, with each repeat of a kind discounted."""
        detectors = registry.in_tie_order(self._findings)
        findings = [finding for detector in detectors for finding in self._findings[detector]]

        ranked_by_detector = {detector.kind for detector in detectors if detector.ranks_its_own}
        repeats: Counter[str] = Counter()
        discounted = []
        for finding in sorted(findings, key=lambda finding: -finding.importance):
            discount = 1 if finding.kind in ranked_by_detector else REPEAT_DISCOUNT ** repeats[finding.kind]
            discounted.append(replace(finding, importance=float(finding.importance * discount)))
            repeats[finding.kind] += 1
        return sorted(discounted, key=lambda finding: -finding.importance)


def _tagged(finding: Finding, detector: Detector) -> Finding:
    # The running order rests on the declarations, so they must be true.
    assert finding.kind == detector.kind, f"{detector.kind} gave a finding of the kind {finding.kind}"
    assert set(finding._flags) <= set(detector.gives), f"{detector.kind} must list its flags in gives"
    return replace(finding, _tag=detector.tag)
