"""A reader finds, zooms, searches, copies and then prints, in Chromium."""

import shutil
import subprocess

import numpy as np
import pytest

import covary as cv
from tests import reference
from tests.report.in_use.acts import DESKTOP, OVERFLOWS, PHONE, chosen, copied
from tests.report.tables import wide

PAINTED = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, index) => index % 4 === 3 && value).length / (data.length / 4);
}"""


@pytest.fixture(scope="module")
def sixty():
    return cv.analyze(wide(60, rows=400), "x0")


def partners_of(analysis, name):
    others = [other for other in analysis.associations.columns if other != name]
    return sorted(others, key=lambda other: -analysis.associations[name, other].strength)


@pytest.mark.parametrize(("viewport", "by_keys"), [(DESKTOP, False), (PHONE, False), (DESKTOP, True)])
def test_find_zoom_search_copy_and_then_print(show, sixty, tmp_path, viewport, by_keys):
    reference.need(shutil.which("pdftotext"), "poppler-utils is not installed")
    page = show(sixty, viewport=viewport, color_scheme="dark")

    def use(control):
        control.press("Enter") if by_keys else control.click()

    use(page.get_by_role("link", name="Columns", exact=True))
    page.locator("#search").press_sequentially("x57")
    use(page.locator(".partners a:visible").first)
    assert chosen(page) == ["x57", partners_of(sixty, "x57")[0]]
    assert set(page.locator("#partners bdi").all_text_contents()[:5]) == set(partners_of(sixty, "x57")[:5])
    assert 0 < page.locator(".key").bounding_box()["y"] < viewport["height"]

    use(page.locator("#zoom"))
    page.evaluate("document.getElementById('viewport').scrollTo(1e5, 1e5)")
    assert len(copied(page, "Copy table", use).splitlines()) == len(sixty.model.terms) + 1
    assert not page.evaluate(OVERFLOWS)

    page.pdf(path=tmp_path / "report.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    assert "Findings" in text.partition("\f")[0]
    assert set(sixty.profile.columns) <= set(text.partition("goes most with")[2].split())
    assert text.count("median") >= len(sixty.profile.columns)
    page.emulate_media(media="print")
    assert page.locator("#paper").is_visible()
    assert page.locator("#paper").evaluate(PAINTED) > 0.7


def test_a_name_on_the_map_lists_its_partners(show, example):
    page = show(example)
    side = page.locator("#heatmap").bounding_box()["width"]
    page.locator("#heatmap").click(position={"x": 20, "y": side - 10})
    name, partner = chosen(page)
    assert page.locator("#partnered").text_content() == name
    assert example.associations[name, partner].strength == pytest.approx(
        example.associations[name, partners_of(example, name)[0]].strength, abs=0.01
    )


def test_back_and_reload_keep_the_place_and_the_pair(show, example):
    page = show(example)
    opening = chosen(page)
    page.get_by_role("link", name="Associations").click()
    page.locator("#strongest button").last.click()
    picked = chosen(page)
    page.get_by_role("link", name="Model").click()
    page.reload()
    assert chosen(page) == picked != opening
    page.go_back()
    page.go_back()
    assert (page.url.partition("#")[2], chosen(page)) == ("associations", opening)


def test_search_finds_every_column_of_a_finding(show):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    page = show(cv.analyze({"a": a, "b": b, "total": a + b, "noise": noise}))
    page.fill("#search", "identity")
    assert page.locator(".columns tbody th bdi:visible").all_text_contents() == ["a", "b", "total"]


def test_a_phone_keeps_the_counts_and_japanese_labels(show):
    levels = [f"{name}における定期的な健康診断の結果" for name in ("東京都", "大阪府", "北海道", "沖縄県")]
    codes = np.arange(400) % 4
    table = {
        "地域": [levels[code] for code in codes],
        "満足度": [levels[code] for code in (codes + (np.arange(400) % 7 < 2)) % 4],
    }
    page = show(cv.analyze(table, "満足度"), viewport=PHONE)
    assert page.locator(".columns td.number:visible").count() >= 2
    boxes = [label.bounding_box() for label in page.locator("#bubbles text").all()]
    frame = page.locator("#bubbles svg").bounding_box()
    assert len(boxes) == 8
    assert min(box["x"] for box in boxes) >= frame["x"] - 2
    assert max(box["y"] + box["height"] for box in boxes) <= frame["y"] + frame["height"] + 2


def test_a_pair_of_many_levels_says_how_much_of_it_is_drawn(show):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 100, 2000)
    table = {"shop": [f"s{code}" for code in shop], "town": [f"t{code}" for code in shop // 2]}
    page = show(cv.analyze(table, keep=list(table)))
    circles = page.locator("#bubbles circle").all_text_contents()
    drawn = sum(int(text.split(": ")[1].split()[0]) for text in circles)
    assert 0 < drawn < 400
    assert f"has {drawn * 100 // 2000}% of the rows" in page.locator("#pair-note").text_content()
