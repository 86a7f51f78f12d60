import datetime
import html
import os
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary.cli import main
from covary.report.picture import Picture
from covary.report.plots import picture_plot
from tests import reference
from tests.report.tables import EXAMPLE, HOSTILE, hostile


def report_html(analysis):
    return analysis._report_html()


def words(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def test_every_process_writes_the_same_bytes(example, tmp_path):
    example.save(tmp_path / "here.html")
    command = [sys.executable, "-m", "covary", "analyze", EXAMPLE, "--target", "wait_weeks"]
    subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert (tmp_path / "here.html").read_bytes() == (tmp_path / "waiting_list.report.html").read_bytes()


def test_the_policy_forbids_every_fetch(example):
    policy = html.unescape(re.search('Content-Security-Policy" content="(.*?)"', report_html(example))[1])
    assert policy.startswith("default-src 'none';")
    assert not re.search(r"unsafe|http|\*|'self'", policy)


def test_the_house_sales_fit_in_a_megabyte_and_a_half():
    assert len(report_html(cv.analyze(reference.table("ames"), "price")).encode()) < 1.5e6


def test_an_unwritable_path_is_refused(example, tmp_path):
    with pytest.raises(cv.CovaryError, match="folder does not exist"):
        example.save(tmp_path / "absent" / "report.html")


def test_direction_and_control_characters_are_spelled_out():
    page = report_html(cv.analyze(hostile().rename({"=1+1": "a\u202eb\x00"}), "a\u202eb\x00"))
    assert not {"\u202e", "\x00"} & set(page)
    assert "a\\u202eb\\x00" in page


def test_they_are_spelled_out_in_notes_too():
    table = hostile().with_columns(pl.lit(1).alias("a\u202eb"))
    assert "\u202e" not in report_html(cv.analyze(table, "=1+1"))


def test_a_note_on_reading_keeps_its_settings_and_loses_its_cells(tmp_path):
    rows = [f"{row % 7};{'SECRET' if row == 50 else row % 11 + 0.5}" for row in range(200)]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["x;y", *rows]))
    with pytest.warns(cv.CovaryWarning, match="SECRET"):
        page = words(report_html(cv.analyze(path)))
    assert "Read with separator" in page
    assert "in place of '…' (line 52)" in page
    assert "SECRET" not in page


def test_identifiers_and_free_text_stay_out(tmp_path):
    rows = range(200)
    table = {
        "parcel_id": [7_654_321_000 + row for row in rows],
        "code": [f"SECRET-{row:04}" for row in rows],
        "remark": [f"the SECRET remark that was made on visit {row}" for row in rows],
        "x": [row % 7 for row in rows],
        "y": [row % 7 + row % 3 for row in rows],
    }
    path = tmp_path / "table.csv"
    path.write_text("Made for SECRET's eyes\n\n" + pl.DataFrame(table).write_csv())
    analysis = cv.analyze(path, "y")
    assert "SECRET" in analysis.reading[0]
    page = report_html(analysis)
    assert "Left out line 1" in page
    assert not re.search("SECRET|7,?654,?321", page)


@pytest.mark.parametrize("rows", [4, 9, 25, 60])
def test_a_small_table_cannot_be_read_back(rows):
    x = np.arange(rows) * 101.0 + 50_021
    page = report_html(cv.analyze({"x": x + 0.25, "y": x + 30_000.25 + np.arange(rows) % 2}, "y"))
    shown = [value for value in x if f"{value:,.0f}" in page]
    assert len(shown) <= rows / 2  # A finding's sentence may quote the two ends.


def test_a_rare_level_is_not_set_against_other_columns():
    table = pl.read_csv(EXAMPLE)
    table[0, "hospital"] = "Lighthouse"
    page = report_html(cv.analyze(table, "wait_weeks"))
    for name in ("drivers", "associations", "columns"):
        section = re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0]
        assert "Coast" in section
        assert "Lighthouse" not in section


def test_sampling_is_stated(example):
    table = pl.concat([pl.read_csv(EXAMPLE, columns=["age", "sex", "wait_weeks"])] * 5)
    assert "Nothing was sampled." in report_html(example)
    assert "a sample of 20,000 rows" in report_html(cv.analyze(table, "wait_weeks"))


def test_a_stream_gets_a_report():
    page = words(report_html(cv.analyze(pl.scan_csv(EXAMPLE, try_parse_dates=True), "wait_weeks")))
    assert "priority=Routine" in page
    assert "days_to_discharge alone gives" in page


