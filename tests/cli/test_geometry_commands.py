import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary.cli import main

TABLE = pl.DataFrame(
    {
        "t": range(12),
        "x": [1.5, 2, 4, 3, 6, 5, 8, 9, 7, 11, 10, 12],
        "y": [2.0, 1, 4, 3, 7, 8, 6, 9, 12, 10, 11, 15],
        "ill": ["mild", "severe", "mild"] * 4,
        "p": [0.25, 0.75, 0.5, 0.125] * 3,
    }
).with_columns(q=1 - pl.col("p"))


@pytest.fixture
def run(tmp_path, capsys):
    TABLE.write_csv(path := tmp_path / "table.csv")

    def printed(name, *options, code=0):
        with pytest.raises(SystemExit) as exit:
            main([name, str(path), *options])
        out, error = capsys.readouterr()
        assert exit.value.code == code, error
        return error if code else out

    return printed


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("covariance -c x,y --shrink 0.2", lambda: cv.covariance(TABLE, columns=["x", "y"], shrink=0.2)),
        ("covariance --by ill --repair --ddof 0", lambda: cv.covariance(TABLE, by="ill", ddof=0)),
        ("pca --components 2 --no-scale", lambda: cv.pca(TABLE, components=2, scale=False)),
        ("canonical --left x,y --right p", lambda: cv.canonical(TABLE, ["x", "y"], "p")),
        ("conditioning --gram --ridge 0.1", lambda: cv.conditioning(TABLE, gram=True, ridge=0.1)),
        ("autocorrelate x --time t --max-lag 3", lambda: cv.autocorrelate(TABLE, "x", max_lag=3, time="t")),
        ("autocorrelate --column x", lambda: cv.autocorrelate(TABLE, "x")),
        ("score --actual y --predicted x", lambda: cv.score("y", "x", data=TABLE)),
        ("score --actual ill --predicted severe=p,mild=q", lambda: cv.score("ill", "p", data=TABLE)),
    ],
)
def test_commands_print_what_the_functions_give(run, line, call):
    result = call()
    assert json.loads(run(*line.split(), "--json")) == result.to_dict()
    printed = f"{result} {result.explain()}".replace("shrink='diagonal'", "--shrink diagonal")
    assert run(*line.split(), "--explain").split() == printed.split()


def test_pca_writes_scores_beside_the_other_columns(run, tmp_path):
    run("pca", "-c", "x,y", "--scores", str(tmp_path / "scores.csv"))
    scores = pl.read_csv(tmp_path / "scores.csv")
    assert scores.columns == ["t", "ill", "p", "q", "PC1", "PC2"]
    assert_allclose(scores["PC1"].var(), 1 + np.corrcoef(TABLE["x"], TABLE["y"])[0, 1])


def test_conditioning_finds_the_ridge_for_a_condition(run):
    assert json.loads(run("conditioning", "--gram", "--ridge-for", "30", "--json"))[
        "condition"
    ] == pytest.approx(30)


def test_bad_options_exit_with_a_message(run):
    assert "components must be" in run("pca", "--components", "many", code=2)
    assert "Name the column" in run("autocorrelate", code=2)
