"""Which lines are rows: those that fit the table, wherever they stand and whatever their words."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covary import CovaryError

AWKWARD = [
    *("Mission: Impossible", "Source: Code", "Notes:", "Total Recall", "End of Days", "(500) Days", "#1"),
    *("*batteries not included", "© 1984", "---x", "a) b", "It is a mad, mad, mad, mad world."),
]
CELLS = {
    "level": st.sampled_from(["drama", "comedy", "horror"]),
    "whole": st.integers(1, 999).map(str),
    "real": st.integers(1, 9999).map(lambda n: f"{n / 100:.2f}"),
    "day": st.dates().map(lambda day: day.isoformat()),
}


def as_csv(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def films(count, rating="7.5"):
    return "".join(f"film {n},g{n % 3},{rating}\n" for n in range(count))


@st.composite
def titled_tables(draw):
    """Names, and rows in any order, some of them with an awkward title and as little as one other cell."""
    kinds = draw(st.permutations(["real", *draw(st.lists(st.sampled_from(list(CELLS)), max_size=3))]))
    full = st.tuples(*(CELLS[kind] for kind in kinds))
    sparse = st.tuples(*(st.just("") | CELLS[kind] for kind in kinds)).filter(any)
    plain = [(f"film {n}", *row) for n, row in enumerate(draw(st.lists(full, min_size=6, max_size=12)))]
    odd = draw(st.lists(st.tuples(st.sampled_from(AWKWARD), sparse), min_size=1, max_size=15))
    rows = draw(st.permutations([*plain, *((title, *row) for title, row in odd)]))
    return ["title", *(f"{kind} {'abcd'[index]}" for index, kind in enumerate(kinds))], rows


@settings(max_examples=80)
@given(
    titled_tables(),
    st.sampled_from(["", "Films\n\n", "# Films\n"]),
    st.sampled_from(["", "\nSource: a survey\n"]),
)
def test_a_line_that_fits_is_a_row_wherever_it_stands(read, table, above, below):
    names, rows = table
    columns, _ = read(above + as_csv([names, *rows]) + below)
    assert list(columns) == names
    assert columns["title"] == [row[0] for row in rows]


@given(st.sampled_from(AWKWARD) | st.text("ab :*.#()1", min_size=1).filter(str.strip), st.integers(0, 8))
def test_a_lone_label_is_a_row_or_is_warned_of(read, label, index):
    rows = [[f"film {n}", "drama", f"{n}.5"] for n in range(8)]
    rows.insert(index, [label, "", ""])
    columns, log = read(as_csv([["title", "genre", "rating"], *rows]))
    assert len(columns["title"]) == 9 or f"Left out line {index + 2}" in " ".join(log.losses())


@given(st.integers(3, 40), st.integers(11, 120))
def test_a_reading_that_leaves_out_most_lines_is_refused_with_options_that_work(read, rated, bare):
    text = "title,genre,rating\n" + films(rated) + "\n" + "".join(f"film {n},,\n" for n in range(bare))
    if bare <= rated:
        assert "Left out lines" in read(text)[1].losses()[0]
        return
    with pytest.raises(CovaryError, match="could be data") as caught:
        read(text)
    options = {name: caught.value.fields[name].value for name in ("header", "last_line")}
    assert len(read(text, **options)[0]["title"]) == rated
    assert len(read(text, last_line=rated + bare + 2)[0]["title"]) == rated + bare


@pytest.mark.parametrize("genre", ["g1", ""])
def test_a_title_with_a_colon_ends_no_table(read, genre):
    unrated = "".join(f"new {n},{genre},\n" for n in range(150))
    table, log = read(f"title,genre,rating\n{films(300)}Mission: Impossible,{genre},\n{unrated}")
    assert len(table["title"]) == 451
    assert log.losses() == []


@pytest.mark.parametrize("heading", ["Notes:,,\n", "\nUnrated,,\n"])
def test_a_heading_over_rows_that_fit_ends_no_table(read, heading):
    assert read(f"title,genre,rating\n{films(9)}{heading}Alien,g1,\n")[0]["title"][-1] == "Alien"


def test_a_month_with_a_footnote_is_a_row_and_a_date(read):
    names = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
    months = [f"{name}-{year:02}" for year in range(3) for name in names]
    months[26] = "* Mar-02"
    rows = "".join(f"{month},{n},{n}.5\n" for n, month in enumerate(months))
    table, _ = read(f"month,n,x\n{rows}\nNotes:,,\n* Revised in the spring of that year.,,\n")
    assert len(table["month"]) == 36
    assert str(table["month"][26]) == "2002-03-01"


def test_a_last_line_of_prose_that_is_kept_is_named(read):
    table, log = read(f"title,genre,rating\n{films(5)}Contact: the desk,,\n")
    assert len(table["title"]) == 6
    assert "last_line=6" in log.losses()[0]


@pytest.mark.parametrize("rows", [5, 30_000])
def test_a_note_with_too_few_cells_is_left_out_below_a_table_of_any_length(read, rows):
    assert len(read(f"title,genre,rating\n{films(rows)}End of report\n")[0]["title"]) == rows


@pytest.mark.parametrize(
    "rows",
    [
        "rent,bank,$5.00\nfood,card,$7.50\nfees,card,$1.00\n",
        "rent,,$5.10\nfood,card,$7.20\nrefund,card,-$12.30\n",
        "rent,1,$5.00\nfood,2,$7.50\nfees,3,$1.00\n",
    ],
)
def test_a_total_that_names_what_it_sums_is_left_out_and_said(read, rows):
    table, log = read(f"item,kind,amount\n{rows}Transactions Total,,$0.00\n")
    assert len(table["item"]) == 3
    assert "line 5 (a total)" in log.losses()[0]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("site,Depth,,,\n,min,max,mean,sd\n", "site min max mean sd"),
        ("site,,,,Notes\n,min,max,mean,\n", "site min max mean Notes"),
        (",A,A,B,B\n,p,q,r,s\nsite,,,,\n", "site p q r s"),
        ("site,A,,B,\n,p,q,r,s\n,,revised,,\n", "site p q r s"),
        ("site,A,A,B,B\nname,p,q,r,s\ncode,,revised,,\n", "name p q r s"),
        (",A,A,B,B\nsite,2019,2020,2019,2020\n", "site A_2019 A_2020 B_2019 B_2020"),
        ("site,A,,B,\n,2019,2020,2019,2020\n", "site A_2019 A_2020 B_2019 B_2020"),
        ("Output\n\nTIME,2018,2019,2020,2021\nGEO,,,,\n", "TIME 2018 2019 2020 2021"),
    ],
)
def test_every_row_of_a_header_gives_names_and_none_is_data(read, header, names):
    table, _ = read(header + "".join(f"s{n},{n}.5,2,3,{n}\n" for n in range(8)))
    assert [name.replace(" ", "_") for name in table] == names.split()
    assert next(iter(table.values())) == [f"s{n}" for n in range(8)]


@pytest.mark.parametrize("header", ["id,Smoke?,Drink?\n,Response,Response\n", "id,Which?,\n,tea,coffee\n"])
def test_a_second_header_row_above_answers_is_no_respondent(read, header):
    table, _ = read(header + "".join(f"{n},tea,coffee\n" for n in range(100, 110)))
    assert table["id"] == list(range(100, 110))


@pytest.mark.parametrize("first", [40, 950, 3000])
@pytest.mark.parametrize("opening", ["\nAnnual figures\nperiod,x,y\n", "\nyear,low,high\n"])
def test_another_table_is_found_however_far_down_it_starts(read, first, opening):
    def text(second):
        rows = [f"{n},{n}.5,1.25\n" for n in range(first + second)]
        return "period,x,y\n" + "".join(rows[:first]) + opening + "".join(rows[first:])

    table, log = read(text(5))
    assert len(table["x"]) == first
    assert "another table" in " ".join(log.losses())

    with pytest.raises(CovaryError, match="A second table") as caught:
        read(text(4 * first))
    fields = caught.value.fields
    assert read(text(4 * first), last_line=fields["first"].value)[0] == table
    assert [*map(len, read(text(4 * first), header=fields["second"].value)[0].values())] == [4 * first] * 3


def test_sentences_with_commas_above_a_narrow_table_are_titles(read):
    prose = "It holds one factor, made of six\n\nIt is monthly, in percent\n\n"
    table, _ = read(prose + ",Mom\n" + "".join(f"{n},0.5\n" for n in range(30)))
    assert table == {"column_1": list(range(30)), "Mom": [0.5] * 30}


def test_facts_above_a_header_of_dates_are_titles(read):
    top = "gender,Total\nage,All\n\nArea,January 2020,February 2020\n"
    table, _ = read(top + "".join(f"area {n},{n},7\n" for n in range(20)))
    assert list(table) == ["Area", "January 2020", "February 2020"]


def test_a_short_table_over_long_notes_keeps_its_separator(read):
    notes = "".join(f"Caveat {n}: it is long\n" for n in range(30))
    assert len(read(f"title,genre,rating\n{films(5)}{notes}")[0]["rating"]) == 5


def test_a_header_again_after_a_blank_line_continues_the_table(read):
    page = "title,genre,rating\n" + films(700)
    assert len(read("\n".join([page] * 3))[0]["title"]) == 2100


@pytest.mark.parametrize("rows", [6, 400])
def test_words_after_a_row_of_aligned_values_are_a_remark(read, rows):
    top = "Missing data is marked by  ---.\nMarks are explained elsewhere\n"
    header = "   yyyy  mm   tmax     sun\n              degC   hours\n"
    body = "   1948   1    8.9    51.3#\n" * rows + "   2020   2   11.1    62.0*  Provisional data\n"
    table, _ = read(top + header + body + "Site closed\n")
    assert list(table) == ["yyyy", "mm", "tmax", "sun", "column_5"]
    assert [column[-1] for column in table.values()] == [2020, 2, 11.1, 62.0, "Provisional data"]


def test_aligned_names_belong_to_the_columns_below_them(read):
    header = "# A comment\n#       monthly    days of\n#       average    data\n"
    table, _ = read(header + " 1958    315.70      21\n" * 5)
    assert list(table) == ["column_1", "monthly average", "days of data"]
