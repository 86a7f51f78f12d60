import json
import warnings

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import covary as cv
from tests import reference

MESSY = "Survey\n\nsite;depth\nNorth;1,5\nnorth;n/a\nNorth;2,5\nSouth;3\nSouth;deep\nSouth;4\nTotal;11\n"


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@pytest.mark.parametrize("folder", ["files", "exports"])
def test_real_files_match_their_truth(folder):
    for name, truth in json.loads(reference.path(f"{folder}/truth.json").read_text(encoding="utf-8")).items():
        table = cv.read(reference.path(f"{folder}/{name}"))
        columns = {**table.to_dict(), **{f"#{index}": column for index, column in enumerate(table)}}
        assert table.height == truth["rows"], name
        for column, expected in truth["numeric"].items():
            assert columns[column].count() == expected["count"], (name, column)
            assert columns[column].sum() == pytest.approx(expected["sum"]), (name, column)
        for column, value in truth["text"].items():
            assert value in columns[column], (name, column)
        for column, span in truth["dates"].items():
            assert {"min": str(columns[column].min()), "max": str(columns[column].max())} == span


def test_clean_real_tables_are_read_as_polars_reads_them():
    for path in sorted(reference.path("r").glob("*.csv")):
        with warnings.catch_warnings(action="error"):
            table = cv.read(path)
        plain = pl.read_csv(path, infer_schema_length=None)
        numeric = [name for name, dtype in plain.schema.items() if dtype.is_numeric()]
        assert table.shape == plain.shape, path.name
        assert_frame_equal(table[numeric], plain[numeric], check_exact=True)


def test_read_warns_only_of_what_could_be_data(saved):
    with pytest.warns(cv.CovaryWarning) as caught:
        cv.read(saved(MESSY))
    total, word = (str(warning.message) for warning in caught)
    assert "line 10" in total
    assert "'depth'" in word
    assert "'deep' (line 8)" in word


def test_inspect_lists_each_decision_and_all_that_is_left_out(saved):
    inspection = cv.inspect(saved(MESSY))
    assert (
        inspection.encoding,
        inspection.separator,
        inspection.decimal,
        inspection.header,
        inspection.rows,
    ) == (
        "utf-8",
        ";",
        ",",
        3,
        6,
    )
    assert inspection.to_frame().select("line", "value").rows() == [
        (1, "Survey"),
        (5, "n/a"),
        (8, "deep"),
        (10, "Total | 11"),
    ]
    assert json.loads(json.dumps(inspection.to_dict()))["merges"][0]["spelling"] == "north"
    assert all(word in str(inspection) for word in ("semicolon", "comma", "Survey", "deep", "'north'"))


@pytest.mark.parametrize(
    "option",
    [
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"separator": "::"},
        {"separator": 5},
        {"header": 0},
        {"header": 99},
        {"header": "yes"},
        {"day_first": "yes"},
        {"sheet": "data"},
        {"missing": [None]},
        {"last_line": 0},
        {"sep": ";"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(saved, option):
    with pytest.raises(cv.CovaryError, match=next(iter(option))):
        cv.read(saved("a,b\n1,2\n"), **option)
