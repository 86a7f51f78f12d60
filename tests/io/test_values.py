import math
from datetime import UTC, date, datetime, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covary import CovaryError
from covary._io.read import read_table


@pytest.fixture
def column(read):
    """Reads cells as the column x, beside a column of labels."""

    def read_column(cells, separator="\t", **options):
        lines = [f'r{row}{separator}"{cell}"\n' for row, cell in enumerate(cells)]
        table, log = read(f"label{separator}x\n" + "".join(lines), **options)
        return table["x"], log

    return read_column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "+3", "0"], [1, -2, 3, 0]),
        (["1.5", ".5", "-.25", "3.", "1e3", "2E-2"], [1.5, 0.5, -0.25, 3.0, 1000.0, 0.02]),
        (["3,5", "-0,25", "7"], [3.5, -0.25, 7.0]),
        (["1,234.5", "12", "1,234,567", "1,23,456"], [1234.5, 12.0, 1234567.0, 123456.0]),
        (["1.234,5", "1.250"], [1234.5, 1250.0]),
        (["1 234", "12\u00a0345", "1\u202f000", "1'234"], [1234, 12345, 1000, 1234]),
        (["$1,200.50", " $-   ", "($3.00)", "$(4.00)", "-$5", "$ 6"], [1200.5, 0.0, -3.0, -4.0, -5.0, 6.0]),
        (["12,50 €", "-3 €"], [12.5, -3.0]),
        (["12%", "7.5 %", "-1%"], [12.0, 7.5, -1.0]),
        (["−3", "(4)", "5-", "6"], [-3, -4, -5, 6]),
        (["12.5 p", "3.5*", "4 ", ": c"], [12.5, 3.5, 4.0, None]),
        (["１２．５", "3"], [12.5, 3.0]),
        (["12 kg", "7.5 kg"], [12.0, 7.5]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["1", "inf", "-Inf"], [1.0, math.inf, -math.inf]),
        (["9007199254740993", "-9223372036854775808"], [9007199254740993, -9223372036854775808]),
        (
            ["1", "NA", "n/a", "?", ".", "...", "***", "#N/A", "-", "NaN", "null", " ", "#DIV/0!"],
            [1] + [None] * 12,
        ),
        (["YES", "no", "Yes ", "NA"], ["YES", "no", "YES", None]),
        (["TRUE", "false", "None"], [True, False, None]),
        (["NA", "NA"], [None, None]),
    ],
)
def test_spellings_of_values(column, cells, values):
    parsed, log = column(cells)
    assert parsed == values
    assert list(map(type, parsed)) == list(map(type, values))
    assert log.losses() == []


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "123"],
        ["01.11", "10.20", "02.30"],
        ["+4915112345678", "+4915187654321"],
        ["12345678901234567890123", "5"],
        ["101", "102", "103", "A12"],
        ["1.2", "1.2.3", "2.0", "2.1", "1.10.4", "3.0", "3.1"],
        ["192.168.100.101", "192.168.100.102"],
        ["$5", "€6"],
        ["None", "Low", "NA", "High"],
        ["NO", "NA"],
        ["yes", "no", "none"],
        ["yes", "no", "maybe"],
        ["0", "1", "2", "0", "1", "2", "0", "1", "2", "0", "1", "3+"] * 6,
        ["ab1", "AB1", "ab1", "Aa", "AA", "aa"],
        ["AaBb", "AABB", "aabb"] * 3,
        ["2010-11", "2011-12", "2012-13"],
        ["1.2.10", "1.3.11"],
        ["10:30", "12:15", "11:00", "25:30"],
        [f"24-01-{day:02}" for day in range(1, 20)],
        ["18-24", "25-34"],
        ["'tis", "it's"],
    ],
)
def test_codes_and_levels_stay_as_written(column, cells):
    assert column(cells)[0] == cells


@pytest.mark.parametrize(
    ("early", "late", "values"),
    [
        ("12", "1.5", [12.0, 1.5]),
        ("12345", "01234", ["12345", "01234"]),
        ("12", "1,234.5", [12.0, 1234.5]),
        ("1.5", "$2", [1.5, 2.0]),
        ("1.5", "NaN", [1.5, None]),
        ("1.250", "0,75", [1250.0, 0.75]),
        ("0,5", "1.250", [0.5, 1250.0]),
        ("", "7", [None, 7]),
        ("NA", "2024-01-31", [None, date(2024, 1, 31)]),
        ("01/02/2024", "01/13/2024", [date(2024, 1, 2), date(2024, 1, 13)]),
        ("01/02/2024", "13/01/2024", [date(2024, 2, 1), date(2024, 1, 13)]),
        ("2024-01-31", "2024-01-31 10:30", [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)]),
        ("yes", "maybe", ["yes", "maybe"]),
        ("North", "north ", ["North", "North"]),
    ],
)
def test_the_last_row_has_a_say_in_the_type(column, early, late, values):
    parsed, _ = column([early] * 3000 + [late])
    assert [parsed[0], parsed[-1]] == values


