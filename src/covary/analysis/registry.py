"""Find the detectors, and put them in an order in which each one's needs are met."""

import importlib
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from graphlib import TopologicalSorter

from covary.analysis import detectors as detectors_package
from covary.analysis.detector import Detector


def all_detectors() -> Sequence[Detector]:
    """Every Detector that a module under `detectors/` declares, in running order."""
    return _discover(tuple(detectors_package.__path__))


@cache
def _discover(folders: tuple[str, ...]) -> Sequence[Detector]:
    declared: list[Detector] = []
    for entry in pkgutil.walk_packages(folders, prefix=f"{detectors_package.__name__}."):
        module = importlib.import_module(entry.name)
        declared += [value for value in vars(module).values() if isinstance(value, Detector)]
    return in_running_order(dict.fromkeys(declared))


def in_tie_order(detectors: Iterable[Detector]) -> list[Detector]:
    return sorted(detectors, key=lambda detector: (detector.tie_order, detector.kind))


def in_running_order(detectors: Iterable[Detector]) -> list[Detector]:
    """A topological order by `needs`. Needs that go round in a circle raise graphlib's CycleError."""
    detectors = in_tie_order(detectors)
    graph = {detector: _prerequisites(detector, detectors) for detector in detectors}
    return list(TopologicalSorter(graph).static_order())


def _prerequisites(detector: Detector, detectors: Sequence[Detector]) -> list[Detector]:
    prerequisites = []
    for need in detector.needs:
        givers = [
            other for other in detectors if other is not detector and need in (other.kind, *other.gives)
        ]
        assert givers, f"{detector.kind} needs {need}, which no other detector gives"
        assert all(giver.stage <= detector.stage for giver in givers), (
            f"{detector.kind} needs {need}, which is not known until after the model"
        )
        prerequisites += givers
    return prerequisites