def test_a_date_target_has_dates_on_its_axis():
    x = np.arange(300) % 100
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(int(3 * k + row % 50)) for row, k in enumerate(x)]
    page = report_html(cv.analyze({"x": x, "day": days}, "day"))
    assert re.search('id="drivers".*class="ticks"><span>20(19|20)-', page, re.DOTALL)


def _waits():
    return pl.read_csv(EXAMPLE, n_rows=1000, try_parse_dates=True)


@pytest.mark.parametrize(
    ("make", "target", "options"),
    [
        (_waits, "wait_weeks", {}),
        (_waits, None, {"exclude": "age"}),
        (_waits, "wait_weeks", {"focus": "sex", "keep": "days_to_discharge", "cluster": "age"}),
        (_waits, "sex", {"positive": "Female", "exclude": ["bmi", "specialty"]}),
        (_waits, "age", {"kinds": {"priority": ["Routine", "Soon", "Urgent"], "deprivation": "nominal"}}),
        (_waits, "age", {"positive": {"sex": "Female"}, "kinds": {"deprivation": list(np.arange(1, 11))}}),
        (_waits, "hospital", {}),
        (lambda: reference.table("ames").select("price", "MS.SubClass", "^Garage.*$"), "price", {}),
        (_waits, "priority", {"kinds": {"priority": ["Routine", "Soon", "Urgent"]}}),
        (lambda: _waits().with_columns(age=3 + 4 * (pl.col("age") > 50)), "age", {"positive": 7}),
        (lambda: _waits().with_row_index("row_id"), "row_id", {}),
        (lambda: _waits().head(40), "wait_weeks", {}),
        (hostile, HOSTILE[3], {"exclude": HOSTILE[2], "kinds": {HOSTILE[0]: HOSTILE}}),
    ],
)
def test_the_code_on_the_page_reproduces_each_part(make, target, options):
    original = cv.analyze(make(), target, **options)
    ran = {"table": make()}
    exec(words(re.search('<pre id="code">(.*?)</pre>', report_html(original), re.DOTALL)[1]), ran)
    assert report_html(ran["analysis"]) == report_html(original)
    assert ran["profile"].to_dict() == original.profile.to_dict()
    assert ran["associations"].columns == original.associations.columns
    assert_allclose(ran["associations"].matrix, original.associations.matrix, rtol=1e-9)
    if target is None:
        return
    assert ran["drivers"].columns == original.drivers.columns
    assert_allclose(ran["drivers"].scores, original.drivers.scores, rtol=1e-9)
    if "segments" in ran:
        page = words(report_html(original))
        assert all(segment.text in page for segment in ran["segments"].segments)
    models = ran.get("models") or {None: ran["model"]}
    for level, model in getattr(original.model, "groups", {None: original.model}).items():
        assert_array_equal(models[level].terms, model.terms)
        assert_allclose([models[level].estimate, models[level].se], [model.estimate, model.se], rtol=1e-9)


@pytest.mark.parametrize("stream", [[], ["--stream"]])
def test_the_code_reads_the_file_as_it_was_read_and_hides_its_folder(tmp_path, monkeypatch, stream):
    (folder := tmp_path / "SECRET").mkdir()
    _waits().fill_null(-999).write_csv(path := folder / "it's.csv", separator=";")
    monkeypatch.chdir(folder)
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", str(path), "--separator", ";", "--missing-value", "-999", "-o", "a.html", *stream])
    page = (folder / "a.html").read_text(encoding="utf-8")
    ran = {}
    exec(words(re.search('<pre id="code">(.*?)</pre>', page, re.DOTALL)[1]), ran)
    assert "SECRET" not in page
    assert isinstance(ran["table"], pl.DataFrame)  # A stream this small is studied in memory.
    assert ran["profile"]["bmi"].missing == _waits()["bmi"].null_count() > 0


@given(st.sampled_from(["bars", "columns", "line"]), st.lists(st.floats(), max_size=8))
def test_marks_stay_in_the_picture_and_in_order(shape, values):
    plot = picture_plot(Picture(shape, "", [str(value) for value in sorted(values)], sorted(values)))
    positions = [mark.position for mark in sorted(plot.marks, key=lambda mark: float(mark.label))]
    assert len(positions) == np.isfinite(values).sum()
    assert [0, *positions, 100] == sorted([0, *positions, 100])
