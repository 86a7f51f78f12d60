import polars as pl
import pytest

from covary._engine import chunked
from tests.engines import tables


@pytest.fixture(scope="session")
def spark():
    with tables.local_spark() as session:
        yield session


@pytest.fixture(scope="session")
def to_spark(spark, tmp_path_factory):
    def moved(table):
        return tables.on_spark(spark, table, tmp_path_factory.mktemp("parts"))

    clinic = moved(tables.CLINIC).cache()
    return lambda table: clinic if table is tables.CLINIC else moved(table)


@pytest.fixture(params=["stream", pytest.param("spark", marks=pytest.mark.spark)])
def at_scale(request, monkeypatch):
    """Turns a Polars table into a stream of small chunks, or a Spark table of uneven partitions."""
    if request.param == "stream":
        monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 700)
        return pl.DataFrame.lazy
    return request.getfixturevalue("to_spark")


@pytest.fixture
def large_clinic(at_scale):
    return at_scale(tables.CLINIC)
