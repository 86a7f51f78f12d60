"""Spark's failures that have a known remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from covary.errors import CovaryError

_NOT_INSTALLED = re.compile(
    r"No module named '[^']+'|Python in worker has different version[^\n]*|Cannot run program \"[^\"]+\""
    r"|Can't get attribute '\w+' on <module 'covary[\w.]*'"
)
_OUR_OWN = re.compile(r"covary\.errors\.CovaryError: ([^\n]+)")


@contextmanager
def running() -> Iterator[None]:
    """Around each action. Any other failure is the cluster's, and keeps Spark's own report."""
    try:
        yield
    except Exception as error:  # Classic Spark and Spark Connect share no class of error.
        if own := _OUR_OWN.search(str(error)):
            raise CovaryError(own[1]) from error
        if cause := _NOT_INSTALLED.search(str(error)):
            raise CovaryError(
                f"covary has not reached the Spark workers ({cause[0]}). Install the same Python and covary, "
                "with its spark extra, on every worker, and set PYSPARK_PYTHON to it before Spark starts."
            ) from error
        raise