def test_a_column_that_turns_to_words_is_text(column):
    cells = [str(n) for n in range(1500)] + [f"item {n}" for n in range(1500)]
    assert column(cells)[0] == cells


def test_a_few_words_become_missing_values_that_are_named(column):
    cells = [str(n / 2) for n in range(3000)]
    cells[5] = cells[2500] = "refused"
    cells[7] = "n/a"
    parsed, log = column(cells)
    assert [row for row, value in enumerate(parsed) if value is None] == [5, 7, 2500]
    assert [(missing.value, missing.lines, missing.could_be_data) for missing in log.missing_values] == [
        ("refused", [7, 2502], True),
        ("n/a", [9], False),
    ]
    assert "'x'" in log.losses()[0]
    assert "'refused' (lines 7, 2502)" in log.losses()[0]
    assert column(cells, text="x")[0] == cells


def test_the_whole_file_settles_the_decimal_mark(read, column):
    assert read("a;b\n1.250;0,75\n2.000;1,5\n")[0]["a"] == [1250, 2000]
    assert read("a;b\n1.250;0.75\n2.000;1.5\n")[0]["a"] == [1.25, 2.0]
    assert read("a;b\n1,250;0,75\n2,000;1,5\n")[0]["a"] == [1.25, 2.0]
    assert column(["1,250", "980"], ",")[0] == [1250, 980]


@pytest.mark.parametrize(("cell", "as_point", "as_comma"), [("1.250", 1.25, 1250), ("1,250", 1250, 1.25)])
def test_an_open_decimal_mark_stops_and_names_the_option(column, cell, as_point, as_comma):
    with pytest.raises(CovaryError, match=f"'x', '{cell}'.*decimal="):
        column([cell, "3"], ";")
    assert column([cell, "3"], ";", decimal=".")[0] == [as_point, 3]
    assert column([cell, "3"], ";", decimal=",")[0] == [as_comma, 3]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[
            (cell, date(2024, 1, 31))
            for cell in [
                *(
                    "2024-01-31",
                    "2024/1/31",
                    "31/01/2024",
                    "1/31/2024",
                    "31.01.24",
                    "31-01-2024",
                    "31JAN2024",
                ),
                *(
                    "31 Jan 2024",
                    "31-Jan-24",
                    "January 31, 2024",
                    "Wednesday, January 31, 2024",
                    " 2024-01-31 ",
                ),
            ]
        ],
        ("Sept. 3rd, 2024", date(2024, 9, 3)),
        ("31/01/55", date(1955, 1, 31)),
        ("01.02.2024", date(2024, 2, 1)),
        ("2024-03", date(2024, 3, 1)),
        ("Mar 2024", date(2024, 3, 1)),
        ("2024-01-31T10:30:15.25", datetime(2024, 1, 31, 10, 30, 15, 250_000)),
        ("1/31/2024 1:05 PM", datetime(2024, 1, 31, 13, 5)),
        ("2024-01-31T10:30:00Z", datetime(2024, 1, 31, 10, 30, tzinfo=UTC)),
        ("2024-01-31 10:30:00 UTC", datetime(2024, 1, 31, 10, 30, tzinfo=UTC)),
        ("2024-01-31 10:30:00+05:30", datetime(2024, 1, 31, 5, tzinfo=UTC)),
        ("2024-01-31 10:30:00-04", datetime(2024, 1, 31, 14, 30, tzinfo=UTC)),
        ("10:30:15", time(10, 30, 15)),
    ],
)
def test_spellings_of_dates(column, cell, value):
    assert column([cell, cell])[0] == [value, value]


def test_an_open_date_order_stops_and_names_the_option(column, read):
    cells = ["01/02/2024", "01/03/2024", "01/04/2024"]
    with pytest.raises(CovaryError, match="day_first="):
        column(cells)
    assert column(cells, day_first=True)[0][0] == date(2024, 2, 1)
    assert column(cells, day_first=False)[0][0] == date(2024, 1, 2)
    assert read("a,b\n01/02/2024,25/02/2024\n")[0]["a"] == [date(2024, 2, 1)]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_monthly_series_settles_the_date_order(column, spelling):
    months = [date(2023, 11, 1), date(2023, 12, 1), date(2024, 1, 1), date(2024, 2, 1)]
    assert column([month.strftime(spelling) for month in months])[0] == months


