"""The page in Chromium. The `show` fixture also fails on any console message or network request."""

import polars as pl
import pytest

import covary as cv
from tests.report.in_use.acts import DESKTOP, OVERFLOWS, PHONE, choose, chosen, copied, measures, names_on_map
from tests.report.tables import EXAMPLE, HOSTILE, hostile, wide


def test_sections_come_in_order_and_seven_findings_show(show, example):
    page = show(example)
    titles = "Findings Decisions Drivers Interactions Segments Associations Model Columns Method"
    assert page.locator("h2").all_text_contents() == titles.split()
    assert page.locator("nav a").all_text_contents() == titles.split()
    sentences = [finding.text for finding in example.findings]
    assert page.locator(".claim:visible").all_text_contents() == sentences[:7]
    page.locator("#findings summary").press("Enter")
    assert page.locator(".claim:visible").all_text_contents() == sentences


def test_bars_are_in_proportion_to_their_values(show, example):
    leak = next(finding for finding in example.findings if finding.kind == "leak")
    bars = show(example).locator(".finding:has(.leak) rect").all()
    widths = [bar.bounding_box()["width"] for bar in bars]
    expected = [value / leak.picture.values[0] for value in leak.picture.values]
    assert [width / widths[0] for width in widths] == pytest.approx(expected, abs=0.01)


def test_the_main_caution_leads_to_its_finding(show, example):
    page = show(example, viewport=PHONE)
    page.get_by_role("link", name="Main caution").click()
    assert page.locator(":focus .tag").text_content() == "leak"


def test_the_maps_key_is_above_the_fold_of_a_laptop(show, example):
    page = show(example, viewport=DESKTOP)
    page.get_by_role("link", name="Associations").click()
    key = page.locator(".key").bounding_box()
    assert 0 < key["y"] < page.locator("#heatmap").bounding_box()["y"] < DESKTOP["height"] / 2


def test_a_click_shows_the_pair_under_it(show, example):
    page = show(example)
    names = names_on_map(page)
    side = page.locator("#heatmap").bounding_box()["width"]
    page.locator("#heatmap").click(position={"x": side - 60, "y": side - 10})
    assert chosen(page) == [names[-1], names[-2]]
    pair = example.associations[names[-1], names[-2]]
    assert measures(page)["strength"] == f"{pair.strength:.2f}"
    assert measures(page)["rows"] == f"{pair.n:,}"
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowUp")
    assert chosen(page) == [names[-2], names[-3]]


@pytest.mark.parametrize("pair", [("priority", "ethnic_group"), ("ethnic_group", "priority")])
def test_a_pair_draws_its_true_counts(show, example, pair):
    page = show(example)
    choose(page, *pair)
    counts = pl.read_csv(EXAMPLE).drop_nulls(pair).group_by(pair).len()
    counts = counts.with_columns(stack=pl.sum("len").over(pair[1]))
    expected = {f"{a}, {b}: {n:,} of {stack:,} rows" for a, b, n, stack in counts.rows() if n >= 5}
    assert set(page.locator("#bubbles circle").all_text_contents()) == expected


def test_search_narrows_the_columns(show, example):
    page = show(example)
    names = page.locator(".columns tbody th bdi:visible")
    page.fill("#search", "DIST")
    assert names.all_text_contents() == ["distance_km"]
    page.fill("#search", "leak")
    assert names.all_text_contents() == ["days_to_discharge"]
    page.fill("#search", "")
    assert names.all_text_contents() == example.profile.columns


def test_the_regression_table_copies_with_its_reference_rows(show, example):
    rows = {
        line.split("\t")[0]: line.split("\t") for line in copied(show(example), "Copy table").splitlines()
    }
    assert rows["priority=Routine"][1] == "reference"
    assert float(rows["priority=Urgent"][1]) == pytest.approx(example.model["priority=Urgent"].estimate, 1e-3)
    assert set(example.model.terms) < set(rows)


