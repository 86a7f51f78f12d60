import pytest

from covary import CovaryError

BODY = "Ann,31,1.5\nBo,42,2.25\nCy,27,0.5\nDi,55,3.0\n"
HEADER = "name,age,score\n"
TABLE = {"name": ["Ann", "Bo", "Cy", "Di"], "age": [31, 42, 27, 55], "score": [1.5, 2.25, 0.5, 3.0]}


@pytest.mark.parametrize(
    "above",
    [
        "Staff survey\n",
        "Staff survey,,\n,,\n",
        "\n\n",
        "Staff survey, spring 2024\n",
        "Exported,2024-01-31\nRows,4\n\n",
        "Rows,4\n",
        "sep=,\n",
        "# made by a tool, version 2, with care, today\n# second comment\n",
        'The "big survey\n',
        "Person,,Result\n",
        ",Measures,\n",
        "```csv\n",
        "".join(f"Line {n} of a long preamble\n" for n in range(30)),
    ],
)
def test_lines_above_the_header_are_left_out(read, above):
    table, log = read(above + HEADER + BODY)
    assert table == TABLE
    assert log.header == above.count("\n") + 1


@pytest.mark.parametrize(
    "units", [",years,points\n", ",(years),\n", "text,[y],[pt]\n", "-,kg,%\n", "---,---,---\n"]
)
def test_a_row_of_units_is_left_out(read, units):
    table, log = read(HEADER + units + BODY)
    assert table == TABLE
    assert log.left_out[0].lines == [2]


@pytest.mark.parametrize(
    "below",
    [
        "Total,155,7.25\n",
        "TOTAL,,7.25\n",
        ",155,7.25\n",
        "\nGrand Total,155,7.25\nSource: a survey\n",
        "Total,155,7.25\nMean,38.75,1.8125\n",
        "Source: a survey, 2024, wave 2, of staff\n",
        "\n1,Excludes visitors\n2,Provisional\n",
        "* provisional,,\n",
        "\nExported,2024-01-31\n",
        "(4 rows)\n",
        ",,\n" * 500,
        "  \n\n",
        "\x1a",
    ],
)
def test_totals_and_footnotes_are_left_out(read, below):
    assert read(HEADER + BODY + below)[0] == TABLE


def test_a_total_below_a_long_table_is_reported_as_a_loss(read):
    table, log = read("item,n\n" + "".join(f"x{n},{n}\n" for n in range(3000)) + "Total,4498500\n")
    assert len(table["n"]) == 3000
    assert "line 3002" in log.losses()[0]


@pytest.mark.parametrize(
    "last", ["Total,20,1.0", "Zed,,", "Zed,NA,NA", "Zed", ",20,1.0", "All,1,", "Note,3,4.5", ",,9.5", ",7,"]
)
def test_a_last_row_of_data_is_kept(read, last):
    assert len(read(HEADER + BODY + last + "\n")[0]["name"]) == 5


