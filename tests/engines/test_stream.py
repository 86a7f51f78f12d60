"""How often a stream is read, and what happens when a read goes wrong."""

import numpy as np
import polars as pl
import pytest

import covary as cv
from covary._engine import chunked
from covary._engine.choosing import Choice, _too_few_columns
from covary._engine.memory import sample_of
from covary._engine.opening import open_source
from covary._engine.stream.scan import StreamedTable
from covary._engine.stream.source import StreamSource
from covary._summaries.summary import Total
from covary.cli import main
from covary.messages import Message, Option, worded
from tests.engines.tables import CLINIC

MEASURES = ["age.years", "dose `mg`", "wait weeks"]


@pytest.fixture
def passes(monkeypatch):
    made, reduce = [], StreamSource._reduce
    monkeypatch.setattr(StreamSource, "_reduce", lambda *arguments: made.append(1) or reduce(*arguments))
    return made


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda data: cv.correlate(data, columns=MEASURES), 1),
        (lambda data: cv.covariance(data, columns=MEASURES), 1),
        (lambda data: cv.pca(data, columns=MEASURES), 1),
        (lambda data: cv.regress(data, "wait weeks", MEASURES[:2]), 1),
        (lambda data: cv.profile(data), 1),
        (lambda data: cv.profile(data, by="site"), 3),
        (lambda data: cv.correlate(data, columns=MEASURES, by="site"), 2),
        (lambda data: cv.correlate(data, columns=MEASURES, by="site", method="spearman"), 4),
        (lambda data: cv.information(data), 2),
        (lambda data: cv.correlate(data, method="spearman"), 3),
    ],
)
def test_passes_are_few(call, expected, passes):
    call(CLINIC.lazy())
    assert len(passes) == expected


def test_statistics_on_one_scan_share_its_column_summaries(passes):
    source = open_source(CLINIC.lazy())
    cv.profile(source)
    cv.profile(source, kinds={"ward": "continuous"})
    cv.correlate(source)
    assert (source.rows, len(passes)) == (len(CLINIC), 2)


def test_files_and_threads_never_change_a_result(tmp_path, monkeypatch):
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 1000)
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(40_000, 2)))
    for part, (start, stop) in enumerate([(0, 1), (1, 1), (1, 8001), (8001, 40_000)]):
        table[start:stop].write_parquet(tmp_path / f"{part}.parquet", row_group_size=3000)
    expected = cv.profile(table.lazy()).to_dict()
    assert expected["exactness"]["method"] == "sketched"
    for threads in ("1", "3"):
        monkeypatch.setenv("COVARY_THREADS", threads)
        assert cv.profile(cv.scan(tmp_path)).to_dict() == expected


def test_a_stream_samples_the_rows_that_memory_does(monkeypatch):
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 300)
    actual, expected = (cv.profile(sample_of(open_source(data), 500)) for data in (CLINIC.lazy(), CLINIC))
    assert actual.to_dict() == expected.to_dict()


def test_an_error_gives_the_row_of_the_whole_table(monkeypatch):
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 300)
    with pytest.raises(cv.CovaryError, match="first at row 1,000"):
        cv.profile(pl.LazyFrame({"x": np.append(np.arange(1000) / 7, np.inf)}))


def test_a_query_that_fails_late_is_a_clear_error():
    query = pl.LazyFrame({"x": ["1.5"] * 5000 + ["many"]}).select(pl.col("x").cast(pl.Float64))
    with pytest.raises(cv.CovaryError, match="Cannot read the table"):
        cv.profile(query)


def test_a_file_that_changes_between_passes_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,2\n2,5\n3,4\n")
    source = open_source(pl.scan_csv(path))
    cv.profile(source)
    path.write_text("x,y\n1,2\n2,5\n3,4\n4,9\n")
    with pytest.raises(cv.CovaryError, match="had 3 rows"):
        cv.correlate(source)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, cv.CovaryError])
def test_an_interrupted_command_leaves_the_old_output_alone(fault, tmp_path, monkeypatch):
    CLINIC.select("age.years").write_parquet(tmp_path / "in.parquet")
    (tmp_path / "out.csv").write_text("old")

    def stop(*_):
        raise fault("stopped")

    monkeypatch.setattr("covary._engine.chunks.transform_table", stop)
    with pytest.raises(SystemExit) as stopped:
        main(["normalize", str(tmp_path / "in.parquet"), "--stream", "-o", str(tmp_path / "out.csv")])
    assert stopped.value.code == (130 if fault is KeyboardInterrupt else 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_groups_share_passes_even_when_their_work_differs(passes):
    def work(group):
        # Each pass depends on the last, and the small group stops early.
        centre = 0.0
        for _ in range(1 if group.rows < 100 else 3):
            total = group.fold(lambda batch, at=centre: Total(np.sin(batch.numbers(age) - at).sum()), [age])
            centre += total.value / group.rows
        return centre

    source, memory = open_source(CLINIC.lazy()), open_source(CLINIC)
    site, age = source.describe(["site", "age.years"])
    assert source.each_group(site, work) == pytest.approx(memory.each_group(site, work))
    assert len(passes) == 1 + 3


def test_a_scan_tells_its_columns_rows_and_notes(tmp_path):
    (path := tmp_path / "a.csv").write_text("x;y\n1,5;2\n2,5;5\n3,5;4\n")
    table = cv.scan(path)
    assert type(table) is StreamedTable
    assert (table.names, table.rows) == (["x", "y"], 3)
    assert table.notes == open_source(path).notes != []


def test_a_skip_reason_keeps_its_fields_inside_an_error():
    reason = Message("left out by {option}", code="excluded", option=Option("drop", True))
    error = _too_few_columns(Choice((), {"x": reason}), least=2, numeric=True)
    assert "has 0 ('x' is left out by --drop)" in worded(error.message, lambda option: f"--{option.keyword}")
