"""What drift reports, what it leaves alone, and what it refuses."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import covary as cv
from covary.changes.tallies import CellTally
from tests import reference
from tests.changes.tables import PLANTED, in_every, trips

OLD = trips()
NEW = trips(seed=1, month=1)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_change_is_found_alone_and_named(name):
    change, kind, changed, words = PLANTED[name]
    result = cv.drift(OLD, NEW.with_columns(change))
    assert (result.changed, kinds(result)) == (changed, [kind])
    assert words in result.findings[0].text


def test_a_dropped_column_comes_first_and_a_larger_shift_before_a_smaller():
    new = NEW.drop("zone").with_columns(pl.col("age") + 4, pl.col("balance") + 1)
    result = cv.drift(OLD, new)
    assert result.changed == ["zone", "balance", "age"]
    assert [finding.value for finding in result.findings[1:]] == pytest.approx([1, 1 / 3], abs=0.08)
    assert cv.drift(OLD, new, exclude=["zone", "age"]).changed == ["balance"]
    assert cv.drift(OLD, new, columns="age").changed == ["age"]


def test_identifiers_and_advancing_dates_are_not_drift():
    def with_clocks(table, month):
        row = pl.int_range(pl.len())
        return table.with_columns(
            month=pl.lit((11 + month) % 12 + 1),
            period=pl.lit(["Jan", "Feb"][month]),
            day_text=pl.col("started").cast(pl.String),
            logged=pl.col("started").dt.epoch("s"),
            customer_id=row // 8 + 200 * month,
            customer=pl.format("C{}", row // 8 + 200 * month),
        )

    result = cv.drift(with_clocks(OLD, 0), with_clocks(NEW, 1))
    assert result.changed == []
    assert result.columns == ["miles", "fare", "age", "balance", "stops", "zone", "is_shared"]


def test_a_date_that_goes_back_is_drift_and_so_is_a_code_in_a_year():
    assert "started shifted down" in cv.drift(NEW, OLD).findings[0].text
    years = pl.DataFrame({"year": np.arange(1000) % 20 + 2000})
    assert kinds(cv.drift(years, years.with_columns(in_every(20, "year", -999)))) == ["pile"]


def test_how_a_table_is_held_is_not_drift():
    new = NEW.with_columns(pl.col("stops").cast(pl.Float32), pl.col("zone").cast(pl.Categorical))
    assert cv.drift(OLD.to_pandas(), new.select(reversed(new.columns)).to_arrow()).changed == []


def test_a_shift_of_a_hundredth_of_a_deviation_is_negligible_on_a_million_rows():
    def table(seed, shift):
        rng = np.random.default_rng(seed)
        columns = {"normal": rng.normal(size=10**6), "bounded": rng.exponential(size=10**6)}
        columns["tied"] = rng.poisson(1, 10**6)
        return {name: values + shift for name, values in columns.items()}

    assert cv.drift(table(0, 0), table(1, 0.01)).changed == []


def test_a_level_that_grows_from_a_thousandth_to_a_hundredth_is_told():
    def table(rare):
        return {"status": np.repeat(["paid", "refunded"], [100_000 - rare, rare])}

    (finding,) = cv.drift(table(100), table(1000)).findings
    assert "'refunded' went from 0.1" in finding.text
    assert finding.value == pytest.approx(2 * np.arcsin(0.1) - 2 * np.arcsin(0.001**0.5))


def test_a_pile_at_zero_that_moves_with_the_rest_is_a_shift():
    rng = np.random.default_rng(0)
    old, new = rng.lognormal(size=(2, 1000)) ** 2 * (rng.random((2, 1000)) < 0.3)
    assert kinds(cv.drift({"claims": old}, {"claims": new + 2})) == ["shift"]


def test_many_rare_new_levels_are_found_together():
    rng = np.random.default_rng(0)
    old = {"part": [f"p{code}" for code in rng.integers(0, 300, 3000)]}
    new = {"part": [f"p{code}" for code in rng.integers(0, 500, 1000)]}
    assert kinds(cv.drift(old, new)) == ["new_level"]


def test_links_that_no_line_shows_are_compared():
    def table(seed, is_linked):
        rng = np.random.default_rng(seed)
        x, other, noise = rng.normal(size=(3, 2000))
        group = rng.choice(["a", "b", "c"], 2000)
        bent = (x if is_linked else other) ** 2
        return {"x": x, "bent": bent, "group": group, "y": noise + (group == ("a" if is_linked else "b"))}

    result = cv.drift(table(0, True), table(1, False))
    assert {frozenset(finding.columns) for finding in result.findings} == {
        frozenset({"x", "bent"}),
        frozenset({"group", "y"}),
    }


def test_a_links_correlations_are_spearmans():
    new = NEW.with_columns(pl.col("fare").shuffle(0))
    expected = [stats.spearmanr(table["miles"], table["fare"]).statistic for table in (OLD, new)]
    assert cv.drift(OLD, new).findings[0].picture.values == pytest.approx(expected)


@pytest.mark.parametrize("rows", [[[30, 70], [55, 45]], [[0, 5000], [4, 96]], [[3, 997], [25, 975]]])
def test_the_test_of_a_share_is_the_corrected_g_test(rows):
    expected = stats.chi2_contingency(rows, correction=True, lambda_="log-likelihood").pvalue
    assert CellTally.of_rows(np.array(rows)).p_values() == pytest.approx([expected] * 2)


def test_the_test_of_all_levels_is_pearsons():
    rows = np.array([[30, 70, 50], [55, 45, 20]])
    assert CellTally.of_rows(rows).test_all_cells("").p == pytest.approx(stats.chi2_contingency(rows).pvalue)


def test_frequencies_count_as_repeated_rows():
    tables = [table.select("stops", "zone") for table in (OLD, NEW.with_columns(in_every(7, "zone", "west")))]
    counted = [table.group_by("stops", "zone", maintain_order=True).len() for table in tables]
    result = cv.drift(*counted, target="stops", weights="len", weight_kind="frequency")
    expected = cv.drift(*tables, target="stops")
    assert [finding.text for finding in result.findings] == [finding.text for finding in expected.findings]
    assert result.changed == ["zone"]
    assert result.target.moves == pytest.approx(expected.target.moves)


def test_frequencies_count_in_a_column_that_has_lost_all_its_values():
    old = pl.DataFrame({"zone": ["north", "south"], "n": [500, 700]})
    result = cv.drift(old, old.with_columns(zone=None), weights="n", weight_kind="frequency")
    assert kinds(result) == ["missing"]


def test_a_declared_kind_has_a_calendar_column_compared():
    old, new = ({"month": np.arange(300) % 3 + first} for first in (1, 4))
    assert cv.drift(old, new).changed == []
    assert cv.drift(old, new, kinds={"month": "discrete"}).changed == ["month"]


def test_weights_change_the_population_but_add_no_evidence():
    old = OLD.with_columns(w=1e6)
    assert cv.drift(old.head(200), NEW.head(200).with_columns(w=1e6), weights="w").changed == []
    reweighted = NEW.with_columns(w=1 + 3 * pl.col("is_shared"))
    assert cv.drift(old, reweighted, weights="w").changed == ["is_shared"]


def test_january_against_july_is_about_the_weather():
    flights = reference.table("flights")
    result = cv.drift(flights.filter(month=1), flights.filter(month=7))
    assert result.changed[:2] == ["temp", "dewp"]
    assert {"year", "month", "day", "time_hour", "origin", "hour", "sched_dep_time"}.isdisjoint(
        result.changed
    )
    assert {"unit", "renamed_level", "retyped"}.isdisjoint(kinds(result))


@pytest.mark.parametrize("name", ["flights", "ames", "nmes"])
def test_random_halves_of_a_real_table_raise_nothing(name):
    table = reference.table(name)
    is_old = np.random.default_rng(0).random(len(table)) < 0.5
    assert cv.drift(table.filter(is_old), table.filter(~is_old)).changed == []


@pytest.mark.parametrize(
    ("new", "options", "cause"),
    [
        (NEW.select(other="age"), {}, "no column in common"),
        (NEW.head(5), {}, "the new table has 5 rows"),
        (NEW, {"columns": "agee"}, "Did you mean 'age'"),
        (NEW, {"columns": "age", "exclude": "age"}, "No column is left"),
        (NEW, {"target": "ticket"}, "Cannot follow 'ticket'"),
        (NEW, {"weight_kind": "frequency"}, "needs weights"),
        (NEW.drop("stops"), {"weights": "stops"}, "The new table has no column 'stops'"),
    ],
)
def test_a_refusal_names_its_cause(new, options, cause):
    with pytest.raises(cv.CovaryError, match=cause):
        cv.drift(OLD, new, **options)


def test_columns_whose_missing_values_move_together_are_one_finding():
    new = NEW.with_columns(in_every(10, "age", None), in_every(10, "zone", None), in_every(3, "fare", None))
    result = cv.drift(OLD, new)
    assert [finding.columns for finding in result.findings] == [["fare"], ["age", "zone"]]
    assert result.findings[1].text == "age and zone have more missing values: from 0% to 10% of rows."
    assert result.changed == ["fare", "age", "zone"]


def test_levels_that_come_and_go_are_one_finding():
    old = {"shop": np.repeat(["a", "b", "closed"], [450, 450, 100])}
    new = {"shop": np.repeat(["a", "b", "opened late"], [350, 350, 300])}
    (finding,) = cv.drift(old, new).findings
    assert finding.text.startswith(
        "shop has 1 new level ('opened late'), in 30% of the new rows. It also lost"
    )


def test_the_lesser_links_are_one_finding_and_all_their_columns_changed():
    def table(seed, link):
        x, noise = np.random.default_rng(seed).normal(size=(2, 5, 1000))
        y = link * x + np.sqrt(1 - link**2) * noise
        return dict(zip("abcdeABCDE", [*x, *y], strict=True))

    result = cv.drift(table(0, 0.8), table(1, 0))
    assert [len(finding.columns) for finding in result.findings] == [2, 2, 6]
    assert sorted(result.changed) == sorted("abcdeABCDE")


@pytest.mark.parametrize(("rows", "factor"), [(140, 3.7), (140, 2.5), (3000, 1.9)])
def test_growth_is_not_called_a_unit(rows, factor):
    old, new = np.random.default_rng(0).lognormal(size=(2, rows))
    (finding,) = cv.drift({"income": old}, {"income": factor * new}).findings
    assert finding.kind == "shift"
    assert "a real change, or a new unit" in finding.text