def test_each_merge_of_levels_is_listed(column):
    parsed, log = column(["North", "North", "NORTH", " North", "South", "south", "South"])
    assert parsed == ["North"] * 4 + ["South"] * 3
    assert {(merge.spelling, merge.level) for merge in log.merges} == {
        ("NORTH", "North"),
        (" North", "North"),
        ("south", "South"),
    }


def test_more_spellings_of_missing_apply_to_every_column(read):
    table, _ = read("a,b,c\n-999,unknown,1.5\n2,x,-999.0\n", missing=[-999, "unknown"])
    assert table == {"a": [None, 2], "b": [None, "x"], "c": [1.5, None]}


SPELLINGS = {
    "whole": str,
    "real": lambda n: f"{n}.5",
    "comma": lambda n: f"{n},25",
    "thousands": lambda n: f"1,{n % 1000:03}",
    "padded": lambda n: f"0{n}",
    "percent": lambda n: f"{n}%",
    "unit": lambda n: f"{n} kg",
    "day first": lambda n: f"{n % 28 + 1}/{n % 12 + 1}/{1900 + n}",
    "month first": lambda n: f"{n % 12 + 1}/{n % 28 + 1}/{1900 + n}",
    "time": lambda n: f"{n % 24}:{n % 60:02}",
    "word": lambda n: f"word {n}",
    "level": lambda n: ["North", "north", " South"][n % 3],
    "answer": lambda n: ["yes", "no"][n % 2],
    "scale": lambda n: ["0", "1", "2", "3+"][n % 4],
    "marker": lambda n: ["NA", "", "?"][n % 3],
}
RUNS = st.tuples(st.sampled_from(list(SPELLINGS)), st.sampled_from([1, 20, 250, 3000]))


@settings(max_examples=60)
@given(st.lists(RUNS, min_size=2, max_size=3), st.randoms(use_true_random=True))
def test_the_same_rows_in_any_order_give_the_same_table(saved, runs, random):
    cells = [SPELLINGS[spelling](n) for spelling, count in runs for n in range(count)]
    rows = [f'r{index}\t{index}.5\t"{cell}"\n' for index, cell in enumerate(cells)]

    def outcome(lines):
        try:
            table, _ = read_table(saved("label\torder\tx\n" + "".join(lines)))
        except CovaryError as error:
            return error.code
        return table.schema, table.sort("order").rows()

    assert outcome(rows) == outcome(reversed(rows)) == outcome(random.sample(rows, len(rows)))


@pytest.mark.parametrize("marked", ["Mar-2019 (1)", "Mar-2019*", "* Mar-2019", "Mar-2019 [p]"])
def test_a_footnote_mark_does_not_hide_a_date(column, marked):
    assert column(["Jan-2019", "Feb-2019", marked])[0] == [date(2019, month, 1) for month in (1, 2, 3)]


def test_a_month_and_what_may_be_its_day_stay_text(column):
    cells = ["Mar-01", "Mar-02", "Apr-03"]
    assert column(cells)[0] == cells


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("other", ["FR", "NA"])
def test_a_bare_na_among_quoted_text_is_missing(read, separator, other):
    text = f'"code","x"\n"DE",1.5\nNA,NA\n"{other}",2.5\n'.replace(",", separator)
    assert read(text)[0] == {"code": ["DE", None, other], "x": [1.5, None, 2.5]}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["0.25", "25%", "0.5"], "mixes percentages and plain numbers"),
        ([*(f"{n / 100}%" for n in range(3000)), "0.25"], "mixes percentages and plain numbers"),
        (["25/03/2024", "03/04/2024", "03/26/2024"], "day first in '25/03/2024' and the month first in"),
    ],
)
def test_a_column_that_contradicts_itself_is_text_with_a_warning(column, cells, cause):
    parsed, log = column(cells)
    assert parsed == cells
    assert cause in log.losses()[0]


def test_a_bare_zero_is_on_every_scale(column):
    assert column(["12%", "0", "7%"])[0] == column(["12 kg", "0", "7 kg"])[0] == [12, 0, 7]


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("lead", [*(f"{n}.5" for n in range(94)), *["<0.5"] * 6], "limit of detection"),
        ("born", ["25/03/49", "14/07/61"], "in the future"),
        ("referral_date", ["45292", "NA", "45300"], "counts of days"),
        ("ReferralDate", ["45292", "45300"], "counts of days"),
    ],
)
def test_a_value_that_may_be_misread_gets_a_warning_with_the_cause(read, name, cells, cause):
    _, log = read(f"label,{name}\n" + "".join(f"r{row},{cell}\n" for row, cell in enumerate(cells)))
    assert cause in log.losses()[0]
