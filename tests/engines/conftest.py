import polars as pl
import pytest

from covary._engine import chunked
from tests.engines import tables


def pytest_configure(config):
    config.addinivalue_line("markers", "spark: needs Java, and starts a Spark session")


@pytest.fixture(scope="session")
def spark():
    with tables.local_spark() as session:
        yield session


@pytest.fixture(params=["stream", pytest.param("spark", marks=pytest.mark.spark)])
def at_scale(request, tmp_path_factory, monkeypatch):
    """Turns a Polars table into a stream of small chunks, or a Spark table of uneven partitions."""
    if request.param == "stream":
        monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 700)
        return pl.DataFrame.lazy
    session = request.getfixturevalue("spark")
    return lambda table: tables.on_spark(session, table, tmp_path_factory.mktemp("parts"))