def test_a_phone_needs_no_sideways_scrolling(show, example):
    page = show(example, viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert not page.evaluate(OVERFLOWS)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_ground(show, example, scheme):
    page = show(example, color_scheme=scheme)

    def luminance(selector, style):
        colour = page.locator(selector).first.evaluate(f"(node) => getComputedStyle(node).{style}")
        channels = [((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in colour[4:-1].split(",")]
        return 0.05 + 0.2126 * channels[0] + 0.7152 * channels[1] + 0.0722 * channels[2]

    assert (luminance("body", "backgroundColor") < 0.5) == (scheme == "dark")
    for text, ground in [(".action", ".card"), (".lead", "body"), (".tag.leak",) * 2, (".tag.skewed",) * 2]:
        assert not 1 / 4.5 < luminance(text, "color") / luminance(ground, "backgroundColor") < 4.5


def test_printing_unfolds_everything_on_white(show, example):
    page = show(example, color_scheme="dark")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".claim:visible").count() == len(example.findings)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator(".claim:visible").count() == 7


def test_all_but_the_heat_map_reads_without_scripts(show, example):
    page = show(example, java_script_enabled=False)
    assert page.locator(".finding:visible figure").count() == 7
    assert page.locator("#model table").first.is_visible()
    assert not page.locator("#search").is_visible()


@pytest.mark.parametrize("target", [HOSTILE[0], HOSTILE[1], HOSTILE[-1]], ids=["classes", "number", "long"])
def test_hostile_names_and_values_stay_text(show, target):
    page = show(cv.analyze(hostile(), target), viewport=PHONE)
    assert page.locator("h1 bdi").text_content() == target
    assert page.locator(".columns tbody th bdi").all_text_contents() == HOSTILE
    for name in HOSTILE[1:-1]:
        choose(page, HOSTILE[0], name)
        assert chosen(page) == [HOSTILE[0], name]
    assert page.locator("#bubbles circle", has_text=HOSTILE[3]).count()
    assert "'=1+1" in [line.split("\t")[0] for line in copied(page, "Copy table").splitlines()]
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert page.evaluate("window.ran") is None
    assert not page.evaluate(OVERFLOWS)


def test_five_hundred_columns_zoom_to_the_clicked_pair(show, tmp_path):
    analysis = cv.analyze(wide(500))
    page = show(analysis)
    assert (tmp_path / "report.html").stat().st_size < 3e6
    page.locator("#heatmap").click(position={"x": 400, "y": 390})
    assert page.locator("#zoom").text_content() == "Show all"
    assert page.evaluate("document.getElementById('viewport').scrollTop") > 0
    assert measures(page)["strength"] == f"{analysis.associations[tuple(chosen(page))].strength:.2f}"
    page.evaluate("document.getElementById('viewport').scrollTo(1e5, 1e5)")
    canvas, viewport = (page.locator(name).bounding_box() for name in ("#heatmap", "#viewport"))
    assert [canvas["x"], canvas["y"]] == pytest.approx([viewport["x"], viewport["y"]], abs=1)
    page.locator("#strongest button").first.click()
    assert page.locator("#bubbles circle").count()


def test_a_notebook_frame_works_and_is_sealed_off(show, example):
    page = show(f'<!doctype html><meta charset="utf-8"><body>{example._repr_html_()}')
    frame = page.frames[1]
    frame.get_by_role("link", name="Associations").click()
    assert frame.evaluate("scrollY") > 0
    assert chosen(frame) == ["wait_weeks", "specialty"]
    assert copied(frame, "Copy code").startswith("# Set up\nimport covary as cv\n")
    assert frame.evaluate("origin") == "null"


@pytest.mark.parametrize(
    ("table", "target"),
    [
        ({"x": [1.5]}, None),
        ({"x": [1.0, 2.0, 4.0], "y": [2.0, 1.0, 5.0]}, "y"),
        ({"x": [k % 7 for k in range(50)]}, "x"),
        ({"x": [1] * 50, "y": [None] * 50}, None),
        ({"x": [1.5, 2.5, None, None] * 20, "y": [None, None, 3.5, 1.5] * 20}, "y"),
        ({"x": [k % 9 * 1e307 for k in range(90)], "y": [(k % 9 + k % 2) * 1e-300 for k in range(90)]}, "y"),
        ({"x": [k % 9 + k % 2 for k in range(90)], "": [(k % 9 - 4) * 4e300 for k in range(90)]}, ""),
    ],
    ids=["one row", "three rows", "one column", "constant", "no shared rows", "tiny", "huge and unnamed"],
)
def test_degenerate_tables_still_make_a_page(show, table, target):
    page = show(cv.analyze(table, target))
    assert page.locator(".columns tbody th bdi").all_text_contents() == list(table)
