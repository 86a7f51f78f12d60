"""`reversal`: a link that changes sign once a third column is held fixed (Simpson's paradox)."""

from functools import partial

from covary.analysis.detector import Detector, Stage
from covary.analysis.finding import WARNING
from covary.analysis.searches.third_column.wording import third_column_findings
from covary.analysis.thresholds.target import REVERSAL

DETECTOR = Detector(
    kind="reversal",
    stage=Stage.AFTER_MODEL,
    find=partial(third_column_findings, kind="reversal", importance=REVERSAL.importance),
    tie_order=90,
    tag=WARNING,
)
