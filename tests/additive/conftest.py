import numpy as np
import pytest

from covary.gam.data import sampling


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_sample(monkeypatch):
    """Sends a table of a few thousand rows down the path of large ones."""
    monkeypatch.setattr(sampling, "MOST_ROWS", 1024)
