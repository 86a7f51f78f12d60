"""The page's figures, read from its HTML, against the table and against planted truths."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import covary as cv
from covary.analysis.thresholds.study import MODEL
from tests.report.tables import EXAMPLE, cells_of, page_of, read_number, text_of


def figure_of(page, name):
    (figure,) = page.xpath("//*[@id='drivers']//figure[figcaption/bdi = $name]", name=name)
    return figure


def figures(page, name):
    """From each bin's label to its rows, its raw mean and, if it has one, its held mean."""
    rows = ([cell for cell in row if cell] for row in cells_of(figure_of(page, name)))
    return {label: [read_number(cell) for cell in cells[:3]] for label, *cells in rows}


def within(label, values):
    """The rows that a bin's label describes."""
    ends = [read_number(end) for end in re.findall(r"−?[\d.,]+", label)]
    if label.startswith("under"):
        return values < ends[0]
    if label.endswith("or more"):
        return values >= ends[0]
    return (values >= ends[0]) & (values < ends[1] if "under" in label else values <= ends[-1])


def confounded(rows=4000):
    """`ward` goes with y only through x."""
    rng = np.random.default_rng(0)
    is_b = rng.random(rows) < 0.5
    x = rng.normal(size=rows) + 1.5 * is_b
    return rng, {"ward": np.where(is_b, "b", "a"), "x": x}


@pytest.mark.parametrize("is_sampled", [False, True])
def test_cutting_at_the_labels_gives_the_printed_means_and_counts(monkeypatch, is_sampled):
    if is_sampled:
        monkeypatch.setattr(MODEL, "searched_rows", (500, 500))
    table = pl.read_csv(EXAMPLE, columns=["age", "distance_km", "bmi", "wait_weeks"])
    page = page_of(cv.analyze(table, "wait_weeks"))
    for name in ("age", "distance_km", "bmi"):
        values = table[name].to_numpy()
        printed = figures(page, name)
        assert sum(n for n, *_ in printed.values()) == len(table)
        for label, (n, mean, _) in printed.items():
            inside = np.isnan(values) if label == "missing" else within(label, values)
            assert (n, mean) == pytest.approx(
                (inside.sum(), table["wait_weeks"].filter(inside).mean()), abs=0.05
            )


def test_holding_fixed_removes_a_confounded_link_and_keeps_a_real_one():
    rng, table = confounded()
    y = 10 + 2 * table["x"] + rng.normal(size=4000)
    page = page_of(cv.analyze(table | {"y": y}, "y"))
    (_, raw_a, held_a), (_, raw_b, held_b) = (figures(page, "ward")[level] for level in "ab")
    assert raw_b - raw_a == pytest.approx(3, abs=0.2)
    assert [held_a, held_b] == pytest.approx([y.mean()] * 2, abs=0.1)

    covered = []
    for label, *_, band in cells_of(figure_of(page, "x")):
        low, high = map(read_number, band.split(" to "))
        assert high - low < 0.5
        covered.append(low - 0.05 <= 10 + 2 * table["x"][within(label, table["x"])].mean() <= high + 0.05)
    assert np.mean(covered) > 0.8


def test_a_held_share_is_the_mean_of_the_rows_probabilities():
    rng, table = confounded()
    died = rng.random(4000) < expit(2 * table["x"] - 4 + (table["ward"] == "b"))
    printed = figures(page_of(cv.analyze(table | {"died": died}, "died")), "ward")
    for level, shift in {"a": 0, "b": 1}.items():
        assert printed[level][1] == pytest.approx(died[table["ward"] == level].mean(), abs=0.005)
        assert printed[level][2] == pytest.approx(expit(2 * table["x"] - 4 + shift).mean(), abs=0.025)


def test_held_shares_of_three_classes_lose_a_confounded_link():
    rng, table = confounded()
    fruit = np.array(["pear", "fig", "plum"])[np.digitize(table["x"] + rng.logistic(size=4000) / 2, [0, 2])]
    figure = figure_of(page_of(cv.analyze(table | {"fruit": fruit}, "fruit")), "ward")
    for row in figure.iterfind(".//tbody/tr"):
        raw, held = (dict(re.findall(r"(\w+): ([\d.]+%)", svg.get("aria-label"))) for svg in row.iter("svg"))
        for name in ("pear", "fig", "plum"):
            own = (fruit[table["ward"] == text_of(row[0])] == name).mean()
            assert read_number(raw[name]) == pytest.approx(own, abs=0.006)
            assert read_number(held[name]) == pytest.approx((fruit == name).mean(), abs=0.03)


