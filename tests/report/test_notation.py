"""What is printed gives back what was computed."""

import datetime as dt
import re
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covary._display.notation import level_text, numbers, shares
from covary._encode.codings import Coding
from covary._engine.opening import open_source
from tests.report.tables import read_number

UNITS = {"day": 86_400_000, "days": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1}
seeds = st.integers(0, 2**32 - 1)


def read_duration(text):
    count, unit = text.split()
    return dt.timedelta(milliseconds=read_number(count) * UNITS[unit])


def binned(series, bins):
    source = open_source(pl.DataFrame({"age": series}))
    column = source.named("age")
    coding = Coding.readable(column, source.distributions([column])[0], bins)
    return coding, coding.codes(source.whole())


def assert_starts_give_the_bins(series, bins, read):
    coding, codes = binned(series, bins)
    starts = [read(text) for text in coding.starts()]
    assert [sum(value >= start for start in starts) - 1 for value in series] == codes.tolist()
    assert np.bincount(codes, minlength=coding.size).min() > 0


@given(seeds, st.integers(-12, 12), st.integers(-9, 3))
def test_numbers_read_back_to_a_twentieth_of_their_spread_and_three_digits(seed, size, relative_spread):
    rng = np.random.default_rng(seed)
    values = 10.0**size * (rng.normal() + 10.0**relative_spread * rng.normal(size=4))
    errors = np.abs([read_number(text) for text in numbers(values)] - values)
    assert (errors <= np.minimum(np.ptp(values) / 20, np.abs(values) / 200) * 1.001).all()


@given(st.lists(st.floats(1e-6, 1 - 1e-6), min_size=2, max_size=2).filter(lambda p: abs(p[0] - p[1]) > 1e-6))
def test_shares_differ_from_each_other_and_from_the_ends(values):
    read = np.array([read_number(text[:-1]) / 100 for text in shares(values)])
    assert ((read > 0) & (read < 1)).all()
    assert np.abs(read - values).max() <= np.ptp(values) / 9.99


@given(seeds, st.integers(-9, 12), st.sampled_from([0, 51.5, -1e4]), st.integers(2, 16))
def test_cutting_numbers_at_their_labels_gives_the_bins(seed, size, origin, bins):
    rng = np.random.default_rng(seed)
    values = 10.0**size * (origin + rng.lognormal(size=120) * (rng.random(120) < 0.7))
    assert_starts_give_the_bins(pl.Series(values), bins, read_number)


@given(seeds, st.integers(2, 10))
def test_a_range_of_whole_numbers_names_its_first_and_last(seed, bins):
    ages = np.random.default_rng(seed).integers(18, 90, 200)
    coding, codes = binned(pl.Series(ages), bins)
    for code, text in enumerate(coding.ranges()):
        ends = [int(end) for end in re.findall(r"\d+", text)]
        low = -np.inf if text.startswith("under") else ends[0]
        high = np.inf if text.endswith("or more") else ends[-1] - text.startswith("under")
        assert np.array_equal((low <= ages) & (ages <= high), codes == code)


@given(seeds, st.integers(1, 8), st.sampled_from(["UTC", "Asia/Tokyo", "Asia/Kolkata", "Pacific/Honolulu"]))
def test_cutting_times_at_their_labels_gives_the_bins(seed, size, zone):
    steps = np.random.default_rng(seed).integers(0, 300, 80) * 10**size // 10
    durations = pl.Series([dt.timedelta(seconds=step / 10) for step in steps.tolist()])
    start = dt.datetime(2024, 3, 1, tzinfo=ZoneInfo(zone))
    assert_starts_give_the_bins(durations, 6, read_duration)
    assert_starts_give_the_bins(
        pl.Series([start + duration for duration in durations]).dt.convert_time_zone(zone),
        6,
        lambda text: dt.datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)),
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (numbers([2.27e-13], spread=4.1), ["0"]),
        (numbers([500.12, 500.34]), ["500.12", "500.34"]),
        (numbers([51.5074, 51.5321]), ["51.507", "51.532"]),
        (numbers([2013, -84123.4]), ["2013", "−84,123"]),
        (shares([0.9991, 0.9999]), ["99.91%", "99.990%"]),
        (shares([0, 0.31, 1]), ["0%", "31%", "100%"]),
        ([level_text(2013), level_text(98103.0)], ["2013", "98103"]),
    ],
)
def test_digits_are_chosen_from_the_spread(written, expected):
    assert written == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            [dt.datetime(2024, 3, day, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (1, 2)],
            ["2024-03-01", "2024-03-02"],
        ),
        ([dt.datetime(2024, 3, day, 9, 30, 5) for day in (1, 3)], ["2024-03-01 09:30", "2024-03-03 09:30"]),
        ([dt.timedelta(minutes=5), dt.timedelta(seconds=750)], ["5 min", "12.5 min"]),
        ([dt.time(9, 30), dt.time(17)], ["09:30", "17:00"]),
    ],
)
def test_times_are_told_in_their_own_zone_and_unit(values, expected):
    source = open_source(pl.DataFrame({"when": values}))
    column = source.named("when")
    assert column.notation.texts(source.whole().numbers(column)) == expected
