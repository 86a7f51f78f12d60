import polars as pl
import pytest

from covary import CovaryError
from covary._io import limits

TABLE = {"name": ["Ann Lee", "Bo", "Cy"], "age": [31, 42, 27], "score": [1.5, 2.25, 0.5]}


@pytest.mark.parametrize(
    "text",
    [
        "name\tage\tscore\nAnn Lee\t31\t1.5\nBo\t42\t2.25\nCy\t27\t0.5\n",
        "name\tage\tscore\nAnn Lee\t31\t1,5\nBo\t42\t2,25\nCy\t27\t0,5\n",
        "name;age;score\r\nAnn Lee;31;1,5\r\nBo;42;2,25\r\nCy;27;0,5",
        "name|age|score\rAnn Lee|31|1.5\rBo|42|2.25\rCy|27|0.5\r",
        "name,age,score\r\r\nAnn Lee,31,1.5\r\r\nBo,42,2.25\r\r\nCy,27,0.5\r\r\n",
        'name,age,score\r\nAnn Lee,31,"1,5"\nBo,42,"2,25"\r\nCy,27,"0,5"\n',
        '\ufeff"name","age","score"\n"Ann Lee","31","1.5"\n"Bo","42","2.25"\n"Cy","27","0.5"\n',
        'age, name, score\n31, "Ann Lee", 1.5\n42, "Bo", 2.25\n27, "Cy", 0.5\n',
        "age, name, score\n31, Ann Lee, 1.5\n42, Bo, 2.25\n27, Cy, 0.5\n",
        "sep=~\nname~age~score\nAnn Lee~31~1.5\nBo~42~2.25\nCy~27~0.5\n",
        'name age score\n"Ann Lee" 31 1.5\nBo 42 2.25\nCy 27 0.5\n',
        'name age score\n"Ann Lee" 31 1,5\nBo 42 2,25\nCy 27 0,5\n',
        "name      age  score\nAnn Lee    31   1.50\nBo         42   2.25\nCy         27   0.50\n",
        "A title\n\n   name  age  score\nAnn Lee   31   1.50\n     Bo   42   2.25\n     Cy   27   0.50\n",
    ],
)
def test_dialects_give_the_same_table(read, text):
    assert read(text)[0] == TABLE


def test_a_clean_file_has_no_notes(read):
    assert read('id,when,note,x\n1,2024-01-31,"a, b",0.5\n2,2024-02-01,,\n')[1].notes() == []


def test_lists_within_cells_are_not_separators(read):
    table, _ = read("id,genres\n1,a|b|c\n2,d|e|f\n3,g|h|i\n")
    assert table["genres"] == ["a|b|c", "d|e|f", "g|h|i"]


def test_aligned_missing_values_stay_in_their_columns(read):
    assert read("a   b   c\n1       3\n4   5   6\n")[0] == {"a": [1, 4], "b": [None, 5], "c": [3, 6]}
    with pytest.raises(CovaryError, match="Line 3 has fewer values"):
        read("a b c\n1 2 3\n10 30\n4 5 6\n7 8 9\n1 1 1\n")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "Genève et Montréal"),
        ("cp1252", "Größe"),
        ("cp1252", "£ and €"),
        ("cp1252", "25°C"),
        ("utf-8", "Łódź 北京"),
        ("utf-16", "Łódź 北京"),
    ],
)
@pytest.mark.parametrize("rows_before", [2, 20_000])
def test_encodings_are_found_however_late_they_show(read, encoding, word, rows_before):
    text = "place,n\n" + "north,1\n" * rows_before + f"{word},2\n"
    assert read(text.encode(encoding))[0]["place"][-1] == word


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", ["São Paulo", "Brasília", "Goiânia", "Belém", "Maceió", "Ribeirão Preto"]),
        ("cp1252", ["Malmö", "Göteborg", "Västerås", "Umeå", "Örebro", "Jönköping"]),
        ("cp1252", ["£5 note", "£20 note"]),
    ],
)
@pytest.mark.parametrize(("numbers", "rows_between"), [(60, 0), (2, 2000)], ids=["wide", "sparse"])
def test_digits_do_not_drown_the_accents(read, encoding, towns, numbers, rows_between):
    names = [name for town in towns for name in [*["north"] * rows_between, town]]
    table = pl.DataFrame({"town": names}).with_columns(
        (pl.int_range(pl.len()) * 7.25 + index).alias(f"x{index}") for index in range(numbers)
    )
    assert read(table.write_csv().encode(encoding))[0]["town"] == names


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("mac-roman", "Genève Montréal Besançon Orléans München Köln Düsseldorf"),
        ("cp850", "Genève Montréal Besançon Orléans München Köln Düsseldorf"),
        ("iso8859-2", "Łódź Kraków Gdańsk Poznań Wrocław Częstochowa Elbląg"),
        ("cp1250", "Plzeň Ostrava Ústí Žďár Třebíč Šumperk"),
        ("cp1251", "Москва Казань Самара Новосибирск"),
        ("cp932", "東京都 大阪府 北海道 さいたま市"),
        ("big5", "臺北市 高雄市 臺中市 新竹縣"),
        ("gb18030", "北京市 上海市 广州市 深圳市 重庆市"),
    ],
)
def test_the_encodings_of_other_systems_and_languages_are_found(read, encoding, names):
    towns = names.split() * 5
    content = "town,n\r" + "".join(f"{town},{n}\r" for n, town in enumerate(towns))
    assert read(content.encode(encoding))[0]["town"] == towns


