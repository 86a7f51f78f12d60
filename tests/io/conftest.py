import pytest
from polars.testing import assert_frame_equal

from covary._io.options import ReadOptions
from covary._io.read import read_table, scan_table


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes, and gives the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads text or bytes as columns and a ReadLog, and checks that a scan gives the same."""

    def read_both_ways(content, **options):
        path = saved(content)
        table, log = read_table(path, ReadOptions(**options))
        lazy, scanned = scan_table(path, ReadOptions(**options))
        assert_frame_equal(lazy.collect(engine="streaming"), table, check_exact=True)
        assert scanned == log
        return table.to_dict(as_series=False), log

    return read_both_ways