@pytest.mark.parametrize(
    "first", ["Zed,,", "Zed,NA,NA", "Zed,absent,2.5", ",,4.5", "Zed,absent,absent", "Zed"]
)
def test_a_first_row_of_data_is_kept(read, first):
    table, _ = read(HEADER + first + "\n" + BODY)
    assert {name: values[1:] for name, values in table.items()} == TABLE


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["column_1", "column_2", "column_3"], 2),
        ("1,,\n4,5,6\n7,8,9\n1,1,1\n", ["column_1", "column_2", "column_3"], 4),
        ("Bo,2000\nCy,3500\nDi,4100\n", ["column_1", "column_2"], 3),
        ("1990,2001\n1985,1999\n1970,2010\n", ["column_1", "column_2"], 3),
        ("p,x,s\ne,x,y\np,b,s\ne,x,s\n", ["column_1", "column_2", "column_3"], 4),
        ("Title\n1.5,2\n3.5,4\n", ["column_1", "column_2"], 2),
        ("1.5\n2.5\n", ["column_1"], 2),
        ("city,country\nOslo,Norway\nRome,Italy\n", ["city", "country"], 2),
        ("Places\ncity,country\nOslo,Norway\nRome,Italy\n", ["city", "country"], 2),
        ("country,2019,2020\nChad,15,16\nMali,19,20\n", ["country", "2019", "2020"], 2),
        (
            "country,2024-01-31,2024-02-29\nChad,15,16\nMali,19,20\n",
            ["country", "2024-01-31", "2024-02-29"],
            2,
        ),
        ("id,10,25,50\n1,3,4,5\n2,5,6,9\n", ["id", "10", "25", "50"], 2),
        ("0,1,2\n0.5,0.25,1.5\n0.1,0.9,0.3\n", ["0", "1", "2"], 2),
        (",0,1\n0,5,7\n1,6,2\n", ["column_1", "0", "1"], 2),
        (",a\n0,5\n1,6\n", ["column_1", "a"], 2),
        (",a\nx,p\ny,q\n", ["column_1", "a"], 2),
        ("name,\nx,5\ny,6\n", ["name", "column_2"], 2),
        ('"","a","b"\n"1",5,"x"\n"2",6,"y"\n', ["column_1", "a", "b"], 2),
        ('"a","b"\n"Fiat",5,7\n"Ford",6,8\n', ["column_1", "a", "b"], 2),
        ('"a" "b"\n"1" 5 "x y"\n"2" 6 "z"\n', ["column_1", "a", "b"], 2),
        ("# x y\n1.5 2.5\n3.5 4.5\n", ["x", "y"], 2),
        ("#,name\n1,x\n2,y\n", ["#", "name"], 2),
        ("a,a, a ,a_2,\n1,2,3,4,5\n", ["a", "a_3", "a_4", "a_2", "column_5"], 1),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"], 2),
        ("a,b,\n1,2\n3,4\n", ["a", "b"], 2),
        (",a,,b\n,1,,2\n,3,,4\n", ["a", "b"], 2),
        ("a,b,c\n1,,2\n3,,4\n", ["a", "b", "c"], 2),
        ("a,b,c,d,e\n1,,,,\n,2,,,\n,,3,,\n,,,4,\n", ["a", "b", "c", "d", "e"], 4),
        (
            ",Men,,Women,\nyear,n,pay,n,pay\n2020,1,2,3,4\n2021,5,6,7,8\n",
            ["year", "Men n", "Men pay", "Women n", "Women pay"],
            2,
        ),
        ("Na,K\n140,4.1\n138,3.9\n", ["Na", "K"], 2),
        ("line,0\nx,y\n", ["line", "0"], 1),
        ("^a$,*\n1,2\n", ["^a$", "*"], 1),
        ("a,b\n", ["a", "b"], 0),
        ("| a | b |\n|---|---|\n| 1 | x |\n| 2 | y |\n", ["a", "b"], 2),
    ],
)
def test_the_header_is_told_from_data(read, text, names, rows):
    table, _ = read(text)
    assert list(table) == names
    assert len(table[names[0]]) == rows


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1\n\n3\n\n", [1, None, 3]),
        ("x\nAnn Lee\nBo Ek\n", ["Ann Lee", "Bo Ek"]),
        ("x\n12 Main Street\n14 High Road\n", ["12 Main Street", "14 High Road"]),
        ('x\n"Lee, Ann"\n"Ek, Bo"\n', ["Lee, Ann", "Ek, Bo"]),
        ("x\n1,5\n2\n3,25\n", [1.5, 2, 3.25]),
        ("x\nred\nblue\nred\nTotal\n", ["red", "blue", "red", "Total"]),
        ("Title\n\nx\n1\n2\n3\n", [1, 2, 3]),
    ],
)
def test_a_single_column_stays_whole(read, text, values):
    assert read(text)[0] == {"x": values}


def test_empty_rows_and_repeated_headers_are_listed(read):
    table, log = read(HEADER + BODY + "\n,,\n" + HEADER + BODY)
    assert table == {name: values * 2 for name, values in TABLE.items()}
    assert [lines.lines for lines in log.left_out] == [[6, 7], [8]]


