"""Run a script in a Python process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or resource limits")


def python(*scripts, **options):
    """The scripts run one after another, with NumPy and covary imported."""
    program = "\n".join(["import numpy as np, covary as cv", *map(textwrap.dedent, scripts)])
    return subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=600, **options
    )
