"""Spark's failures that have a known remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from covary.errors import CovaryError

_COVARY_ERROR = re.compile(r"covary\.errors\.CovaryError: ([^\n]+)")
_BAD_INSTALLATION = re.compile(
    r"No module named '(?:covary|pyarrow)(?:\.[^']+)?'"
    r"|Python in worker has different version[^\n]*"
    r"|Cannot run program \"[^\"]+\""
    r"|Can't get attribute '\w+' on <module 'covary[\w.]*'"
)
_MISSING_MODULE = re.compile(r"No module named '[^']+'")
_COVARY_FRAME = re.compile(r"File \"[^\"]*covary[/\\]_engine[/\\]spark[/\\]")


@contextmanager
def translating_errors() -> Iterator[None]:
    """Around each action. Any other failure is the cluster's or the query's, and keeps Spark's own report."""
    try:
        yield
    except Exception as error:  # Classic Spark and Spark Connect share no class of error.
        report = str(error)
        if raised := _COVARY_ERROR.search(report):
            raise CovaryError("{cause}", code="spark_worker", cause=raised[1]) from error
        if cause := _installation_fault(report):
            raise CovaryError(
                "covary has not reached the Spark workers ({cause}). Install the same Python and covary, "
                "with its spark extra, on every worker, and set PYSPARK_PYTHON to it before Spark starts.",
                code="not_on_spark_workers",
                cause=cause,
            ) from error
        raise


def _installation_fault(report: str) -> str | None:
    """What a worker's report says that covary lacks there. A module that a UDF lacks is no such fault."""
    fault = _BAD_INSTALLATION.search(report)
    if fault is None and (frame := _COVARY_FRAME.search(report)):
        fault = _MISSING_MODULE.search(report, frame.end())
    return None if fault is None else fault[0]