def test_a_panel_is_held_within_its_units_with_clustered_errors():
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(60), 10)
    level = rng.normal(size=60)[unit]
    taxed = (level + rng.normal(size=600) > 0).astype(float)
    y = 6 * level - taxed + rng.normal(size=600) / 2
    table = {
        "state": [f"s{code}" for code in unit],
        "year": 2000 + np.arange(600) % 10,
        "taxed": taxed,
        "y": y,
    }
    analysis = cv.analyze(table, "y")
    page = page_of(analysis)
    (_, raw_0, held_0), (n, raw_1, held_1) = figures(page, "taxed").values()
    term = cv.regress(table, "y", ["taxed"], absorb="state", cluster="state")["taxed"]
    assert raw_1 > raw_0
    assert held_1 - held_0 == pytest.approx(term.estimate, abs=0.02)
    band = figure_of(page, "taxed").findall(".//td[@title]")[1].get("title")
    low, high = map(read_number, band.partition(": ")[2].split(" to "))
    assert high - low == pytest.approx((1 - n / 600) * (term.ci_high - term.ci_low), abs=0.015)


def test_a_rate_and_a_weighted_mean_are_drawn_as_such():
    rng, table = confounded(1000)
    is_b = table["ward"] == "b"
    size = rng.uniform(1, 3, 1000) * (1 + 4 * is_b)
    table |= {"size": size, "y": rng.poisson(size * np.where(is_b, 1, 3))}
    rate = figures(page_of(cv.analyze(table, "y", exposure="size")), "ward")["b"]
    assert rate[1] == pytest.approx(table["y"][is_b].sum() / size[is_b].sum(), abs=0.005)
    assert rate[2] == pytest.approx(1, abs=0.1)
    weighted = figures(page_of(cv.analyze(table, "y", weights="size", weight_kind="sampling")), "ward")["b"]
    assert weighted[1] == pytest.approx(np.average(table["y"][is_b], weights=size[is_b]), abs=0.05)


@pytest.mark.parametrize("levels", [(3, 7), (2, 1), (False, True), ("no", "yes")])
def test_the_dashed_line_is_the_share_of_the_positive_class(levels):
    x = [row % 4 for row in range(400)]
    figure = figure_of(page_of(cv.analyze({"x": x, "y": [levels[value == 3] for value in x]}, "y")), "x")
    assert [circle.get("cy") for circle in figure.iter("circle")] == ["100.0%"] * 3 + ["0.0%"]
    assert figure.find(".//line[@class='mean']").get("y1") == "75.0%"


def test_of_many_levels_the_true_extremes_are_drawn():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(40), [40] * 2 + [60] * 38)
    y = np.select([codes == 0, codes == 1], [9, -9]) + codes % 3 + rng.normal(size=len(codes))
    analysis = cv.analyze({"shop": [f"s{code}" for code in codes], "y": y}, "y", keep="shop")
    for labels in (list(figures(page_of(analysis), "shop")), analysis.effects[0].labels):
        assert (labels[0], labels[-1], len(labels)) == ("s0", "s1", 16)


def test_grades_and_months_keep_their_own_order_and_values():
    rng = np.random.default_rng(0)
    grades = ["low", "medium", "high"]
    grade = rng.choice(3, 900, p=[0.2, 0.5, 0.3])
    month = rng.integers(1, 13, 900)
    table = {
        "grade": np.array(grades)[grade],
        "month": month,
        "y": grade % 2 + month / 9 + rng.normal(size=900),
    }
    page = page_of(cv.analyze(table, "y", kinds={"grade": grades}))
    assert list(figures(page, "grade")) == grades
    assert list(figures(page, "month")) == [str(number) for number in range(1, 13)]


