"""SPSS, Stata and SAS files, written here by pyreadstat, pandas and hand."""

import contextlib
import gzip
import json
import random
from datetime import date, datetime, time, timedelta

import pandas as pd
import polars as pl
import pyreadstat
import pytest

import covary as cv
from tests import reference

SATISFACTION = {1: "Poor", 2: "Fair", 3: "Good", 9: "Refused"}


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    path = tmp_path_factory.mktemp("spss") / "survey"
    rows = range(60)
    pyreadstat.write_sav(
        pl.DataFrame(
            {
                "rating": [[3.0, 1.0, 2.0, 9.0][row % 4] for row in rows],
                "trust": [float(row % 11) for row in rows],
                "region": [float(1 + row % 3) for row in rows],
                "outcome": [float(row % 7 < 3) for row in rows],
                "age": [30.0 + row for row in rows],
                "income": [-8.0 if row < 2 else row * 1.5 for row in rows],
                "twice": [float(row % 3) for row in rows],
                "note": [["NA", "", "x"][row % 3] for row in rows],
            }
        ),
        path,
        column_labels={"rating": "How was <b>the visit</b>?"},
        variable_value_labels={
            "rating": SATISFACTION,
            "trust": {0: "None", 10: "Complete"},
            "region": {1: "South", 2: "North", 3: "East"},
            "outcome": {0: "survived", 1: "died"},
            "age": {89: "89 or older"},
            "income": {-8: "Unknown"},
            "twice": {0: "Same", 1: "Same"},
        },
        variable_measure={"region": "nominal", "rating": "ordinal"},
        missing_ranges={"rating": [9], "income": [{"lo": -9, "hi": -1}], "note": ["x"]},
        row_compress=True,
    )
    return path


def test_labels_are_levels_in_code_order_and_declared_codes_are_missing(survey):
    with pytest.warns(cv.CovaryWarning, match="'age' is read as numbers.*89 or older"):
        table = cv.read(survey)
    assert table["rating"].head(4).to_list() == ["Good", "Poor", "Fair", None]
    assert table.schema["rating"] == pl.Enum(["Poor", "Fair", "Good"])
    assert table.schema["trust"] == pl.Enum(["None", *"123456789", "Complete"])
    assert table.schema["twice"] == pl.Enum(["Same (0)", "Same (1)", "2"])
    assert table["age"].to_list() == list(range(30, 90))
    assert table["income"].head(3).to_list() == [None, None, 3.0]
    assert table["note"].head(3).to_list() == ["NA", None, None]


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@pytest.mark.parametrize("opened", [str, cv.read, cv.scan])
def test_kinds_and_variable_labels_come_with_the_table(survey, opened, tmp_path):
    data = opened(survey)
    profile = cv.profile(data)
    assert [profile[name].kind for name in ("rating", "region", "outcome")] == [
        "ordinal",
        "nominal",
        "binary",
    ]
    assert cv.profile(data, kinds={"region": "ordinal"})["region"].kind == "ordinal"
    assert any("outcome = 'died'" in note for note in cv.correlate(data, columns=["outcome", "age"]).notes)

    cv.analyze(data).save(page := tmp_path / "page.html")
    assert "How was &lt;b&gt;the visit&lt;/b&gt;?" in page.read_text(encoding="utf-8")


def test_options_keep_codes_or_add_missing_ones(survey, saved):
    table = cv.read(saved(gzip.compress(survey.read_bytes())), text="rating", missing=[89])
    assert table["rating"].head(4).to_list() == ["3", "1", "2", None]
    assert table["age"].max() == 88


def test_statas_extended_missing_values_are_missing(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"q": [2, "a", 1, None]}),
        path := tmp_path / "a",
        missing_user_values={"q": ["a"]},
        variable_value_labels={"q": {1: "yes", 2: "no", "a": "refused"}},
    )
    assert cv.read(path)["q"].to_list() == ["no", None, "yes", None]


