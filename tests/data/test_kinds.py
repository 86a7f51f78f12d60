import datetime

import numpy as np
import polars as pl
import pytest

import covary as cv

RNG = np.random.default_rng(0)
N = 2000


def kind(values, name="v", **options):
    return cv.profile({name: values}, **options)[name].kind


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True, False, None], "binary"),
        (["a", "b", "a"], "binary"),
        (["a", "b", "c"], "nominal"),
        (RNG.poisson(3, N), "discrete"),
        (RNG.normal(size=N), "continuous"),
        (np.append(np.zeros(N), RNG.normal(size=N)), "continuous"),
        ([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)], "datetime"),
        ([f"the patient was seen on day {k}" for k in range(60)], "text"),
        ([0.1, 0.1, None], "constant"),
        ([None, None], "constant"),
    ],
)
def test_kinds_are_inferred(values, expected):
    assert kind(values) == expected


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("v", np.arange(N)),
        ("v", RNG.permutation(N) + 1.0),
        ("v", np.flatnonzero(RNG.random(N) < 0.6)),
        ("v", np.append(np.arange(N), [5, 6])),
        ("v", [f"K-{k}" for k in range(N)]),
        ("v", RNG.integers(10**8, 10**9, N)),
        ("v", (RNG.integers(500, 999, (20, 1)) * 10**6 + RNG.choice(900, 100, replace=False) * 10).ravel()),
        ("customerID", RNG.choice(10**6, 100, replace=False)),
    ],
)
def test_row_numbers_and_codes_are_identifiers(name, values):
    assert kind(values, name) == "identifier"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("v", RNG.lognormal(14, 1, N).round()),
        ("v", RNG.normal(5e8, 2e7, N).round()),
        ("v", RNG.choice(10**6, 300, replace=False)),
        ("v", np.arange(1900, 2020)),
        ("v", np.arange(0, 5 * N, 5)),
        ("v", 1_700_000_000 + np.sort(RNG.choice(10**7, N, replace=False))),
        ("v", np.arange(49)),
        ("dose", np.arange(N)),
    ],
)
def test_unique_measurements_are_not(name, values):
    assert kind(values, name) != "identifier"


def test_an_arrays_columns_are_never_identifiers():
    assert cv.profile(np.arange(N)[:, None])["x0"].kind == "continuous"


def test_a_named_identifier_is_used():
    table = {"row": np.arange(N), "v": np.arange(N) * 0.5}
    assert cv.correlate(table).columns == ["v"]
    assert cv.correlate(table, columns=["row", "v"])["row", "v"].r == pytest.approx(1)


def test_declared_kinds_win():
    assert kind([10, 20, 30], kinds={"v": "nominal"}) == "nominal"
    assert kind(np.arange(N), kinds={"v": "continuous"}) == "continuous"
    assert cv.profile({"v": ["S", "L", "L"]}, kinds={"v": ["S", "M", "L"]})["v"].mean == pytest.approx(7 / 3)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("ordinal", "List its levels"),
        (["a", "b"], "holds 'c'"),
        ("continuous", "holds text"),
        ("binary", "cannot be binary"),
        ("nominl", "Did you mean 'nominal'"),
    ],
)
def test_impossible_kinds_are_refused(declared, message):
    with pytest.raises(cv.CovaryError, match=message):
        kind(["a", "b", "c"], kinds={"v": declared})


def test_integers_that_floats_would_merge_never_give_a_number():
    table = {"v": 2**60 + np.array([0, 1, 1, 3, 2, 600]), "y": [2, 1, 4, 3, 7, 8]}
    assert cv.correlate(table).skipped == {"v": "an identifier"}
    with pytest.raises(cv.CovaryError, match="Subtract a common offset"):
        cv.correlate(table, columns=["v", "y"])


def test_a_job_on_numbers_skips_a_key_whose_first_rows_repeat():
    key = np.append(np.arange(300) % 5, np.arange(5, 20_000))
    table = {"key": key, "grade": np.arange(len(key)) % 7, "size": np.sqrt(np.arange(len(key)))}
    result = cv.correlate(table)
    assert (result.columns, result.skipped) == (["grade", "size"], {"key": "an identifier"})


def test_a_rough_kind_does_not_reach_a_later_profile(tmp_path):
    pl.DataFrame({"age": np.arange(999) % 7, "size": np.arange(999) / 7}).write_parquet(
        tmp_path / "t.parquet"
    )
    table = cv.scan(tmp_path / "t.parquet")
    cv.correlate(table)
    assert cv.profile(table).kinds == {"age": "discrete", "size": "continuous"}


SPREAD = np.random.default_rng(1).choice(10**6, 300, replace=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("wavelength", np.arange(400, 701)),
        ("v", np.arange(400, 701)),
        ("lines_of_code", SPREAD),
        ("phone_minutes", SPREAD),
        ("key_presses", SPREAD),
        ("total_no_of_orders", SPREAD),
    ],
)
def test_a_word_in_a_name_does_not_make_a_key(name, values):
    assert kind(values, name) == "continuous"


@pytest.mark.parametrize("shape", [lambda x: x, lambda x: (x - 0.5) ** 2 * 4, lambda x: x > 0.5])
def test_a_name_never_outweighs_a_link_with_the_target(shape):
    random = np.random.default_rng(2)
    y = shape(SPREAD / 1e6 + random.normal(0, 0.1, 300))
    table = pl.DataFrame({"code": SPREAD, "user_id": random.permutation(SPREAD), "y": y})
    skipped = {"user_id": "an identifier"}
    for data in (table, table.lazy()):
        assert cv.regress(data, "y").skipped == skipped
        assert cv.rank(data, "y").skipped == skipped
        assert cv.associate(data, against="y").skipped == skipped
    assert "code" in cv.analyze(table, "y").model.terms


def test_a_row_number_is_no_feature_in_a_table_sorted_by_its_target():
    table = {"id": np.arange(300), "x": RNG.normal(size=300), "y": np.sort(RNG.normal(size=300))}
    assert cv.regress(table, "y").skipped == {"id": "an identifier"}


def test_codes_are_found_whatever_small_words_their_name_has():
    random = np.random.default_rng(3)
    cause = random.integers(0, 9, N)
    age = np.array([40, 75, 30, 80, 55, 20, 70, 35, 65])[cause] + random.normal(0, 5, N)
    findings = cv.analyze({"cause_of_death": 100 + 7 * cause, "age": age}, "age").findings
    assert ["cause_of_death"] in [finding.columns for finding in findings if finding.kind == "coded"]
