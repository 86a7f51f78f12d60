"""The commands that prepare a table."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import covary as cv
from covary.cli import main

TABLE = {
    "age": [4, 18, 40, 70, 33],
    "months": [48, 216, 480, 840, 396],
    "cost": [1, 3, 2, 90, 5],
    "w": list("abcab"),
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(TABLE).write_csv("in.csv")

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), *more])
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.mark.parametrize("more", [[], ["--stream"]])
def test_normalize_writes_the_functions_table(run, more):
    printed = run(
        "normalize in.csv --method minmax --bounds age=0,100 --exclude cost -o out.csv --explain", *more
    )
    assert "4 ÷ 100 = 0.04" in printed
    assert_frame_equal(
        pl.read_csv("out.csv"), cv.normalize(TABLE, "minmax", bounds={"age": (0, 100)}, exclude="cost")
    )


def test_discretize_takes_counts_cuts_and_names(run):
    run("discretize in.csv --bins age=18,65 --bins cost=3 --names low,mid,high -o out.csv")
    assert pl.read_csv("out.csv")["age"].to_list() == ["low", "mid", "mid", "high", "mid"]
    assert json.loads(run("discretize in.csv --bins 18.0 -c age --json"))["edges"] == {"age": [4, 18, 70]}


def test_a_saved_recipe_applies_and_inverts(run):
    run("prepare in.csv --target cost -o recipe.json")
    run("apply recipe.json in.csv -o out.parquet")
    assert_frame_equal(pl.read_parquet("out.parquet"), cv.prepare(TABLE, target="cost").apply(TABLE))
    run("apply recipe.json out.parquet --invert -o back.csv")
    assert_frame_equal(pl.read_csv("back.csv"), pl.DataFrame(TABLE), check_dtypes=False)


def test_prepare_takes_steps_and_writes_both_files(run):
    run("prepare in.csv -o out.csv --recipe r.json --steps select,log --steps", '{"discretize": {"bins": 2}}')
    assert_frame_equal(pl.read_csv("out.csv"), cv.Recipe.load("r.json").apply(TABLE), check_dtypes=False)
    assert "months" not in pl.read_csv("out.csv").columns


def test_select_prints_reasons_and_writes_the_kept_columns(run):
    assert (
        "a copy of 'age'" in json.loads(run("select in.csv -t cost --json -o out.csv"))["dropped"]["months"]
    )
    assert pl.read_csv("out.csv").columns == ["age", "cost", "w"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("discretize in.csv --bins 9,1 -o out.csv", "must rise"),
        ("discretize in.csv --bins many -o out.csv", "takes numbers"),
        ("discretize in.csv -o out.csv", "--bins 4"),
        ("normalize in.csv -o in.csv", "is the input"),
        ("normalize in.csv -o out.csv --recipe out.csv", "both"),
        ("prepare in.csv -o out.csv --steps {", "not valid JSON"),
        ("apply in.csv in.csv -o out.csv", "not a recipe"),
        ("apply r.json bad.csv -o out.csv", "Cannot take the log of 'age'"),
        ("apply r.json bad.csv -o out.csv --stream", "Cannot take the log of 'age'"),
    ],
)
def test_a_failure_leaves_the_output_as_it_was(run, line, message):
    cv.normalize(TABLE, "log", columns="age", recipe=True).save("r.json")
    pl.DataFrame({"age": [1, -1]}).write_csv("bad.csv")
    Path("out.csv").write_text("old")
    assert message in run(line, status=2)
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 4