def test_statas_dates_are_those_that_pandas_wrote(tmp_path):
    moments = [datetime(1959, 7, 1), datetime(2024, 1, 1)]
    units = ["tc", "td", "tm", "tq", "th"]
    frame = pd.DataFrame(dict.fromkeys(units, moments))
    frame.to_stata(path := tmp_path / "a", convert_dates={unit: unit for unit in units}, write_index=False)
    assert cv.read(path).rows() == [(moment, *[moment.date()] * 4) for moment in moments]


@pytest.mark.parametrize(
    ("write", "cases"),
    [
        (
            pyreadstat.write_xport,
            {
                "DATE9.": (0, date(1960, 1, 1)),
                "MONYY7.": (-1, date(1959, 12, 31)),
                "E8601DA10.": (23_376, date(2024, 1, 1)),
                "DATETIME20.": (86_400.5, datetime(1960, 1, 2, 0, 0, 0, 500_000)),
                "TIME8.": (3_600, time(1)),
                "HHMM5.": (90_000, timedelta(hours=25)),
                "DOLLAR8.": (5, 5),
            },
        ),
        (
            pyreadstat.write_sav,
            {
                "MOYR8": (141_428 * 86_400, date(1970, 1, 1)),
                "DATETIME20": (141_428 * 86_400 + 0.25, datetime(1970, 1, 1, 0, 0, 0, 250_000)),
                "DTIME11": (200_000, timedelta(seconds=200_000)),
            },
        ),
    ],
)
def test_a_display_format_marks_dates_and_times(tmp_path, write, cases):
    formats = {f"c{index}": display for index, display in enumerate(cases)}
    frame = pl.DataFrame({name: [float(cases[display][0]), None] for name, display in formats.items()})
    write(frame, path := tmp_path / "a", variable_format=formats)
    assert list(cv.read(path).row(0)) == [expected for _, expected in cases.values()]


@pytest.mark.parametrize("name", ["iris.sav", "airline.sas7bdat"])
def test_real_files_match_their_truth(name):
    truth = json.loads(reference.path("exports/truth.json").read_text(encoding="utf-8"))[name]
    table = cv.read(reference.path(f"exports/{name}"))
    assert table.height == truth["rows"]
    for column, expected in truth["numeric"].items():
        assert table[column].count() == expected["count"]
        assert table[column].sum() == pytest.approx(expected["sum"])


@pytest.mark.parametrize("writer", ["write_sav", "write_dta", "write_xport", "write_por"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, writer):
    frame = pl.DataFrame({"X": [random.Random(row).random() for row in range(300)]})
    getattr(pyreadstat, writer)(frame, path := tmp_path / "a")
    assert cv.read(path)["X"].to_list() == pytest.approx(frame["X"].to_list())
    path.write_bytes(path.read_bytes()[:-701])
    with pytest.raises(cv.CovaryError, match="truncated"):
        cv.read(path)


def test_a_crash_of_the_reader_is_an_error(survey, saved, monkeypatch):
    from covary._io.formats import readstat_process

    monkeypatch.setattr(readstat_process, "__file__", str(saved("import os; os._exit(139)", "crash.py")))
    with pytest.raises(cv.CovaryError, match="its reader crashed"):
        cv.read(survey)


def test_a_column_without_a_name_is_damage(tmp_path):
    pyreadstat.write_dta(pl.DataFrame({"wage": [1.5, 2.5]}), path := tmp_path / "a.dta")
    path.write_bytes(path.read_bytes().replace(b"wage", bytes(4)))
    with pytest.raises(cv.CovaryError, match="a column has no name"):
        cv.read(path)


@pytest.mark.simulation
@pytest.mark.parametrize("writer", ["write_sav", "write_dta", "write_xport", "write_por"])
def test_a_file_with_bytes_overwritten_is_read_or_refused(tmp_path, writer):
    getattr(pyreadstat, writer)(pl.DataFrame({"X": [1.5, 2.0], "G": ["a", "b"]}), path := tmp_path / "a")
    content = path.read_bytes()
    offsets = [offset for offset, byte in enumerate(content) if byte not in b"\0 "]
    for offset in random.Random(0).sample(offsets, 10):
        path.write_bytes(content[:offset] + b"\xff\xff\xff\x7f" + content[offset + 4 :])
        with contextlib.suppress(cv.CovaryError):
            assert cv.read(path).width
