"""Files, folders and patterns, from Python and from the command."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import covary as cv
from covary._engine import opening
from covary.cli import input_file, main

TABLE = pl.DataFrame({"x": [1.5, 2.0, 4.0, 3.0, 7.0, 5.0], "y": [2, 1, 5, 4, 9, 4], "site": list("aabbcc")})


def write(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.write_parquet(path) if path.suffix == ".parquet" else table.write_csv(path)


def rows_of(location, **options):
    return cv.scan(location, **options).frame.collect()


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code


@pytest.fixture(params=["parquet", "csv"])
def folder(request, tmp_path):
    for part, rows in enumerate([TABLE[:2], TABLE[2:3].select("site", "y", "x"), TABLE[3:]]):
        write(tmp_path / "parts" / f"{part}.{request.param}", rows)
    (tmp_path / "parts" / "_SUCCESS").touch()
    write(tmp_path / "parts" / "_temporary" / f"9.{request.param}", TABLE)
    return tmp_path / "parts"


def test_a_folder_a_pattern_and_a_list_give_each_row_once(folder):
    for location in (folder, f"{folder}/*", f"{folder}/**", [f"{folder}/0.*", folder]):
        assert_frame_equal(rows_of(location), TABLE)


def test_a_folder_given_as_a_path_is_read_into_memory(folder):
    assert cv.correlate(folder, method="kendall").to_dict() == cv.correlate(TABLE, method="kendall").to_dict()


def test_folders_named_for_a_column_give_that_column(tmp_path):
    for part, (year, code) in enumerate([("2023", "007"), ("__HIVE_DEFAULT_PARTITION__", "a%2Fb")]):
        write(tmp_path / "run=1" / f"year={year}" / f"code={code}" / "0.parquet", TABLE[part : part + 1])
    table = rows_of(tmp_path / "run=1")
    assert table.drop(TABLE.columns).to_dict(as_series=False) == {
        "year": [2023, None],
        "code": ["007", "a/b"],
    }


def test_a_name_with_brackets_is_not_a_pattern(tmp_path):
    write(tmp_path / "a[1].csv", TABLE)
    write(tmp_path / "a1.csv", TABLE[:1])
    assert cv.scan(tmp_path / "a[1].csv").rows == len(TABLE)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_whole_numbers_widen_and_an_empty_column_takes_the_others_type(tmp_path, suffix):
    write(tmp_path / f"a.{suffix}", pl.DataFrame({"x": [1, 2], "site": [None, None], "y": [3, 4]}))
    write(tmp_path / f"b.{suffix}", pl.DataFrame({"x": [2.5], "site": ["b"], "y": [None]}))
    assert rows_of(tmp_path).rows() == [(1, None, 3), (2, None, 4), (2.5, "b", None)]


def test_a_file_with_a_header_alone_adds_no_rows(tmp_path):
    write(tmp_path / "a.csv", TABLE.clear())
    write(tmp_path / "b.csv", TABLE)
    assert_frame_equal(rows_of(tmp_path), TABLE)


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (TABLE.drop("y"), r"odd\.\w+' lacks column 'y'"),
        (TABLE.with_columns(z=1), r"odd\.\w+' has column 'z'"),
    ],
)
def test_a_file_whose_schema_differs_is_named(folder, odd, words):
    write(folder / f"odd{next(folder.glob('0.*')).suffix}", odd)
    with pytest.raises(cv.CovaryError, match=words):
        cv.scan(folder)


def test_a_parquet_file_whose_type_differs_is_named(folder):
    write(folder / "odd.parquet", TABLE.with_columns(y="site"))
    with pytest.raises(cv.CovaryError, match=r"'y' holds String in file '.*odd\.parquet'"):
        cv.scan(folder)


def test_one_files_dates_settle_the_order_of_anothers(tmp_path):
    (tmp_path / "a.csv").write_text("day,x\n25/01/2024,1\n26/01/2024,2\n")
    (tmp_path / "b.csv").write_text("day,x\n01/02/2024,1\n03/02/2024,2\n")
    assert rows_of(tmp_path)["day"].dt.month().to_list() == [1, 1, 2, 2]


def test_other_files_in_a_folder_are_not_left_out_unsaid(folder):
    (folder / "more.txt").write_text("x,y,site\n1,2,a\n")
    with pytest.warns(cv.CovaryWarning, match=r"more\.txt"):
        assert cv.scan(folder).rows == len(TABLE)


def test_a_damaged_file_is_named(folder):
    (folder / "cut.parquet").write_bytes(b"PAR1" + bytes(40))
    with pytest.raises(cv.CovaryError, match=r"cut\.parquet"):
        cv.scan(folder)


@pytest.mark.parametrize("location", ["absent.csv", "*.parquet", ".", [], 3, TABLE])
def test_nothing_to_scan_is_a_clear_error(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cv.CovaryError):
        cv.scan(location)


def test_a_file_that_would_not_fit_is_streamed_and_says_so(tmp_path, monkeypatch):
    write(path := tmp_path / "a.parquet", TABLE)
    assert opening.open_source(path).in_memory
    monkeypatch.setattr(opening, "memory_limit", lambda: 400)
    source = opening.open_source(path)
    assert not source.in_memory
    assert "Streamed" in source.notes[0]


def test_the_command_streams_when_asked_or_when_the_table_is_large(folder, capsys, monkeypatch):
    assert run("correlate", folder, "--stream", "--json") == 0
    assert json.loads(capsys.readouterr().out)["matrix"][0][1] == pytest.approx(
        cv.correlate(TABLE)["x", "y"].r
    )
    kendall = ("correlate", folder, "--method", "kendall")
    assert run(*kendall) == 0
    monkeypatch.setattr(input_file, "_MOST_LOADED_BYTES", 10)
    assert run(*kendall) == 2
    assert "--no-stream" in capsys.readouterr().err
    assert run(*kendall, "--no-stream") == 0


def test_an_output_never_replaces_one_of_several_inputs(folder, capsys):
    first = next(folder.glob("0.*"))
    before = first.read_bytes()
    for location in (folder, f"{folder}/*", f"{folder.parent}/p*"):
        assert run("normalize", location, "-o", first) == 2
        assert "is the input" in capsys.readouterr().err
    assert first.read_bytes() == before
