"""What a command passes through is written as it was read, and nothing is written over or into an input."""

import csv
import os
import sys
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import covary as cv
from covary.cli import main

CELLS = {
    "version": ["1.10", "1.1", "1.2", "2.0", ""],
    "account": ["12345678901234567", "12345678901234568", "1.5", "n/a"],
    "price": ["$1,200.50", "-$5.00", "$3.10"],
    "day": ["25/03/2020", "30/04/2020", "NA"],
    "smoker": ["Yes", "yes", "NO", "-"],
    "phone": ["+44 20 7946", "007", " 12"],
    "site": ["North", "north", "a, b", 'the "Mill"'],
}
ROWS = st.lists(st.tuples(*map(st.sampled_from, CELLS.values())), min_size=6, max_size=12)
COMMANDS = [
    ["normalize", "{file}", "-c", "x", "-o"],
    ["discretize", "{file}", "-c", "x", "--bins", "2", "-o"],
    ["select", "{file}", "-c", "x,y", "-o"],
    ["pca", "{file}", "-c", "x,y", "--scores"],
    ["apply", "recipe.json", "{file}", "-o"],
    ["apply", "recipe.json", "{file}", "--invert", "-o"],
    ["predict", "model.json", "{file}", "-o"],
]
OTHER_WRITERS = [
    ["profile", "{file}", "-o"],
    ["analyze", "{file}", "-o"],
    ["regress", "{file}", "-t", "y", "--save"],
    ["prepare", "{file}", "--recipe"],
]
NUMBERS = {"x": [1.0, 2, 4, 7, 8], "y": [2.0, 1, 5, 6, 9]}
SAVABLE = [cv.analyze, lambda data: cv.regress(data, "y"), cv.prepare]


def new_folder(factory):
    folder = factory.mktemp("outputs")
    cv.regress(NUMBERS, "y").save(folder / "model.json")
    cv.normalize(NUMBERS, "zscore", columns="x", recipe=True).save(folder / "recipe.json")
    return folder


def run(command, file, *more):
    with pytest.raises(SystemExit) as ending:
        main([*(word.format(file=file) for word in command), *more])
    return ending.value.code


@settings(max_examples=15)
@given(ROWS, st.sampled_from(COMMANDS), st.sampled_from(["in/a.csv", "in", "-"]), st.booleans())
def test_other_columns_are_written_as_they_were_read(tmp_path_factory, rows, command, file, stream):
    with chdir(new_folder(tmp_path_factory)), pytest.MonkeyPatch.context() as patch:
        os.mkdir("in")
        with open("in/a.csv", "w", newline="") as saved:
            numbered = [(index / 2, index % 3, *row) for index, row in enumerate(rows)]
            csv.writer(saved).writerows([("x", "y", *CELLS), *numbered])
        with open("in/a.csv") as piped:
            patch.setattr(sys, "stdin", piped)
            assert run(command, file, "out.csv", "--stream" if stream else "--no-stream") == 0
        with open("out.csv", newline="") as written:
            assert [tuple(row[name] for name in CELLS) for row in csv.DictReader(written)] == rows


def test_parquet_keeps_a_column_typed_unless_that_loses_something(tmp_path):
    lines = [
        "x,version,price,count,key",
        "1,1.10,1.50,3,12345678901234567",
        "2,1.2,2.25,NA,0.5",
        "4,2.1,3.00,5,7",
    ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert run(COMMANDS[0], tmp_path / "a.csv", str(tmp_path / "out.parquet")) == 0
    assert pl.read_parquet(tmp_path / "out.parquet").drop("x").to_dict(as_series=False) == {
        "version": ["1.10", "1.2", "2.1"],
        "price": [1.5, 2.25, 3],
        "count": [3, None, 5],
        "key": ["12345678901234567", "0.5", "7"],
    }


def test_decimal_commas_become_points_and_formulas_stay_text(tmp_path):
    (tmp_path / "a.csv").write_text("x;w;note\n1;1.250,50;=1+1\n2;-0,75;@me\n3;1.250;'=2\n")
    assert run(COMMANDS[0], tmp_path / "a.csv", str(tmp_path / "out.csv"), "--method", "minmax") == 0
    assert (tmp_path / "out.csv").read_text() == "x,w,note\n0.0,1250.50,'=1+1\n0.5,-0.75,'@me\n1.0,1250,'=2\n"


INPUTS = ["in/a.csv", "link.csv", "in", "linked", "in/*.csv", "*/**/?.csv", "i*"]
OUTPUTS = ["in/a.csv", "in/../in/a.csv", "link.csv", "hard.csv", "linked/a.csv"]
ROUTES = st.tuples(st.sampled_from(INPUTS), st.sampled_from(OUTPUTS)) | st.tuples(
    st.sampled_from(INPUTS[2:]), st.sampled_from(["in/b.csv", "linked/b.csv"])
)


def make_inputs():
    os.mkdir("in")
    pl.DataFrame(NUMBERS).write_csv("in/a.csv")
    os.symlink("in/a.csv", "link.csv")
    os.link("in/a.csv", "hard.csv")
    os.symlink("in", "linked")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@settings(max_examples=30)
@given(st.sampled_from(COMMANDS + OTHER_WRITERS), ROUTES | st.tuples(st.just("-"), st.sampled_from(OUTPUTS)))
def test_no_command_writes_over_or_into_its_input(tmp_path_factory, command, route):
    with chdir(new_folder(tmp_path_factory)), pytest.MonkeyPatch.context() as patch:
        make_inputs()
        before = contents()
        with open("in/a.csv") as piped:
            patch.setattr(sys, "stdin", piped)
            assert run(command, *route) == 2
        assert contents() == before


@settings(max_examples=20)
@given(st.sampled_from(SAVABLE), ROUTES)
def test_no_result_is_saved_over_or_into_its_input(tmp_path_factory, fit, route):
    with chdir(tmp_path_factory.mktemp("saved")):
        make_inputs()
        before = contents()
        result = fit(route[0])
        with pytest.raises(cv.CovaryError) as refusal:
            result.save(route[1])
        assert (refusal.value.code, contents()) == ("output_is_input", before)
        result.save("elsewhere.out")
        result.save("elsewhere.out")


def test_a_file_of_any_name_is_guarded_once_read_and_a_table_always(tmp_path):
    pl.DataFrame(NUMBERS).write_json(tmp_path / "a.json")
    pl.DataFrame(NUMBERS).write_csv(tmp_path / "unread.csv")
    model = cv.regress(cv.read(tmp_path / "a.json"), "y")
    for name in ("a.json", "unread.csv"):
        with pytest.raises(cv.CovaryError, match="Choose another name"):
            model.save(tmp_path / name)


def test_printing_onto_the_end_of_the_input_is_refused(tmp_path, monkeypatch):
    pl.DataFrame(NUMBERS).write_csv(tmp_path / "a.csv")
    before = (tmp_path / "a.csv").read_text()
    with open(tmp_path / "a.csv", "a") as appended, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", appended)
        assert run(["profile", "{file}"], tmp_path / "a.csv") == 2
    assert (tmp_path / "a.csv").read_text() == before
