"""`confounded`: a link that vanishes once a third column is held fixed."""

from functools import partial

from covary.analysis.detector import Detector, Stage
from covary.analysis.finding import WARNING
from covary.analysis.searches.third_column.wording import third_column_findings
from covary.analysis.thresholds.target import CONFOUNDED

DETECTOR = Detector(
    kind="confounded",
    stage=Stage.AFTER_MODEL,
    find=partial(third_column_findings, kind="confounded", importance=CONFOUNDED.importance),
    tie_order=100,
    tag=WARNING,
)
