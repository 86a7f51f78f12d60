import json

import polars as pl
import pytest

from covary.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text("name,age,note\nAnn,20,red fox\nBob,60,red hen\nCy,30,blue jay\n")
    (tmp_path / "new.csv").write_text("age\n58\n")

    def run(line, *words):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *words])
        return stop.value.code, *capsys.readouterr()

    return run


def test_nearest_looks_up_queries_and_writes_a_table(run):
    code, out, _ = run("nearest people.csv --queries new.csv -k 2 -c age --key name --json -o out.csv")
    assert (code, json.loads(out)["keys"]) == (0, [["Bob", "Cy"]])
    assert pl.read_csv("out.csv")["distance"].to_list() == pytest.approx([0.05, 0.7])


def test_nearest_finds_near_copies_of_texts(run):
    assert json.loads(run("nearest people.csv -c note --metric jaccard --within 0.7 --json")[1])["pairs"] == [
        [0, 1]
    ]


def test_distances_keeps_its_working_out_of_the_json(run):
    _, out, errors = run("distances people.csv -c age,note --weights age=3 --explain 0,2 --json")
    assert json.loads(out)["matrix"][0][2] == pytest.approx(1.75 / 4)
    assert "1.75 ÷ 4" in errors


def test_similarity_of_texts_and_vectors(run):
    assert run("similarity", "Jim likes pizza", "Shreyas likes pizza")[1] == "0.5\n"
    assert run("similarity 3,4 1,0 --vectors --metric cosine")[1] == "0.6\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nearest people.csv -k 9", "too many"),
        ("distances people.csv --weights age=much", "takes numbers"),
        ("distances people.csv --explain 0,7", "no row 7"),
        ("distances people.csv --other new.csv", "columns differ"),
        ("nearest people.csv --queries new.csv -k 1 -c age -o new.csv", "new.csv"),
    ],
)
def test_bad_input_exits_with_a_message(run, line, message):
    code, out, errors = run(line)
    assert (code, out) == (2, "")
    assert message in errors
