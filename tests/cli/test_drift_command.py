import json

import polars as pl
import pytest

from covary.cli import main
from tests.changes.tables import trips


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trips().write_csv("old.csv")
    trips(seed=1, month=1).write_parquet("same.parquet")
    trips(seed=1, month=1).with_columns(pl.col("miles") * 1.609344).write_csv("new.csv")

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["drift", "old.csv", *arguments])
        return stop.value.code, *capsys.readouterr()

    return command


def test_check_exits_with_1_only_if_something_changed(run):
    assert run("same.parquet", "--check")[0] == 0
    assert run("new.csv")[0] == 0
    assert run("new.csv", "--check", "--exclude", "miles")[0] == 0
    code, out, _ = run("new.csv", "--check", "--json", "--stream")
    assert (code, json.loads(out)["changed"]) == (1, ["miles"])
    assert run("absent.csv", "--check")[0] == 2


def test_the_page_is_written_when_the_check_fails_but_never_over_an_input(run, tmp_path):
    assert run("new.csv", "--check", "-t", "fare", "-o", "page.html")[0] == 1
    assert "seems to have changed unit" in (tmp_path / "page.html").read_text(encoding="utf-8")
    before = (tmp_path / "new.csv").read_bytes()
    assert run("new.csv", "-o", "new.csv")[0] == 2
    assert (tmp_path / "new.csv").read_bytes() == before