def test_a_date_that_acts_by_its_weekday_is_drawn_so():
    rng = np.random.default_rng(0)
    days = [dt.date(2024, 1, 1) + dt.timedelta(day) for day in rng.integers(0, 140, 1500).tolist()]
    is_sunday = np.array([day.weekday() == 6 for day in days])
    y = 5 * is_sunday + rng.normal(size=1500)
    printed = figures(page_of(cv.analyze({"day": days, "y": y}, "y", keep="day")), "day (weekday)")
    assert printed["Sunday"] == pytest.approx([is_sunday.sum(), y[is_sunday].mean(), 5], abs=0.2)


def test_an_interaction_has_each_cells_mean_and_count(example):
    (table,) = page_of(example).find_class("crossed")
    header = [text_of(cell) for cell in table.findall("thead/tr")[1]]
    cells = pl.read_csv(EXAMPLE).group_by("specialty", "priority").agg(pl.mean("wait_weeks"), pl.len())
    printed = {row[0]: dict(zip(header, row, strict=True)) for row in cells_of(table)}
    for specialty, priority, *expected in cells.rows():
        assert list(map(read_number, printed[specialty][priority].split())) == pytest.approx(
            expected, abs=0.05
        )


def test_segments_are_those_of_the_drivers(example):
    found = cv.segments(EXAMPLE, "wait_weeks", columns=[driver.column for driver in example.added], k=4)
    rows = cells_of(page_of(example).get_element_by_id("segments"))
    assert [row[0] for row in rows] == [segment.text for segment in found.segments]
    means = [read_number(row[2].split()[0]) for row in rows]
    assert means == pytest.approx([segment.mean for segment in found.segments], abs=0.05)


def test_a_focus_has_its_comparison_and_leads_the_model():
    rng, table = confounded(1000)
    table["y"] = 2 * table["x"] + rng.normal(size=1000)
    page = page_of(cv.analyze(table, "y", focus="ward"))
    (only,) = cv.compare(table, "y", "ward", ["x"]).differences.values()
    printed = [read_number(text_of(span)) for span in page.xpath("//*[@class='rows spans']/span[text()]")[:2]]
    assert printed == pytest.approx([only.crude.estimate, only.adjusted.estimate], abs=0.005)
    assert cells_of(page.get_element_by_id("model"))[0][0].startswith("ward=")


def test_a_link_has_one_number_which_is_the_heat_maps(example):
    rows = cells_of(page_of(example).find_class("ranked")[0])
    for name, strength, *_ in rows:
        assert strength == f"{example.associations[name, 'wait_weeks'].strength:.2f}"
    assert rows[1][2] == f"explains {example.added[0].gain:.0%}"


def test_a_ratio_is_for_a_stated_step():
    rng = np.random.default_rng(0)
    income = rng.normal(50_000, 15_000, 1000)
    analysis = cv.analyze({"income": income, "y": rng.random(1000) < expit(income / 15_000 - 3)}, "y")
    term, ratio, *_ = cells_of(page_of(analysis).get_element_by_id("model"))[0]
    assert term == "income per 10,000"
    assert read_number(ratio) == pytest.approx(np.exp(10_000 * analysis.model["income"].estimate), abs=0.005)


def test_a_duration_keeps_its_unit_in_every_picture():
    rng, table = confounded(300)
    minutes = 30 + 10 * (table["ward"] == "b") + rng.normal(size=300)
    page = page_of(cv.analyze({"ward": table["ward"], "took": minutes * dt.timedelta(minutes=1)}, "took"))
    expected = f"{minutes[table['ward'] == 'b'].mean():.3g} min"
    assert expected in text_of(page.find_class("finding")[0].find("figure"))
    assert expected in text_of(figure_of(page, "ward"))


def test_a_sentence_names_a_bin_by_its_first_and_last_values():
    age = np.arange(1200) % 60 + 20
    stage = np.where(abs(age - 50) < 8, "mid", np.where(np.arange(1200) % 7 < 3, "a", "b"))
    analysis = cv.analyze({"age": age, "stage": stage}, "stage", keep="age")
    text = next(finding.text for finding in analysis.findings if finding.kind == "driver")
    share, label = re.search(r"and (\d+%) where it is (\d+ to \d+)", text).groups()
    assert (stage[within(label, age)] == "mid").mean() == read_number(share)
    assert label in [row[0] for row in cells_of(figure_of(page_of(analysis), "age"))]
