"""The sentences, the page, the documents and the command."""

import json
import pickle
import re

import docx
import numpy as np
import openpyxl
import pytest

import covary as cv
from covary.cli import main
from tests.comparison.tables import clinic

TABLE = clinic()
RESULT = cv.compare(TABLE, "y", "arm", ["age", "sex"], absorb="site", reference="a")


def page_of(result, tmp_path):
    result.save(tmp_path / "page.html")
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_text_gives_the_figures_and_claims_no_cause():
    for estimate in (RESULT["b"].crude, RESULT["b"].adjusted):
        assert f"{estimate.estimate:.2f} higher" in RESULT.text
        assert f"{estimate.ci_low:.2f} to {estimate.ci_high:.2f}" in RESULT.text
    assert "step on the path" in RESULT.text
    assert not re.search(r"caus|effect|due to|leads to", RESULT.text)


def test_an_unclear_difference_is_told_by_its_interval():
    result = cv.compare(TABLE, "age", "sex", "site")
    (difference,) = result.differences.values()
    assert (
        f"{-difference.adjusted.ci_low:.2f} lower to {difference.adjusted.ci_high:.2f} higher" in result.text
    )
    assert not re.search("no difference|significant", result.text)


def test_the_frame_and_the_dict_hold_the_parts_with_their_intervals():
    part = RESULT["c"].explained["site"]
    row = RESULT.to_frame().query("level == 'c' and column == 'site'").iloc[0]
    assert (row.figure, row.estimate, row.ci_low) == ("explained", part, part.ci_low)
    saved = json.loads(json.dumps(RESULT.to_dict()))["differences"]["c"]
    assert (saved["explained"]["site"], saved["explained_intervals"]["site"]) == (
        part,
        [part.ci_low, part.ci_high],
    )
    assert pickle.loads(pickle.dumps(RESULT))["c"].explained["site"].se == part.se


def test_the_waterfall_runs_from_crude_to_adjusted():
    chart = RESULT.plot("waterfall").to_dict()
    (values,) = chart["datasets"].values()
    crude, *parts, adjusted = (bar for bar in values if bar["group"] == "b")
    assert [bar["start"] for bar in parts] == [bar["end"] for bar in [crude, *parts[:-1]]]
    assert parts[-1]["end"] == pytest.approx(adjusted["end"])


@pytest.mark.parametrize("kind", ["differences", "means"])
def test_crude_is_drawn_beside_adjusted(kind):
    (values,) = RESULT.plot(kind).to_dict()["datasets"].values()
    assert [(row["group"], row["figure"]) for row in values[-2:]] == [("c", "crude"), ("c", "adjusted")]


@pytest.mark.parametrize("reference", ["a", "rare arm"])
def test_a_page_names_no_group_or_level_of_a_few_rows(reference, tmp_path):
    arm = TABLE.arm.where(TABLE.index >= 4, "rare arm")
    table = TABLE.assign(
        arm=arm, y=TABLE.y + 7000 * (arm == "rare arm"), day=TABLE.day.where(TABLE.index < 597, "rare day")
    )
    result = cv.compare(table, "y", "arm", "day", reference=reference)
    page = page_of(result, tmp_path)

    assert "rare arm" in result.text
    assert not re.search("rare arm|rare day|7,00[0-9]|6,99[0-9]", page)
    assert "Withheld" in page


def test_a_page_withholds_a_personal_key(tmp_path):
    result = cv.compare(TABLE.assign(email=TABLE.ward + "@example.org"), "y", "arm", ["age", "email"])
    assert "@example.org" not in page_of(result, tmp_path)


def test_text_stays_text_on_a_page(tmp_path):
    table = TABLE.assign(arm=TABLE.arm + "<img src=x>").rename(columns={"age": "<b>{age}"})
    page = page_of(cv.compare(table, "y", "arm", "<b>{age}"), tmp_path)
    assert not re.search("<img|<b>{", page)
    assert "&lt;b&gt;{age}" in page


def test_documents_hold_the_sentences_and_the_numbers(tmp_path):
    RESULT.save(tmp_path / "a.docx")
    document = docx.Document(tmp_path / "a.docx")
    assert len(document.tables) == 4
    assert any(RESULT.text.startswith(each.text) for each in document.paragraphs if "held fixed" in each.text)

    RESULT.save(tmp_path / "a.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "a.xlsx").worksheets
    numbers = np.array(
        [cell for sheet in sheets for row in sheet.values for cell in row if isinstance(cell, float)]
    )
    for value in (
        RESULT["b"].adjusted.ci_low,
        RESULT["b"].explained["age"],
        RESULT.balance["age"][0].sd["c"],
    ):
        assert np.isclose(numbers, value, rtol=1e-12).any()


def test_the_command_gives_what_the_function_does(tmp_path, capsys):
    TABLE.to_csv(path := tmp_path / "clinic.csv", index=False)
    options = [
        "--target",
        "y",
        "--by",
        "arm",
        "--given",
        "age,sex",
        "--absorb",
        "site",
        "--reference",
        "a",
        "--json",
        "--save",
    ]
    with pytest.raises(SystemExit) as stop:
        main(["compare", str(path), *options, str(tmp_path / "a.md")])
    printed = json.loads(capsys.readouterr().out)

    assert stop.value.code == 0
    assert printed["differences"]["b"]["adjusted"] == pytest.approx(vars(RESULT["b"].adjusted))
    assert "Balance by arm" in (tmp_path / "a.md").read_text(encoding="utf-8")


def test_a_difference_of_shares_is_in_points_and_never_a_percentage(tmp_path):
    result = cv.compare(TABLE.assign(y=TABLE.y > TABLE.y.median()), "y", "arm", "age", reference="a")
    crude = f"{100 * result['b'].crude.estimate:.1f}"
    for text in (str(result), page_of(result, tmp_path)):
        assert f"{result.means['b'].crude.estimate:.1%}" in text
        assert "Crude, points" in text
        assert crude in text
        assert f"{crude}%" not in text


def test_with_nothing_given_there_are_no_subsets_to_print():
    assert "over subsets" in str(RESULT)
    assert "subsets" not in str(cv.compare(TABLE, "y", "arm", absorb="site"))
