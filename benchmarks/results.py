"""The measured figures: all of them in a data file, and the chief ones on the manual's page."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).with_name("results.csv")
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = (
    "| Case | Input | covary (s) | Fastest peer (s) | Ratio | Target | MB |\n"
    "| --- | --- | --- | --- | --- | --- | --- |"
)
HEADLINES = (
    "report",
    "report, beside skrub alone",
    "compare",
    "additive",
    "drift",
    "segments",
    "association of all pairs",
    "Pearson",
    "Spearman",
    "Kendall",
    "mutual information",
    "profile",
    "least squares",
    "logistic",
    "three absorbed columns, clustered",
    "random intercept",
    "negative binomial",
    "ordinal",
    "multinomial",
    "quantile, the median",
    "Cox, whole days",
    "20 imputations, pooled",
    "contrasts of a logistic model",
    "normalize percentile",
    "nearest",
    "read, clean CSV",
    "Spark, regression",
)


class Result(NamedTuple):
    case: str
    input: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float
    megabytes: float

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    def as_markdown(self):
        times = f"{self.seconds:.3g} | {self.peer} {self.peer_seconds:.3g}"
        ratios = f"{self.ratio:,.{0 if self.ratio >= 10 else 2}f}× | {self.target:.3g}×"
        return f"| {self.case} | {self.input} | {times} | {ratios} | {self.megabytes:,.0f} |"


def load():
    if not DATA.exists():
        return {}
    with DATA.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    return {row[0]: Result(*row) for row in rows}


def save(result, cases):
    """Replace one case's figures, and drop those of cases that are gone."""
    known = load() | {result.case: result}
    results = [known[name] for name in cases if name in known]
    with DATA.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
            [Result._fields, *results]
        )

    page = PAGE.read_text(encoding="utf-8")
    page = _with_table(page, "Headlines", [known[name] for name in HEADLINES if name in known])
    page = _with_table(page, "Where covary is behind", [each for each in results if each.ratio < each.target])
    PAGE.write_text(page, encoding="utf-8")


def _with_table(page, heading, results):
    """Replace the table that opens a section."""
    table = "\n".join([HEADER, *(result.as_markdown() for result in results)])
    return re.sub(rf"(## {heading}\n\n)(\|.*\n)+", lambda match: f"{match[1]}{table}\n", page)