def test_two_tables_of_like_size_need_a_choice(read):
    text = HEADER + BODY + "\nteam,wins,losses\nA,1,2\nB,3,4\n"
    with pytest.raises(CovaryError, match="last_line=5 or header=7"):
        read(text)
    assert read(text, last_line=5)[0] == TABLE
    assert read(text, header=7)[0] == {"team": ["A", "B"], "wins": [1, 3], "losses": [2, 4]}


def test_a_small_table_below_is_left_out_with_a_warning(read):
    table, log = read(HEADER + BODY * 3 + "\nteam,wins,losses\nA,1,2\n")
    assert len(table["name"]) == 12
    assert "line 15" in log.losses()[0]


def test_options_override_the_layout(read):
    assert read("1,2\n3,4\n", header=True)[0] == {"1": [3], "2": [4]}
    assert read("a,b\nx,y\n", header=False)[0] == {"column_1": ["a", "x"], "column_2": ["b", "y"]}
    assert read("p,q,r\n" + HEADER + BODY, header=2)[0] == TABLE
    assert read(HEADER + BODY + "Total,155,7.25\n", last_line=6)[0]["age"][-1] == 155


@pytest.mark.parametrize("rows", [2, 3000])
def test_a_row_with_too_many_cells_is_refused_by_line(read, rows):
    with pytest.raises(CovaryError, match=f"Line {4 * rows + 2} has more cells"):
        read(HEADER + BODY * rows + "Lee, Ann,3,4.5\n" + BODY)


@pytest.mark.parametrize(
    "text",
    [
        "day,x\nCode,MGSX\nSource,LMS\nUnit,rate\nNotes,\n2024-01-02,1.5\n2024-01-03,2.5\n2024-01-04,3.5\n"
        "2024-01-05,4.5\n2024-01-06,5.5\n",
        "day,x\nTicker,ABC\n2024-01-02,1.5\n2024-01-03,2.5\n2024-01-04,3.5\n2024-01-05,4.5\n2024-01-06,5.5\n",
        "# a comment\nday,x\n2024-01-02,1.5\n# paused\n2024-01-03,2.5\n2024-01-04,3.5\n2024-01-05,4.5\n"
        "2024-01-06,5.5\n",
        "Readings at the 2 gauges, 25 m up\nEstimates follow\nday x\n2024-01-02 1.5\n2024-01-03 2.5\n"
        "2024-01-04 3.5\n2024-01-05 4.5\n2024-01-06 5.5\n2024-01-07 NA\n2024-01-08 NA\n",
    ],
    ids=["details", "ticker", "comments", "prose"],
)
def test_what_publishers_put_around_a_series_is_left_out(read, text):
    table, _ = read(text)
    assert list(table) == ["day", "x"]
    assert table["x"][:5] == [1.5, 2.5, 3.5, 4.5, 5.5]


def test_totals_that_are_kept_raise_a_warning(read):
    table, log = read("area,n\nA,10\nB,20\nNorth total,30\nC,5\nD,7\nE,9\nGrand total,51\n")
    assert table["n"] == [10, 20, 30, 5, 7, 9]
    assert "Kept line 4" in log.losses()[0]
    levels = "health,n\npoor,1\npoor,2\npoor,2\npoor,3\n" + "average,2\n" * 9 + "good,7\n"
    assert read(levels)[1].losses() == []
    assert "does not sum" in read(HEADER + BODY + "Total,20,1.0\n")[1].losses()[0]


def test_names_that_may_be_in_an_earlier_comment_are_pointed_out(read):
    text = "# Offices\n#city,country,zone\n# Europe\nOslo,Norway,CET\nLima,Peru,PET\nPune,India,IST\n"
    _, log = read(text)
    assert [warning.code for warning in log.warnings] == ["commented_names"]
    assert "header=2" in log.warnings[0]

    table, log = read(text, header=2)
    assert (table["city"], log.warnings) == (["Oslo", "Lima", "Pune"], [])
    assert not read("# Offices\ncity,country,zone\nLima,Peru,PET\nPune,India,IST\n")[1].warnings