def test_a_weak_guess_gets_a_warning_whose_option_works(read):
    content = ("town,note\n" + "Plzeň,the customer was not at home\n" * 50).encode("cp1250")
    assert "encoding=" in read(content)[1].losses()[0]
    table, log = read(content, encoding="cp1250")
    assert table["town"][0] == "Plzeň"
    assert log.losses() == []


@pytest.mark.parametrize("rows", [5, 30_000])
def test_a_file_whose_second_half_is_zero_bytes_is_refused(read, rows):
    half = b"a,b\n" + b"1,2.5\n" * rows
    with pytest.raises(CovaryError, match=f"Line {rows + 2} holds a run of zero bytes"):
        read(half + bytes(len(half)))


def test_a_wrong_encoding_is_refused_by_line(read):
    with pytest.raises(CovaryError, match="Line 3 is not utf-8"):
        read("a,b\nx,1\né,2\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("rows_before", [1, 3000])
@pytest.mark.parametrize(
    "cells", [['5" pipe'], ['5" pipe', '7" pipe'], ['"open'], ['"open', '"again'], ['"a" b']]
)
def test_a_stray_quote_costs_no_row(read, cells, rows_before):
    text = "n,item,m\n" + "1,x,2\n" * rows_before + "".join(f"3,{cell},4\n5,y,6\n" for cell in cells)
    assert read(text)[0]["item"][rows_before::2] == cells


def test_lines_are_counted_through_quoted_line_breaks(read):
    table, log = read('note,x\n"a\n\nb",1\nc,2\nd,3\n"e ""f""",oops\ng,4\n')
    assert table["note"] == ["a\n\nb", "c", "d", 'e "f"', "g"]
    assert log.missing_values[0].lines == [7]


def test_a_cut_file_says_so(read):
    with pytest.raises(CovaryError, match="line 3, so it is truncated"):
        read('a,b\n1,"x"\n2,"y')
    assert "truncated" in read("a,b,c\n1,2,3\n4,5,6\n7,8")[1].losses()[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        (b",,\n,,\n", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "binary"),
        (bytes(range(1, 256)) * 9, "binary"),
        (bytes(500), "binary"),
        (b"%PDF-1.7\n1 0 obj\n", "binary"),
        (b"<!DOCTYPE html><html></html>", "web page"),
    ],
)
def test_what_is_no_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(CovaryError, match=cause):
        read(content)


def test_sizes_past_the_limits_are_refused(read):
    with pytest.raises(CovaryError, match="the limit is 100,000"):
        read("a," * limits.MOST_COLUMNS + "a\n")
    for rows_before in (1, 3000):
        with pytest.raises(CovaryError, match=f"Line {rows_before + 2} runs past"):
            read("a,b\n" + "1,x\n" * rows_before + "2," + "y" * (limits.LONGEST_CELL + 1) + "\n")


def test_a_wide_table_and_a_long_cell_are_read(read):
    wide = pl.DataFrame({f"g{n}": [n + 0.5, 1.25] for n in range(2000)})
    assert read(wide.write_csv())[0] == wide.to_dict(as_series=False)
    assert len(read("a,b\n1," + "y" * 1_000_000 + "\n2,z\n")[0]["b"][0]) == 1_000_000


@pytest.mark.parametrize("cell", ['"the "big" one"', r'"the \"big\" one"', '"the ""big"" one"'])
def test_quotes_within_a_quoted_cell_are_kept(read, cell):
    assert read(f"n,item\n1,{cell}\n2,x\n")[0]["item"] == ['the "big" one', "x"]


@pytest.mark.parametrize(("late", "value"), [("1.250", 1250.0), ("2,5", 2.5)])
def test_a_late_thousands_point_is_not_taken_for_a_decimal(read, late, value):
    rows = "No. 1;0,5\n" * 30_000
    assert read(f"Vol. 2\nname;x\n{rows}z;{late}\n{rows}")[0]["x"][30_000] == value


def test_a_leading_zero_deep_in_a_large_file_makes_a_code(read):
    rows = "12345,6\n" * 30_000
    assert read(f"zip,n\n{rows}01234,6\n{rows}")[0]["zip"][30_000] == "01234"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_encodings_are_read_whatever_their_bytes_look_like(read, encoding):
    towns = ["Bern", "Ørsted", "Überlingen", "Århus 🙂"]
    assert (
        read("".join(f"{town},1\n" for town in ["town", *towns]).encode(encoding), header=1)[0]["town"]
        == towns
    )


def test_a_late_byte_that_is_not_utf8_is_refused_by_line(read):
    with pytest.raises(CovaryError, match="Line 30002 is not utf-8"):
        read(("town,n\n" + "Zürich,1\n" * 30_000).encode() + b"Z\xfcrich,2\n")


def test_one_long_line_of_utf8_is_not_cut_within_a_character(read):
    assert read('[{"a": "' + "東" * 200_000 + '"}]')[0] == {"a": ["東" * 200_000]}


@pytest.mark.parametrize("late", ['"a, b"', "c"])
def test_stray_quotes_early_do_not_hide_a_quoted_cell_late(read, late):
    rows = '1,5" pipe\n' * 30_000
    assert read(f"n,item\n{rows}2,{late}\n{rows}")[0]["item"][29_999:30_001] == ['5" pipe', late.strip('"')]


@pytest.mark.parametrize(("line_end", "options"), [("\n", {}), ("\r", {}), ("\n", {"last_line": 4})])
def test_an_empty_line_in_one_column_is_a_missing_value_on_every_path(read, line_end, options):
    assert read(line_end.join(["x", "1", "", "3", "", ""]), **options)[0] == {"x": [1, None, 3]}
